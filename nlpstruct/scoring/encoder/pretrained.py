"""Word vectors from a pretrained transformer, whichever library runs it."""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Protocol

import numpy as np

from nlpstruct.arrays import Codes, Indices, offsets_of
from nlpstruct.batching import batches
from nlpstruct.errors import reporting_damage
from nlpstruct.scoring.encoder.layers import Floats
from nlpstruct.scoring.encoder.wordpieces import WordPieceTokeniser
from nlpstruct.scoring.items import Table

MAX_LENGTH = 8192
"""The limit on the size of a vector, and on the length of a window."""
MAX_MAGNITUDE = 1e12
_CACHED_NUMBERS = 12_000_000
"""A batch has fewer words than the cache has vectors, so all its steps share one pass of the encoder."""
_FEWEST_CACHED_WORDS = 6000


class Network(Protocol):
    """A transformer's embeddings and layers.

    Attributes:
        size: the length of its vectors.
        batch_pieces: about how many word pieces it should read at once.
    """

    size: int
    batch_pieces: int

    def __call__(self, windows: Sequence[Indices]) -> Floats:
        """Return the vectors of all pieces of the windows, which are sorted by length. See `Layout`."""

    def embeddings(self, pieces: list[int]) -> Floats:
        """Return the embeddings of word pieces."""


class _SentenceCache(threading.local):
    def __init__(self) -> None:
        self.vectors: OrderedDict[tuple[str, ...], Floats] = OrderedDict()
        self.words = 0


class PretrainedEncoder:
    """Computes contextual word vectors. `name` is that of the model that it belongs to, for messages."""

    bits = 16
    """Its vectors have a few very large channels, beside which 8 bits would lose the others."""

    def __init__(self, pieces: WordPieceTokeniser, network: Network, name: str) -> None:
        self._pieces, self._network, self._name = pieces, network, name
        self.size = network.size
        """The length of a word's vector."""
        self._cache = _SentenceCache()
        self._cached_words = max(_CACHED_NUMBERS // self.size, _FEWEST_CACHED_WORDS)

    def __call__(self, table: Table, given_tags: Codes | None = None) -> Floats:
        """Return a vector for each word of the table. A pretrained encoder does not read tags."""
        sentences, cache = [tuple(words) for words in table.words if words], self._cache
        if new := [words for words in dict.fromkeys(sentences) if words not in cache.vectors]:
            encoded = np.split(self.encode(new), offsets_of(map(len, new))[1:-1])
            cache.vectors.update(zip(new, map(np.copy, encoded), strict=True))
            cache.words += sum(map(_cache_cost, new))
        for words in sentences:
            cache.vectors.move_to_end(words)
        vectors = np.concatenate([cache.vectors[words] for words in sentences])
        while cache.words > self._cached_words and len(cache.vectors) > 1:
            cache.words -= _cache_cost(cache.vectors.popitem(last=False)[0])
        return vectors

    def encode(self, sentences: Sequence[Sequence[str]]) -> Floats:
        """Return each word's vector, which is the mean of the vectors of its first and last piece."""
        with reporting_damage(self._name):
            layout = self._pieces.lay_out(sentences)
            lengths = [window.shape[1] for window in layout.windows]
            starts = offsets_of(lengths)
            states = np.empty((starts[-1], self.size), np.float32)
            shortest_first = sorted(range(len(lengths)), key=lengths.__getitem__)
            for batch in batches(shortest_first, lengths.__getitem__, self._network.batch_pieces):
                vectors = self._network([layout.windows[i] for i in batch])
                if not np.abs(vectors).max() < MAX_MAGNITUDE:
                    raise ValueError("the encoder's vectors are out of range")
                states[np.concatenate([np.arange(starts[i], starts[i + 1]) for i in batch])] = vectors
        first, last = layout.ends
        words: Floats = (states[first] + states[last]) / 2
        return words

    def static_vectors(self, words: Sequence[str]) -> Floats:
        """Return a vector for each word out of context: the mean of its pieces' embeddings."""
        split = map(self._pieces.piece_ids, words)
        return np.array([self._network.embeddings(pieces).mean(0) for pieces in split], np.float32)


def by_length(windows: Sequence[Indices]) -> Iterator[tuple[int, int, int]]:
    """Yield the first piece, the number of windows and the length of each run of equally long windows."""
    start = 0
    for length, run in groupby(window.shape[1] for window in windows):
        count = len(list(run))
        yield start, count, length
        start += count * length


def _cache_cost(words: tuple[str, ...]) -> int:
    """Return a sentence's size in the cache, counted in vectors. Very long words count extra."""
    return len(words) + sum(map(len, words)) // 256
