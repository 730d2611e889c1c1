"""The interface that a task implements, and how the engine finds tasks by name."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, ClassVar, Generic

from typing_extensions import TypedDict

from nlpstruct.batching import Memory, batches, sentence_batches, where
from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError
from nlpstruct.formats.corpus_readers import CorpusReader, FileReader, SentenceReader
from nlpstruct.metrics.confidence import Judged, judge_spans
from nlpstruct.metrics.report import Metric, SpanMetric
from nlpstruct.options import Option, TaskOptions, pop_values
from nlpstruct.predictor import Predictor
from nlpstruct.span_step import SpanStep
from nlpstruct.step import Example, Run, Step
from nlpstruct.validation import FEW, FILLED, LabelSet, Predicate, between

__all__ = [
    "FEW",
    "FILLED",
    "FileTask",
    "Fit",
    "LabelSet",
    "Option",
    "Predicate",
    "Run",
    "SpanStep",
    "SpanTask",
    "Step",
    "Task",
    "TaskOptions",
    "Violation",
    "between",
    "fill",
    "has_layer",
    "task_class",
    "with_requirements",
]
logger = logging.getLogger(__name__)

_POOR_FIT = 80

Fit = Callable[[Predictor[Any], Sequence[Any]], object]
"""Trains a predictor briefly on a task's annotated examples."""


class Violation(str):
    """The description of a broken constraint, with the index of the word at fault."""

    word: int

    @classmethod
    def at(cls, word: int, description: str) -> "Violation":
        violation = cls(description)
        violation.word = word
        return violation


