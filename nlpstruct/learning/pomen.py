"""Partially observed maximum entropy discrimination."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nlpstruct.arrays import Indices, Reals, Scores
from nlpstruct.learning.dual import MaxEnDNet
from nlpstruct.learning.objectives import Direction, TrainingExample, difference, gold_mask
from nlpstruct.learning.optimisers import AdaGrad
from nlpstruct.learning.state import State, pack_ragged, unpack_ragged
from nlpstruct.scoring import Problem, Trainable
from nlpstruct.structures import Hidden


@dataclass(slots=True)
class _LatentExample:
    """A problem with hidden states z, the same problem without them, and the marginals of p(z)."""

    problem: Problem
    structure: Hidden
    visible: TrainingExample
    posterior: Reals

    @classmethod
    def from_problem(cls, problem: Problem, posterior: Reals) -> "_LatentExample":
        structure = problem.structure
        assert isinstance(structure, Hidden)
        size = structure.base.size
        allowed = None if problem.allowed is None else problem.allowed[:size]
        visible = Problem(structure.base, {}, allowed, gold_mask(problem)[:size])
        return cls(problem, structure, TrainingExample(visible), posterior)

    def expected_parts(self, direction: Direction) -> Reals:
        """Extend a direction over the visible parts to all parts, by its expectation under p(z)."""
        amounts = np.zeros(self.structure.base.size)
        amounts[direction.parts] = direction.amounts
        return self.structure.expected_counts(amounts, self.posterior)


class PoMEN(MaxEnDNet):
    """PoMEN (Zhu, Xing and Zhang, 2008), with p(w, z) = p(w)·Π p(z_i). Each epoch takes its two steps:

    1. With p(z) fixed, go on solving the MaxEnDNet in which each Δf(y) is its expectation under p(z).
    2. With p(w) fixed, p(z) ∝ p₀(z)·exp Σ β(y)·[μ·Δf(y, z) - Δℓ(y)], where β ≥ 0 sums to C and minimises
       the normaliser.

    p(z) starts as a random z. A new example has only the prior, so prediction maximises the score that is
    expected under p₀(z | x): see `Hidden.averaged_scores`.

    The paper takes p₀ as given. The gold output and y share z, so the gates cancel in Δf, and can stand for
    log p₀(z | x). They are uniform unless `prior_epochs` is given. In that many epochs they then descend on
    Σ KL(p(z) ‖ p₀), their term of the same objective. Since p(z) is fitted knowing the gold, it gives the
    labels away, and two things keep the weights from relying on that:

    - p₀ is cross-fitted. Each half of the examples trains gates that serve the other half as its prior, and
      the model gets their mean.
    - After those epochs, step 2 is taken with C = 0, so that p(z) is the prior, as it is for a new example.
    """

    STEPS = 4
    """The number of Frank–Wolfe steps in the search for each example's β."""

    def __init__(
        self,
        scorer: Trainable,
        problems: Sequence[Problem],
        c: float,
        laplace: float | None,
        seed: int,
        prior_epochs: int | None,
    ) -> None:
        super().__init__(scorer, problems, c, laplace, seed)
        self._latent: dict[int, _LatentExample] = {}
        self._prior_epochs, self._epochs = prior_epochs, 0
        # For each half of the examples, weights of which only the gates' are used.
        self._gates = np.tile(scorer.weights, (2 if prior_epochs else 0, 1))
        self._squares = np.full_like(self._gates, AdaGrad.INITIAL_SQUARES)

    def _scored_example(self, number: int, scorer: Trainable) -> tuple[TrainingExample, Scores]:
        problem = self.examples[number].problem
        structure = problem.structure
        if not isinstance(structure, Hidden):
            return super()._scored_example(number, scorer)
        if number not in self._latent:
            self._latent[number] = _LatentExample.from_problem(
                problem, structure.random_posterior(self._hinge.random)
            )
        example = self._latent[number]
        return example.visible, structure.expected_scores(scorer.score(problem), example.posterior)

    def _gradient(self, number: int, direction: Direction) -> tuple[Indices, Scores]:
        if number in self._latent:
            direction = Direction.from_dense(self._latent[number].expected_parts(direction))
        return super()._gradient(number, direction)

    def state(self) -> State:
        return super().state() | {
            "initial": self._initial,
            "epochs": self._epochs,
            "gates": self._gates,
            "squares": self._squares,
            "latent": np.array(list(self._latent), np.int64),
            **pack_ragged("posteriors", [example.posterior for example in self._latent.values()]),
        }

    def restore(self, state: State) -> None:
        super().restore(state)
        self._initial, self._squares = state["initial"], state["squares"]
        self._epochs, self._gates = state["epochs"], state["gates"]
        for number, posterior in zip(
            state["latent"].tolist(), unpack_ragged("posteriors", state), strict=True
        ):
            self._latent[number] = _LatentExample.from_problem(self.examples[number].problem, posterior)

    def between_epochs(self) -> None:
        self._epochs += 1
        is_fixed = self.holds_latent if self._prior_epochs is None else self._epochs > self._prior_epochs
        if is_fixed or not self._latent:
            super().between_epochs()
            return
        mean = self.scorer.with_weights(self.average())
        super().between_epochs()
        for number, example in self._latent.items():
            block, structure, half = self._blocks[number], example.structure, number % 2
            before = example.expected_parts(block.direction)
            scores = mean.score(example.problem)
            if self._prior_epochs:
                gates = slice(structure.starts["gates"], None)
                scores[gates] = self._gate_scores(example, 1 - half)[gates]
            if self._epochs == self._prior_epochs:
                example.posterior = structure.prior(scores)
            else:
                example.posterior = self.update_posterior(example, block.gold, scores)
                if self._prior_epochs:
                    self._fit_prior(example, half)
            # α stays feasible, but now weighs other expected features.
            change = Direction.from_dense(example.expected_parts(block.direction) - before)
            indices, gradient = self.scorer.gradient(example.problem, *change)
            self.move(indices, self.variances[indices] * gradient)
        self._shrink_duals()
        self.restart_average()

    def update_posterior(self, example: _LatentExample, gold: Indices, scores: Scores) -> Reals:
        """Take step 2. The log-normaliser is convex in β, with the gradient E[μ·Δf(y, z)] - Δℓ(y) in β(y).

        So Frank–Wolfe moves β, from all of C on the gold output, towards the loss-augmented argmax under the
        present p(z). β enters only through the potentials on the chain of z and a constant, the loss.
        """
        structure, visible = example.structure, example.visible.problem
        wrong = ~gold_mask(visible)
        prior = structure.gate_potentials(scores)
        potentials, constant, posterior = prior, 0.0, structure.posterior(prior)[1]
        for _ in range(self.STEPS):
            predicted = self._hinge.loss_augmented_argmax(
                visible, structure.expected_scores(scores, posterior)
            )
            amounts = self._c * difference(gold, predicted, len(wrong))
            direction = prior + structure.potentials(amounts, scores) - potentials
            loss = self._c * np.count_nonzero(wrong[predicted])
            shift = float(amounts @ scores[: len(wrong)]) - loss - constant
            step_size = _line_search(structure, potentials, posterior, direction, shift)
            if not step_size:
                break
            potentials = potentials + step_size * direction
            constant += step_size * shift
            posterior = structure.posterior(potentials)[1]
        return posterior

    def _shrink_duals(self) -> None:
        """Move all α towards the gold as far as that raises the dual, which a new p(z) may have lowered."""
        mean = self.scorer.weights - self._initial
        eta = (mean / self.variances).astype(np.float64)
        linear_term = sum(block.loss for block in self._blocks.values()) - eta @ self._initial
        curvature = eta @ mean
        if curvature > max(linear_term, 0):
            factor = max(float(linear_term / curvature), 0.0)
            self.move(slice(None), (factor - 1) * mean)
            for block in self._blocks.values():
                block.direction = block.direction._replace(amounts=factor * block.direction.amounts)
                block.loss *= factor

    def _gate_scores(self, example: _LatentExample, half: int) -> Scores:
        return self.scorer.with_weights(self._gates[half]).score(example.problem)

    def _fit_prior(self, example: _LatentExample, half: int) -> None:
        """Take a step of AdaGrad on the gates of the example's own half."""
        structure, squares = example.structure, self._squares[half]
        prior = structure.prior(self._gate_scores(example, half))
        direction = Direction.from_dense(structure.gate_counts(example.posterior - prior), 1e-4)
        indices, gradient = self.scorer.gradient(example.problem, *direction)
        squares[indices] += gradient * gradient
        steps = AdaGrad.RATE * gradient / np.sqrt(squares[indices])
        self._gates[half, indices] += steps
        self.move(indices, steps / 2)
        self._initial[indices] += steps / 2  # The gates' weights are no part of μ.


def _line_search(
    structure: Hidden, potentials: Reals, posterior: Reals, direction: Reals, shift: float
) -> float:
    """Return the size from 0 to 1 that minimises log Z(potentials + size·direction) + size·shift."""

    def derivative(size: float) -> float:
        return float(np.vdot(structure.posterior(potentials + size * direction)[1], direction)) + shift

    low, at_low = 0.0, float(np.vdot(posterior, direction)) + shift
    if at_low > -1e-6:
        return 0.0
    high, at_high = 1.0, derivative(1.0)
    if at_high <= 0:
        return 1.0
    for _ in range(6):
        middle = (low + high) / 2
        at_middle = derivative(middle)
        if at_middle < 0:
            low, at_low = middle, at_middle
        else:
            high, at_high = middle, at_middle
    return low - at_low * (high - low) / (at_high - at_low)
