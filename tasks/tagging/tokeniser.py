"""Raw text into words, by spaCy's rules."""

import logging
import re
import threading
from functools import cache
from itertools import accumulate, pairwise
from typing import Any
from unicodedata import normalize

from nlpstruct.errors import UsageError
from nlpstruct.scoring.words import Memo, flat

from . import english

SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\ufeff"
"""Zero-width spaces and byte-order marks separate words as white space does."""
_CHUNK = re.compile(f"[^{SPACES}]+")
_PLAIN = re.compile(
    r"""(["(]?)([A-Za-z]+[a-z]|[A-Za-z]{2,}(?!\.)|\d+(?!'))('s)?([.,;:?!]?[")]?|[")][.,;])"""
).fullmatch
_DASH = re.compile(r"(?<=\w)—(?=\w)").search
_LONGEST_CHUNK = 300
"""spaCy's rules take quadratic time, so longer runs without a space (encoded data, say) stay whole."""
_VOCABULARY_LIMIT = 20_000
"""spaCy never forgets a string, so its tokeniser is made anew when it has met this many."""

logger = logging.getLogger(__name__)


class Tokeniser:
    """Splits each run between spaces on its own, and remembers the answer."""

    def __init__(self, language: str) -> None:
        from spacy.symbols import ORTH

        self.language = language
        self._spacy, self._lock = self._build(), threading.Lock()
        rules = getattr(self._spacy, "rules", None) or {}
        self._special = {
            text: tuple(piece.get(ORTH) or piece["ORTH"] for piece in pieces)
            for text, pieces in rules.items()
        }
        self._pieces = Memo(self._split)

    def __call__(self, text: str) -> list[str]:
        """The words. Only white space lies between them in the text."""
        chunks = text.split() if text.isascii() else _CHUNK.findall(text)
        return flat(map(self._pieces.__getitem__, chunks))

    def _split(self, chunk: str) -> tuple[str, ...]:
        if chunk.isascii():
            if special := self._special.get(chunk):
                return special
            if chunk.isalpha() or chunk.isdigit():
                return (chunk,)
            # What the rules would say, at a tenth of the cost.
            if self.language == "en" and (match := _PLAIN(chunk)):
                before, word, clitic, after = match.groups("")
                if self._special.keys().isdisjoint(
                    (word, word + clitic, word + after[:1], after, before + word)
                ):
                    return (*before, word, clitic, *after) if clitic else (*before, word, *after)
        if len(chunk) > _LONGEST_CHUNK:
            return (chunk,)
        if self.language == "en" and (dash := _DASH(chunk)):  # spaCy tries no special case beside an infix.
            return (*self._split(chunk[: dash.start()]), dash[0], *self._split(chunk[dash.end() :]))
        if (composed := normalize("NFC", chunk)) != chunk:
            return _cut_alike(chunk, self._split(composed))
        try:
            with self._lock:
                if len(self._spacy.vocab) > _VOCABULARY_LIMIT:
                    self._spacy = self._build()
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
