"""Synthetic examples that are globally separable, with a chosen share whose local labels are illegal."""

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
    """Vectors (examples, positions, dimensions), their gold labels, and the list of legal outputs."""

    vectors: Scores
    labels: Indices
    legal: Indices

    def unlabelled_batch(self) -> DenseProblem:
        """Return all the examples as one problem, without their labels."""
        return DenseProblem(Listed(self.legal, 2, len(self.labels)), {}, vectors=self.vectors)

    def training_problems(self, count: int) -> list[DenseProblem]:
        """Return a labelled problem for each of the first `count` examples."""
        structure = Listed(self.legal, 2)
        gold = np.eye(2, dtype=np.bool_)[self.labels[:count]]
        return [
            DenseProblem(structure, {}, compatible=mask.ravel(), vectors=self.vectors[i : i + 1])
            for i, mask in enumerate(gold)
        ]


class Concept:
    """The target concept: a linear function for each binary label. A random half of all outputs are legal."""

    def __init__(self, dimensions: int, random: np.random.Generator) -> None:
        self.functions = random.standard_normal((POSITIONS, dimensions))
        outputs = np.array(list(product((0, 1), repeat=POSITIONS)))
        self.legal = random.permutation(outputs)[: len(outputs) // 2]

    def local_labels(self, vectors: Scores) -> Mask:
        """Return the labels that the functions choose independently, ignoring which outputs are legal."""
        return np.greater(self._local_scores(vectors), 0)

    def sample(self, count: int, kappa: float, random: np.random.Generator) -> Sample:
        """Draw examples whose local labels are illegal with probability `kappa`, by rejection sampling.

        The batches have a fixed size, so a smaller sample is a prefix of a larger one.
        """
        batches = [self._draw_vectors(kappa, random) for _ in range(0, count, _BATCH)]
        vectors = np.concatenate(batches)[:count]
        return Sample(vectors, self._gold_labels(vectors), self.legal)

    def _draw_vectors(self, kappa: float, random: np.random.Generator) -> Scores:
        want_illegal = random.random(_BATCH) < kappa
        vectors = np.empty((_BATCH, *self.functions.shape), np.float32)
        missing = np.arange(_BATCH)
        while len(missing):
            drawn = random.standard_normal((len(missing), *self.functions.shape), np.float32)
            drawn /= np.linalg.norm(drawn, axis=2, keepdims=True)
            vectors[missing] = drawn
            illegal = (self.local_labels(drawn) != self._gold_labels(drawn)).any(1)
            missing = missing[illegal != want_illegal[missing]]
        return vectors

    def _local_scores(self, vectors: Scores) -> Scores:
        values: Scores = np.einsum("ncd,cd->nc", vectors, self.functions)
        return values

    def _gold_labels(self, vectors: Scores) -> Indices:
        labels: Indices = self.legal[(self._local_scores(vectors) @ (2 * self.legal - 1).T).argmax(1)]
        return labels
