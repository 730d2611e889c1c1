"""Reading, writing and training from Python. The commands call these functions too."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from nlpstruct import formats
from nlpstruct.distillation.config import DistillationConfig
from nlpstruct.distillation.labels import label, labelled_parts
from nlpstruct.document import Sentence
from nlpstruct.errors import UsageError
from nlpstruct.formats.corpus_readers import CorpusFiles
from nlpstruct.formats.in_memory import Files, Sentences, validate_for_writing, validate_sentences
from nlpstruct.formats.reading import pair_words
from nlpstruct.inference.pipeline import Pipeline, load
from nlpstruct.learning import Track, untracked
from nlpstruct.model import Model
from nlpstruct.model.encoders import EncoderOptions
from nlpstruct.options import options_of, parse_names, pop_values
from nlpstruct.roles import PREDICATE_CLASSES
from nlpstruct.runtime import overwriting
from nlpstruct.runtime.extras import import_extra
from nlpstruct.runtime.files import as_text_stream, atomic_text_file
from nlpstruct.semantics.patterns import Pattern
from nlpstruct.semantics.rows import EventOptions, event_rows
from nlpstruct.task import corpus_reader
from nlpstruct.training.checkpoints import remove_checkpoints
from nlpstruct.training.config import TrainingConfig
from nlpstruct.training.run import train_model
from nlpstruct.training.saving import save_trained

if TYPE_CHECKING:
    import networkx

logger = logging.getLogger(__name__)


def read(
    path: str | Path | Iterable[str | Path],
    format: str | None = None,
    *,
    encoding: str | None = None,
    columns: str | None = None,
    words: str | Path | Sequence[str | Path] | None = None,
    skip_bad: bool = False,
    text_field: str | None = None,
    id_field: str | None = None,
) -> list[Sentence]:
    """Read the sentences of corpora and of tables of texts, in files and folders. The format is detected."""
    splitter = cache(lambda: load(tasks="tagging"))
    paths = [path] if isinstance(path, str | Path) else list(path)
    paired = pair_words([words] if isinstance(words, str | Path) else words or (), paths)
    reading = formats.ReadOptions(
        format, encoding, columns, paired, skip_bad, lambda text: splitter().split(text)
    )
    reading.text_field, reading.id_field = text_field, id_field
    files = formats.find_files(paths)
    return [sentence for file in files for sentence in formats.read(file, reading)]


def write(sentences: Sentences, path: str | Path | IO[Any], format: str | None = None) -> None:
    """Write sentences or documents to a path, atomically, or to an open file, which stays open.

    By default the extension chooses the format. A file object whose name has none gets CoNLL-U.
    """
    if not isinstance(path, str | PathLike):
        format = format or formats.format_for(str(getattr(path, "name", ""))) or "conllu"
        with as_text_stream(path) as stream:
            formats.write(validate_for_writing(sentences), stream, format)
        return
    format = format or formats.format_for(path)
    if format is None:
        raise UsageError(
            f"{path}: the ending names no format; choose from {', '.join(formats.OUTPUT_FORMATS)}"
        )
    with atomic_text_file(Path(path)) as stream:
        formats.write(validate_for_writing(sentences), stream, format)


def events(
    documents: Sentences,
    pattern: str = "*",
    *,
    predicate_classes: Iterable[str] = PREDICATE_CLASSES,
    min_confidence: float | None = None,
    split_coordination: bool = False,
    negated: bool | None = None,
) -> Iterator[dict[str, Any]]:
    """Yield the rows of `--to events`: who did what to whom, for each frame that has a participant.

    Args:
        documents: tagged documents or sentences, spaCy Docs, or the pairs from `pipe(as_tuples=True)`.
        pattern: the events to find, as in `nlpstruct search`.
        predicate_classes: any of "verbs", "nouns", "adjectives" and "auxiliaries".
        min_confidence: leave out the rows with a lower confidence.
        split_coordination: give each of "rebels and soldiers" a row.
        negated: keep only the negated events, or only the others.
    """
    options = EventOptions(
        pattern=Pattern.parse(pattern),
        predicate_classes=parse_names(predicate_classes),
        min_confidence=min_confidence,
        split_coordination=split_coordination,
        negated=negated,
    )
    return _event_rows(validate_sentences(documents), options)


def _event_rows(sentences: Iterable[Sentence], options: EventOptions) -> Iterator[dict[str, Any]]:
    has_roles = set()
    for sentence in sentences:
        has_roles.add(sentence.frames is not None)
        yield from event_rows(sentence, options)
    if has_roles == {False}:
        raise UsageError("these sentences have no roles; tag them first, as in load().annotate(sentences)")


def event_graph(documents: Sentences, pattern: str = "*", **options: Any) -> "networkx.DiGraph[str]":
    """Return the graph of who acts on whom, with a `count` on each edge. See `events` for the options."""
    from nlpstruct.semantics.graph import build_graph

    return build_graph(events(documents, pattern, **options))


@overwriting.guarded()
def train(
    tasks: Iterable[str],
    sentences: Sentences | Files | CorpusFiles,
    dev: Sentences | Files | CorpusFiles = (),
    *,
    auxiliary: Sentences | CorpusFiles | None = None,
    output: str | Path | None = None,
    checkpoint: str | Path | None = None,
    track: Track = untracked,
    **options: Any,
) -> Pipeline:
    """Train `tasks` and all that they require.

    Args:
        sentences, dev: the training and held-out data. The task records takes the paths of pages.
        auxiliary: noisier data that an encoder sees once.
        output: a file to which the model is saved before its checkpoints are removed.
        checkpoint: a folder in which progress is saved. The same call resumes from there.
        track: a function of items and a title, which iterates over them and may show a progress bar.
        options: the options of `nlpstruct train`, with underscores for hyphens, such as `trainer="crf"` or
            `learning_rate=1e-4`. `--lambda` is called `laplace`.
    """
    if output:
        overwriting.reserve(Path(output), is_model=True)
    config = TrainingConfig.from_keywords(parse_names(tasks), options)
    reader = corpus_reader(config.order)
    folder = Path(checkpoint) if checkpoint else None
    extra = None if auxiliary is None else reader.read(auxiliary)
    held_out = list(reader.read(dev))
    if isinstance(dev, CorpusFiles) and dev.paths and not any(map(len, held_out)):
        logger.warning("%s: the dev data is empty, so nothing is stopped early or calibrated", dev.paths[0])
    model = train_model(
        config, reader.read(sentences), held_out, auxiliary=extra, checkpoint=folder, track=track
    )
    if output and folder:
        save_trained(model, Path(output), folder)
    elif output:
        model.save(output)
    if folder:
        remove_checkpoints(folder)
    return Pipeline(model)


@overwriting.guarded()
def distill(
    teacher: str | Path,
    text: str | Path | Iterable[str | Path] | None = None,
    *,
    output: str | Path,
    labels: str | Path | None = None,
    train: Sentences | CorpusFiles = (),
    dev: Sentences | CorpusFiles = (),
    encoding: str | None = None,
    jobs: int = 1,
    track: Track = untracked,
    **options: Any,
) -> Pipeline:
    """Train a small encoder on text that `teacher` labels, and save it. The same call resumes.

    Args:
        text: the files and folders to label. Without any, the CoNLL-U files in `labels` are used as they are.
        labels: the folder in which the labelled text is kept; by default `output` with ".labels" added.
        train, dev: annotated data to learn from as well, and held-out data for scores and calibration.
        jobs: the number of processes that label the text.
        options: the further options of `nlpstruct distill`, such as `epochs=2`.
    """
    overwriting.reserve(Path(output))
    config = DistillationConfig(**pop_values(options_of(DistillationConfig), options), **options)
    model = Model.open(teacher).with_encoder_options(EncoderOptions(batched=True))
    training = config.training_config(model.tasks)
    student = import_extra("nlpstruct.distillation.student", "encoder-training", "distillation").Student(
        model, training
    )
    reader = corpus_reader(training.order)
    gold, held_out = (reader.training_copies(reader.read(data)) for data in (train, dev))
    folder, checkpoint = Path(labels or f"{output}.labels"), Path(f"{output}.checkpoint")
    if text:
        paths = [text] if isinstance(text, str | Path) else text
        label(Pipeline(model, training.order), paths, folder, encoding, jobs)
    distilled = student.train(labelled_parts(folder), gold, held_out, checkpoint, track)
    save_trained(distilled, Path(output), checkpoint)
    remove_checkpoints(checkpoint)
    return Pipeline(distilled)
