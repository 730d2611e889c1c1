"""Examples that are globally separable by construction, and locally as hard as one asks."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from nlpstruct.arrays import Indices, Mask, Scores
from nlpstruct.scoring.linear.dense import DenseProblem
from nlpstruct.structures.listed import Listed

POSITIONS = 5
_BATCH = 1000


@dataclass(frozen=True)
class Sample:
    """Vectors (examples, positions, dimensions), their true labels, and the outputs that are legal."""

    vectors: Scores
    labels: Indices
    legal: Indices

    def whole(self) -> DenseProblem:
        """All the examples in one batch, without their labels."""
        return DenseProblem(Listed(self.legal, 2, len(self.labels)), {}, vectors=self.vectors)

    def problems(self, count: int) -> list[DenseProblem]:
        """The first examples, one to a problem, with their labels."""
        structure = Listed(self.legal, 2)
        truths = np.eye(2, dtype=np.bool_)[self.labels[:count]]
        return [
            DenseProblem(structure, {}, compatible=truth.ravel(), vectors=self.vectors[i : i + 1])
            for i, truth in enumerate(truths)
        ]


class Concept:
    """A hidden linear function for each binary label, and a random half of all outputs as the legal ones."""

    def __init__(self, dimensions: int, random: np.random.Generator) -> None:
        self.functions = random.standard_normal((POSITIONS, dimensions))
        outputs = np.array(list(product((0, 1), repeat=POSITIONS)))
        self.legal = random.permutation(outputs)[: len(outputs) // 2]

    def local_labels(self, vectors: Scores) -> Mask:
        """The labels that the hidden functions choose one by one."""
        return np.greater(self._values(vectors), 0)

    def sample(self, count: int, kappa: float, random: np.random.Generator) -> Sample:
        """Examples whose local labels are illegal with probability `kappa`, by rejection sampling.

        They are drawn in batches of one size, so a smaller sample is the start of a larger one.
        """
        batches = [self._batch(kappa, random) for _ in range(0, count, _BATCH)]
        vectors = np.concatenate(batches)[:count]
        return Sample(vectors, self._true_labels(vectors), self.legal)

    def _batch(self, kappa: float, random: np.random.Generator) -> Scores:
        wanted = random.random(_BATCH) < kappa
        vectors = np.empty((_BATCH, *self.functions.shape), np.float32)
        missing = np.arange(_BATCH)
        while len(missing):
            drawn = random.standard_normal((len(missing), *self.functions.shape), np.float32)
            drawn /= np.linalg.norm(drawn, axis=2, keepdims=True)
            vectors[missing] = drawn
            illegal = (self.local_labels(drawn) != self._true_labels(drawn)).any(1)
            missing = missing[illegal != wanted[missing]]
        return vectors

    def _values(self, vectors: Scores) -> Scores:
        values: Scores = np.einsum("ncd,cd->nc", vectors, self.functions)
        return values

    def _true_labels(self, vectors: Scores) -> Indices:
        labels: Indices = self.legal[(self._values(vectors) @ (2 * self.legal - 1).T).argmax(1)]
        return labels
