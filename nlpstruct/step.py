"""The interface that a task implements for each of its learned decisions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from nlpstruct.arrays import Indices, Reals, Scores, owners_of
from nlpstruct.label_rules import LabelRule
from nlpstruct.scoring import Block, Head, Problem
from nlpstruct.scoring.probabilities import Calibration
from nlpstruct.structures import Limit
from nlpstruct.structures.ilp import TIME_LIMIT

Example = TypeVar("Example")


@dataclass(frozen=True)
class Run:
    """The conditions of one prediction pass, as tasks and steps see them.

    Attributes:
        keep: the layers whose annotation in the input is kept.
        options: the values of the tasks' own prediction options, such as the parser's decoder.
        inference: whether decoders enforce the constraints. If not, each decision is made independently.
        rules: for each step, the user's rules for its task.
        whole: the layers of `Sentence.spans` whose spans must not be split.
        time_limit: the seconds that the solver may spend on one step of one example.
        confidence: whether to compute the probability of each decision.
        alternatives: whether the k best outputs are wanted, so that pruning should keep more.
    """

    keep: frozenset[str] = frozenset()
    options: Mapping[str, Any] = field(default_factory=dict)
    inference: bool = True
    rules: Mapping["Step[Any]", Sequence[LabelRule]] = field(default_factory=dict)
    whole: tuple[str, ...] = ()
    time_limit: float = TIME_LIMIT
    confidence: bool = False
    alternatives: bool = False


class RuleScopes(NamedTuple):
    """Where the user's rules count labels.

    Attributes:
        array: the name of the array that holds the labels.
        scopes: for each of its rows, the number of its scope, or -1 if the rules do not apply to it.
        examples: for each row, the number of its example.
    """

    array: str
    scopes: Indices
    examples: Indices


Given = tuple[str, Callable[[Any], None]]
"""A description of one piece of given annotation, and a function that removes it from an example."""


class Step(ABC, Generic[Example]):
    """One learned decision of a task, such as the arcs of a tree or their labels.

    A step describes the decision, and never changes. Its weights and calibration belong to a `Predictor`.
    The five abstract methods are all that a step needs; the others are optional hooks.

    Attributes:
        name: the step's key in a model file.
        metric: the name of the score that `measure` returns.
        cross_validated: whether later tasks read its output, and so must train on cross-validated output.
        prunes: whether it only prunes another step's candidates. It is then trained as a local softmax.
        blended: whether its linear scores are added to an encoder's.
        refined: the array of a chain, segmentation or hierarchy whose labels may have hidden sub-states.
        columns: for each label, the names by which the user's rules refer to it. Empty if no rules apply.
        target_precision: if set, calibration finds the confidence above which dev data has this precision.
        scope: where a rule counts labels, as a phrase for error messages.
    """

    name: ClassVar[str]
    metric: ClassVar[str]
    cross_validated: ClassVar[bool] = True
    prunes: ClassVar[bool] = False
    blended: ClassVar[bool] = False
    refined: ClassVar[str | None] = None
    target_precision: ClassVar[float | None] = None
    scope: ClassVar[str] = "in a sentence"
    columns: Sequence[Collection[str]] = ()

    @abstractmethod
    def blocks(self) -> dict[str, Block]:
        """Return the feature templates of a new model, for each array of the structure."""

    @abstractmethod
    def build_problem(self, examples: Sequence[Example], run: Run) -> Problem:
        """Return the problem for a batch. It marks annotated parts in `compatible`, and never prunes them."""

    @abstractmethod
    def write(self, examples: Sequence[Example], problem: Problem, parts: Indices) -> None:
        """Write the chosen parts wherever the examples lack annotation. The examples may be copies."""

    @abstractmethod
    def erase(self, example: Example) -> None:
        """Remove the annotation that this step writes."""

    @abstractmethod
    def measure(self, gold: Sequence[Example], system: Sequence[Example]) -> float:
        """Return the score for early stopping. Higher is better."""

    # Hooks for scoring.

    def widths(self) -> dict[str, int]:
        """Return each array's number of labels, to check a model file. Override it if `blocks` is slow."""
        return {name: block.labels for name, block in self.blocks().items()}

    def heads(self) -> dict[str, Head]:
        """Return the network that scores each array on an encoder, or nothing to keep the linear features.

        By default it reads the words that the templates point at.
        """
        pointers = {name: block.templates.pointers for name, block in self.blocks().items()}
        return {name: Head(words, product=64 if len(words) > 1 else 0) for name, words in pointers.items()}

    def problem_for_heads(self, examples: Sequence[Example], run: Run) -> Problem:
        """Return `build_problem`, in which whatever only linear features read may be left out."""
        return self.build_problem(examples, run)

    # Hooks for training.

    def training_examples(self, examples: Sequence[Any]) -> Sequence[Example]:
        """Select or derive this step's training examples from the task's annotated ones."""
        return examples

    def split_examples(self, examples: Sequence[Example]) -> Sequence[Example]:
        """Split training examples that are too large for one update."""
        return examples

    def augment(self, examples: Sequence[Example]) -> Sequence[Example]:
        """Return altered copies of the training examples, to be trained on as well."""
        return ()

    # Hooks for prediction.

    def unpruned_problem(self, example: Example, problem: Problem, run: Run) -> Problem | None:
        """Return a problem with more candidates, if there is one, when `problem` has no legal output."""
        return None if problem.allowed is None else replace(problem, allowed=None)

    def rule_scopes(self, examples: Sequence[Example], problem: Problem) -> RuleScopes:
        """Say where rules count labels. By default they count in the first array, once for each example."""
        members = owners_of(problem.structure.offsets)
        return RuleScopes(next(iter(problem.structure.shapes)), members, members)

    def limits(
        self, examples: Sequence[Example], problem: Problem, parts: Indices, run: Run
    ) -> Iterator[tuple[int, Limit]]:
        """Yield the step's further constraints that an output breaks, each with its example's number."""
        return iter(())

    def given_annotation(self, example: Example, run: Run) -> Iterator[Given]:
        """Yield the annotation that constrains this step, so that an error can name a contradiction."""
        return iter(())

    def decoding_scores(self, problem: Problem, scores: Scores, calibration: Calibration) -> Scores:
        """Return what the decoder maximises, given the masked scores. The default is MAP decoding."""
        return scores

    def set_confidences(
        self,
        examples: Sequence[Example],
        problem: Problem,
        parts: Indices,
        marginals: Reals,
        calibration: Calibration,
        run: Run,
    ) -> None:
        """Attach confidences to what `write` wrote, by applying `calibration.curve` to the marginals.

        The marginal of a given part is exactly 1.
        """