class Task(ABC, Generic[Example]):
    """A layer of annotation, and the steps that predict it. Register one under `nlpstruct.tasks`.

    Attributes:
        name: the name of the task, and of its entry point.
        requires: the tasks that must run first.
        run_order: tasks with a lower number run earlier, as far as `requires` allows. Chunking, parsing and
            srl have 1, 2 and 3.
        also_train_on_gold_inputs: whether it trains on the gold annotation of the required tasks, as well as
            on their cross-validated predictions.
        training_options: its own options for `train`.
        prediction_options: its own options for `load` and `tag`.
        default_trainer: the trainer of its linear models, unless the user names another.
        default_c: the value of `c` for that trainer, if the trainer's own default does not suit the task.
        sublayers: the parts of its layer that `keep` can name on their own.
        splits_text: whether it splits raw text into sentences and words, as an `inference.Splitter`.
        reads_documents: whether it links the sentences of a document. It then gets them in order, is left
            out of k-best lists, and learns on an encoder that the other tasks have finished training.
        ranked_by_default: whether k-best lists vary this task's output, unless the user names a task.
        compares_rich_models: whether `compare` includes the non-local parts by default.
        has_constraints: whether decisions that are made independently can give an illegal output.
        units: what its examples are called, and what their length counts.
        schema: the type that a model file's `state` must have before the task sees it.
        state: its label sets and lexicons, as JSON values. With the weights, this is the whole model.
        steps: its learned decisions, in order.
        main: the position of the main step, which has the task's constraints. Trainers are compared on it.
    """

    name: ClassVar[str]
    requires: ClassVar[tuple[str, ...]] = ()
    run_order: ClassVar[int] = 0
    also_train_on_gold_inputs: ClassVar[bool] = False
    training_options: ClassVar[Mapping[str, Option]] = {}
    prediction_options: ClassVar[Mapping[str, Option]] = {}
    default_trainer: ClassVar[str] = "ibt"
    default_c: ClassVar[float | None] = None
    sublayers: ClassVar[tuple[str, ...]] = ()
    splits_text: ClassVar[bool] = False
    reads_documents: ClassVar[bool] = False
    ranked_by_default: ClassVar[bool] = False
    compares_rich_models: ClassVar[bool] = False
    has_constraints: ClassVar[bool] = True
    units: ClassVar[tuple[str, str]] = ("sentences", "words")
    schema: ClassVar[Any] = dict[str, Any]
    steps: Sequence[Step[Any]]
    main = 0

    def __init__(self, state: dict[str, Any]) -> None:
        self.state = state

    @cached_property
    def predictors(self) -> Sequence[Predictor[Any]]:
        """A predictor for each step. A task that needs predictors of its own assigns them in `__init__`."""
        return [Predictor(step) for step in self.steps]

    @property
    def main_step(self) -> Step[Any]:
        return self.steps[self.main]

    @property
    def main_predictor(self) -> Predictor[Any]:
        return self.predictors[self.main]

    # Examples and their annotation.

    @classmethod
    def corpus_reader(cls) -> CorpusReader:
        return SentenceReader()

    @staticmethod
    @abstractmethod
    def is_annotated(example: Example) -> bool:
        """Return whether the example has any annotation in this layer."""

    @classmethod
    def is_fully_annotated(cls, example: Example) -> bool:
        """Return whether the annotation is complete enough to be a later task's input."""
        return cls.is_annotated(example)

    @staticmethod
    @abstractmethod
    def erase(example: Example, run: Run) -> None:
        """Remove this layer from the example."""

    @staticmethod
    def violations(example: Example) -> Iterator[str]:
        """Describe each constraint that the annotation breaks. Yield a `Violation` to point at a word."""
        return iter(())

    @staticmethod
    def contradictions(example: Example) -> Iterator[str]:
        """Describe those violations that no output may have, even where the layer is kept."""
        return iter(())

    # Training.

    @classmethod
    def check_options(cls, options: TaskOptions, examples: Sequence[Example] = ()) -> None:
        """Raise `UsageError` for a wrong option, before any work starts. `examples` is the training data."""

    @classmethod
    def choose_options(
        cls, train: Sequence[Example], dev: Sequence[Example], options: TaskOptions, fit: Fit
    ) -> dict[str, Any]:
        """Return values for the training options that the data should decide. `dev` may be empty."""
        return {}

    @classmethod
    @abstractmethod
    def build_state(cls, examples: Sequence[Example], options: TaskOptions) -> dict[str, Any]:
        """Gather the state of a new model from annotated examples, as JSON values."""

    @classmethod
    def merge_states(cls, old: dict[str, Any], new: dict[str, Any], options: TaskOptions) -> dict[str, Any]:
        """Return the state for training a saved model further, from its own and that of the new data."""
        raise UsageError(f"the task {cls.name} does not support training a saved model further")

    @classmethod
    def student_state(cls, state: dict[str, Any], options: TaskOptions) -> dict[str, Any]:
        """Return the state of a small encoder's task, given that of the model from which it is distilled."""
        return state

    @classmethod
    def copy_conflict(cls, state: dict[str, Any], options: TaskOptions) -> str | None:
        """If a base model's task does not suit the options, complete the sentence "The base model …"."""
        return None

    def after_training(self, examples: Sequence[Example]) -> None:
        """Log whatever the user should know about the trained model, given its training data."""

    @abstractmethod
    def labels(self) -> dict[str, list[str]]:
        """Return the label sets by name, for `nlpstruct info`."""

    # Evaluation.

    @classmethod
    def evaluation_metric(cls) -> Metric | None:
        """Return the metric, which gives the task intervals and significance tests as well as scores."""
        return None

    @classmethod
    def score(cls, gold: Sequence[Example], system: Sequence[Example]) -> dict[str, Any]:
        """Return the scores that `evaluate --json` prints. A task without a metric overrides this.

        The two lists are as they were read, so it must check that their sentences match.
        """
        metric = cls.evaluation_metric()
        if metric is None:
            raise UsageError(f"the task {cls.name} defines neither `evaluation_metric` nor `score`")
        return metric.report(gold, system)

    def given_inputs(self) -> list[str]:
        """Name what it reads from the corpus that no task predicts, for the report of an evaluation."""
        return []

    def candidate_recall(self, gold: Sequence[Example], system: Sequence[Example]) -> float | None:
        """If the task prunes, return the percentage of `gold` that survives on the inputs of `system`."""
        return None

    def judge_confidences(
        self, gold: Sequence[Example], system: Sequence[Example]
    ) -> dict[str, tuple[Step[Any], Judged]]:
        """Return, for each kind of decision, the step that sets its confidence and which were correct."""
        return {}

    # Prediction.

    @classmethod
    def optional_inputs(cls, options: Mapping[str, Any]) -> tuple[str, ...]:
        """Return the further tasks whose output it reads under these options, if the model has them."""
        return ()

    def before_main_step(self, examples: Sequence[Example], run: Run) -> Sequence[Example]:
        """Predict what the main step needs, and return the examples in which it has something to decide."""
        for predictor in self.predictors[: self.main]:
            predictor.predict(examples, run)
        return examples

    def after_main_step(self, examples: Sequence[Example], run: Run) -> None:
        """Predict what depends on the main step."""
        for predictor in self.predictors[self.main + 1 :]:
            predictor.predict(examples, run)

    def annotate(self, examples: Sequence[Example], run: Run) -> int:
        """Fill the gaps in this layer. Return how many of the main step's outputs are illegal."""
        illegal = self.main_predictor.predict(self.before_main_step(examples, run), run)
        self.after_main_step(examples, run)
        return illegal

    def join_sentences(self, sentences: Sequence[Sentence], memory: Memory) -> None:
        """Complete what depends on all earlier sentences, given annotated ones in order.

        A task that reads documents ends `annotate` with this.
        """

    def join_piece(self, sentences: Sequence[Sentence], memory: Memory, run: Run) -> None:
        """Correct the next piece of a file, which a worker annotated without seeing the earlier ones."""
        self.join_sentences(sentences, memory)

    @classmethod
    def run_for_inputs(cls, run: Run, trainer: str) -> Run:
        """Return the run that predicts this layer as the input of later tasks, which need it well formed.

        A locally trained task without constraints gives the same output without calling a decoder.
        """
        return replace(run, inference=cls.has_constraints or trainer != "local")

    def reannotate(self, examples: Iterable[Any], run: Run) -> None:
        """Replace this layer by predictions, in batches. If the layer is kept, fill only its gaps."""
        groups: Iterable[Any] = sentence_batches(examples) if self.reads_documents else batches(examples, len)
        for batch in groups:
            if self.name not in run.keep:
                for example in batch:
                    self.erase(example, run)
            self.annotate(batch, run)


