"""What a task is, and how the engine finds one."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, ClassVar, Generic, TypedDict

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError
from nlpstruct.metrics.confidence import Judged
from nlpstruct.metrics.counts import Counts
from nlpstruct.metrics.report import TASKS, full_scores
from nlpstruct.runtime.batching import batches
from nlpstruct.runtime.validation import FEW, FILLED, LabelSet, Predicate, between
from nlpstruct.step import Example, Run, Step

__all__ = [
    "FEW",
    "FILLED",
    "FileTask",
    "LabelSet",
    "Predicate",
    "Run",
    "SpanTask",
    "Step",
    "Task",
    "between",
    "file_task",
    "fill",
    "has_counts",
    "has_layer",
    "task_class",
    "with_requirements",
]


class Task(ABC, Generic[Example]):
    """A layer of annotation, and the steps that predict it. Register one under `nlpstruct.tasks`.

    Attributes:
        requires: the tasks that must run first.
        twice: whether it learns from the annotation of those tasks, as well as from their predictions.
        units: what the examples are, and what their length counts.
        main: the position of `main_step` among the steps.
        state: label sets and lexicons, as JSON values. With the steps' weights, it is the whole model.
        schema: the type that a file's `state` must have before the task sees it; see `schema.check`.
    """

    name: ClassVar[str]
    requires: ClassVar[tuple[str, ...]] = ()
    twice: ClassVar[bool] = False
    schema: ClassVar[Any] = dict[str, Any]
    units: ClassVar[tuple[str, str]] = ("sentences", "words")
    main = 0
    steps: Sequence[Step[Any]]

    def __init__(self, state: dict[str, Any]) -> None:
        self.state = state

    @property
    def main_step(self) -> Step[Any]:
        """The step that has the task's constraints, on which trainers are compared."""
        return self.steps[self.main]

    @classmethod
    def check(cls, options: Mapping[str, Any], examples: Sequence[Example] = ()) -> None:
        """Raise `UsageError` for a wrong option, before any work starts. `examples` is the training data."""

    @classmethod
    @abstractmethod
    def survey(cls, examples: Sequence[Example], options: Mapping[str, Any]) -> dict[str, Any]:
        """The state of a new model, gathered from annotated examples."""

    @classmethod
    def merge(cls, old: dict[str, Any], new: dict[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
        """The state of a model that goes on from `old`, on data whose survey is `new`."""
        raise UsageError(f"the task {cls.name} cannot go on from a saved model")

    @staticmethod
    @abstractmethod
    def is_annotated(example: Example) -> bool:
        """Whether the example has any of this layer."""

    @staticmethod
    @abstractmethod
    def erase(example: Example, run: Run) -> None:
        """Take this layer out."""

    @staticmethod
    @abstractmethod
    def score(gold: Sequence[Example], system: Sequence[Example]) -> dict[str, Any]:
        """The task's scores, as `evaluate --json` prints them."""

    @staticmethod
    def violations(example: Example) -> Iterator[str]:
        """The constraints that an example's annotation breaks, in words."""
        return iter(())

    @staticmethod
    def contradictions(example: Example) -> Iterator[str]:
        """Those violations that cannot stand in an output, even where the layer is kept."""
        return iter(())

    @abstractmethod
    def labels(self) -> dict[str, list[str]]:
        """The label sets, by name."""

    def ceiling(self, gold: Sequence[Example], system: Sequence[Example]) -> float | None:
        """If the task prunes: the percentage of `gold` in reach from the earlier layers of `system`."""
        return None

    def judge(
        self, gold: Sequence[Example], system: Sequence[Example]
    ) -> dict[str, tuple[Step[Any], Judged]]:
        """For each kind of decision with a confidence: the step that weighs it last, and how it fared."""
        return {}

    def before(self, examples: Sequence[Example], run: Run) -> Sequence[Example]:
        """Predict what the main step needs. Returns the examples in which it has something to decide."""
        for step in self.steps[: self.main]:
            step.predict(examples, run)
        return examples

    def after(self, examples: Sequence[Example], run: Run) -> None:
        """Predict what follows from the main step."""
        for step in self.steps[self.main + 1 :]:
            step.predict(examples, run)

    def annotate(self, examples: Sequence[Example], run: Run) -> None:
        """Fill in whatever the examples leave open of this layer."""
        self.main_step.predict(self.before(examples, run), run)
        self.after(examples, run)

    def redo(self, examples: Iterable[Any], run: Run) -> None:
        """Predict this layer anew in any number of examples; if it is kept, only its gaps."""
        for batch in batches(examples, len):
            if self.name not in run.keep:
                for example in batch:
                    self.erase(example, run)
            self.annotate(batch, run)


class _SpanState(TypedDict):
    labels: LabelSet


class SpanTask(Task[Sentence]):
    """A task whose layer is `sentence.spans[name]`. A subclass makes its steps from `state["labels"]`."""

    schema: ClassVar[Any] = _SpanState

    @classmethod
    def survey(cls, examples: Sequence[Sentence], options: Mapping[str, Any]) -> dict[str, Any]:
        return {"labels": sorted({span.label for s in examples for span in s.spans.get(cls.name, ())})}

    @classmethod
    def merge(cls, old: dict[str, Any], new: dict[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
        return new | {"labels": sorted({*old["labels"], *new["labels"]})}

    @classmethod
    def is_annotated(cls, example: Sentence) -> bool:
        return cls.name in example.spans

    @classmethod
    def erase(cls, example: Sentence, run: Run) -> None:
        example.spans.pop(cls.name, None)

    @classmethod
    def score(cls, gold: Sequence[Sentence], system: Sequence[Sentence]) -> dict[str, Any]:
        return full_scores(cls.name, gold, system)

    def labels(self) -> dict[str, list[str]]:
        return {"labels": self.state["labels"]}

    def before(self, examples: Sequence[Sentence], run: Run) -> Sequence[Sentence]:
        """Given spans are decoded only to hold them against the rules, so no step meets a strange label."""
        if not run.rules.get(self.main_step):
            examples = [sentence for sentence in examples if not self.is_annotated(sentence)]
        for sentence in examples:
            for span in sentence.spans.get(self.name, ()):
                if span.label not in self.state["labels"]:
                    cause = f"the rules cannot be checked, since the model lacks the label {span.label!r}"
                    raise InputError(cause, sentence.source, sentence.line)
        return super().before(examples, run)


class FileTask(Task[Example]):
    """A task whose examples are not sentences but whole files, such as web pages. It trains and runs alone.

    An example has a `source`, a length, `copy()`, and a `digest()` that changes with its content.

    Attributes:
        trainer: the one that is used unless another is named.
    """

    trainer: ClassVar[str] = "ibt"

    @staticmethod
    @abstractmethod
    def files(paths: Iterable[str | Path]) -> Iterator[str | Path]:
        """The files that a command's arguments name."""

    @staticmethod
    @abstractmethod
    def read(path: str | Path, encoding: str | None = None) -> Example:
        """A file, with its annotation."""

    @classmethod
    def corpus(cls, paths: Any, encoding: str | None = None) -> list[Example]:
        """The annotated examples of one or more files and folders."""
        named = [paths] if isinstance(paths, str | Path) else list(paths)
        if not all(isinstance(path, str | Path) for path in named):
            raise UsageError(f"the task {cls.name} takes the paths of {cls.units[0]}")
        return [cls.read(path, encoding) for path in cls.files(named)]

    @abstractmethod
    def extract(self, path: str | Path, encoding: str | None = None) -> list[dict[str, str | None]]:
        """What is found in a file, as rows that have its name under `source`."""

    @staticmethod
    @abstractmethod
    def with_output(example: Example, rows: Iterable[dict[str, str]]) -> Example:
        """A copy whose annotation is such rows, less their `source`."""

    @staticmethod
    @abstractmethod
    def counts(gold: Sequence[Example], system: Sequence[Example]) -> Counts:
        """For each example, how many items are correct, in the gold data and in the system's output."""

    def details(self, gold: Sequence[Example], system: Sequence[Example]) -> dict[str, float]:
        """Further scores, for the tables of `compare`."""
        return {}


def file_task(names: Iterable[str]) -> type[FileTask[Any]] | None:
    """The `FileTask` among the named tasks, if there is one."""
    kinds = [task_class(name) for name in dict.fromkeys(names)]
    found = next((kind for kind in kinds if issubclass(kind, FileTask)), None)
    if found and len(kinds) > 1:
        raise UsageError(f"the task {found.name} reads {found.units[0]}, and goes with no other task")
    return found


def fill(columns: Iterable[list[Any]], values: Sequence[Any]) -> None:
    """Put values, laid end to end, into the columns' places that hold None."""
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
def _registered() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group="nlpstruct.tasks")}


def task_class(name: str) -> type[Task[Any]]:
    if name not in _registered():
        known = ", ".join(sorted(_registered()))
        raise UsageError(f"unknown task {name!r}: choose from {known}, or install the package that adds it")
    return _load(_registered()[name])


@cache
def _load(entry: EntryPoint) -> type[Task[Any]]:
    name, found = entry.name, entry.load()
    if not (isinstance(found, type) and issubclass(found, Task)) or getattr(found, "name", None) != name:
        raise UsageError(f"the entry point {entry.value} must be a Task whose name is {name!r}")
    return found


def has_counts(name: str) -> bool:
    """Whether `metrics.sentence_counts` knows the task, as intervals and significance tests need."""
    return name in TASKS or issubclass(task_class(name), SpanTask)


def has_layer(name: str, example: Any) -> bool:
    """Whether an example has a layer that can be kept: a task's, or "predicates"."""
    return task_class("srl" if name == "predicates" else name).is_annotated(example)


def with_requirements(names: Iterable[str]) -> list[str]:
    """The named tasks and all that they need, each after its requirements."""
    order: list[str] = []
    for name in names:
        order += [*with_requirements(task_class(name).requires), name]
    return list(dict.fromkeys(order))


Such = Predicate
