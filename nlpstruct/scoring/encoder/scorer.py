"""Scoring parts by applying heads to an encoder's word vectors."""

from collections.abc import Mapping
from functools import cached_property
from typing import Protocol

import numpy as np

from nlpstruct.arrays import Codes, Indices, Scores
from nlpstruct.compiling import kernel
from nlpstruct.errors import reporting_damage
from nlpstruct.scoring.encoder.heads import Head
from nlpstruct.scoring.encoder.layers import Dense, Floats, Projections
from nlpstruct.scoring.items import Items, Problem, Table
from nlpstruct.scoring.linear.scorer import LinearScorer

_CHUNK_ITEMS = 1024
_LARGEST_SCORE = 1e20
"""Decoders add scores up, and the sums must stay finite."""
_MAX_TABULATED_BITS = 8


class WordEncoder(Protocol):
    @property
    def size(self) -> int:
        """The length of a word's vector."""

    @property
    def bits(self) -> int:
        """The width of the integers in which heads read its vectors: 8 or 16."""

    def __call__(self, table: Table, given_tags: Codes | None = None) -> Floats:
        """Return a vector for each word of the table. See `Problem.given_tags`."""


class NeuralScorer:
    """Scores parts by applying a `Head` for each array to an encoder's word vectors.

    Args:
        weights: for each head, the arrays of `Head.shapes`.
        linear: a scorer whose scores are added.

    `source` names the model file that errors are reported against, if there is one.
    """

    source: str | None = None

    def __init__(
        self,
        heads: Mapping[str, Head],
        weights: Mapping[str, Mapping[str, Floats]],
        encoder: WordEncoder,
        linear: LinearScorer | None = None,
    ) -> None:
        self.heads, self.weights, self.encoder, self.linear = dict(heads), weights, encoder, linear

    def check(self, labels: Mapping[str, int]) -> None:
        """Raise `ValueError` unless the weights are finite, and fit the encoder and these label counts."""
        for name, head in self.heads.items():
            weights, expected = self.weights[name], head.shapes(labels[name], self.encoder.size)
            if {key: array.shape for key, array in weights.items()} != expected:
                raise ValueError(f"the weights of the head {name!r} have the wrong shapes")
            if not all(np.isfinite(array).all() for array in weights.values()):
                raise ValueError(f"the head {name!r} has a weight that is not finite")

    @cached_property
    def _layers(self) -> dict[str, "HeadLayers"]:
        heads, bits = self.heads.items(), self.encoder.bits
        return {name: HeadLayers(head, self.weights[name], bits) for name, head in heads if head.words}

    def score(self, problem: Problem) -> Scores:
        """Return the score of every part. Arrays without a head score zero."""
        scores = np.zeros(problem.structure.size, np.float32)
        table = None
        with reporting_damage(self.source), np.errstate(over="ignore", invalid="ignore"):
            for name, head in self.heads.items():
                items, out = problem.items[name], problem.structure.view(scores, name)
                if not (head.words and len(items)):
                    out[:] = self.weights[name]["bias"]
                    continue
                if items.table is not table:
                    table = items.table
                    vectors = self.encoder(table, problem.given_tags)
                self._layers[name].score(vectors, items, out)
            if not _in_range(scores):
                raise ValueError("a head's scores are out of range")
            return scores + self.linear.score(problem) if self.linear else scores


