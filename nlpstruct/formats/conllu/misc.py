"""The items of CoNLL-U's MISC column: escaping their values, and adding and removing them."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache

# What would end a value is escaped, in the manner of UD's SpacesAfter.
_ESCAPES = {"\\": "\\\\", "|": "\\p", ",": "\\c", " ": "\\s", "\t": "\\t", "\n": "\\n", "\r": "\\r"}
_UNESCAPES = {escape: character for character, escape in _ESCAPES.items()} | {"\\e": "="}


class BadItem(ValueError):
    """An item that cannot be read, and the position of the word that has it."""

    def __init__(self, cause: str, position: int) -> None:
        super().__init__(f"MISC: {cause}")
        self.position = position


@lru_cache(maxsize=4096)
def escape(value: str) -> str:
    return "".join(_ESCAPES.get(character, character) for character in unicodedata.normalize("NFC", value))


def escape_key(name: str) -> str:
    """A name that is to stand before an item's `=`."""
    return escape(name).replace("=", "\\e")


def unescape(value: str) -> str:
    return re.sub(r"\\.", lambda match: _UNESCAPES.get(match[0], match[0]), value) if "\\" in value else value


def added(misc: Sequence[str], more: Sequence[str]) -> list[str]:
    """The column with each word's further items, which may be empty, after its own."""
    return [
        (items if field == "_" else f"{field}|{items}") if items else field
        for field, items in zip(misc, more, strict=True)
    ]


def without(misc: Sequence[str], unwanted: Callable[[str], object]) -> list[str]:
    return ["|".join([item for item in field.split("|") if not unwanted(item)]) or "_" for field in misc]
