"""Running a model's tasks in order."""

import itertools
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import ceil
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, TypeVar, cast, overload

from nlpstruct import formats
from nlpstruct.batching import (
    BATCH_WORDS,
    Batch,
    batches,
    gc_paused,
    one_blas_thread,
    report_if_too_long,
    sentence_batches,
    where,
)
from nlpstruct.document import Document, Frame, Sentence
from nlpstruct.errors import InputError, ModelError, UsageError
from nlpstruct.formats.in_memory import Sentences, validate_sentences
from nlpstruct.inference import splitting, workers
from nlpstruct.inference.config import PredictionConfig
from nlpstruct.inference.k_best import k_best_analyses
from nlpstruct.inference.markup import with_marks, without_marks
from nlpstruct.inference.rule_files import Constraints, RuleBook
from nlpstruct.label_rules import LabelRule
from nlpstruct.model import Model
from nlpstruct.model.encoders import EncoderOptions
from nlpstruct.options import TaskOptions, parse_names
from nlpstruct.pretrained import DEFAULT_MODEL
from nlpstruct.structures.ilp import TIME_LIMIT
from nlpstruct.task import (
    FileTask,
    Run,
    SpanTask,
    Step,
    Task,
    has_layer,
    in_run_order,
    layer_owner,
    sentence_level,
    task_class,
    with_requirements,
)

logger = logging.getLogger(__name__)

_Context = TypeVar("_Context")
_THROUGHOUT = {"throughout": True}


