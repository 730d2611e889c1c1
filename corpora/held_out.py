"""Keeping dev and test sentences out of other training data."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from nlpstruct import formats

from .ewt import TREEBANK

SOURCES = TREEBANK["dev"], TREEBANK["test"]
_NGRAM_SIZE = 10


class HeldOut:
    """Contains any sentence that equals a dev or test sentence, or shares ten words in a row with one.

    Those are EWT's, and the sentences of the files `others`. Case and punctuation are ignored.
    """

    def __init__(self, corpora: Path, others: Iterable[Path] = ()) -> None:
        files = [*(corpora / name for name in SOURCES), *others]
        self._ngrams = {ngram for file in files for s in formats.read(file) for ngram in _ngrams(s.words)}

    def __contains__(self, words: Sequence[str]) -> bool:
        return not self._ngrams.isdisjoint(_ngrams(words))


def _ngrams(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    normalised = tuple(word.lower() for word in words if any(map(str.isalnum, word)))
    for start in range(max(len(normalised) - _NGRAM_SIZE, 0) + 1):
        yield normalised[start : start + _NGRAM_SIZE]
