"""Max-margin training in the dual, and maximum entropy discrimination on top of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nlpstruct.arrays import Indices, Scores
from nlpstruct.learning.objectives import Direction, Hinge, TrainingExample, difference, gold_mask
from nlpstruct.learning.optimisers import Optimiser
from nlpstruct.learning.state import State, pack_ragged, unpack_ragged
from nlpstruct.scoring import Problem, Trainable
from nlpstruct.structures import Hidden

_ZERO = Direction.from_dense(np.zeros(0))


@dataclass(slots=True)
class _DualBlock:
    """One example's dual variables α.

    Attributes:
        gold: the parts of the gold output, completed by the model where the annotation is partial.
        is_partial: whether the annotation may allow another completion.
        direction: Σ α(y)·(gold - y), over parts.
        loss: Σ α(y)·Δℓ(y).
    """

    gold: Indices
    is_partial: bool
    direction: Direction = _ZERO
    loss: float = 0.0


class MaxMargin(Optimiser):
    """The max-margin Markov network (Taskar, Guestrin and Koller, 2003), with Δℓ the number of wrong parts:

        minimise ½·μᵀΣ⁻¹μ + C·Σ ξ,  where  w·Δf(y) ≥ Δℓ(y) - ξ  for every y,  and μ = w - w₀.

    Σ is diagonal, and the identity for a plain M3N; w₀ is the initial weights. At the optimum μ = Σ·η with
    η = Σ α(y)·Δf(y). The solver is block-coordinate Frank–Wolfe (Lacoste-Julien et al., 2013): an example's
    α moves towards putting all of C on its loss-augmented argmax, by the step that raises the dual most.

    With partial annotation this is the latent structural SVM (Yu and Joachims, 2009), by the concave–convex
    procedure: each epoch completes the gold output with its best unknown parts, and goes on solving the
    problem in which those are fixed. The loss-augmented argmax also maximises over the unknown parts.

    Attributes:
        block_gaps: each example's share of the duality gap, as of its last visit.
        holds_latent: whether the unknown parts and hidden states are fixed, so that the problem is convex.
    """

    def __init__(self, scorer: Trainable, problems: Sequence[Problem], c: float, seed: int = 0) -> None:
        self._hinge = Hinge(False, 1.0, seed)
        super().__init__(scorer, self._hinge, problems)
        self.variances = np.ones(len(scorer.weights), np.float32)
        self.block_gaps = np.zeros(len(problems))
        self.holds_latent = False
        self._c = c
        self._initial = scorer.weights.copy()
        # By example number. Checkpoints keep the order of insertion, since it decides how sums round.
        self._blocks: dict[int, _DualBlock] = {}

    def _scored_example(self, number: int, scorer: Trainable) -> tuple[TrainingExample, Scores]:
        """Return the example on which margins are required, and its scores."""
        example = self.examples[number]
        return example, scorer.score(example.problem)

    def _gradient(self, number: int, direction: Direction) -> tuple[Indices, Scores]:
        return self.scorer.gradient(self.examples[number].problem, *direction)

    def _complete_gold(self, number: int) -> tuple[_DualBlock, Problem, Scores]:
        """Return the example's block under its best completion. A new completion restarts from α = 0."""
        example, scores = self._scored_example(number, self.scorer)
        block = self._blocks.get(number)
        if block is None:
            block = _DualBlock(self._hinge.gold_argmax(example, scores), _is_partial(example.problem))
        elif block.is_partial and not self.holds_latent:
            gold = self._hinge.gold_argmax(example, scores)
            if scores[gold].sum(dtype=np.float64) > scores[block.gold].sum(dtype=np.float64) + 1e-4:
                indices, gradient = self._gradient(number, block.direction)
                self.move(indices, -self.variances[indices] * gradient)
                block = _DualBlock(gold, is_partial=True)
                example, scores = self._scored_example(number, self.scorer)
        self._blocks[number] = block
        return block, example.problem, scores

    def _update(self, number: int) -> None:
        block, problem, scores = self._complete_gold(number)
        predicted = self._hinge.loss_augmented_argmax(problem, scores)
        amounts = self._c * difference(block.gold, predicted, len(scores))
        amounts[block.direction.parts] -= block.direction.amounts
        loss = self._c * np.count_nonzero(~gold_mask(problem)[predicted]) - block.loss
        to_vertex = Direction.from_dense(amounts, 1e-7 * self._c)
        block_gap = loss - float(amounts[to_vertex.parts] @ scores[to_vertex.parts])
        self.block_gaps[number] = max(block_gap, 0.0)
        if block_gap <= 1e-6 * self._c:
            return
        indices, gradient = self._gradient(number, to_vertex)
        steps = self.variances[indices] * gradient
        step_size = block_gap / max(float(np.multiply(steps, gradient).sum()), block_gap)
        self.move(indices, step_size * steps)
        amounts *= step_size
        amounts[block.direction.parts] += block.direction.amounts
        block.direction = Direction.from_dense(amounts, 1e-7 * self._c)
        block.loss = float(block.loss + step_size * loss)

    def state(self) -> State:
        blocks = self._blocks.values()
        return super().state() | {
            "variances": self.variances,
            "block gaps": self.block_gaps,
            "blocks": np.array(list(self._blocks), np.int64),
            "partial": np.array([block.is_partial for block in blocks], np.bool_),
            "losses": np.array([block.loss for block in blocks], np.float64),
            **pack_ragged("gold", [block.gold for block in blocks]),
            **pack_ragged("parts", [block.direction.parts for block in blocks]),
            **pack_ragged("amounts", [block.direction.amounts for block in blocks]),
        }

    def restore(self, state: State) -> None:
        super().restore(state)
        self.variances = state["variances"]
        self.block_gaps = state["block gaps"]
        directions = map(Direction, unpack_ragged("parts", state), unpack_ragged("amounts", state))
        gold = unpack_ragged("gold", state)
        blocks = map(_DualBlock, gold, state["partial"].tolist(), directions, state["losses"].tolist())
        self._blocks = dict(zip(state["blocks"].tolist(), blocks, strict=True))

    def gap(self, weights: Scores) -> float:
        """Return (primal - dual) / primal, for these weights and the present α."""
        scorer, slacks = self.scorer.with_weights(weights), 0.0
        for number in range(len(self.examples)):
            example, scores = self._scored_example(number, scorer)
            predicted = self._hinge.loss_augmented_argmax(example.problem, scores)
            loss = np.count_nonzero(~gold_mask(example.problem)[predicted])
            slacks += loss + float(scores[predicted].sum() - scores[self._blocks[number].gold].sum())
        penalty = float(np.sum((weights - self._initial) ** 2 / self.variances, dtype=np.float64)) / 2
        primal = penalty + self._c * slacks
        mean = self.scorer.weights - self._initial
        losses = sum(block.loss for block in self._blocks.values())
        dual = losses - float(np.sum(mean / self.variances * (mean / 2 + self._initial), dtype=np.float64))
        return float(max(primal - dual, 0.0) / primal) if primal > 0 else 0.0


