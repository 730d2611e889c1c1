"""The types that tasks, scorers, structures and trainers share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, Self

from nlpstruct.arrays import Codes, Indices, Mask, Scores
from nlpstruct.scoring.items import Items
from nlpstruct.structures import Structure


@dataclass(slots=True)
class Problem:
    """A batch of examples, represented as parts to be scored.

    Attributes:
        structure: the legal outputs.
        items: what the rows of each of the structure's arrays stand for.
        allowed: the parts that pruning leaves; None for all.
        compatible: the parts that agree with the examples' annotation; None if there is none.
        notes: whatever the task needs to write an answer back.
        bias: in prediction, added to the scores in units of log-probability. It must sum to 0 on every
            output that obeys the step's limits, so it changes no answer and only finds it sooner.
        given_tags: the codes (words, 2) of the UPOS and XPOS that the user gave, or 0. The small encoder
            reads them, so that they steer the analysis.
    """

    structure: Structure
    items: Mapping[str, Items]
    allowed: Mask | None = None
    compatible: Mask | None = None
    notes: Any = None
    bias: Scores | None = None
    given_tags: Codes | None = None


class Scorer(Protocol):
    def score(self, problem: Problem) -> Scores:
        """Return a new flat vector with a score for every part."""
        ...


class Trainable(Scorer, Protocol):
    """A scorer that is linear in `weights`, which a trainer changes in place."""

    weights: Any

    @property
    def unit(self) -> float:
        """The amount that one perceptron update adds to a part's score."""
        ...

    def gradient(self, problem: Problem, parts: Indices, amounts: Scores) -> tuple[Indices, Scores]:
        """Return Σ amounts[i]·features(parts[i]) as a sparse vector: distinct weight indices and values."""
        ...

    def with_weights(self, weights: Scores) -> Self: ...
