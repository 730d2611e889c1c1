"""A linear scorer over real-valued vectors."""

from dataclasses import dataclass

import numpy as np

from nlpstruct.arrays import Indices, Scores
from nlpstruct.scoring.items import Problem


@dataclass(slots=True, kw_only=True)
class DenseProblem(Problem):
    """A problem whose label decisions are described by `vectors` (members, positions, dimensions)."""

    vectors: Scores


class DenseScorer:
    """Scores label y at position i by w[i, y]·x[i]: each position has a linear classifier of its own.

    `unit` is what one update adds to a part's score, if the vectors have length 1.
    """

    unit = 1.0

    def __init__(self, positions: int, labels: int, dimensions: int, weights: Scores | None = None) -> None:
        size = positions * labels * dimensions
        self.shape = (positions, labels, dimensions)
        self.weights = np.zeros(size, np.float32) if weights is None else weights
        if self.weights.shape != (size,) or self.weights.dtype != np.float32:
            raise ValueError(f"expected {size} weights, as 32-bit floats")
        self._indices = np.arange(size).reshape(positions * labels, dimensions)

    def with_weights(self, weights: Scores) -> "DenseScorer":
        return DenseScorer(*self.shape, weights)

    def score(self, problem: Problem) -> Scores:
        scores: Scores = np.matmul(self.weights.reshape(self.shape), self._vectors(problem)[..., None])
        return scores.ravel()

    def gradient(self, problem: Problem, parts: Indices, amounts: Scores) -> tuple[Indices, Scores]:
        """Return Σ amounts[i]·features(parts[i]), as distinct indices of weights and their values."""
        _, labels, dimensions = self.shape
        vectors = self._vectors(problem).reshape(-1, dimensions)
        # The members of a batch share their weights, so several parts may fall on one row of them.
        table = np.zeros((len(self._indices), len(parts)), np.float32)
        table[parts % len(table), np.arange(len(parts))] = amounts
        rows = table.any(1)
        return self._indices[rows].ravel(), (table[rows] @ vectors[parts // labels]).ravel()

    def _vectors(self, problem: Problem) -> Scores:
        positions, labels, dimensions = self.shape
        members = problem.structure.members
        if (
            not isinstance(problem, DenseProblem)
            or problem.vectors.shape != (members, positions, dimensions)
            or problem.structure.size != members * positions * labels
        ):
            raise ValueError(f"expected {positions} vectors for each member, of {dimensions} dimensions each")
        return problem.vectors
