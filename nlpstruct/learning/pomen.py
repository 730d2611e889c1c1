"""Partially observed maximum entropy discrimination."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nlpstruct.arrays import Indices, Reals, Scores
from nlpstruct.learning.dual import MaxEnDNet
from nlpstruct.learning.objectives import Direction, annotation_of, difference
from nlpstruct.learning.optimisers import AdaGrad
from nlpstruct.learning.state import State, joined, parted, places
from nlpstruct.scoring import Problem, Trainable
from nlpstruct.structures import Hidden


@dataclass(slots=True)
class _Example:
    """A problem, the same without its hidden states, and p(z)."""

    problem: Problem
    structure: Hidden
    visible: Problem
    belief: Reals

    @classmethod
    def of(cls, problem: Problem, belief: Reals) -> "_Example":
        structure = problem.structure
        assert isinstance(structure, Hidden)
        allowed, compatible = (
            m if m is None else m[: structure.base.size] for m in (problem.allowed, problem.compatible)
        )
        return cls(problem, structure, Problem(structure.base, {}, allowed, compatible), belief)


class PoMEN(MaxEnDNet):
    """PoMEN (Zhu, Xing and Zhang, 2008), with p(w, z) = p(w)·Π p(z_i). Each epoch takes its two steps:

    1. With p(z) held, go on solving the MaxEnDNet in which each Δf(y) is its expectation under p(z).
    2. With p(w) held, p(z) ∝ p₀(z)·exp Σ β(y)·[μ·Δf(y, z) - Δℓ(y)], where β ≥ 0 sums to C and minimises
       the normaliser.

    Truth and rival share z, so the gates cancel in Δf, and stand for log p₀(z | x) instead. With
    `learns_prior` they then take an epoch down Σ KL(p(z) ‖ p₀), which is their term of the same objective.
    p(z) starts as a random z. Prediction maximises log p₀(z | x) + μ·f(y, z) over y and z together.
    """

    STEPS = 4
    """Of Frank–Wolfe, in the search for each example's β."""

    def __init__(
        self, scorer: Trainable, c: float, laplace: float | None, seed: int, learns_prior: bool
    ) -> None:
        super().__init__(scorer, c, laplace, seed)
        self._examples: dict[int, _Example] = {}
        self._learns_prior = learns_prior
        self._squares = np.full(len(scorer.weights) * learns_prior, 0.1, np.float32)

    def _seen_as(self, problem: Problem, scorer: Trainable) -> tuple[Problem, Scores]:
        structure = problem.structure
        if not isinstance(structure, Hidden):
            return super()._seen_as(problem, scorer)
        if id(problem) not in self._examples:
            self._examples[id(problem)] = _Example.of(problem, structure.drawn(self._hinge.random))
        example = self._examples[id(problem)]
        return example.visible, structure.expected(scorer.score(problem), example.belief)

    def _slope(self, problem: Problem, direction: Direction) -> tuple[Indices, Scores]:
        if example := self._examples.get(id(problem)):
            direction = Direction.of(_spread(example, direction))
        return super()._slope(problem, direction)

    def state(self, problems: Sequence[Problem]) -> State:
        return super().state(problems) | {
            "start": self._start,
            "squares": self._squares,
            "examples": places(problems, self._examples),
            **joined("beliefs", [example.belief for example in self._examples.values()]),
        }

    def restore(self, problems: Sequence[Problem], state: State) -> None:
        super().restore(problems, state)
        self._start, self._squares = state["start"], state["squares"]
        for number, belief in zip(state["examples"], parted("beliefs", state), strict=True):
            self._examples[id(problems[number])] = _Example.of(problems[number], belief)

    def between_epochs(self) -> None:
        mean = self.scorer.with_weights(self.average()) if self._examples else self.scorer
        super().between_epochs()
        for example in self._examples.values():
            block = self._blocks[id(example.problem)]
            before = _spread(example, block.held)
            example.belief = self.believe(example, block.truth, mean.score(example.problem))
            # α stays feasible, but now weighs other expected features.
            where, slope = self.scorer.gradient(
                example.problem, *Direction.of(_spread(example, block.held) - before)
            )
            self.move(where, self.variances[where] * slope)
            if self._learns_prior:
                self._fit_prior(example)
        if self._examples:
            self._shrink()
            self.restart_average()

    def believe(self, example: _Example, truth: Indices, scores: Scores) -> Reals:
        """Step 2. The log-normaliser is convex in β, and its slope in β(y) is E[μ·Δf(y, z)] - Δℓ(y).

        So Frank–Wolfe moves β, from all of C on the truth, towards the worst rival under the present p(z).
        β enters only through the exponent's potentials on the chain of z and its constant, the loss.
        """
        structure, wrong = example.structure, ~annotation_of(example.visible)
        prior = structure.gate_potentials(scores)
        potentials, constant, belief = prior, 0.0, structure.believe(prior)[1]
        for _ in range(self.STEPS):
            rival = self._hinge.rival(example.visible, structure.expected(scores, belief))
            amounts = self._c * difference(truth, rival, len(wrong))
            turn = prior + structure.potentials(amounts, scores) - potentials
            shift = (
                float(amounts @ scores[: len(wrong)]) - self._c * np.count_nonzero(wrong[rival]) - constant
            )
            if not (size := _line_search(structure, potentials, belief, turn, shift)):
                break
            potentials, constant = potentials + size * turn, constant + size * shift
            belief = structure.believe(potentials)[1]
        return belief

    def _shrink(self) -> None:
        """Move all α towards the truth as far as that raises the dual, which new features may have ruined."""
        mean = self.scorer.weights - self._start
        eta = (mean / self.variances).astype(np.float64)
        gain, curvature = sum(block.loss for block in self._blocks.values()) - eta @ self._start, eta @ mean
        if curvature > max(gain, 0):
            share = max(float(gain / curvature), 0.0)
            self.move(slice(None), (share - 1) * mean)
            for block in self._blocks.values():
                block.held, block.loss = (
                    block.held._replace(amounts=share * block.held.amounts),
                    share * block.loss,
                )

    def _fit_prior(self, example: _Example) -> None:
        structure = example.structure
        prior = structure.believe(structure.gate_potentials(self.scorer.score(example.problem)))[1]
        direction = Direction.of(structure.gate_amounts(example.belief - prior), 1e-4)
        where, slope = self.scorer.gradient(example.problem, *direction)
        self._squares[where] += slope * slope
        steps = AdaGrad.RATE * slope / np.sqrt(self._squares[where])
        self.move(where, steps)
        self._start[where] += steps  # They are no part of μ.


def _spread(example: _Example, direction: Direction) -> Reals:
    amounts = np.zeros(example.structure.base.size)
    amounts[direction.parts] = direction.amounts
    return example.structure.spread(amounts, example.belief)


def _line_search(structure: Hidden, potentials: Reals, belief: Reals, turn: Reals, shift: float) -> float:
    """The size from 0 to 1 at which the slope of log Z(potentials + size·turn) + size·shift is about 0."""

    def slope(size: float) -> float:
        return float(np.vdot(structure.believe(potentials + size * turn)[1], turn)) + shift

    low, high = (0.0, float(np.vdot(belief, turn)) + shift), (1.0, slope(1.0))
    if low[1] > -1e-6 or high[1] <= 0:
        return float(low[1] <= -1e-6)
    for _ in range(6):
        middle = (low[0] + high[0]) / 2
        point = middle, slope(middle)
        low, high = (point, high) if point[1] < 0 else (low, point)
    return low[0] - low[1] * (high[0] - low[0]) / (high[1] - low[1])