class _SpanState(TypedDict):
    labels: LabelSet


class SpanTask(Task[Sentence]):
    """A task whose layer is `sentence.spans[layer]`. Unless the class sets `layer`, that is its name.

    A subclass either sets `features`, the templates of a `SpanStep`, or makes its own steps from
    `state["labels"]`.
    """

    schema: ClassVar[Any] = _SpanState
    features: ClassVar[Mapping[str, Sequence[str]]] = {}
    layer: ClassVar[str]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" in vars(cls) and "layer" not in vars(cls):
            cls.layer = cls.name

    def __init__(self, state: dict[str, Any]) -> None:
        super().__init__(state)
        if self.features:
            self.steps = [SpanStep(self.layer, state["labels"], self.features)]

    @classmethod
    def build_state(cls, examples: Sequence[Sentence], options: TaskOptions) -> dict[str, Any]:
        labels = {span.label for s in examples for span in s.spans.get(cls.layer, ())}
        tags = {tag for s in examples for tag in s.partial_spans.get(cls.layer, ()) if tag and tag != "O"}
        return {"labels": sorted(labels | {tag[2:] for tag in tags})}

    @classmethod
    def merge_states(cls, old: dict[str, Any], new: dict[str, Any], options: TaskOptions) -> dict[str, Any]:
        return new | {"labels": sorted({*old["labels"], *new["labels"]})}

    @classmethod
    def is_annotated(cls, example: Sentence) -> bool:
        return cls.layer in example.spans or cls.layer in example.partial_spans

    @classmethod
    def erase(cls, example: Sentence, run: Run) -> None:
        example.spans.pop(cls.layer, None)
        example.partial_spans.pop(cls.layer, None)

    @classmethod
    def evaluation_metric(cls) -> Metric:
        return SpanMetric(cls.layer)

    def labels(self) -> dict[str, list[str]]:
        return {"labels": self.state["labels"]}

    def judge_confidences(
        self, gold: Sequence[Sentence], system: Sequence[Sentence]
    ) -> dict[str, tuple[Step[Any], Judged]]:
        if not self.main_predictor.has_confidences:
            return {}
        pairs = (
            (g.spans.get(self.layer), s.spans.get(self.layer)) for g, s in zip(gold, system, strict=True)
        )
        return {self.layer: (self.main_step, [decision for pair in pairs for decision in judge_spans(*pair)])}

    def before_main_step(self, examples: Sequence[Sentence], run: Run) -> Sequence[Sentence]:
        """Decode given spans only to check them against rules, so that no step meets an unknown label."""
        if run.confidence and self.main_predictor.has_confidences:
            for span in (span for sentence in examples for span in sentence.spans.get(self.layer, ())):
                span.confidence = 1.0
        if not run.rules.get(self.main_step):
            examples = where(examples, lambda s: self.layer in s.partial_spans or not self.is_annotated(s))
        for sentence in examples:
            for span in sentence.spans.get(self.layer, ()):
                if span.label not in self.state["labels"]:
                    cause = f"the rules cannot be checked, since the model lacks the label {span.label!r}"
                    raise InputError(cause, sentence.source, sentence.line)
        return super().before_main_step(examples, run)

    def after_main_step(self, examples: Sequence[Sentence], run: Run) -> None:
        super().after_main_step(examples, run)
        for sentence in examples:  # A step of the plug-in's own may know nothing of partial annotation.
            sentence.partial_spans.pop(self.layer, None)


