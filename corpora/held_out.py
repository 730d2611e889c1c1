"""Keeping EWT's dev and test sentences out of other training data."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from nlpstruct import formats

from .ewt import TREEBANK

SOURCES = TREEBANK["dev"], TREEBANK["test"]
_RUN = 10


class HeldOut:
    """Holds any sentence that equals a dev or test sentence, or shares ten words in a row with one.

    Capitals and punctuation are ignored.
    """

    def __init__(self, corpora: Path) -> None:
        self._runs = {run for name in SOURCES for s in formats.read(corpora / name) for run in _runs(s.words)}

    def __contains__(self, words: Sequence[str]) -> bool:
        return not self._runs.isdisjoint(_runs(words))


def _runs(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    plain = tuple(word.lower() for word in words if any(map(str.isalnum, word)))
    for start in range(max(len(plain) - _RUN, 0) + 1):
        yield plain[start : start + _RUN]
