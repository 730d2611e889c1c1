"""`nlpstruct train`."""

from pathlib import Path
from typing import Annotated

import typer

from nlpstruct.cli import options
from nlpstruct.cli.terminal import track


def train(
    tasks: Annotated[
        str,
        typer.Argument(
            metavar="TASKS",
            help="Comma-separated: tagging, chunking, parsing, srl or a plug-in's; or records.",
        ),
    ],
    train: Annotated[
        list[str], typer.Option("--train", metavar="FILE", help="Annotated data; may be repeated.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    more: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE]...", help="More files for --train.")
    ] = None,
    dev: Annotated[
        str | None, typer.Option(metavar="FILE", help="Held-out data, for early stopping and calibration.")
    ] = None,
    base: Annotated[
        str,
        typer.Option(
            metavar="MODEL",
            help="The model to copy a prerequisite task from, if the data has no annotation for it.",
        ),
    ] = "en-fast",
    copy: Annotated[
        str, typer.Option(metavar="TASKS", help="Also put these tasks of the base into the model.")
    ] = "",
    trainer: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="ibt, local, crf, m3n, maxendnet or pomen. "
            "Default: ibt; with --encoder crf; for records m3n.",
        ),
    ] = None,
    encoder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A Hugging Face encoder or its folder, in place of linear features."
        ),
    ] = None,
    device: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Where the encoder is trained, such as cuda. Default: cpu."),
    ] = None,
    learning_rate: Annotated[
        float | None,
        typer.Option(
            metavar="RATE",
            help="The encoder's peak learning rate. By default it follows from the encoder's size.",
        ),
    ] = None,
    auxiliary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE",
            help="Noisier or model-labelled data that an encoder sees once, before its last epoch; "
            "may be repeated.",
        ),
    ] = None,
    bfloat16: Annotated[
        bool,
        typer.Option(
            "--bfloat16", help="Train the encoder in mixed precision. Faster only where the hardware has it."
        ),
    ] = False,
    frozen_layers: Annotated[
        int, typer.Option(metavar="N", help="Leave the encoder's lowest N layers as they were pretrained.")
    ] = 0,
    dropout: Annotated[
        float | None,
        typer.Option(
            metavar="RATE", help="Dropout in the encoder and its heads. Default: the encoder's own."
        ),
    ] = None,
    epochs: Annotated[int, typer.Option(help="The most passes over the data.")] = 10,
    patience: Annotated[
        int, typer.Option(help="Stop after this many passes without a better dev score.")
    ] = 3,
    batch: Annotated[
        int, typer.Option(metavar="N", help="Sentences for each update; 8 is much quicker.")
    ] = 1,
    margin: Annotated[
        float,
        typer.Option(help="The margin by which the gold structure must win. 0 gives the plain perceptron."),
    ] = 0.0,
    scores: Annotated[
        str, typer.Option(metavar="KIND", help="The local trainer's classifier: perceptron or softmax.")
    ] = "perceptron",
    c: Annotated[
        float | None,
        typer.Option("--c", help="Inverse regularisation strength, for all trainers but the perceptrons."),
    ] = None,
    prior: Annotated[
        str, typer.Option(metavar="NAME", help="For maxendnet and pomen: laplace or gaussian.")
    ] = "laplace",
    laplace: Annotated[float, typer.Option("--lambda", help="The Laplace prior's parameter.")] = 4.0,
    hidden: Annotated[
        int, typer.Option(metavar="K", help="Hidden sub-states for each tag, chunk type or node label.")
    ] = 1,
    state_prior: Annotated[
        str,
        typer.Option(
            metavar="KIND", help="For pomen, the states' prior: learned from the input, or uniform."
        ),
    ] = "input",
    prune: Annotated[
        float, typer.Option(metavar="SHARE", help="Drop this share of the weights, smallest first.")
    ] = 0.0,
    features: Annotated[
        str, typer.Option(metavar="GROUPS", help="Feature groups to use, or as -GROUP to leave out.")
    ] = "",
    init: Annotated[str | None, typer.Option(metavar="MODEL", help="A model to go on training from.")] = None,
    seed: Annotated[int, typer.Option(help="The random seed, which decides the order of the examples.")] = 0,
    folds: Annotated[
        int,
        typer.Option(
            help="The number of cross-validation folds whose predictions later tasks are trained on."
        ),
    ] = 4,
    keep: Annotated[
        str,
        typer.Option(
            metavar="TASKS", help="Later tasks learn from these tasks' annotation, not from predictions."
        ),
    ] = "",
    rolesets: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The inventory of rolesets that `corpus build` writes."),
    ] = None,
    core: options.Core = None,
    inner: options.Inner = None,
    lang: Annotated[
        str | None,
        typer.Option(metavar="CODE", help="The language of spaCy's tokeniser, or xx. Default: en."),
    ] = None,
    decoder: options.Decoder = None,
    order: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="The parser scores single arcs (1), or pairs too (2). Default: 2, or with --encoder 1.",
        ),
    ] = None,
    clusters: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Word clusters in Brown's format, or a model such as en-fast."),
    ] = None,
    source_format: options.From = None,
    encoding: options.Encoding = None,
    columns: options.Columns = None,
    words: options.Words = None,
    skip_bad: options.SkipBad = False,
) -> None:
    """Train a model of TASKS and all that they need. If it stops, run the same command again to resume."""
    from nlpstruct.cli import streams
    from nlpstruct.cli.training_run import train_to_file
    from nlpstruct.inference.pipeline import names_of
    from nlpstruct.learning import Settings
    from nlpstruct.rolesets import read_rolesets
    from nlpstruct.runtime.files import is_stream
    from nlpstruct.task import file_task, with_requirements
    from nlpstruct.training import Training
    from nlpstruct.training.cluster_files import read_clusters
    from nlpstruct.training.encoder_options import EncoderOptions, default_trainer

    files = [*train, *(more or ())]
    neural = EncoderOptions.of(encoder, device, learning_rate, bfloat16, frozen_layers, dropout)
    kind = file_task(names_of(tasks))
    trainer = trainer or (kind.trainer if kind else default_trainer(neural))
    settings = Settings(
        trainer, epochs, patience, margin, seed, c, prior, laplace, scores, hidden, state_prior, batch
    )
    with_requirements([*names_of(tasks), *names_of(copy)])
    streams.check_output(output, [*files, *(auxiliary or ()), dev or ""])
    choices = {
        "decoder": decoder,
        "order": order,
        "inner": inner,
        "clusters": read_clusters(clusters) if clusters else None,
        "language": lang,
        "core": None if core is None else names_of(core),
        "rolesets": read_rolesets(rolesets) if rolesets else None,
    }
    kept, groups = frozenset(names_of(keep)), names_of(features)
    checkpoint = Path(f"{output}.checkpoint") if not is_stream(output) else None
    training = Training(
        settings, base, kept, folds, choices, track, groups, init, prune, names_of(copy), neural, checkpoint
    )
    reading = streams.reading(source_format, encoding, columns, words, skip_bad, base, need_words=True)
    train_to_file(training, names_of(tasks), files, [dev] if dev else [], auxiliary or [], reading, output)