class FileTask(Task[Example]):
    """A task whose examples are whole files, such as web pages. It cannot be combined with other tasks.

    An example has a `source`, a length, `copy()`, and a `digest()` that changes with its content.
    """

    compares_rich_models = True

    @staticmethod
    @abstractmethod
    def files(paths: Iterable[str | Path]) -> Iterator[str | Path]:
        """Yield the files that a command's arguments name."""

    @staticmethod
    @abstractmethod
    def read(path: str | Path, encoding: str | None = None) -> Example:
        """Read a file with its annotation."""

    @abstractmethod
    def extract(self, path: str | Path, encoding: str | None = None) -> list[dict[str, str | None]]:
        """Predict the rows of a file. Each row has the file's name under `source`."""

    @staticmethod
    @abstractmethod
    def with_output(example: Example, rows: Iterable[dict[str, str]]) -> Example:
        """Return a copy that is annotated with rows like those of `extract`, without `source`."""

    @classmethod
    def corpus_reader(cls) -> CorpusReader:
        return FileReader(cls.name, cls.units[0], cls.files, cls.read, cls.with_output)

    def after_training(self, examples: Sequence[Any]) -> None:
        """Report the training score. A few files seldom come with dev data, and a poor fit shows mistakes."""
        system = [example.copy() for example in examples]
        self.reannotate(system, Run())
        score, unit = self.main_step.measure(examples, system), self.units[0]
        logger.info("%s: %s %.2f on the training %s", self.name, self.main_step.metric, score, unit)
        if score < _POOR_FIT:
            message = "the model fits its own %s badly; check that their annotation is right and complete"
            logger.warning(message, unit)


def scores_of(
    task: type[Task[Any]], gold: Sequence[Any], system: Sequence[Any], spurious: bool
) -> dict[str, Any]:
    """Return the report of a task's metric, or if it has none, its own `score`."""
    metric = task.evaluation_metric()
    return metric.report(gold, system, spurious) if metric else task.score(gold, system)


