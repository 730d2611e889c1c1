"""The losses on one training example: the hinge loss and the negative log-likelihood."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nlpstruct.arrays import Indices, Mask, Reals, Scores, apply_mask
from nlpstruct.errors import Infeasible
from nlpstruct.scoring import Problem
from nlpstruct.structures import Hidden

_NEGLIGIBLE = 1e-3


class Direction(NamedTuple):
    """A sparse vector over parts. It moves the weights by Σ amounts[i]·features(parts[i])."""

    parts: Indices
    amounts: Scores

    @classmethod
    def from_dense(cls, amounts: Reals, threshold: float = 0.0) -> "Direction":
        parts = np.flatnonzero(np.abs(amounts) > threshold)
        return cls(parts, amounts[parts].astype(np.float32))

    def sparsified(self, random: np.random.Generator) -> "Direction":
        """Round small amounts at random to 0 or to a thousandth, which keeps their expectation."""
        sizes = np.abs(self.amounts)
        kept = sizes > _NEGLIGIBLE * random.random(len(sizes))
        return Direction(self.parts[kept], np.copysign(np.maximum(sizes, _NEGLIGIBLE), self.amounts)[kept])


@dataclass(slots=True)
class TrainingExample:
    """An annotated problem, and what an objective knows about it.

    Attributes:
        problem: the problem. If its gold output is unreachable, this is a copy that accepts the nearest one.
        reachable: whether some legal output agrees with the original annotation.
        visited: whether its hidden states have had their random start.
        gold_marginals: the marginals of the gold output, if the annotation allows only one.
    """

    problem: Problem
    reachable: bool = True
    visited: bool = False
    gold_marginals: Direction | None = None


class Objective(ABC):
    """A loss on one example. A `local` one sees each local decision alone, and never the constraints."""

    def __init__(self, local: bool, seed: int = 0) -> None:
        self.local = local
        self.random = np.random.default_rng([seed, 1])

    def decode(self, problem: Problem, scores: Scores) -> Indices:
        return problem.structure.best_locally(scores) if self.local else problem.structure.best(scores)

    def prepare(self, problem: Problem) -> TrainingExample:
        """Make a training example, in which the nearest legal output stands in for unreachable gold."""
        penalties = np.where(gold_mask(problem), np.float32(0), np.float32(-1))
        try:
            nearest = self.decode(problem, apply_mask(problem.allowed, penalties))
        except Infeasible:
            problem = replace(problem, allowed=None)
            nearest = self.decode(problem, penalties)
        if gold_mask(problem)[nearest].all():
            return TrainingExample(problem)
        relaxed = gold_mask(problem).copy()
        relaxed[nearest] = True
        return TrainingExample(replace(problem, compatible=relaxed), reachable=False)

    def clamp_to_gold(self, example: TrainingExample, scores: Scores) -> Scores:
        """Forbid the parts that disagree with the annotation.

        At the first visit the hidden states are drawn at random, which breaks their symmetry.
        """
        scores, structure = apply_mask(gold_mask(example.problem), scores), example.problem.structure
        if isinstance(structure, Hidden) and not example.visited:
            example.visited = True
            structure.view(scores, "gates")[structure.random_posterior(self.random).sum(1) == 0] = -np.inf
        return scores

    @abstractmethod
    def direction(self, example: TrainingExample, scores: Scores) -> Direction | None:
        """Return the negative gradient of the loss with respect to the scores, or None if it is zero."""


class Hinge(Objective):
    """max over y of [score(y) + cost(y)] - score(gold), where each wrong part has the same `cost`.

    At cost 0 this is the perceptron: multiclass if local, and else structured (Collins, 2002). Punyakanok,
    Roth, Yih and Zimak (2005) call the two local learning and inference-based training.
    """

    def __init__(self, local: bool, cost: float, seed: int = 0) -> None:
        super().__init__(local, seed)
        self.cost = np.float32(cost)

    def loss_augmented_argmax(self, problem: Problem, scores: Scores) -> Indices:
        augmented: Scores = np.add(scores, self.cost * ~gold_mask(problem)) if self.cost else scores
        return self.decode(problem, apply_mask(problem.allowed, augmented))

    def gold_argmax(self, example: TrainingExample, scores: Scores) -> Indices:
        """Return the best output that agrees with the annotation."""
        problem = example.problem
        return self.decode(problem, self.clamp_to_gold(example, apply_mask(problem.allowed, scores)))

    def direction(self, example: TrainingExample, scores: Scores) -> Direction | None:
        predicted = self.loss_augmented_argmax(example.problem, scores)
        if gold_mask(example.problem)[predicted].all():
            return None
        return Direction.from_dense(difference(self.gold_argmax(example, scores), predicted, len(scores)))


class Likelihood(Objective):
    """-log p(annotation): a conditional random field (Lafferty et al., 2001), or if local, a softmax.

    The negative gradient is the marginals of the outputs that agree with the annotation, less those of all
    outputs. Parts on which the two differ by at most `threshold` are left out, which keeps updates sparse.
    """

    def __init__(self, local: bool, seed: int = 0, threshold: float = _NEGLIGIBLE) -> None:
        super().__init__(local, seed)
        self._threshold = threshold

    def _marginals(self, problem: Problem, scores: Scores) -> Reals:
        scores = apply_mask(problem.allowed, scores)
        if self.local:
            return problem.structure.local_marginals(scores)
        return problem.structure.marginals(scores)[1]

    def prepare(self, problem: Problem) -> TrainingExample:
        example = super().prepare(problem)
        # Where the annotation leaves one output, its marginals are the same under any scores.
        uniform = apply_mask(example.problem.compatible, np.zeros(problem.structure.size, np.float32))
        marginals = self._marginals(example.problem, uniform)
        if np.abs(marginals - np.rint(marginals)).max(initial=0) < 1e-9:
            example.gold_marginals = Direction.from_dense(marginals, 0.5)
        return example

    def direction(self, example: TrainingExample, scores: Scores) -> Direction:
        amounts = -self._marginals(example.problem, scores)
        if example.gold_marginals is None:
            amounts += self._marginals(example.problem, self.clamp_to_gold(example, scores))
        else:
            amounts[example.gold_marginals.parts] += example.gold_marginals.amounts
        return Direction.from_dense(amounts, self._threshold)


def difference(gold: Indices, predicted: Indices, size: int) -> Reals:
    """Return how much more often `gold` uses each part than `predicted` does."""
    counts = np.zeros(size)
    np.add.at(counts, gold, 1.0)
    np.subtract.at(counts, predicted, 1.0)
    return counts


def gold_mask(problem: Problem) -> Mask:
    if problem.compatible is None:
        raise ValueError("a training example has no gold annotation")
    return problem.compatible
