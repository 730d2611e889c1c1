"""Max-margin training in the dual, and maximum entropy discrimination on top of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Indices, Scores
from ..scoring import Problem, Trainable
from .objectives import Direction, Hinge, annotation_of, difference
from .optimisers import Optimiser


@dataclass(slots=True)
class _Block:
    """One example's dual variables α, as Σ α(y)·(truth - y) over parts, and as Σ α(y)·Δℓ(y)."""

    truth: Indices
    held: Direction
    loss: float = 0.0


class MaxMargin(Optimiser):
    """The max-margin Markov network (Taskar, Guestrin and Koller, 2003), with Δℓ the number of wrong parts:

        minimise ½·μᵀΣ⁻¹μ + C·Σ ξ,  where  w·Δf(y) ≥ Δℓ(y) - ξ  for every y,  and μ = w - w₀.

    Σ is diagonal, and the identity for a plain M3N; w₀ is the starting weights. At the optimum μ = Σ·η with
    η = Σ α(y)·Δf(y). The solver is block-coordinate Frank–Wolfe (Lacoste-Julien et al., 2013): an example's
    α moves towards putting all of C on its worst rival, by the step that raises the dual most.
    """

    def __init__(self, scorer: Trainable, c: float) -> None:
        self._hinge = Hinge(local=False, cost=1.0)
        super().__init__(scorer, self._hinge)
        self.variances = np.ones(len(scorer.weights), np.float32)
        self._c = c
        self._start = scorer.weights.copy()
        self._blocks: dict[int, _Block] = {}

    def _learn(self, problem: Problem) -> None:
        scores = self.scorer.score(problem)
        if id(problem) not in self._blocks:
            self._blocks[id(problem)] = _Block(self._hinge.truth(problem, scores), Direction.of(np.zeros(0)))
        block, rival = self._blocks[id(problem)], self._hinge.rival(problem, scores)
        amounts = self._c * difference(block.truth, rival, len(scores))
        amounts[block.held.parts] -= block.held.amounts
        loss = self._c * np.count_nonzero(~annotation_of(problem)[rival]) - block.loss
        towards = Direction.of(amounts, 1e-7 * self._c)
        gain = loss - float(amounts[towards.parts] @ scores[towards.parts])
        if gain <= 1e-6 * self._c:
            return
        where, slope = self.scorer.gradient(problem, *towards)
        steps = self.variances[where] * slope
        size = gain / max(float(np.multiply(steps, slope).sum()), gain)
        self.move(where, size * steps)
        amounts *= size
        amounts[block.held.parts] += block.held.amounts
        block.held, block.loss = Direction.of(amounts, 1e-7 * self._c), block.loss + size * loss

    def gap(self, problems: Sequence[Problem], weights: Scores) -> float:
        """(primal - dual) / primal, for these weights and the present α."""
        scorer, slacks = self.scorer.with_weights(weights), 0.0
        for problem in problems:
            scores = scorer.score(problem)
            rival, truth = self._hinge.rival(problem, scores), self._blocks[id(problem)].truth
            slacks += np.count_nonzero(~annotation_of(problem)[rival]) + float(
                scores[rival].sum() - scores[truth].sum()
            )
        primal = (
            float(np.sum((weights - self._start) ** 2 / self.variances, dtype=np.float64)) / 2
            + self._c * slacks
        )
        mean = self.scorer.weights - self._start
        losses = sum(block.loss for block in self._blocks.values())
        dual = losses - float(np.sum(mean / self.variances * (mean / 2 + self._start), dtype=np.float64))
        return max(primal - dual, 0.0) / primal if primal > 0 else 0.0


class LaplaceMaxEnDNet(MaxMargin):
    """MaxEnDNet (Zhu, Xing and Zhang, 2008) with the prior p(w_k) ∝ exp(-√λ·|w_k|), variationally.

    From Σ = I it alternates between the M3N under Σ, for one epoch from the α that it had, and
    Σ_kk ← √((Σ_kk + μ_k²) / λ). That settles at μ = η / (λ - η²): weak evidence shrinks hard, and strong
    evidence hardly at all. With the standard normal prior, the posterior mean is `MaxMargin`'s solution.
    """

    def __init__(self, scorer: Trainable, c: float, laplace: float) -> None:
        super().__init__(scorer, c)
        self._laplace = laplace

    def between_epochs(self) -> None:
        mean = self.scorer.weights - self._start
        variances = np.sqrt((self.variances + mean**2) / self._laplace)
        self.move(slice(None), mean * (variances / self.variances - 1))
        self.variances = variances
        self.restart_average()  # The earlier weights solve another problem.
