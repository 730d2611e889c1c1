"""Max-margin training in the dual, and maximum entropy discrimination on top of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nlpstruct.arrays import Indices, Scores
from nlpstruct.learning.objectives import Direction, Hinge, annotation_of, difference
from nlpstruct.learning.optimisers import Optimiser
from nlpstruct.learning.state import State, joined, parted, places
from nlpstruct.scoring import Problem, Trainable
from nlpstruct.structures import Hidden

_NOTHING = Direction.of(np.zeros(0))


@dataclass(slots=True)
class _Block:
    """One example's dual variables α, as Σ α(y)·(truth - y) over parts, and as Σ α(y)·Δℓ(y)."""

    truth: Indices
    is_open: bool
    held: Direction = _NOTHING
    loss: float = 0.0


class MaxMargin(Optimiser):
    """The max-margin Markov network (Taskar, Guestrin and Koller, 2003), with Δℓ the number of wrong parts:

        minimise ½·μᵀΣ⁻¹μ + C·Σ ξ,  where  w·Δf(y) ≥ Δℓ(y) - ξ  for every y,  and μ = w - w₀.

    Σ is diagonal, and the identity for a plain M3N; w₀ is the starting weights. At the optimum μ = Σ·η with
    η = Σ α(y)·Δf(y). The solver is block-coordinate Frank–Wolfe (Lacoste-Julien et al., 2013): an example's
    α moves towards putting all of C on its worst rival, by the step that raises the dual most.

    Where the annotation leaves a choice, this is the latent structural SVM (Yu and Joachims, 2009), by the
    concave–convex procedure: each epoch completes the truth with its best unknown parts, and goes on solving
    the problem in which those are fixed. The rival chooses its own.
    """

    def __init__(self, scorer: Trainable, c: float, seed: int = 0) -> None:
        self._hinge = Hinge(False, 1.0, seed)
        super().__init__(scorer, self._hinge)
        self.variances = np.ones(len(scorer.weights), np.float32)
        self._c = c
        self._start = scorer.weights.copy()
        self._blocks: dict[int, _Block] = {}

    def _seen_as(self, problem: Problem, scorer: Trainable) -> tuple[Problem, Scores]:
        """The problem whose margins count, and its scores."""
        return problem, scorer.score(problem)

    def _slope(self, problem: Problem, direction: Direction) -> tuple[Indices, Scores]:
        return self.scorer.gradient(problem, *direction)

    def _complete(self, problem: Problem) -> tuple[_Block, Problem, Scores]:
        """The example's block under its best completion. A new one starts again from α = 0."""
        seen, scores = self._seen_as(problem, self.scorer)
        block = self._blocks.get(id(problem))
        if block is None:
            block = self._blocks[id(problem)] = _Block(self._hinge.truth(seen, scores), _is_open(seen))
        elif block.is_open:
            truth = self._hinge.truth(seen, scores)
            if scores[truth].sum(dtype=np.float64) > scores[block.truth].sum(dtype=np.float64) + 1e-4:
                where, slope = self._slope(problem, block.held)
                self.move(where, -self.variances[where] * slope)
                block = self._blocks[id(problem)] = _Block(truth, True)
                seen, scores = self._seen_as(problem, self.scorer)
        return block, seen, scores

    def _learn(self, problem: Problem) -> None:
        block, seen, scores = self._complete(problem)
        rival = self._hinge.rival(seen, scores)
        amounts = self._c * difference(block.truth, rival, len(scores))
        amounts[block.held.parts] -= block.held.amounts
        loss = self._c * np.count_nonzero(~annotation_of(seen)[rival]) - block.loss
        towards = Direction.of(amounts, 1e-7 * self._c)
        gain = loss - float(amounts[towards.parts] @ scores[towards.parts])
        if gain <= 1e-6 * self._c:
            return
        where, slope = self._slope(problem, towards)
        steps = self.variances[where] * slope
        size = gain / max(float(np.multiply(steps, slope).sum()), gain)
        self.move(where, size * steps)
        amounts *= size
        amounts[block.held.parts] += block.held.amounts
        block.held, block.loss = Direction.of(amounts, 1e-7 * self._c), float(block.loss + size * loss)

    def state(self, problems: Sequence[Problem]) -> State:
        blocks = self._blocks.values()
        return super().state(problems) | {
            "variances": self.variances,
            "blocks": places(problems, self._blocks),
            "open": np.array([block.is_open for block in blocks], np.bool_),
            "losses": np.array([block.loss for block in blocks], np.float64),
            **joined("truths", [block.truth for block in blocks]),
            **joined("parts", [block.held.parts for block in blocks]),
            **joined("amounts", [block.held.amounts for block in blocks]),
        }

    def restore(self, problems: Sequence[Problem], state: State) -> None:
        super().restore(problems, state)
        self.variances = state["variances"]
        held = map(Direction, parted("parts", state), parted("amounts", state))
        blocks = map(_Block, parted("truths", state), state["open"].tolist(), held, state["losses"].tolist())
        self._blocks = {id(problems[n]): block for n, block in zip(state["blocks"], blocks, strict=True)}

    def gap(self, problems: Sequence[Problem], weights: Scores) -> float:
        """(primal - dual) / primal, for these weights and the present α."""
        scorer, slacks = self.scorer.with_weights(weights), 0.0
        for problem in problems:
            seen, scores = self._seen_as(problem, scorer)
            rival, truth = self._hinge.rival(seen, scores), self._blocks[id(problem)].truth
            slacks += np.count_nonzero(~annotation_of(seen)[rival]) + float(
                scores[rival].sum() - scores[truth].sum()
            )
        primal = (
            float(np.sum((weights - self._start) ** 2 / self.variances, dtype=np.float64)) / 2
            + self._c * slacks
        )
        mean = self.scorer.weights - self._start
        losses = sum(block.loss for block in self._blocks.values())
        dual = losses - float(np.sum(mean / self.variances * (mean / 2 + self._start), dtype=np.float64))
        return float(max(primal - dual, 0.0) / primal) if primal > 0 else 0.0


class MaxEnDNet(MaxMargin):
    """MaxEnDNet (Zhu, Xing and Zhang, 2008) with the prior p(w_k) ∝ exp(-√λ·|w_k|), variationally.

    From Σ = I it alternates between the M3N under Σ, for one epoch from the α that it had, and
    Σ_kk ← √((Σ_kk + μ_k²) / λ). That settles at μ = η / (λ - η²): weak evidence shrinks hard, and strong
    evidence hardly at all. Without λ the prior is standard normal, and the mean is `MaxMargin`'s solution.
    """

    def __init__(self, scorer: Trainable, c: float, laplace: float | None, seed: int = 0) -> None:
        super().__init__(scorer, c, seed)
        self._laplace = laplace

    def between_epochs(self) -> None:
        if self._laplace is None:
            return
        mean = self.scorer.weights - self._start
        variances = np.sqrt((self.variances + mean**2) / self._laplace)
        self.move(slice(None), mean * (variances / self.variances - 1))
        self.variances = variances
        self.restart_average()  # The earlier weights solve another problem.


def _is_open(problem: Problem) -> bool:
    """Whether the annotation may leave more than one output."""
    first, end = np.searchsorted(np.flatnonzero(annotation_of(problem)), problem.structure.groups())
    return isinstance(problem.structure, Hidden) or bool((end - first > 1).any())
