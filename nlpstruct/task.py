"""What a task is, and how the engine finds one."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, ClassVar, Generic, TypeVar

from .arrays import Indices, within
from .errors import Infeasible, InputError, UsageError
from .scoring import Block, Problem, Scorer

Example = TypeVar("Example")


@dataclass
class Run:
    """The conditions of one pass of prediction.

    Attributes:
        keep: the layers whose annotation in the input stands.
        options: choices that only a task understands, such as the parser's decoder.
        inference: whether decoders enforce the constraints. Without it, each decision is made alone.
        illegal: the `id` of each example whose output broke a constraint, without inference.
    """

    keep: frozenset[str] = frozenset()
    options: Mapping[str, Any] = field(default_factory=dict)
    inference: bool = True
    illegal: set[int] = field(default_factory=set)


class Step(ABC, Generic[Example]):
    """One learned decision of a task, such as the arcs of a tree, or their labels.

    Attributes:
        name: its key in a model file.
        metric: what `measure` measures.
        cross_validated: whether later tasks read what it writes.
    """

    name: ClassVar[str]
    metric: ClassVar[str]
    cross_validated: ClassVar[bool] = True
    scorer: Scorer

    @abstractmethod
    def blocks(self) -> dict[str, Block]:
        """The features of a new model, for each array of the structure."""

    @abstractmethod
    def pose(self, examples: Sequence[Example], run: Run) -> Problem:
        """The problem for a batch. Annotation that the examples hold is compatible, and never pruned."""

    @abstractmethod
    def write(self, examples: Sequence[Example], problem: Problem, parts: Indices) -> None:
        """Fill in what the examples leave open."""

    @abstractmethod
    def erase(self, example: Example) -> None:
        """Take out what this step writes."""

    @abstractmethod
    def measure(self, gold: Sequence[Example], system: Sequence[Example]) -> float:
        """A score that rises with quality, for early stopping."""

    def lessons(self, examples: Sequence[Any]) -> Sequence[Example]:
        """What this step can learn from, given the task's annotated examples."""
        return examples

    def answer(self, problem: Problem, scorer: Scorer, inference: bool = True) -> Indices:
        """The best output that agrees with the annotation."""
        decode = problem.structure.best if inference else problem.structure.best_locally
        return decode(within(problem.compatible, within(problem.allowed, scorer.score(problem))))

    def predict(self, examples: Sequence[Example], run: Run) -> None:
        """Annotate the examples in place."""
        if len(examples) > 1 and run.inference:
            problem = self.pose(examples, run)
            try:
                return self.write(examples, problem, self.answer(problem, self.scorer))
            except Infeasible:
                pass  # One at a time, the example at fault can be retried or named.
        for example in examples:
            self._predict_one(example, run)
        return None

    def _predict_one(self, example: Example, run: Run) -> None:
        problem = self.pose([example], run)
        try:
            parts = self.answer(problem, self.scorer, run.inference)
        except Infeasible:
            problem.allowed = None  # Pruning may be what emptied the search.
            try:
                parts = self.answer(problem, self.scorer, run.inference)
            except Infeasible:
                place = getattr(example, "source", None), getattr(example, "line", None)
                raise InputError(f"the given {self.name} leave no legal analysis", *place) from None
        if not run.inference and not problem.structure.is_legal(parts):
            run.illegal.add(id(example))
        self.write([example], problem, parts)


class Task(ABC, Generic[Example]):
    """A layer of annotation, and the steps that predict it. Register one under `nlpstruct.tasks`.

    Attributes:
        requires: the tasks that must run first.
        main: the position of `main_step` among the steps.
        state: label sets and lexicons, as JSON values. With the steps' weights, it is the whole model.
    """

    name: ClassVar[str]
    requires: ClassVar[tuple[str, ...]] = ()
    main: ClassVar[int] = 0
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

    @abstractmethod
    def labels(self) -> dict[str, list[str]]:
        """The label sets, by name."""

    def ceiling(self, gold: Sequence[Example], system: Sequence[Example]) -> float | None:
        """If the task prunes: the percentage of `gold` in reach from the earlier layers of `system`."""
        return None

    def annotate(self, examples: Sequence[Example], run: Run) -> None:
        """Fill in whatever the examples leave open of this layer."""
        for step in self.steps:
            step.predict(examples, run)


def fill(columns: Iterable[list[Any]], values: Sequence[Any]) -> None:
    """Put values, laid end to end, into the columns' places that hold None."""
    start = 0
    for column in columns:
        new = values[start : start + len(column)]
        start += len(column)
        if column.count(None) < len(column):
            new = [value if old is None else old for old, value in zip(column, new, strict=True)]
        column[:] = new


@cache
def _registered() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group="nlpstruct.tasks")}


def task_class(name: str) -> type[Task[Any]]:
    if name not in _registered():
        raise UsageError(f"unknown task {name!r}: choose from {', '.join(sorted(_registered()))}")
    found: type[Task[Any]] = _registered()[name].load()
    return found


def has_layer(name: str, example: Any) -> bool:
    """Whether an example has a layer that can be kept: a task's, or "predicates"."""
    return task_class("srl" if name == "predicates" else name).is_annotated(example)


def with_requirements(names: Iterable[str]) -> list[str]:
    """The named tasks and all that they need, each after its requirements."""
    order: list[str] = []
    for name in names:
        order += [*with_requirements(task_class(name).requires), name]
    return list(dict.fromkeys(order))