class MaxEnDNet(MaxMargin):
    """MaxEnDNet (Zhu, Xing and Zhang, 2008) with the prior p(w_k) ∝ exp(-√λ·|w_k|), variationally.

    From Σ = I it alternates between the M3N under Σ, for one epoch from the α that it had, and
    Σ_kk ← √((Σ_kk + μ_k²) / λ). That settles at μ = η / (λ - η²): weak evidence shrinks hard, and strong
    evidence hardly at all. Without λ the prior is standard normal, and the mean is `MaxMargin`'s solution.
    """

    def __init__(
        self, scorer: Trainable, problems: Sequence[Problem], c: float, laplace: float | None, seed: int = 0
    ) -> None:
        super().__init__(scorer, problems, c, seed)
        self._laplace = laplace

    def between_epochs(self) -> None:
        if self._laplace is None:
            return
        mean = self.scorer.weights - self._initial
        variances = np.sqrt(self._second_moments(mean) / self._laplace)
        self.move(slice(None), mean * (variances / self.variances - 1))
        self.variances = variances
        self.restart_average()  # The earlier weights solve another problem.

    def _second_moments(self, mean: Scores) -> Scores:
        return self.variances + mean**2


def _is_partial(problem: Problem) -> bool:
    """Return whether the annotation may allow more than one output."""
    first, end = np.searchsorted(np.flatnonzero(gold_mask(problem)), problem.structure.groups())
    return isinstance(problem.structure, Hidden) or bool((end - first > 1).any())
