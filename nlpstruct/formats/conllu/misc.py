"""Escape, add and remove the items of CoNLL-U's MISC column."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache

# Characters that would end a value are escaped, as in UD's SpacesAfter.
_ESCAPES = {"\\": "\\\\", "|": "\\p", ",": "\\c", " ": "\\s", "\t": "\\t", "\n": "\\n", "\r": "\\r"}
_UNESCAPES = {escape: character for character, escape in _ESCAPES.items()} | {"\\e": "="}


class MiscError(ValueError):
    """A MISC item that cannot be read. `position` is the index of its word."""

    def __init__(self, cause: str, position: int) -> None:
        super().__init__(f"MISC: {cause}")
        self.position = position


@lru_cache(maxsize=4096)
def escape(value: str) -> str:
    return "".join(_ESCAPES.get(character, character) for character in unicodedata.normalize("NFC", value))


def escape_key(name: str) -> str:
    """Escape a name for use before an item's `=`."""
    return escape(name).replace("=", "\\e")


def unescape(value: str) -> str:
    return re.sub(r"\\.", lambda match: _UNESCAPES.get(match[0], match[0]), value) if "\\" in value else value


def append_items(misc: Sequence[str], more: Sequence[str]) -> list[str]:
    """Return the column with each word's entry of `more`, which may be empty, appended."""
    return [
        (items if field == "_" else f"{field}|{items}") if items else field
        for field, items in zip(misc, more, strict=True)
    ]


def remove_items(misc: Sequence[str], unwanted: Callable[[str], object]) -> list[str]:
    return ["|".join([item for item in field.split("|") if not unwanted(item)]) or "_" for field in misc]
