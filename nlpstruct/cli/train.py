"""The command `nlpstruct train`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from nlpstruct.cli import options
from nlpstruct.cli.declared_options import training_options
from nlpstruct.cli.terminal import interruption_status, printable, track


def train(
    tasks: Annotated[
        str,
        typer.Argument(
            metavar="TASKS",
            help="Comma-separated: tagging, chunking, parsing, srl, ner, coref or a plug-in's; or records.",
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
        list[str] | None,
        typer.Option(
            metavar="FILE", help="Held-out data, for early stopping and calibration; may be repeated."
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
    replay: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE",
            help="Other text, which the model of --init labels and learns again, so that it does not forget; "
            "may be repeated.",
        ),
    ] = None,
    *,
    flags: options.CorpusFlags,
    **keywords: Annotated[Any, training_options],
) -> None:
    """Train a model of TASKS and all that they need. If it stops, run the same command again to resume."""
    from nlpstruct import api
    from nlpstruct.cli import streams
    from nlpstruct.files import is_stream
    from nlpstruct.formats.corpus_readers import CorpusFiles
    from nlpstruct.pretrained import DEFAULT_BASE
    from nlpstruct.training.checkpoints import saved_stages

    train_files, dev_files = [*train, *(more or ())], dev or []
    streams.check_output(output, is_model=True)
    base = keywords["base"] or DEFAULT_BASE
    inputs = [*train_files, *dev_files, *(auxiliary or ())]
    reading = streams.read_options(flags, inputs, base, need_words=True)
    checkpoint = None if is_stream(output) else Path(f"{output}.checkpoint")
    try:
        api.train(
            tasks,
            CorpusFiles(train_files, reading),
            CorpusFiles(dev_files, reading),
            auxiliary=CorpusFiles(auxiliary, reading) if auxiliary else None,
            replay=replay,
            output=output,
            checkpoint=checkpoint,
            track=track,
            **keywords,
        )
    except (KeyboardInterrupt, SystemError) as error:
        if interruption_status(error) != 130:
            raise
        advice = "no epoch had been saved"
        if checkpoint and saved_stages(checkpoint):
            advice = f"run the same command again to resume from {checkpoint}"
        print(printable(f"interrupted; {advice}"), file=sys.stderr)
        raise typer.Exit(130) from None
    print(f"wrote {output}", file=sys.stderr)