class Pipeline:
    """Annotates text. Make one with `nlpstruct.load`, which explains the arguments."""

    def __init__(self, model: Model, tasks: Iterable[str] | None = None, **options: Any) -> None:
        asked = model.tasks if tasks is None else parse_names(tasks)
        if not asked:
            raise UsageError(f"name at least one task: {', '.join(model.tasks)}")
        config = PredictionConfig.from_keywords(with_requirements(asked), options)
        self.model = model
        self.tasks = in_run_order([*asked, *self.optional_inputs(asked, config.task_options)])
        model.require(self.tasks)
        if config.device is not None or config.encoder is not None:
            self.model = model = model.with_encoder_options(EncoderOptions(config.device, config.encoder))
        self._rebuild = partial(Pipeline, model, None if tasks is None else asked, **options)
        preferred = [name for name in asked if task_class(name).ranked_by_default]
        self._ranked_task = preferred[0] if tasks is None and preferred else asked[-1]
        for name in self.tasks:
            task_class(name).check_options(TaskOptions(config.task_options))
            if "encoder" in model.conditions[name]:
                model.task(name)  # This reports a missing extra or encoder before any input is read.
        self._run = Run(
            options=config.task_options,
            rules={} if config.constraints is None else _rules_by_step(model, config.constraints),
            whole=tuple(config.keep_whole),
            time_limit=config.time_limit,
            confidence=config.confidence,
        )
        if config.confidence:
            self._warn_about_confidences()

    def optional_inputs(self, tasks: Iterable[str], options: Any) -> list[str]:
        """Return the model's further tasks whose output these tasks read under their options."""
        wanted = [
            name for task in with_requirements(tasks) for name in task_class(task).optional_inputs(options)
        ]
        return [name for name in wanted if name in self.model.tasks]

    def _warn_about_confidences(self) -> None:
        rated = [
            name for name in self.tasks if any(p.has_confidences for p in self.model.task(name).predictors)
        ]
        if not rated:
            logger.warning("none of the tasks gives confidences: %s", ", ".join(self.tasks))
        for name in rated:
            if "calibration" not in self.model.conditions[name]:
                message = "%s: the confidence for %s is not calibrated; see nlpstruct calibrate"
                logger.warning(message, self.model.name, name)

    def __call__(self, text: str | Sequence[str], predicates: Iterable[int] | None = None) -> Document:
        """Annotate a text, or one tokenised sentence.

        Args:
            text: a text, or the words of one sentence. For several texts, use `pipe`.
            predicates: with a list of words, the positions of its only predicates.

        Examples:
            >>> load("en-fast")(["Kim", "slept"], predicates=[1]).sentences[0].frames
            [<Frame sleep.01 ARG0='Kim'>]
        """
        if isinstance(text, str):
            if predicates is not None:
                raise UsageError("positions need a list of words; for text, name predicates in `load`")
            return self._documents([text])[0]
        if not isinstance(text, Sequence) or not all(isinstance(word, str) and word.strip() for word in text):
            raise TypeError("expected a text, or a list of words of which none is blank")
        if _looks_like_texts(text):
            raise UsageError(
                "a list is the words of one sentence, and these look like texts; use nlp.pipe(texts), or for "
                "words that do contain spaces, nlp.annotate([Sentence(words)])"
            )
        self._require_sentences()
        sentence = Sentence(text, id="1")
        run = self.run(() if predicates is None else ["predicates"])
        if predicates is not None:
            chosen = sorted(set(predicates))
            if not all(isinstance(i, Integral) and 0 <= i < len(sentence) for i in chosen):
                raise UsageError(f"predicates are positions from 0 to {len(sentence) - 1}, not {chosen}")
            sentence.frames = [Frame(sentence, int(i), (int(i),), None) for i in chosen]
            sentence.partial_roles = True
        sentences = [sentence] if text else []
        self.fill(sentences, run)
        return Document(sentence.text, sentences)

    @overload
    def pipe(
        self,
        texts: Iterable[str],
        *,
        as_tuples: Literal[False] = ...,
        n_process: int = ...,
        batch_size: int | None = ...,
    ) -> Iterator[Document]: ...

    @overload
    def pipe(
        self,
        texts: Iterable[tuple[str, _Context]],
        *,
        as_tuples: Literal[True],
        n_process: int = ...,
        batch_size: int | None = ...,
    ) -> Iterator[tuple[Document, _Context]]: ...

    def pipe(
        self,
        texts: Iterable[Any],
        *,
        as_tuples: bool = False,
        n_process: int = 1,
        batch_size: int | None = None,
    ) -> Iterator[Any]:
        """Yield a document for each text, in order. Short texts are batched, which is much faster.

        Args:
            texts: the texts, such as one column of a DataFrame.
            as_tuples: take (text, context) pairs, and yield (document, context) pairs.
            n_process: the number of processes, or -1 for one on each core.
            batch_size: the most texts in a batch. Batches always have a limited number of words.

        Examples:
            >>> [document.sentences for document in load("en-fast").pipe(["Cats sleep.", "Dogs bark."])]
            [[<Sentence 'Cats sleep.'>], [<Sentence 'Dogs bark.'>]]
        """
        if isinstance(texts, str):
            raise TypeError("pipe takes several texts; call the pipeline itself on one")
        if isinstance(texts, Mapping) or hasattr(texts, "columns"):
            raise TypeError(
                f"iterating over a {type(texts).__name__} gives its column names or keys, not texts; "
                'pass one column, as in nlp.pipe(table["text"]), or the values'
            )
        if (n_process < 1 and n_process != -1) or (batch_size is not None and batch_size < 1):
            raise UsageError("batch_size and n_process must be at least 1, or n_process -1 for every core")
        if as_tuples:
            pairs, contexts = itertools.tee(map(_pair, texts))
            documents = self.pipe((text for text, _ in pairs), n_process=n_process, batch_size=batch_size)
            yield from zip(documents, (context for _, context in contexts), strict=True)
            return
        min_size = ceil(BATCH_WORDS / batch_size) if batch_size else 0
        groups = batches(
            itertools.starmap(_text, enumerate(texts)), lambda text: max(len(text) // 4, min_size)
        )
        jobs = (os.cpu_count() or 1) if n_process == -1 else n_process
        # PyTorch's threads and devices do not survive a fork.
        fork = jobs > 1 and workers.forks_by_default() and self.model.encoder_options.device is None
        with workers.local_executor(jobs, self, fork) as executor:
            for batch in executor.map(Pipeline._documents, groups):
                yield from batch

    def unannotated(self, texts: list[str]) -> list[Document]:
        """Return a document for each text, with only its sentences and words."""
        documents = [Document(text, []) for text in texts]
        for number, sentence in splitting.numbered_sentences(self._splitter(), texts):
            documents[number].sentences.append(sentence)
        return documents

    def _documents(self, texts: list[str]) -> list[Document]:
        with gc_paused():
            documents = self.unannotated(texts)
            self.fill([s for document in documents for s in document.sentences], self._run)
        return documents

    def annotate(self, sentences: Sentences, keep: Iterable[str] = ()) -> Iterator[Sentence]:
        """Yield annotated copies of tokenised sentences.

        Args:
            sentences: sentences, documents, spaCy Docs or `TokenList`s.
            keep: the tasks whose annotation is kept, so that only its gaps are predicted; or "predicates",
                for frames without their arguments.

        Examples:
            >>> next(load("en-fast").annotate([Sentence(["Kim", "slept"])])).upos
            ['PROPN', 'VERB']
        """
        self._require_sentences()
        return self._annotated(sentences, self.run(keep))

    def _annotated(self, sentences: Sentences, run: Run) -> Iterator[Sentence]:
        for batch in sentence_batches(self.inputs(sentences, run)):
            self.annotate_batch(batch, run)
            yield from batch

    def k_best(
        self,
        sentences: Sentences,
        k: int,
        task: str | None = None,
        keep: Iterable[str] = (),
    ) -> Iterator[Sentence]:
        """Yield the best analyses of each tokenised sentence, each with its `rank` and `score`.

        Args:
            sentences: the sentences, as for `annotate`.
            k: the most analyses of one sentence.
            task: the task in whose output they differ. By default the last one named in `load`, or parsing.
            keep: the tasks whose annotation is kept.

        Examples:
            >>> [tree.heads for tree in load("en-fast").k_best(Sentence(["Kim", "slept"]), 2)]
            [[1, -1], [-1, 0]]
        """
        self._require_sentences()
        task, run = self.task_to_rank(k, task), self.run(keep)
        groups = sentence_batches(self.inputs(sentences, run), limit=BATCH_WORDS // k)
        return (analysis for batch in groups for analysis in self.rank_batch(batch, run, k, task))

    def task_to_rank(self, k: int, task: str | None) -> str:
        """Check the arguments of `k_best`, and return the task whose outputs it varies."""
        task = task or self._ranked_task
        rankable = sentence_level(self.tasks)
        if k < 1 or task not in rankable:
            raise UsageError(f"the k best need a k of at least 1, and one of the tasks {', '.join(rankable)}")
        return task

    def annotate_batch(self, batch: Batch, run: Run) -> None:
        """Fill the sentences' gaps in place. A sentence that is too long stays unannotated."""
        accepted = where(_plain(batch, run), lambda sentence: not report_if_too_long(sentence))
        if accepted:
            with gc_paused(), one_blas_thread():
                for name in self.tasks:
                    self.model.task(name).annotate(accepted, run)
        for sentence in accepted:
            with_marks(sentence)

    def rank_batch(self, batch: Batch, run: Run, k: int, task: str) -> list[Sentence]:
        """Return the k best analyses of each sentence."""
        names = sentence_level(self.tasks)
        tasks = [self.model.task(name) for name in names]
        with one_blas_thread():
            analyses = k_best_analyses(_plain(batch, run), k, tasks, names.index(task), run)
            return [with_marks(analysis, in_place=False) for analysis in analyses]

    def inputs(self, sentences: Sentences, run: Run) -> Iterator[Sentence]:
        """Yield copies to annotate. Refuse contradictions, and warn of a named layer that is absent."""
        kept = [task for task in map(layer_owner, sorted(run.keep)) if task.name in run.keep]
        absent, sentence, is_noted = sorted(run.keep - self._kept_as_whole), None, False
        absent_spans = [name for name in run.whole if name not in self.span_layers]
        for sentence in validate_sentences(sentences):
            absent_spans = [name for name in absent_spans if name not in sentence.spans]
            absent = [name for name in absent if not has_layer(name, sentence)]
            for task in kept:
                for cause in task.contradictions(sentence):
                    cause = f"the annotation to keep contradicts itself: {cause}"
                    raise InputError(cause, sentence.source, sentence.line)
            erased = self.erased(sentence, run)
            if not is_noted and isinstance(sentence, Sentence) and erased.deps != sentence.deps:
                message = "%s: DEPS and empty nodes are dropped, as they belong to the old trees; see `keep=`"
                logger.warning(message, sentence.source or "the input", extra={"once": True})
                is_noted = True
            yield erased
        if sentence is not None:
            for name in absent:
                message = "%s has no %s to keep; it is predicted"
                logger.warning(message, sentence.source or "the input", name, extra=_THROUGHOUT)
            for name in absent_spans:
                message = "%s has no spans called %s to keep whole"
                logger.warning(message, sentence.source or "the input", name, extra=_THROUGHOUT)

    def extract(self, page: str | Path, encoding: str | None = None) -> list[dict[str, str | None]]:
        """Return the records of a saved web page, with None for a missing field, and its name as `source`.

        Args:
            page: the page's file.
            encoding: its character encoding. By default it is detected.
        """
        return self.extractor().extract(page, encoding)

    def extractor(self) -> FileTask[Any]:
        """Return the task behind `extract`."""
        task = self.model.task(self.tasks[0])
        if not isinstance(task, FileTask):
            raise ModelError(f"{self.model.name}: this model finds no records; make one with `train records`")
        return task

    def save(self, path: str | Path) -> None:
        """Write the whole model to a file that `load` opens.

        Args:
            path: the file, which is replaced only once the new one is complete.
        """
        self.model.save(path)

    def split(self, text: str, by_line: bool = False) -> list[Sentence]:
        """Split raw text into sentences and words, and predict nothing else.

        Args:
            text: the text.
            by_line: whether each line is one sentence.
        """
        reading = formats.ReadOptions("lines" if by_line else "text")
        return list(self.sentences(formats.Source("<text>", text), reading))

    def tokenise(self, lines: Sequence[str]) -> list[list[str]]:
        """Return the tokens of each text as they are written, so "du" is not expanded to "de" and "le"."""
        return self._splitter().split_tokens(lines) if lines else []

    @property
    def span_layers(self) -> dict[str, str]:
        """The layers of `Sentence.spans` that it predicts, each with its task."""
        return {task.layer: task.name for task in map(task_class, self.tasks) if issubclass(task, SpanTask)}

    @property
    def _kept_as_whole(self) -> set[str]:
        """`keep_whole` names a plug-in's task for its predictions, but a layer for the input's own spans."""
        return {
            task for layer, task in self.span_layers.items() if layer in self._run.whole and layer != task
        }

    @property
    def document_tasks(self) -> list[Task[Any]]:
        """Its tasks that link the sentences of a document."""
        return [self.model.task(name) for name in self.tasks if task_class(name).reads_documents]

    @property
    def hides_markup(self) -> bool:
        """Whether the model analyses text without its markup."""
        return self.language is not None and self._splitter().hides_markup

    @property
    def expands_tokens(self) -> bool:
        """Whether the model's tokeniser has learned to expand multiword tokens."""
        return self.language is not None and self._splitter().expands_tokens

    def expand(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Return each unannotated sentence with its multiword tokens expanded, or itself if it has none."""
        return self._splitter().expand(sentences)

    @property
    def language(self) -> str | None:
        """The language of the model's tokeniser, if it has one."""
        names = (name for name in self.model.tasks if task_class(name).splits_text)
        return next((self.model.task(name).state.get("language") for name in names), None)

    def split_words(self, texts: Sequence[Sentence]) -> list[list[tuple[int, int]]]:
        """Return the sentences of each tokenised text, as ranges of words."""
        return self._splitter().split_words(texts)

    def sentences(
        self, source: formats.Source, reading: formats.ReadOptions | None = None
    ) -> Iterator[Sentence]:
        """Return the sentences of a source in any format. Raw text is only split."""
        reading = reading or formats.ReadOptions(split=self.split)
        source, _ = formats.with_format(source, (), reading)
        format = str(source.format)
        if splitting.is_raw(format, reading):
            return splitting.split_source(self._splitter(), source, format, reading)
        return formats.parse(source, reading)

    def run(self, keep: Iterable[str] = ()) -> Run:
        """Return the conditions of a pass that keeps the named layers."""
        kept = frozenset(parse_names(keep))
        for name in kept:
            layer_owner(name)
        return replace(self._run, keep=kept | self._kept_as_whole)

    def erased(self, sentence: Sentence, run: Run) -> Sentence:
        """Return a copy without the layers that this pipeline is to predict."""
        sentence = sentence.copy()
        if isinstance(sentence, Sentence):
            sentence.rank = sentence.score = None
        for name in self.tasks:
            if name not in run.keep:
                task_class(name).erase(sentence, run)
        return sentence

    def fill(self, sentences: Iterable[Sentence], run: Run) -> None:
        """Fill the gaps of whole documents in place, without the checks and copies of `annotate`."""
        for batch in sentence_batches(sentences):
            self.annotate_batch(batch, run)

    def _splitter(self) -> splitting.Splitter:
        self._require_sentences()
        for name in self.model.tasks:
            if task_class(name).splits_text:
                return cast(splitting.Splitter, self.model.task(name))
        raise ModelError(f"{self.model.name}: this model cannot split raw text; give it tokenised sentences")

    def _require_sentences(self) -> None:
        task = task_class(self.tasks[0])
        if issubclass(task, FileTask):
            raise ModelError(
                f"{self.model.name}: this model is for {task.units[0]}, not for text; use `extract`"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        """Rules are keyed by steps, which a worker process unpacks anew, so it builds its own pipeline."""
        return self._rebuild, ()

    def __repr__(self) -> str:
        return f"<Pipeline {self.model.name}: {', '.join(self.tasks)}>"


def load(
    model: str | Path = DEFAULT_MODEL,
    tasks: Iterable[str] | None = None,
    *,
    confidence: bool = False,
    predicates: Iterable[str] | None = None,
    predicate_classes: Iterable[str] | None = None,
    arguments: str | None = None,
    joint: bool = False,
    decoder: str | None = None,
    constraints: Constraints | None = None,
    keep_whole: Iterable[str] = (),
    time_limit: float = TIME_LIMIT,
    device: str | None = None,
    encoder: str | Path | None = None,
    **plugin_options: Any,
) -> Pipeline:
    """Open a model. The keywords are the prediction options of `nlpstruct tag`.

    Args:
        model: a model file, or the bundled en-standard (the default), en-fast, en-accurate or en-large.
        tasks: the tasks to run, with whatever they require. By default, all that the model has.
        confidence: give each arc, chunk, predicate and argument a probability.
        predicates: the only predicates to label: words, lemmas, phrases such as "give up", or rolesets.
        predicate_classes: any of "verbs", "nouns", "adjectives" and "auxiliaries". By default, all.
        arguments: give the arguments as "heads" or as "spans". By default, as in the training data.
        joint: decode a sentence's predicates together, and with its noun chunks.
        decoder: "eisner" for projective trees, or "cle" for any. By default, the model's own.
        constraints: your own rules on labels, as a TOML file or a dictionary.
        keep_whole: layers of spans, such as "entities", that no chunk, subtree or argument may split.
        time_limit: the seconds that the solver may spend on one layer of one sentence. By default 10.
        device: run a pretrained encoder with PyTorch on this device, such as "cuda".
        encoder: a folder with the frozen encoder of a model such as en-large, in place of the download.
        plugin_options: the options that a plug-in's task declares.

    Examples:
        >>> nlp = load("en-fast", predicate_classes=["verbs"])
        >>> nlp("Kim sold the boat.").sentences[0].frames
        [<Frame sell.01 ARG0='Kim' ARG1='the boat'>]
    """
    options = {name: value for name, value in locals().items() if name not in ("model", "plugin_options")}
    return Pipeline(Model.open(model), **options, **plugin_options)


def _rules_by_step(
    model: Model, constraints: Constraints | formats.Source
) -> dict[Step[Any], list[LabelRule]]:
    book = RuleBook(constraints)
    labels: dict[str, set[str]] = {name: set() for name in model.tasks}
    rules = {}
    for name in labels.keys() & book.rules.keys():
        for step in model.task(name).steps:
            labels[name].update(*step.columns)
            rules[step] = book.rules[name]
    book.check(labels)
    return rules


def _plain(batch: Batch, run: Run) -> Batch:
    return Batch([without_marks(sentence, run) for sentence in batch], batch.ends_document, batch.memory)


def _looks_like_texts(words: Sequence[str]) -> bool:
    """Few words contain a space, and none of those ends like a sentence."""
    phrases = [word for word in words if " " in word.strip()]
    return 2 * len(phrases) > len(words) or any(re.search(r" \w{3,}[.!?]$", phrase) for phrase in phrases)


def _text(position: int, text: str) -> str:
    if not isinstance(text, str):
        raise TypeError(
            f"expected text as a str, got {type(text).__name__} ({str(text)[:40]}) in row {position}, "
            'counting from 0; fill missing values first, as in table["text"].fillna("")'
        )
    return text


def _pair(item: Any) -> tuple[str, Any]:
    if not isinstance(item, tuple | list) or len(item) != 2:
        raise TypeError(f"with as_tuples, expected (text, context) pairs, got {type(item).__name__}")
    return item[0], item[1]
