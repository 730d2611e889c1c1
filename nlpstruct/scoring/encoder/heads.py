"""Scoring parts from an encoder's word vectors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nlpstruct.arrays import Indices, Scores
from nlpstruct.scoring.items import Items, Table
from nlpstruct.scoring.linear.scorer import LinearScorer
from nlpstruct.scoring.model_errors import reporting_damage
from nlpstruct.scoring.problem import Problem
from nlpstruct.scoring.words import code

EMBEDDING = 16
"""The size of a feature's embedding."""
_CHUNK_ITEMS = 1024
_LARGEST_SCORE = 1e20
"""Decoders add scores up, and the sums must stay finite."""

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Head:
    """How an encoder scores one array of a structure.

    Each of an item's words, and its features together, are projected to `width + product` numbers. With a
    for the first word's and b for the sum of the others, the labels' scores are linear in the first `width`
    of relu(a + b), and in the last `product` of a·b. For an arc that is Dozat and Manning's (2017) biaffine
    form at a low rank, beside a hidden layer. A head with no words learns one score for each label.

    Attributes:
        words: the fields that point at words.
        features: templates, without offsets or sets. Each value is hashed to one of 2**bits embeddings.
        label_classes: pairs of a label and a field. The field gives each item one of `classes` classes for
            that label, and the class's output weights are added to the label's. So ARG2 where it is a goal
            shares weights with ARG4 where that is one.
    """

    words: Sequence[str] = ()
    features: Sequence[str] = ()
    width: int = 192
    product: int = 0
    bits: int = 8
    label_classes: Sequence[tuple[int, str]] = ()
    classes: int = 0

    def shapes(self, labels: int, inputs: int) -> dict[str, tuple[int, ...]]:
        """Return the shapes of the weights, given the number of labels and the size of a word vector."""
        words, size = len(self.words), self.width + self.product
        shapes: dict[str, tuple[int, ...]] = {"bias": (labels,)}
        if words:
            shapes |= {"words": (words, size, inputs), "output": (labels, size)}
            shapes |= {"shift": (words, size), "nothing": (words, size)}
        if words and self.label_classes:
            shapes["classes"] = (self.classes, size)
        if words and self.features:
            shapes |= {
                "vectors": (1 << self.bits, EMBEDDING),
                "features": (size, len(self.features) * EMBEDDING),
            }
        return shapes

    def pointers(self, items: Items) -> Indices:
        """Return the table rows (words, items) that the items point at. `len(table)` means no word."""
        pointers = items.values[[items.fields.index(name) for name in self.words]].astype(np.int64)
        return np.where(pointers < 0, len(items.table), pointers)

    def slots(self, items: Items) -> Indices:
        """Return the embedding indices (items, features). Model files depend on this hash."""
        slots = np.empty((len(self.features), len(items)), np.uint32)
        for row, template in zip(slots, self.features, strict=True):
            row[:] = code(template)
            for atom in template.split(" + "):
                field, _, column = atom.partition(".")
                values = items.values[items.fields.index(field)]
                row ^= (np.append(items.table[column], 0)[values] if column else values).astype(np.uint32)
                row *= np.uint32(0x9E3779B1)
                row ^= row >> 15
        return ((slots.T * np.uint32(0x85EBCA6B)) >> (32 - self.bits)).astype(np.int64)

    def class_numbers(self, items: Items) -> Indices:
        """Return each item's class for each of `label_classes`, as (items, label_classes)."""
        return items.values[[items.fields.index(name) for _, name in self.label_classes]].T.astype(np.int64)

    def hidden(self, first: Any, rest: Any) -> tuple[Any, Any]:
        """Return the ReLU part and the product part of the hidden layer, for NumPy or PyTorch arrays."""
        summed = first[:, : self.width] + rest[:, : self.width]
        return summed.clip(0), first[:, self.width :] * rest[:, self.width :]


class NeuralScorer:
    """Scores parts by applying a `Head` for each array to an encoder's word vectors.

    Args:
        weights: for each head, the arrays of `Head.shapes`.
        encode: returns the vectors of a table's words.
        linear: a scorer whose scores are added.

    `source` names the model file that errors are reported against, if there is one.
    """

    source: str | None = None

    def __init__(
        self,
        heads: Mapping[str, Head],
        weights: Mapping[str, Mapping[str, Floats]],
        encode: Callable[[Table], Floats],
        linear: LinearScorer | None = None,
    ) -> None:
        self.heads, self.weights, self._encode, self.linear = dict(heads), weights, encode, linear

    def check(self, labels: Mapping[str, int], inputs: int) -> None:
        """Raise `ValueError` unless the weights are finite and fit these label counts and vector size."""
        for name, head in self.heads.items():
            weights = self.weights[name]
            if {key: array.shape for key, array in weights.items()} != head.shapes(labels[name], inputs):
                raise ValueError(f"the weights of the head {name!r} have the wrong shapes")
            if not all(np.isfinite(array).all() for array in weights.values()):
                raise ValueError(f"the head {name!r} has a weight that is not finite")

    def score(self, problem: Problem) -> Scores:
        """Return the score of every part. Arrays without a head score zero."""
        scores = np.zeros(problem.structure.size, np.float32)
        with reporting_damage(self.source), np.errstate(over="ignore", invalid="ignore"):
            for name, head in self.heads.items():
                weights, items = self.weights[name], problem.items[name]
                out = problem.structure.view(scores, name)
                out[:] = weights["bias"]
                if head.words and len(items):
                    self._add_head_scores(head, weights, items, out)
            if not np.abs(scores).max(initial=0) < _LARGEST_SCORE:
                raise ValueError("a head's scores are out of range")
            return scores + self.linear.score(problem) if self.linear else scores

    def _add_head_scores(self, head: Head, weights: Mapping[str, Floats], items: Items, out: Floats) -> None:
        vectors = self._encode(items.table)
        pointers, slots = head.pointers(items), head.slots(items)
        classes = head.class_numbers(items)
        words = [
            np.vstack([vectors @ matrix.T + shift, nothing])
            for matrix, shift, nothing in zip(
                weights["words"], weights["shift"], weights["nothing"], strict=True
            )
        ]
        for start in range(0, len(items), _CHUNK_ITEMS):
            chunk = slice(start, start + _CHUNK_ITEMS)
            first = words[0][pointers[0, chunk]]
            if head.features:
                rest = weights["vectors"][slots[chunk]].reshape(len(first), -1) @ weights["features"].T
            else:
                rest = np.zeros_like(first)
            for projected, rows in zip(words[1:], pointers[1:], strict=True):
                rest += projected[rows[chunk]]
            hidden = np.hstack(head.hidden(first, rest))
            out[chunk] += hidden @ weights["output"].T
            if head.label_classes:
                shared = np.take_along_axis(hidden @ weights["classes"].T, classes[chunk], 1)
                for (label, _), column in zip(head.label_classes, shared.T, strict=True):
                    out[chunk, label] += column
