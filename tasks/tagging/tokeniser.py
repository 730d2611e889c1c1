"""Raw text into words, by spaCy's rules."""

import logging
import re
from functools import cache
from itertools import accumulate, pairwise
from typing import Any
from unicodedata import normalize

from nlpstruct.errors import UsageError
from nlpstruct.scoring.words import Memo

from . import english

# Zero-width spaces and byte-order marks separate words as white space does.
_CHUNK = re.compile(r"[^\s\u200b\ufeff]+")
_WORD_AND_MARK = re.compile(r"[A-Za-z]+[a-z][.,;?!]").fullmatch
_LONGEST_CHUNK = 300
"""spaCy's rules take quadratic time, so longer runs without a space (encoded data, say) stay whole."""
_VOCABULARY_LIMIT = 200_000

logger = logging.getLogger(__name__)


class Tokeniser:
    """Splits each run between spaces on its own, and remembers the answer."""

    def __init__(self, language: str) -> None:
        self.language = language
        self._spacy = self._build()
        self._special = frozenset(getattr(self._spacy, "rules", None) or ())
        self._pieces = Memo(self._split)

    def __call__(self, text: str) -> tuple[list[str], list[tuple[int, int]]]:
        """The words, and their offsets in `text`."""
        words, offsets = [], []
        pieces = self._pieces
        for chunk in _CHUNK.finditer(text):
            start = chunk.start()
            for word in pieces[chunk[0]]:
                end = start + len(word)
                words.append(word)
                offsets.append((start, end))
                start = end
        return words, offsets

    def _split(self, chunk: str) -> tuple[str, ...]:
        plain = chunk.isascii() and chunk.isalpha() and chunk not in self._special
        if plain or len(chunk) > _LONGEST_CHUNK:
            return (chunk,)
        if (
            self.language == "en"
            and _WORD_AND_MARK(chunk)
            and self._special.isdisjoint((chunk, chunk[:-1], chunk[-2:]))
        ):
            return chunk[:-1], chunk[-1]  # What the rules would say, at a tenth of the cost.
        if (composed := normalize("NFC", chunk)) != chunk:
            return _cut_alike(chunk, self._split(composed))
        if len(self._spacy.vocab) > _VOCABULARY_LIMIT:
            self._spacy = self._build()
        try:
            pieces = tuple([token.text for token in self._spacy(chunk)])
        except UnicodeEncodeError:  # A lone surrogate.
            return (chunk,)
        return _keep_symbols_whole(pieces) if not chunk.isascii() else pieces

    def _build(self) -> Any:
        import spacy
        from spacy.tokenizer import Tokenizer

        if self.language == "en":
            return Tokenizer(spacy.Vocab(), english.special_cases(), **english.patterns())
        try:
            spacy.util.get_lang_class(self.language)
        except ImportError:
            raise UsageError(f"spaCy knows no language {self.language!r}; 'xx' suits most") from None
        try:
            return spacy.blank(self.language).tokenizer
        except ImportError:
            logger.warning(
                "spaCy's tokeniser for %r needs another package: using its general one", self.language
            )
            return spacy.blank("xx").tokenizer


def _cut_alike(chunk: str, pieces: tuple[str, ...]) -> tuple[str, ...]:
    """Cut a chunk with decomposed accents where its composed form is cut into `pieces`."""
    ends = {len(normalize("NFC", chunk[:end])): end for end in range(1, len(chunk) + 1)}
    cuts = {ends[length] for length in accumulate(map(len, pieces)) if length in ends}
    return tuple(chunk[start:end] for start, end in pairwise(sorted({0, *cuts, len(chunk)})))


_JOINING = re.compile("[\u200d\ufe0e\ufe0f\u20e3\u0300-\u036f\U0001f3fb-\U0001f3ff]")
_FLAG_HALF = re.compile("[\U0001f1e6-\U0001f1ff]")


def _keep_symbols_whole(pieces: tuple[str, ...]) -> tuple[str, ...]:
    """Rejoin what shows as one character: an emoji with its skin tone, a flag, a letter with its accent."""
    whole = [pieces[0]]
    for piece in pieces[1:]:
        flag = _FLAG_HALF.fullmatch(whole[-1]) and _FLAG_HALF.match(piece)
        if flag or _JOINING.match(piece) or whole[-1].endswith("\u200d"):
            whole[-1] += piece
        else:
            whole.append(piece)
    return tuple(whole)


@cache
def tokeniser(language: str) -> Tokeniser:
    return Tokeniser(language)
