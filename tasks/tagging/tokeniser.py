"""Splitting raw text into words with spaCy's rules."""

import re
import threading
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

from nlpstruct.errors import UsageError
from nlpstruct.scoring.words import Memo, flatten
from nlpstruct.spelling import plain_letters

from . import english

SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\ufeff"
"""Zero-width spaces and byte-order marks separate words as white space does."""
_CHUNK = re.compile(f"[^{SPACES}]+")
_SIMPLE_CHUNK = re.compile(
    r"""(["(]?)([A-Za-z]+[a-z]|[A-Za-z]{2,}(?!\.)|\d+(?!'))('s)?([.,;:?!]?[")]?|[")][.,;])"""
).fullmatch
_MAX_CHUNK_LENGTH = 300
"""spaCy's rules take quadratic time, so longer runs without a space (encoded data, say) stay whole."""
_VOCABULARY_LIMIT = 20_000
"""spaCy's vocabulary only grows, so its tokeniser is rebuilt once it holds this many strings."""


class Tokeniser:
    """Tokenises each whitespace-separated chunk separately, and caches the result."""

    def __init__(self, language: str) -> None:
        from spacy.symbols import ORTH
        from spacy.tokenizer import Tokenizer

        self.language = language
        self.lacks_package = False
        """Whether the multilingual rules stand in for a tokeniser that needs another package."""
        self._spacy = self._build()
        self.is_self_contained = isinstance(self._spacy, Tokenizer) and not self.lacks_package
        self._lock = threading.Lock()
        rules = getattr(self._spacy, "rules", None) or {}
        self._special = {
            text: tuple(piece.get(ORTH) or piece["ORTH"] for piece in pieces)
            for text, pieces in rules.items()
        }
        self._cache = Memo(self._split)
        self._cache_with_bare_stops = Memo(self._split_off_stops)
        self.abbreviations = sorted(text[:-1] for text in self._special if has_bare_stop(text))
        """The listed abbreviations, without their stops."""

    def __call__(self, text: str) -> list[str]:
        """Return the words. Together they cover all of the text except its white space."""
        return flatten(map(self._cache.__getitem__, chunks(text)))

    def with_bare_stops(self, text: str) -> list[str]:
        """Return the words, with the stop of an abbreviation as a word, for a model to decide on."""
        return flatten(map(self._cache_with_bare_stops.__getitem__, chunks(text)))

    def is_abbreviation(self, word: str) -> bool:
        """Return whether the rules keep a full stop with this word."""
        return len(self._cache[word + "."]) == 1

    def _split_off_stops(self, chunk: str) -> tuple[str, ...]:
        words = self._split(chunk)
        if "." not in chunk:
            return words
        return tuple(flatten((word[:-1], ".") if has_bare_stop(word) else (word,) for word in words))

    def _split(self, chunk: str) -> tuple[str, ...]:
        if chunk.isascii():
            if special := self._special.get(chunk):
                return special
            if chunk.isalpha() or chunk.isdigit():
                return (chunk,)
            # A fast path for a word with simple punctuation, which gives the same result as spaCy's rules.
            if self.language == "en" and (match := _SIMPLE_CHUNK(chunk)):
                before, word, clitic, after = match.groups("")
                if self._special.keys().isdisjoint(
                    (word, word + clitic, word + after[:1], after, before + word)
                ):
                    return (*before, word, clitic, *after) if clitic else (*before, word, *after)
        if len(chunk) > _MAX_CHUNK_LENGTH:
            return (chunk,)
        if (plain := plain_letters(chunk)) != chunk:
            return _split_like_plain(chunk, self._split(plain)) if plain else (chunk,)
        if self.language == "en" and len(parts := english.separate(chunk)) > 1:
            return tuple(flatten(map(self._split, parts)))
        try:
            with self._lock:
                if len(self._spacy.vocab) > _VOCABULARY_LIMIT:
                    self._spacy = self._build()
                pieces = tuple([token.text for token in self._spacy(chunk)])
        except UnicodeEncodeError:  # A lone surrogate.
            return (chunk,)
        return pieces if chunk.isascii() else merge_graphemes(pieces)

    def _build(self) -> Any:
        import spacy
        from spacy.tokenizer import Tokenizer

        if self.language == "en":
            return Tokenizer(spacy.Vocab(), english.special_cases(), **english.patterns())
        if not has_language(self.language):
            raise UsageError(f"spaCy has no language {self.language!r}; 'xx' suits most languages")
        try:
            return spacy.blank(self.language).tokenizer
        except ImportError:
            self.lacks_package = True
            return spacy.blank("xx").tokenizer


def has_language(language: str) -> bool:
    import spacy

    try:
        spacy.util.get_lang_class(language)
    except ImportError:
        return False
    return True


def chunks(text: str) -> list[str]:
    return text.split() if text.isascii() else _CHUNK.findall(text)


def has_bare_stop(word: str) -> bool:
    """Return whether a word is like "Dr." and "3.". One with more stops, such as "U.S.", keeps them all."""
    return word[-1:] == "." and word[:-1].isalnum()


def _split_like_plain(chunk: str, pieces: tuple[str, ...]) -> tuple[str, ...]:
    """Split a chunk at the boundaries of `pieces`, which are the tokens of its plain spelling."""
    ends = {len(plain_letters(chunk[:end])): end for end in range(1, len(chunk) + 1)}
    cuts = {ends[length] for length in accumulate(map(len, pieces)) if length in ends}
    return tuple(chunk[start:end] for start, end in pairwise(sorted({0, *cuts, len(chunk)})))


_JOINING = re.compile("[\u200d\ufe0e\ufe0f\u20e3\u0300-\u036f\U0001f3fb-\U0001f3ff]")
_FLAG_HALF = re.compile("[\U0001f1e6-\U0001f1ff]")


def merge_graphemes(pieces: tuple[str, ...]) -> tuple[str, ...]:
    """Rejoin pieces that display as one character, such as a flag, or an emoji and its skin tone."""
    merged = [pieces[0]]
    for piece in pieces[1:]:
        flag = _FLAG_HALF.fullmatch(merged[-1]) and _FLAG_HALF.match(piece)
        if flag or _JOINING.match(piece) or merged[-1].endswith("\u200d"):
            merged[-1] += piece
        else:
            merged.append(piece)
    return tuple(merged)


@cache
def tokeniser(language: str) -> Tokeniser:
    return Tokeniser(language)