class HeadLayers:
    """A head's weights, arranged for speed."""

    def __init__(self, head: Head, weights: Mapping[str, Floats], bits: int = 16) -> None:
        self._head, self._weights, self._bits = head, weights, bits
        self._features = Dense(weights["features"], None, bits) if head.features else None
        self._tabulated = None
        if self._features and len(head.features) == 1 and head.bits <= _MAX_TABULATED_BITS:
            self._tabulated, self._features = self._features(weights["vectors"]), None
        # The scores of the classes follow those of the labels.
        classes = weights.get("classes", weights["output"][:0])
        self._output = Dense(
            np.vstack([weights["output"], classes]), np.pad(weights["bias"], (0, len(classes))), bits
        )
        self._class_labels = np.array([label for label, _ in head.label_classes], np.int64)
        if not all(0 <= label < len(weights["bias"]) for label in self._class_labels):
            raise ValueError("a head has classes for a label that it lacks")

    @cached_property
    def _words(self) -> Projections:
        return Projections(
            self._weights["words"], self._weights["shift"], self._weights["nothing"], self._bits
        )

    def score(self, vectors: Floats, items: Items, out: Floats) -> None:
        self.score_projected(*self._words(vectors, self._head.pointers(items)), items, out)

    def score_projected(self, terms: Floats, rows: Indices, items: Items, out: Floats) -> None:
        """Score the items, given which rows (words, items) of `terms` hold their words' projections."""
        head, weights = self._head, self._weights
        slots = head.slots(items)
        if self._output.outputs == 1 and len(rows) == 2 and self._tabulated is not None:
            _score_pairs(terms, rows, self._tabulated, slots, head.width, weights["output"][0], out)
            out += weights["bias"]
            return
        classes = head.class_numbers(items)
        if classes.size and not 0 <= classes.min() <= classes.max() < head.classes:
            raise ValueError("a head lacks one of its classes")
        for start in range(0, len(items), _CHUNK_ITEMS):
            chunk = slice(start, start + _CHUNK_ITEMS)
            size = len(out[chunk])
            if self._features:
                hidden = self._features(weights["vectors"].take(slots[chunk], 0).reshape(size, -1))
            elif self._tabulated is not None:
                hidden = self._tabulated.take(slots[chunk, 0], 0)
            else:
                hidden = np.zeros((size, terms.shape[1]), np.float32)
            _activate(terms, rows, start, head.width, hidden)
            _add_classes(self._output(hidden), classes[chunk], self._class_labels, out[chunk])


@kernel
def _in_range(scores: Scores) -> bool:
    fine = True
    for part in range(len(scores)):
        fine &= abs(scores[part]) < np.float32(_LARGEST_SCORE)
    return fine


@kernel
def _activate(terms: Floats, rows: Indices, start: int, width: int, hidden: Floats) -> None:
    """Turn the projected features in `hidden` into the hidden layer of the items from `start` on."""
    for item in range(len(hidden)):
        rest, first = hidden[item], terms[rows[0, start + item]]
        for field in range(1, len(rows)):
            term = terms[rows[field, start + item]]
            for i in range(len(rest)):
                rest[i] += term[i]
        for i in range(len(rest)):
            summed = first[i] + rest[i]
            rectified = np.float32(0) if summed < 0 else summed
            rest[i] = rectified if i < width else first[i] * rest[i]


@kernel
def _score_pairs(
    terms: Floats, rows: Indices, features: Floats, slots: Indices, width: int, output: Floats, out: Floats
) -> None:
    """Do the work of `_activate` and of a single output in one pass, which suits a sentence's many arcs."""
    size = len(output)
    products = np.zeros(-(-size // 16) * 16, np.float32)
    for item in range(len(out)):
        first, second, feature = terms[rows[0, item]], terms[rows[1, item]], features[slots[item, 0]]
        for i in range(size):
            rest = second[i] + feature[i]
            rectified = max(first[i] + rest, np.float32(0))
            products[i] = output[i] * (rectified if i < width else first[i] * rest)
        # Several partial sums let the loops vectorise.
        for block in range(16, len(products), 16):
            for i in range(16):
                products[i] += products[np.uint64(block + i)]
        total = np.float32(0)
        for i in range(4):
            total += (products[i] + products[i + 4]) + (products[i + 8] + products[i + 12])
        out[item, 0] = total


@kernel
def _add_classes(scores: Floats, classes: Indices, labels: Indices, out: Floats) -> None:
    """Copy the labels' scores to `out`, and add to each of `labels` the score of the item's class for it."""
    size = out.shape[1]
    for item in range(len(out)):
        for label in range(size):
            out[item, label] = scores[item, label]
        for i in range(len(labels)):
            out[item, labels[i]] += scores[item, size + classes[item, i]]
