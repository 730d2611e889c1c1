"""Rewriting every layout of JSON as JSON Lines, so that one reader serves them all."""

import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain
from typing import Any

from nlpstruct.errors import InputError
from nlpstruct.formats.io.decoding import MAX_WHOLE_CHARS
from nlpstruct.formats.jsonl.fields import has_content, key_path
from nlpstruct.formats.reading import ReadOptions

_ARRAY = re.compile(r'\s*\[\s*\{\s*"')
_SMALL_CHARS = 10_000_000
"""Python's own parser reads an array up to this size. Unlike ijson, it knows NaN and line numbers."""


def recognise_array(opening: str) -> bool:
    return bool(_ARRAY.match(opening))


def as_lines(blocks: Iterable[str], name: str, reading: ReadOptions) -> tuple[Iterator[str], bool]:
    """Return the text with an item on each line, and whether it was one JSON value, and so is rewritten."""
    rest = filter(None, blocks)
    text = ""
    for block in rest:
        text += block
        if len(text) > MAX_WHOLE_CHARS or (text.lstrip()[:1] == "[" and len(text) > _SMALL_CHARS):
            break
        if "\n" in block and _is_json_lines(text):
            return chain([text], rest), False
    else:
        try:
            value = json.loads(text)
        except (RecursionError, ValueError) as error:
            if _is_json_lines(text) or not text.strip():
                return iter([text]), False
            cause = getattr(error, "msg", "a value is nested too deeply, or is too long a number")
            raise InputError(f"not JSON ({cause})", name, getattr(error, "lineno", None)) from None
        items = _items(value, reading)
        if items is None and "\n" not in text.strip():
            return iter([text]), False
        return (json.dumps(item) + "\n" for item in ([value] if items is None else items)), True
    if text.lstrip()[:1] != "[":
        cause = f"an object can have {MAX_WHOLE_CHARS:,} characters; save its items as an array or JSON Lines"
        raise InputError(cause, name)
    return _streamed(chain([text], rest), name), True


def _is_json_lines(text: str) -> bool:
    """Return whether the first two lines each begin an object."""
    return re.match(r"\s*\{[^\r\n]*[\r\n]\s*\{", text) is not None and not re.match(
        r"[^\r\n]*\[\s*[\r\n]", text
    )


def _items(value: Any, reading: ReadOptions) -> list[Any] | None:
    """Return the rows of an array, of an object that wraps one, or of a table as pandas writes it."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if has_content(value, reading):
        return None
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        names = list(map(str, value["columns"]))
        return [
            dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in value["data"]
        ]
    if path := key_path(value, reading.text_fields[0]):
        columns = {
            name: dict(enumerate(column)) if isinstance(column, list) else column
            for name, column in value.items()
            if isinstance(column, list | dict)
        }
        if len(path) == 1 and path[0] in columns:
            return [{name: columns[name].get(row) for name in columns} for row in columns[path[0]]]
    for items in (*value.values(), list(value.values())):
        if (
            isinstance(items, list)
            and items
            and isinstance(items[0], dict)
            and has_content(items[0], reading)
        ):
            return items
    return None


def _streamed(blocks: Iterator[str], name: str) -> Iterator[str]:
    import ijson

    count = 0
    try:
        for item in ijson.items(ijson.from_iter(block.encode() for block in blocks), "item"):
            count += 1
            yield json.dumps(item, default=Decimal.__float__) + "\n"
    except (ijson.JSONError, RecursionError, UnicodeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"not JSON after item {count} ({cause}); a large array cannot hold NaN", name
        ) from None
