"""The attributes of words that templates can name.

Model files depend on these codes. Add attributes freely, and never change one.
"""

import re
import struct
import sys
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import reduce
from itertools import groupby
from operator import attrgetter, iadd, length_hint
from typing import Any, Generic, TypeVar
from zlib import crc32

import numpy as np

from nlpstruct.arrays import Codes, offsets_of
from nlpstruct.document import Sentence
from nlpstruct.scoring.items import Table

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")

_KEY_LENGTH = 24
"""The characters that a memo allows for each of its keys, on average."""
_LONGEST_WORD = 2000
"""No memo keeps a longer key."""
_LONGEST_COMPOSED = 300
"""Composing a run of accents takes quadratic time."""

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("‘’‚ʼ", "'") | dict.fromkeys("“”„«»", '"') | {"—": "--", "–": "-", "‐": "-", "…": "..."}
)
_UNFAMILIAR = re.compile(
    r"([\u2600-\u27bf\u2b50\U0001f000-\U0001faff][\W\U0001f3fb-\U0001f3ff]*)|([•‣◦·▪]|##+)"
    r"|((?:https?://|www\.)\S+)|([\w.+-]+@[\w-]+\.[\w.-]+)|([@#][^\W\d]\w+)"
).fullmatch
_STAND_INS = (":)", "*", "http://www.example.com", "name@example.com", "Smith")
_DIGIT = re.compile(r"\d")
_LAYERS: dict[str, Callable[[Sentence], list[str | None]]] = {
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
    """A pure function's results, at the speed of a dictionary. Threads may share it.

    It starts afresh when it holds `limit` keys, or when the strings in its keys (themselves, or the members
    of a tuple) grow too long together. A result must be no larger than a few times its key.
    """

    __slots__ = ("_function", "_limit", "_room")

    def __init__(self, function: Callable[[_Key], _Value], limit: int = 80_000) -> None:
        self._function = function
        self._limit = limit
        self._room = _KEY_LENGTH * limit

    def __missing__(self, key: _Key) -> _Value:
        size = sum(map(length_hint, key)) if isinstance(key, tuple) else length_hint(key)
        value = self._function(key)
        if size <= _LONGEST_WORD:
            if len(self) >= self._limit or self._room < size:
                self.clear()
                self._room = _KEY_LENGTH * self._limit
            self._room -= size
            self[key] = value
        return value


class Coder(Generic[_Key]):
    """Turns keys into rows of 32-bit codes, through a function that packs one key's row.

    Step after step asks for the same column of a batch, so the last answer is kept too. Do not change it.
    """

    def __init__(self, function: Callable[[_Key], bytes], width: int = 1) -> None:
        self._rows = Memo(function)
        self._width = width
        self._last: tuple[list[_Key], Codes] = [], np.zeros((0, width), np.uint32)

    def __call__(self, keys: list[_Key]) -> Codes:
        last, rows = self._last
        if keys != last:
            rows = np.frombuffer(b"".join(map(self._rows.__getitem__, keys)), np.uint32).reshape(
                -1, self._width
            )
            self._last = keys, rows
        return rows


def flat(lists: Iterable[Iterable[_Value]]) -> list[_Value]:
    """The lists laid end to end, several times faster than by `chain`."""
    return reduce(iadd, lists, [])


def words_of(sentences: Iterable[Sentence]) -> list[str]:
    return flat([sentence.words for sentence in sentences])


def packed(*numbers: int) -> bytes:
    return struct.pack(f"={len(numbers)}I", *numbers)


def code(text: str | None) -> int:
    """The 32-bit code of a string."""
    return 0 if text is None else crc32(text.encode("utf-8", "surrogatepass"))


def plain(word: str) -> str:
    """The word in composed form and with typewriter punctuation, as training corpora mostly have it."""
    if word.isascii():
        return word
    return (unicodedata.normalize("NFC", word) if len(word) <= _LONGEST_COMPOSED else word).translate(
        _TYPOGRAPHY
    )


def familiar(word: str) -> str:
    """`plain`, with stand-ins for what treebanks have too seldom or too variously, such as emoji."""
    if word.isalnum():
        return word if word.isascii() else plain(word)
    found = _UNFAMILIAR(word)
    return _STAND_INS[found.lastindex - 1] if found and found.lastindex else plain(word)


def _describe(word: str) -> bytes:
    if (
        word.isascii() and word.isalpha() and (word.islower() or word.istitle()) and len(word) > 1
    ):  # Most words.
        form = word.encode()
        b = form.lower()
        return _PACK(
            *(
                crc32(form),
                crc32(b),
                *(_SMALL if b == form else _TITLED),
                _LENGTHS[len(b) if len(b) < 8 else 8],
            ),
            *(_LETTERS[b[0]], crc32(b[:2]), crc32(b[:3]), crc32(b[:4])),
            *(_LETTERS[b[-1]], crc32(b[-2:]), crc32(b[-3:]), crc32(b[-4:]), crc32(b[-5:])),
        )
    text = familiar(word)
    lower = _DIGIT.sub("0", text.lower())
    kinds = "".join(["X" if c.isupper() else "x" if c.isalpha() else "0" if c.isdigit() else c for c in text])
    shape = "".join([kind for kind, _ in groupby(kinds)])[:6]
    case = "XX" if text.isupper() and len(text) > 1 else kinds[:1] if text[:1].isalnum() else "."
    prefixes = (lower[:1], lower[:2], lower[:3], lower[:4])
    suffixes = (lower[-1:], lower[-2:], lower[-3:], lower[-4:], lower[-5:])
    values = (text, lower, shape, case, str(min(len(text), 8)), *prefixes, *suffixes)
    return _PACK(*map(crc32, map(str.encode, values) if text.isascii() else map(_encoded, values)))


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _code(text: str | None) -> bytes:
    return code(text).to_bytes(4, sys.byteorder)


_SMALL, _TITLED = (code("x"), code("x")), (code("Xx"), code("X"))
_LETTERS = [crc32(bytes([letter])) for letter in range(128)]
_LENGTHS = [code(str(length)) for length in range(9)]
_spelling = Coder(_describe, len(_ATTRIBUTES))
_layers = {layer: Coder(_code) for layer in _LAYERS}
_coded = Memo(_code, 10_000)


def codes(texts: Iterable[str | None]) -> Codes:
    return np.frombuffer(bytearray().join(map(_coded.__getitem__, texts)), np.uint32)


def word_table(sentences: Sequence[Any], *layers: str) -> Table:
    """The words' spelling attributes, and the named `layers`: lemma, upos, xpos, tag, feats or deprel.

    `tag` is the XPOS, or the UPOS where there is none. `form` is the word as written, `word` is in lower
    case with every digit as 0, and `shape` keeps the runs of capitals, small letters and digits ("Xx-0").
    """
    lists = [sentence.words for sentence in sentences]
    annotation = (_layers[layer](flat(map(_LAYERS[layer], sentences))) for layer in layers)
    table = np.concatenate([_spelling(flat(lists)), *annotation], axis=1)
    return Table(offsets_of(map(len, lists)), (*_ATTRIBUTES, *layers), table, lists)
