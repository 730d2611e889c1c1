"""The attributes of words that templates can name.

Model files depend on these codes. Add attributes freely, and never change one.
"""

import re
import struct
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain
from operator import attrgetter
from typing import TypeVar
from zlib import crc32

import numpy as np

from ..arrays import Codes, offsets_of
from ..document import Sentence
from .items import Table

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("‘’‚ʼ", "'") | dict.fromkeys("“”„«»", '"') | {"—": "--", "–": "-", "‐": "-", "…": "..."}
)
_DIGIT = re.compile(r"\d")
_RUN = re.compile(r"(.)\1+")
_LAYERS: dict[str, Callable[[Sentence], Iterable[str | None]]] = {
    "lemma": attrgetter("lemmas"),
    "upos": attrgetter("upos"),
    "xpos": attrgetter("xpos"),
    "tag": lambda sentence: sentence.xpos if any(sentence.xpos) else sentence.upos,
    "feats": attrgetter("feats"),
    "deprel": attrgetter("deprels"),
}
_ATTRIBUTES = (
    *("form", "word", "shape", "case", "length"),
    *("prefix1", "prefix2", "prefix3", "prefix4"),
    *("suffix1", "suffix2", "suffix3", "suffix4", "suffix5"),
)
_PACK = struct.Struct(f"={len(_ATTRIBUTES)}I").pack


class Memo(dict[_Key, _Value]):
    """A function's results, at the speed of a dictionary. It starts afresh when it is full."""

    def __init__(self, function: Callable[[_Key], _Value], limit: int = 100_000) -> None:
        self._function = function
        self._limit = limit

    def __missing__(self, key: _Key) -> _Value:
        if len(self) >= self._limit:
            self.clear()
        value = self[key] = self._function(key)
        return value


def code(text: str | None) -> int:
    """The 32-bit code of a string."""
    return 0 if text is None else crc32(text.encode("utf-8", "surrogatepass"))


def plain(word: str) -> str:
    """The word in composed form and with typewriter punctuation, as training corpora mostly have it."""
    return word if word.isascii() else unicodedata.normalize("NFC", word).translate(_TYPOGRAPHY)


def _describe(word: str) -> bytes:
    form = plain(word)
    if form.isascii() and form.isalpha() and (form.islower() or form.istitle()) and len(form) > 1:
        lower, (shape, case) = form.lower(), ("x", "x") if form.islower() else ("Xx", "X")  # Most words.
    else:
        lower = _DIGIT.sub("0", form.lower())
        kinds = "".join(
            ["X" if c.isupper() else "x" if c.isalpha() else "0" if c.isdigit() else c for c in form]
        )
        shape = _RUN.sub(r"\1", kinds)[:6]
        case = "XX" if form.isupper() and len(form) > 1 else kinds[:1] if form[:1].isalnum() else "."
    prefixes = (lower[:1], lower[:2], lower[:3], lower[:4])
    suffixes = (lower[-1:], lower[-2:], lower[-3:], lower[-4:], lower[-5:])
    values = (form, lower, shape, case, str(min(len(form), 8)), *prefixes, *suffixes)
    return _PACK(*[crc32(value.encode("utf-8", "surrogatepass")) for value in values])


_described = Memo(_describe)
_coded: Memo[str | None, bytes] = Memo(lambda text: struct.pack("=I", code(text)))


def codes(texts: Iterable[str | None]) -> Codes:
    return np.frombuffer(bytearray().join(map(_coded.__getitem__, texts)), np.uint32)


def word_table(sentences: Sequence[Sentence], *layers: str) -> Table:
    """The words' spelling attributes, and the named `layers`: lemma, upos, xpos, tag, feats or deprel.

    `tag` is the XPOS, or the UPOS where there is none. `form` is the word as written, `word` is in lower
    case with every digit as 0, and `shape` keeps the runs of capitals, small letters and digits ("Xx-0").
    """
    words = chain.from_iterable(sentence.words for sentence in sentences)
    spelling = np.frombuffer(b"".join(map(_described.__getitem__, words)), np.uint32)
    annotation = (codes(chain.from_iterable(map(_LAYERS[layer], sentences))) for layer in layers)
    table = np.column_stack([spelling.reshape(-1, len(_ATTRIBUTES)), *annotation])
    return Table(offsets_of(map(len, sentences)), (*_ATTRIBUTES, *layers), table)
