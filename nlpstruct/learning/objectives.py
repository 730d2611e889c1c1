"""What a trainer wants of each example: to make no mistake, or to make the truth likely."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nlpstruct.arrays import Indices, Mask, Reals, Scores, within
from nlpstruct.errors import Infeasible
from nlpstruct.learning.state import State
from nlpstruct.scoring import Problem
from nlpstruct.structures import Hidden

_NEGLIGIBLE = 1e-3


class Direction(NamedTuple):
    """The way to move the weights: Σ amounts[i]·features(parts[i])."""

    parts: Indices
    amounts: Scores

    @classmethod
    def of(cls, amounts: Reals, least: float = 0.0) -> "Direction":
        parts = np.flatnonzero(np.abs(amounts) > least)
        return cls(parts, amounts[parts].astype(np.float32))

    def thinned(self, random: np.random.Generator) -> "Direction":
        """The same in expectation, with small amounts rounded at random to 0 or to a thousandth."""
        sizes = np.abs(self.amounts)
        kept = sizes > _NEGLIGIBLE * random.random(len(sizes))
        return Direction(self.parts[kept], np.copysign(np.maximum(sizes, _NEGLIGIBLE), self.amounts)[kept])


class Objective(ABC):
    """A loss on one example. A `local` one sees each local decision alone, and never the constraints."""

    def __init__(self, local: bool, seed: int = 0) -> None:
        self.local = local
        self.random = np.random.default_rng([seed, 1])
        self._met: set[int] = set()

    def state(self, problems: Sequence[Problem]) -> State:
        met = np.array([id(problem) in self._met for problem in problems], np.bool_)
        return {"random": self.random.bit_generator.state, "met": met}

    def restore(self, problems: Sequence[Problem], state: State) -> None:
        self.random.bit_generator.state = state["random"]
        self._met = {id(problems[number]) for number in np.flatnonzero(state["met"]).tolist()}

    def clamped(self, problem: Problem, scores: Scores) -> Scores:
        """The scores of the outputs that agree with the annotation.

        At an example's first visit its hidden states are drawn at random, or they would all learn alike.
        """
        scores, structure = within(annotation_of(problem), scores), problem.structure
        if isinstance(structure, Hidden) and id(problem) not in self._met:
            self._met.add(id(problem))
            structure.view(scores, "gates")[structure.drawn(self.random).sum(1) == 0] = -np.inf
        return scores

    def answer(self, problem: Problem, scores: Scores) -> Indices:
        """What the learner is held to."""
        return problem.structure.best_locally(scores) if self.local else problem.structure.best(scores)

    def prepare(self, problem: Problem) -> bool:
        """If no answer agrees with the annotation, accept the nearest one too. Says whether it had to."""
        compatible = annotation_of(problem)
        misses = np.where(compatible, np.float32(0), np.float32(-1))
        try:
            nearest = self.answer(problem, within(problem.allowed, misses))
        except Infeasible:
            problem.allowed = None
            nearest = self.answer(problem, misses)
        reachable = bool(compatible[nearest].all())
        compatible[nearest] = True
        return not reachable

    @abstractmethod
    def direction(self, problem: Problem, scores: Scores) -> Direction | None:
        """Down the loss's slope, or None where it is flat."""


class Hinge(Objective):
    """max over y of [score(y) + cost(y)] - score(truth), where each wrong part has the same `cost`.

    At cost 0 this is the perceptron: multiclass if local, and else structured (Collins, 2002). Punyakanok,
    Roth, Yih and Zimak (2005) call the two local learning and inference-based training.
    """

    def __init__(self, local: bool, cost: float, seed: int = 0) -> None:
        super().__init__(local, seed)
        self.cost = np.float32(cost)

    def rival(self, problem: Problem, scores: Scores) -> Indices:
        augmented: Scores = np.add(scores, self.cost * ~annotation_of(problem)) if self.cost else scores
        return self.answer(problem, within(problem.allowed, augmented))

    def truth(self, problem: Problem, scores: Scores) -> Indices:
        """The best answer that agrees with the annotation."""
        return self.answer(problem, self.clamped(problem, within(problem.allowed, scores)))

    def direction(self, problem: Problem, scores: Scores) -> Direction | None:
        rival = self.rival(problem, scores)
        if annotation_of(problem)[rival].all():
            return None
        return Direction.of(difference(self.truth(problem, scores), rival, len(scores)))


class Likelihood(Objective):
    """-log p(annotation): a conditional random field (Lafferty et al., 2001), or if local, a softmax.

    The slope is the marginals of the outputs that agree with the annotation, less those of all outputs.
    Parts on which the two differ by `least` or less are left out, which keeps updates sparse.
    """

    def __init__(self, local: bool, seed: int = 0, least: float = _NEGLIGIBLE) -> None:
        super().__init__(local, seed)
        self._least = least
        self._certain: dict[int, Direction] = {}

    def _marginals(self, problem: Problem, scores: Scores) -> Reals:
        scores = within(problem.allowed, scores)
        return (
            problem.structure.local_marginals(scores)
            if self.local
            else problem.structure.marginals(scores)[1]
        )

    def prepare(self, problem: Problem) -> bool:
        unreachable = super().prepare(problem)
        # Where the annotation leaves one output, its marginals are the same under any scores.
        spread = self._marginals(
            problem, within(problem.compatible, np.zeros(problem.structure.size, np.float32))
        )
        if np.abs(spread - np.rint(spread)).max(initial=0) < 1e-9:
            self._certain[id(problem)] = Direction.of(spread, 0.5)
        return unreachable

    def direction(self, problem: Problem, scores: Scores) -> Direction:
        amounts = -self._marginals(problem, scores)
        if truth := self._certain.get(id(problem)):
            amounts[truth.parts] += truth.amounts
        else:
            amounts += self._marginals(problem, self.clamped(problem, scores))
        return Direction.of(amounts, self._least)


def difference(truth: Indices, rival: Indices, size: int) -> Reals:
    """How much more often `truth` uses each part than `rival` does."""
    counts = np.zeros(size)
    np.add.at(counts, truth, 1.0)
    np.subtract.at(counts, rival, 1.0)
    return counts


def annotation_of(problem: Problem) -> Mask:
    if problem.compatible is None:
        raise ValueError("a training example has no gold annotation")
    return problem.compatible