def fill(columns: Iterable[list[Any]], values: Sequence[Any]) -> None:
    """Replace each None in the columns by the value at the same position of their concatenation."""
    start = 0
    for column in columns:
        size = len(column)
        end = start + size
        if column.count(None) == size:
            column[:] = values[start:end]
        else:
            column[:] = [
                new if old is None else old for old, new in zip(column, values[start:end], strict=True)
            ]
        start = end


@cache
def _entry_points() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group="nlpstruct.tasks")}


@cache
def _load(entry: EntryPoint) -> type[Task[Any]]:
    task = entry.load()
    if not (isinstance(task, type) and issubclass(task, Task)) or getattr(task, "name", None) != entry.name:
        raise UsageError(f"the entry point {entry.value} must be a Task whose name is {entry.name!r}")
    return task


def task_class(name: str) -> type[Task[Any]]:
    if name not in _entry_points():
        known = ", ".join(sorted(_entry_points()))
        raise UsageError(f"unknown task {name!r}: choose from {known}, or install the package that adds it")
    return _load(_entry_points()[name])


def installed_tasks() -> list[type[Task[Any]]]:
    """Return every task that can be imported. A broken plug-in fails only where it is asked for."""
    tasks = []
    for name in _entry_points():
        with suppress(Exception):
            tasks.append(task_class(name))
    return sorted(tasks, key=lambda task: (task.run_order, task.name))


def layer_owner(layer: str) -> type[Task[Any]]:
    """Return the task that a name in `keep` stands for, or of whose layer it is a part."""
    if layer not in _entry_points():
        for task in installed_tasks():
            if layer in task.sublayers:
                return task
    return task_class(layer)


def has_layer(name: str, example: Any) -> bool:
    """Return whether an example has annotation in a layer that `keep` can name."""
    return layer_owner(name).is_annotated(example)


def with_requirements(names: Iterable[str]) -> list[str]:
    """Return the named tasks and all that they require, each after its requirements."""
    order: list[str] = []
    for name in names:
        order += [*with_requirements(task_class(name).requires), name]
    return list(dict.fromkeys(order))


def in_run_order(names: Iterable[str]) -> list[str]:
    return with_requirements(sorted(with_requirements(names), key=lambda name: task_class(name).run_order))


def sentence_level(names: Iterable[str]) -> list[str]:
    """Return those of the tasks that can work on a sentence without the rest of its document."""
    return [
        name for name in names if not any(task_class(n).reads_documents for n in with_requirements([name]))
    ]


def corpus_reader(names: Iterable[str]) -> CorpusReader:
    """Return the reader of the named tasks' examples. Raise `UsageError` if they read different kinds."""
    readers = {task_class(name).corpus_reader() for name in names} or {SentenceReader()}
    if len(readers) > 1:
        for reader in readers:
            reader.require_sentences("another task")
    return readers.pop()


def task_option_values(names: Sequence[str], keywords: dict[str, Any], training: bool) -> dict[str, Any]:
    """Parse keyword arguments as the training or prediction options of the named tasks."""
    keywords = dict(keywords)
    values: dict[str, Any] = {}
    for task in map(task_class, names):
        values |= pop_values(task.training_options if training else task.prediction_options, keywords)
    if not keywords:
        return values
    for task in installed_tasks():
        declared = task.training_options if training else task.prediction_options
        for name, option in declared.items():
            keyword = option.keyword or name
            if option.needs_task and keywords.get(keyword) not in (None, False):
                action = "being trained" if training else "among the tasks"
                raise UsageError(f"`{keyword}=` is for the task {task.name}, which is not {action}")
        values |= pop_values(declared, keywords)
    if keywords:
        raise TypeError(f"unexpected keyword argument {next(iter(keywords))!r}")
    return values
