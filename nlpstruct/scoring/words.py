"""The attributes of words that templates can name.

Model files depend on these codes. Add attributes freely, and never change one.
"""

import re
import struct
import sys
from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from functools import reduce
from itertools import groupby
from operator import attrgetter, iadd, length_hint
from typing import Any, Generic, TypeVar
from zlib import crc32

import numpy as np

from nlpstruct.arrays import Codes, offsets_of
from nlpstruct.batching import Batch
from nlpstruct.document import Sentence
from nlpstruct.scoring.items import Table
from nlpstruct.spelling import normalise

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")

_KEY_LENGTH = 24
"""The average number of characters that a `Memo` allows for a key."""
_LONGEST_KEY = 2000
"""A `Memo` does not store longer keys."""

_match_special = re.compile(
    r"([\u2600-\u27bf\u2b50\U0001f000-\U0001faff][\W\U0001f3fb-\U0001f3ff]*)|([•‣◦·▪]|##+)"
    r"|((?:https?://|www\.)\S+)|([\w.+-]+@[\w-]+\.[\w.-]+)|([@#][^\W\d]\w+|/?[ur]/[\w-]{3,})"
).fullmatch
_PLACEHOLDERS = (":)", "*", "http://www.example.com", "name@example.com", "Smith")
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
    """A bounded cache of a pure function's results, as fast as a dictionary. Threads may share it.

    It is cleared when it holds `limit` keys, or when the total length of its keys (strings, or tuples of
    them) grows too large. A result must be no more than a few times the size of its key.
    """

    __slots__ = ("_characters_left", "_function", "_limit")

    def __init__(self, function: Callable[[_Key], _Value], limit: int = 80_000) -> None:
        self._function = function
        self._limit = limit
        self._characters_left = _KEY_LENGTH * limit

    def __missing__(self, key: _Key) -> _Value:
        size = sum(map(length_hint, key)) if isinstance(key, tuple) else length_hint(key)
        value = self._function(key)
        if size <= _LONGEST_KEY:
            if len(self) >= self._limit or self._characters_left < size:
                self.clear()
                self._characters_left = _KEY_LENGTH * self._limit
            self._characters_left -= size
            self[key] = value
        return value


class Coder(Generic[_Key]):
    """Maps keys to rows of 32-bit codes, through a cached function that returns one key's row as bytes."""

    def __init__(self, function: Callable[[_Key], bytes], width: int = 1) -> None:
        self._rows = Memo(function)
        self._width = width

    def __call__(self, keys: list[_Key]) -> Codes:
        data = bytearray().join(map(self._rows.__getitem__, keys))
        return np.frombuffer(data, np.uint32).reshape(-1, self._width)


def flatten(lists: Iterable[Iterable[_Value]]) -> list[_Value]:
    """Concatenate lists. This is several times faster than `itertools.chain`."""
    return reduce(iadd, lists, [])


def words_of(sentences: Iterable[Sentence]) -> list[str]:
    return flatten([sentence.words for sentence in sentences])


def pack_codes(*numbers: int) -> bytes:
    return struct.pack(f"={len(numbers)}I", *numbers)


def code(text: str | None) -> int:
    """Return the 32-bit hash of a string, or 0 for None."""
    return 0 if text is None else crc32(text.encode("utf-8", "surrogatepass"))


def normalise_with_placeholders(word: str) -> str:
    """Normalise a word as `normalise` does, and map emoji, bullets, URLs, emails and handles to placeholders.

    Treebanks have too few of those, or too many different ones, for a model to learn them.
    """
    if word.isalnum():
        return normalise(word)
    match = _match_special(word)
    return _PLACEHOLDERS[match.lastindex - 1] if match and match.lastindex else normalise(word)


def _spelling_codes(word: str) -> bytes:
    """Return the packed codes of a word's `_ATTRIBUTES`. The first branch is a fast path for most words."""
    if word.isascii() and word.isalpha() and (word.islower() or word.istitle()) and len(word) > 1:
        form = word.encode()
        b = form.lower()
        shape_and_case = _LOWER_CASE if b == form else _TITLE_CASE
        return _PACK(
            *(crc32(form), crc32(b), *shape_and_case, _LENGTHS[len(b) if len(b) < 8 else 8]),
            *(_LETTERS[b[0]], crc32(b[:2]), crc32(b[:3]), crc32(b[:4])),
            *(_LETTERS[b[-1]], crc32(b[-2:]), crc32(b[-3:]), crc32(b[-4:]), crc32(b[-5:])),
        )
    text = normalise_with_placeholders(word)
    lower = _DIGIT.sub("0", text.lower())
    classes = "".join(
        ["X" if c.isupper() else "x" if c.isalpha() else "0" if c.isdigit() else c for c in text]
    )
    shape = "".join([symbol for symbol, _ in groupby(classes)])[:6]
    case = classes[:1] if text[:1].isalnum() else "."
    if text.isupper() and len(text) > 1:
        case = "XX"
    prefixes = (lower[:1], lower[:2], lower[:3], lower[:4])
    suffixes = (lower[-1:], lower[-2:], lower[-3:], lower[-4:], lower[-5:])
    values = (text, lower, shape, case, str(min(len(text), 8)), *prefixes, *suffixes)
    return _PACK(*map(crc32, map(str.encode, values) if text.isascii() else map(_utf8, values)))


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _packed_code(text: str | None) -> bytes:
    return code(text).to_bytes(4, sys.byteorder)


_LOWER_CASE, _TITLE_CASE = (code("x"), code("x")), (code("Xx"), code("X"))
_LETTERS = [crc32(bytes([letter])) for letter in range(128)]
_LENGTHS = [code(str(length)) for length in range(9)]
_spelling = Coder(_spelling_codes, len(_ATTRIBUTES))
_layers = {layer: Coder(_packed_code) for layer in _LAYERS}
_code_cache = Memo(_packed_code, 10_000)


def codes(texts: Iterable[str | None]) -> Codes:
    return np.frombuffer(bytearray().join(map(_code_cache.__getitem__, texts)), np.uint32)


def tag_codes(sentences: Sequence[Sentence]) -> Codes:
    """Return the codes (words, 2) of each word's UPOS and XPOS, as `Problem.given_tags` takes them."""
    return np.hstack([_layers[layer](flatten(map(_LAYERS[layer], sentences))) for layer in ("upos", "xpos")])


def kept_tags(sentences: Sequence[Sentence], keep: Container[str]) -> Codes | None:
    """Return `tag_codes` if the tags are among the layers that the user keeps."""
    return tag_codes(sentences) if "tagging" in keep else None


def word_table(sentences: Sequence[Any], *layers: str) -> Table:
    """Return a table of spelling attributes and the named `layers`: lemma, upos, xpos, tag, feats, deprel.

    `tag` is the XPOS, or the UPOS where there is none. `form` is the word as written, `word` is in lower
    case with every digit as 0, and `shape` keeps the runs of capitals, small letters and digits ("Xx-0").

    A `Batch` has one table, which grows by each layer that is asked for, so it may have further columns.
    """
    cache = sentences.cache if isinstance(sentences, Batch) else {}
    if word_table not in cache:
        lists = [sentence.words for sentence in sentences]
        cache[word_table] = Table(offsets_of(map(len, lists)), _ATTRIBUTES, _spelling(flatten(lists)), lists)
    table: Table = cache[word_table]
    values = {name: flatten(map(_LAYERS[name], sentences)) for name in layers if name not in table.columns}
    if values:
        table = table.extended(**{name: _layers[name](column)[:, 0] for name, column in values.items()})
        if all(None not in column for column in values.values()):
            cache[word_table] = table
    return table
