"""Corpora and training for Python callers: what the commands do, with objects in place of files."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import cast

from nlpstruct import formats
from nlpstruct.document import Sentence
from nlpstruct.errors import UsageError
from nlpstruct.formats.in_memory import Files, Sentences, checked
from nlpstruct.inference.pipeline import Pipeline, load, names_of
from nlpstruct.learning import Settings, untracked
from nlpstruct.model import DEFAULT_MODEL
from nlpstruct.rolesets import read_rolesets
from nlpstruct.runtime.files import writing
from nlpstruct.task import file_task
from nlpstruct.training import Training, train_model
from nlpstruct.training.checkpoints import remove_checkpoints
from nlpstruct.training.cluster_files import read_clusters
from nlpstruct.training.encoder_options import EncoderOptions, default_trainer


def read(
    path: str | Path | Iterable[str | Path],
    format: str | None = None,
    *,
    encoding: str | None = None,
    columns: str | None = None,
    words: str | Path | None = None,
    skip_bad: bool = False,
) -> list[Sentence]:
    """The sentences of an annotated or tokenised file, a folder or several. The format is detected."""
    splitter = cache(lambda: load(tasks="tagging"))
    reading = formats.Reading(format, encoding, columns, words, skip_bad, lambda text: splitter().split(text))
    files = formats.find_files([path] if isinstance(path, str | Path) else path)
    return [sentence for file in files for sentence in formats.read(file, reading)]


def write(sentences: Sentences, path: str | Path, format: str | None = None) -> None:
    """Write sentences or documents to a file that appears when whole. Its ending gives the format."""
    format = format or formats.format_for(path)
    if format is None:
        raise UsageError(
            f"{path}: the ending names no format; choose from {', '.join(formats.OUTPUT_FORMATS)}"
        )
    with writing(Path(path)) as stream:
        formats.write(checked(sentences), stream, format)


def train(
    tasks: Iterable[str],
    sentences: Sentences | Files,
    dev: Sentences | Files = (),
    *,
    trainer: str | None = None,
    epochs: int = 10,
    patience: int = 3,
    batch: int = 1,
    margin: float = 0.0,
    seed: int = 0,
    scores: str = "perceptron",
    c: float | None = None,
    prior: str = "laplace",
    laplace: float = Settings.laplace,
    hidden: int = 1,
    state_prior: str = "input",
    prune: float = 0.0,
    features: Iterable[str] = (),
    init: str | Path | None = None,
    folds: int = 4,
    keep: Iterable[str] = (),
    base: str | Path = DEFAULT_MODEL,
    copy: Iterable[str] = (),
    lang: str | None = None,
    decoder: str | None = None,
    order: int | None = None,
    clusters: str | Path | None = None,
    core: Iterable[str] | None = None,
    rolesets: str | Path | None = None,
    encoder: str | Path | None = None,
    device: str | None = None,
    learning_rate: float | None = None,
    checkpoint: str | Path | None = None,
    inner: str | None = None,
    auxiliary: Sentences | None = None,
    bfloat16: bool = False,
    frozen_layers: int = 0,
    dropout: float | None = None,
) -> Pipeline:
    """Train `tasks` and all that they need. The arguments are the options of `nlpstruct train`.

    The task records takes the paths of pages in place of sentences.
    Each epoch is saved in the folder `checkpoint`, if one is named, and the same call resumes from there.
    """
    neural = EncoderOptions.of(encoder, device, learning_rate, bfloat16, frozen_layers, dropout)
    kind = file_task(asked := names_of(tasks))
    trainer = trainer or (kind.trainer if kind else default_trainer(neural))
    options = {
        "language": lang,
        "decoder": decoder,
        "order": order,
        "inner": inner,
        "clusters": read_clusters(clusters) if clusters else None,
        "core": None if core is None else names_of(core),
        "rolesets": read_rolesets(rolesets) if rolesets else None,
    }
    settings = Settings(
        trainer, epochs, patience, margin, seed, c, prior, laplace, scores, hidden, state_prior, batch
    )
    kept, groups = frozenset(names_of(keep)), names_of(features)
    training = Training(
        settings,
        base,
        kept,
        folds,
        options,
        untracked,
        groups,
        init,
        prune,
        names_of(copy),
        neural,
        Path(checkpoint) if checkpoint else None,
    )
    train_data, dev_data = (
        kind.corpus(part) if kind else checked(cast(Sentences, part)) for part in (sentences, dev)
    )
    auxiliary_data = None if auxiliary is None else checked(auxiliary)
    model = train_model(training, asked, train_data, dev_data, auxiliary_data)
    if checkpoint:
        remove_checkpoints(Path(checkpoint))
    return Pipeline(model)
