"""Reading, writing and training from Python. The commands call these functions too."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from nlpstruct import formats, overwriting
from nlpstruct.document import Sentence
from nlpstruct.errors import UsageError, import_extra
from nlpstruct.files import as_text_stream, atomic_text_file
from nlpstruct.formats.corpus_readers import CorpusFiles
from nlpstruct.formats.in_memory import (
    Files,
    Sentences,
    numbered_documents,
    validate_for_writing,
)
from nlpstruct.formats.reading import pair_words
from nlpstruct.formats.tables.aliases import Aliases
from nlpstruct.formats.tables.event_options import event_options
from nlpstruct.inference.pipeline import Pipeline, load
from nlpstruct.learning import Track, untracked
from nlpstruct.model import Model
from nlpstruct.model.encoders import EncoderOptions
from nlpstruct.options import options_of, parse_names, pop_values
from nlpstruct.output import FORMATS as OUTPUT_FORMATS
from nlpstruct.output import format_for
from nlpstruct.output import write as write_sentences
from nlpstruct.pretrained import DEFAULT_BASE
from nlpstruct.roles import PREDICATE_CLASSES
from nlpstruct.semantics.rows import EventOptions, draft_of
from nlpstruct.semantics.table import EventTable
from nlpstruct.task import corpus_reader
from nlpstruct.training.checkpoints import remove_checkpoints, save_trained
from nlpstruct.training.config import TrainingConfig
from nlpstruct.training.distillation.config import DistillationConfig
from nlpstruct.training.distillation.labels import label, labelled_parts
from nlpstruct.training.run import train_model

if TYPE_CHECKING:
    import networkx

logger = logging.getLogger(__name__)

_LONGEST_REPLAY = 100
_NOT_OPTIONS = (
    "tasks",
    "sentences",
    "dev",
    "auxiliary",
    "replay",
    "output",
    "checkpoint",
    "track",
    "plugin_options",
)


def read(
    path: str | Path | Iterable[str | Path],
    format: str | None = None,
    *,
    encoding: str | None = None,
    columns: str | None = None,
    words: str | Path | Sequence[str | Path] | None = None,
    skip_bad: bool = False,
    text_field: str | Sequence[str] | None = None,
    id_field: str | None = None,
) -> list[Sentence]:
    """Read the sentences of corpora. The texts of a table are only tokenised.

    Args:
        path: files and folders.
        format: their format, such as "conllu". By default it is detected.
        encoding: their character encoding. By default it is detected.
        columns: the names of a column format's columns, as in "word,_,tag,chunk".
        words: the words of a file that lacks them: one file or folder, or one for each path.
        skip_bad: report and skip malformed sentences and rows.
        text_field: the columns or keys that have a table's text. By default "text".
        id_field: the column or key that has each document's id. By default "id".

    Examples:
        >>> read("examples/gazette.csv")[0].meta["year"]
        '2021'
    """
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
    """Write sentences or documents.

    Args:
        sentences: sentences, documents, spaCy Docs, or the pairs from `pipe(as_tuples=True)`.
        path: a path, which is written atomically, or an open text or binary file, which stays open.
        format: the output format. By default the name's ending decides, and an open file gets CoNLL-U.

    Examples:
        >>> write(load("en-fast")("Kim slept."), "kim.jsonl")
        >>> read("kim.jsonl")
        [<Sentence 'Kim slept.'>]
    """
    if not isinstance(path, str | PathLike):
        format = format or format_for(str(getattr(path, "name", ""))) or "conllu"
        with as_text_stream(path) as stream:
            write_sentences(validate_for_writing(sentences), stream, format)
        return
    format = format or format_for(path)
    if format is None:
        raise UsageError(f"{path}: the ending names no format; choose from {', '.join(OUTPUT_FORMATS)}")
    with atomic_text_file(Path(path)) as stream:
        write_sentences(validate_for_writing(sentences), stream, format)


def events(
    documents: Sentences,
    pattern: str = "*",
    *,
    predicate_classes: Iterable[str] = PREDICATE_CLASSES,
    min_confidence: float | None = None,
    split_coordination: bool = False,
    negated: bool | None = None,
    status: Iterable[str] | None = None,
    aliases: Aliases = None,
) -> Iterator[dict[str, Any]]:
    """Yield the rows of `--to events`: who did what to whom, for each frame that has a participant.

    Args:
        documents: tagged documents or sentences, spaCy Docs or spans, or the pairs from
            `pipe(as_tuples=True)`. A document without an id gets its position, from 0.
        pattern: the events to find, as in `nlpstruct search`.
        predicate_classes: any of "verbs", "nouns", "adjectives" and "auxiliaries".
        min_confidence: leave out the rows with a lower confidence.
        split_coordination: give each of "rebels and soldiers" a row.
        negated: keep only the negated events, or only the others.
        status: the statuses to keep, such as "asserted,reported". By default all.
        aliases: the key for each variant, as a mapping or as a file with `variant,key` on each line.

    Examples:
        >>> [row["agent"] for row in events(load("en-fast")("Kim sold the boat."))]
        ['Kim']
    """
    options = event_options(
        pattern,
        predicate_classes=predicate_classes,
        min_confidence=min_confidence,
        split_coordination=split_coordination,
        negated=negated,
        status=status,
        aliases=aliases,
    )
    return _event_rows(documents, options, are_counted=False)


def _event_rows(documents: Sentences, options: EventOptions, are_counted: bool) -> Iterator[dict[str, Any]]:
    table, has_roles = EventTable(options, are_counted), set()
    for number, sentences, selected in numbered_documents(documents):
        for position, sentence in enumerate(sentences):
            has_roles.add(sentence.frames is not None)
            draft = draft_of(sentence, options)
            if number is not None and position == 0:
                draft.new_document, draft.document = True, draft.document or number
            if selected is not None:
                draft.events = [e for e in draft.events if any(e.cells["start_char"] in r for r in selected)]
            yield from chain.from_iterable(table.add([draft]))
    if has_roles == {False}:
        raise UsageError("these sentences have no roles; tag them first, as in load().annotate(sentences)")
    yield from chain.from_iterable(table.close())


def event_graph(
    documents: Sentences, pattern: str = "*", *, pronouns: bool = False, **options: Any
) -> "networkx.DiGraph[str]":
    """Return the graph of who acts on whom, with a `count` on each edge.

    Args:
        documents: tagged documents or sentences, as for `events`.
        pattern: the events to count.
        pronouns: whether unresolved pronouns are nodes too.
        options: the keywords of `events`. By default only asserted and reported events count.

    Examples:
        >>> list(event_graph(load("en-fast")("Kim sold the boat.")).edges)
        [('Kim', 'boat')]
    """
    from nlpstruct.semantics.graph import Actions, build_graph, count_actions

    actions: Actions = {}
    count_actions(_event_rows(documents, event_options(pattern, **options), True), actions, pronouns)
    return build_graph(actions)


@overwriting.guarded()
def train(
    tasks: Iterable[str],
    sentences: Sentences | Files | CorpusFiles,
    dev: Sentences | Files | CorpusFiles = (),
    *,
    auxiliary: Sentences | CorpusFiles | None = None,
    replay: Files | None = None,
    output: str | Path | None = None,
    checkpoint: str | Path | None = None,
    track: Track = untracked,
    trainer: str | None = None,
    epochs: int | None = None,
    patience: int = 3,
    margin: float | None = None,
    seed: int = 0,
    c: float | None = None,
    prior: str = "laplace",
    laplace: float = 4.0,
    scores: str = "perceptron",
    hidden: int = 1,
    state_prior: str = "input",
    batch: int | None = None,
    tolerance: float | None = None,
    base: str | Path = DEFAULT_BASE,
    copy: Iterable[str] = (),
    init: str | Path | None = None,
    keep: Iterable[str] = (),
    folds: int = 4,
    features: Iterable[str] = (),
    clusters: str | Path | None = None,
    prune: float = 0.0,
    encoder: str | Path | None = None,
    device: str | None = None,
    learning_rate: float | None = None,
    bfloat16: bool | None = None,
    adapter: int | None = None,
    layers: int | None = None,
    frozen_layers: int | None = None,
    dropout: float | None = None,
    lang: str | None = None,
    tokeniser: str | None = None,
    decoder: str | None = None,
    order: int | None = None,
    rolesets: str | Path | None = None,
    core: Iterable[str] | None = None,
    candidates: str | None = None,
    inner: str | None = None,
    **plugin_options: Any,
) -> Pipeline:
    """Train `tasks` and all that they require. The keywords from `trainer` on are those of `nlpstruct train`.

    Args:
        tasks: any of "tagging", "chunking", "parsing", "srl", "ner", "coref" and a plug-in's, or "records".
        sentences: the training data. The task records takes the paths of pages.
        dev: held-out data, for early stopping and calibration.
        auxiliary: noisier data that an encoder sees once.
        replay: files of other text, which `init` labels and learns again, so that it does not forget.
        output: a file to which the model is saved before its checkpoints are removed.
        checkpoint: a folder in which progress is saved. The same call resumes from there.
        track: a function of items and a title, which iterates over them and may show a progress bar.
        trainer: "ibt", "local", "crf", "m3n", "maxendnet" or "pomen". By default "ibt", and "crf" with an
            encoder and for records.
        epochs: the most passes over the data. By default 10, and 300 with `tolerance`.
        patience: stop after this many epochs without a better dev score.
        margin: the perceptrons' margin for each wrong part. By default 1.5, and 0 if you name a trainer.
        seed: the random seed, which decides the order of the examples.
        c: the inverse regularisation strength. Each trainer has its own default.
        prior: the prior of maxendnet and pomen: "laplace" or "gaussian".
        laplace: the parameter λ of the Laplace prior.
        scores: the classifier of the local trainer: "perceptron" or "softmax".
        hidden: the number of hidden sub-states of each tag, chunk type or node label.
        state_prior: the prior of pomen over hidden states: "input" or "uniform".
        batch: the sentences in each update. By default 1, and 4 for the default trainer on a large corpus.
        tolerance: train a max-margin model until the duality gap is this share of the objective.
        base: the model to copy required tasks from, if the data has no annotation for them. By default
            en-fast.
        copy: further tasks to copy from `base`.
        init: a model to continue training from, in place of `base`. Its other tasks are kept.
        keep: train later tasks on the gold annotation of these tasks, not on predictions.
        folds: the cross-validation folds whose predictions later tasks train on.
        features: the feature groups to use, or as "-group" to leave out.
        clusters: a file of Brown clusters, or a model that has some.
        prune: drop this share of the weights, smallest first.
        encoder: a Hugging Face encoder, its folder, or "small", to use in place of linear features.
        device: the PyTorch device to train the encoder on. By default "cpu".
        learning_rate: the encoder's peak learning rate. By default its size decides.
        bfloat16: whether to train the encoder in mixed precision. By default it is not.
        adapter: leave the encoder frozen, and train adapters of this rank.
        layers: use only this many of the lowest layers of the encoder.
        frozen_layers: keep the pretrained weights of this many of the lowest layers.
        dropout: the dropout rate. By default the encoder's own, and 0.15 in the heads.
        lang: the language's code. By default that in a UD file's name, or else "en".
        tokeniser: "rules" or "learned". By default held-out data decides.
        decoder: the parser's decoder: "eisner" for projective trees, or "cle" for any.
        order: whether the parser scores single arcs (1) or pairs too (2). By default 2, and 1 with an
            encoder.
        rolesets: the inventory of rolesets that `nlpstruct corpus build` writes.
        core: the roles that a predicate has at most once. By default ARG0 to ARG9.
        candidates: where candidate arguments come from: "dependencies" (the default) or "constituents".
        inner: the inner nodes of a page that rules label: "hidden", "records", "regions" or "all" (the
            default).
        plugin_options: the options that a plug-in's task declares.

    Examples:
        >>> corpus = load("en-fast")("Kim sold the boat. The council closed the old pool.").sentences
        >>> train(["chunking"], corpus, epochs=3).tasks
        ['tagging', 'chunking']
    """
    options = {name: value for name, value in locals().items() if name not in _NOT_OPTIONS} | plugin_options
    if output:
        overwriting.reserve(Path(output), is_model=True)
    config = TrainingConfig.from_keywords(parse_names(tasks), options)
    if replay is not None and init is None:
        raise UsageError("`replay=` is for a model that is trained further, with `init=`")
    reader = corpus_reader(config.order)
    folder = Path(checkpoint) if checkpoint else None
    extra = None if auxiliary is None else reader.read(auxiliary)
    held_out = list(reader.read(dev))
    if isinstance(dev, CorpusFiles) and dev.paths and not any(map(len, held_out)):
        logger.warning("%s: the dev data is empty, so nothing is stopped early or calibrated", dev.paths[0])
    model = train_model(
        config,
        reader.read(sentences),
        held_out,
        auxiliary=extra,
        replay=_replay_sentences(replay, init) if replay and init else (),
        checkpoint=folder,
        track=track,
    )
    if output and folder:
        save_trained(model, Path(output), folder)
    elif output:
        model.save(output)
    if folder:
        remove_checkpoints(folder)
    return Pipeline(model)


def _replay_sentences(files: Files, init: str | Path) -> Iterator[Sentence]:
    splitter = load(init, "tagging")
    for path in formats.find_files([files] if isinstance(files, str | Path) else list(files)):
        sentences = splitter.sentences(formats.open_source(path))
        yield from (sentence for sentence in sentences if len(sentence) <= _LONGEST_REPLAY)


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
    tasks: Iterable[str] | None = None,
    init: str | Path | None = None,
    epochs: int = 4,
    dropout: float = 0.05,
    seed: int = 0,
    device: str = "cpu",
    bfloat16: bool = False,
) -> Pipeline:
    """Train a small encoder on text that a teacher labels, and save it. The same call resumes.

    Args:
        teacher: the slow model: a file, or a bundled model's name.
        text: the files and folders to label. Without any, the CoNLL-U files in `labels` are used as they are.
        output: the model file to write.
        labels: the folder in which the labelled text is kept; by default `output` with ".labels" added.
        train: annotated data to learn from as well.
        dev: held-out data, for scores and calibration.
        encoding: the character encoding of the text. By default it is detected.
        jobs: the number of processes that label the text.
        track: a function of items and a title, which iterates over them and may show a progress bar.
        tasks: the tasks to learn, with all that they need. By default the teacher's.
        init: an earlier student to start from, such as en-standard.
        epochs: the number of passes over the labelled text.
        dropout: the dropout rate. Raise it for less than a million words.
        seed: the seed of the initial weights and of the order of the text.
        device: the PyTorch device to train on.
        bfloat16: whether to train in mixed precision.

    Examples:
        >>> student = distill("en-large", "my-texts", output="fast.model")  # doctest: +SKIP
    """
    overwriting.reserve(Path(output))
    options = {name: value for name, value in locals().items() if name in options_of(DistillationConfig)}
    config = DistillationConfig(**pop_values(options_of(DistillationConfig), options))
    model = Model.open(teacher).with_encoder_options(EncoderOptions(batched=True))
    training = config.training_config(model.tasks)
    student = import_extra(
        "nlpstruct.training.distillation.student", "encoder-training", "distillation"
    ).Student(model, training, None if init is None else Model.open(init))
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
