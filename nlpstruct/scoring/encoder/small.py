"""The small encoder: embeddings of each word's spelling, followed by BiLSTM layers."""

import threading
from collections.abc import Mapping
from itertools import count, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nlpstruct.arrays import Codes, Indices
from nlpstruct.compiling import kernel
from nlpstruct.errors import reporting_damage
from nlpstruct.scoring.encoder.layers import BiLSTM, Floats
from nlpstruct.scoring.items import Table

HASHED_ROWS = 1 << 13
"""The embeddings that affixes, shapes and given tags are hashed to. The vocabulary's follow them."""
UNKNOWN_WORD = HASHED_ROWS
EPSILON = 1e-6
_COLUMNS = ("word", "shape", "prefix3", "prefix4", "suffix1", "suffix2", "suffix3", "suffix4")
_MAX_LAYERS, _MAX_SIZE, _MAX_MAGNITUDE = 16, 8192, 1e6


def embedding_rows(table: Table, given_tags: Codes | None, vocabulary: Codes) -> Indices:
    """Return the embeddings (words, 10) whose sum represents each word. Model files depend on this hash.

    The first is that of its lower-case form. `vocabulary` lists the codes of the known forms, in order.
    """
    codes = np.zeros((len(table), len(_COLUMNS) + 2), np.uint32)
    codes[:, :-2] = table.codes[:, [table.columns.index(name) for name in _COLUMNS]]
    if given_tags is not None:
        codes[:, -2:] = given_tags
    salted = codes + np.arange(codes.shape[1], dtype=np.uint32)
    rows: Indices = np.right_shift(salted * np.uint32(0x9E3779B1), 19).astype(np.int64)
    places = vocabulary.searchsorted(codes[:, 0])
    rows[:, 0] = np.where(vocabulary.take(places, mode="clip") == codes[:, 0], places + 1, 0) + UNKNOWN_WORD
    return rows


class _LastBatch(threading.local):
    words: list[list[str]] | None = None
    tags = b""
    vectors: Floats


class SmallEncoder:
    """Computes contextual word vectors. Each BiLSTM layer but the first adds its output to its input.

    Args:
        arrays: `vocabulary`, for `embedding_rows`; `embeddings`, as int8, and `scales` for their rows; and
            for each layer N from 0, the `weightsN` and `biasN` of a `BiLSTM`. `bits`, if it is there,
            holds the width of the integers in which they and the heads compute. Otherwise that is 16.
        name: the model that it belongs to, for messages.
    """

    def __init__(self, arrays: Mapping[str, NDArray[Any]], name: str) -> None:
        self._last = _LastBatch()
        with reporting_damage(name):
            _check(arrays)
            self._vocabulary, self._embeddings = arrays["vocabulary"], arrays["embeddings"]
            self._scales = arrays["scales"]
            self.bits = int(arrays["bits"][0]) if "bits" in arrays else 16
            if self.bits not in (8, 16):
                raise ValueError("the encoder's integers have neither 8 nor 16 bits")
            numbers = takewhile(lambda number: f"weights{number}" in arrays, count())
            self._layers = [BiLSTM(arrays[f"weights{n}"], arrays[f"bias{n}"], self.bits) for n in numbers]
            self.size = 2 * self._layers[0].size
            """The length of a word's vector."""
            sizes = [(layer.inputs, 2 * layer.size) for layer in self._layers]
            if sizes[0][0] != self._embeddings.shape[1] or set(sizes[1:]) - {(self.size, self.size)}:
                raise ValueError("the encoder's layers do not fit together")

    def __call__(self, table: Table, given_tags: Codes | None = None) -> Floats:
        """Return a vector for each word of the table.

        Successive steps on one batch share one pass, even if one of them appends sentences as its context.
        """
        last, tags = self._last, b"" if given_tags is None else given_tags.tobytes()
        if last.words is None or tags != last.tags or table.words[: len(last.words)] != last.words:
            last.vectors = self._encode(table, given_tags, 0)
        elif len(table.words) > len(last.words):
            last.vectors = np.concatenate([last.vectors, self._encode(table, given_tags, len(last.words))])
        else:
            return last.vectors
        last.words, last.tags = list(map(list, table.words)), tags
        return last.vectors

    def _encode(self, table: Table, given_tags: Codes | None, first: int) -> Floats:
        """Return the vectors of the sentences from the `first` on."""
        start = table.offsets[first]
        rows = embedding_rows(table, given_tags, self._vocabulary)[start:]
        offsets = table.offsets[first:] - start
        embedded = np.zeros((len(rows), self._embeddings.shape[1]), np.float32)
        _embed(self._embeddings, self._scales, rows, embedded)
        vectors = self._layers[0](embedded, offsets)
        for layer in self._layers[1:]:
            vectors += layer(vectors, offsets)
        return vectors


def _check(arrays: Mapping[str, NDArray[Any]]) -> None:
    (words,), (_, size) = arrays["vocabulary"].shape, arrays["embeddings"].shape
    rows = UNKNOWN_WORD + 1 + words
    expected = {
        "vocabulary": ((words,), np.uint32),
        "embeddings": ((rows, size), np.int8),
        "scales": ((rows,), np.float32),
    }
    for key, (shape, dtype) in expected.items():
        if arrays[key].shape != shape or arrays[key].dtype != dtype:
            raise ValueError(f"the encoder's {key} have the wrong shape or type")
    layers = [array for key, array in arrays.items() if key not in (*expected, "bits")]
    if not words or "weights0" not in arrays or len(layers) > 2 * _MAX_LAYERS:
        raise ValueError("the encoder has no words, or the wrong number of layers")
    if any(a.dtype != np.float16 or a.ndim < 2 or max(a.shape) > _MAX_SIZE for a in layers):
        raise ValueError("the encoder's layers have the wrong shape or type")
    if not all(float(np.abs(array).max()) < _MAX_MAGNITUDE for array in (arrays["scales"], *layers)):
        raise ValueError("the encoder's weights are out of range")


@kernel
def _embed(embeddings: Any, scales: Floats, rows: Indices, out: Floats) -> None:
    """Sum each word's embeddings, and scale the sum to a root mean square of 1."""
    for word in range(len(rows)):
        total = out[word]
        for row in rows[word]:
            embedding, scale = embeddings[row], scales[row]
            for i in range(len(total)):
                total[i] += scale * np.float32(embedding[i])
        squares = np.float32(0)
        for value in total:
            squares += value * value
        factor = np.float32(1 / np.sqrt(squares / len(total) + EPSILON))
        for i in range(len(total)):
            total[i] *= factor
