"""Read and validate the values of a JSON object. Each failure is a `ValueError` that names the field."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeVar

from nlpstruct.formats.columns.rows import split_lines
from nlpstruct.formats.io.source import Source
from nlpstruct.formats.reading import ReadOptions

_Value = TypeVar("_Value")

_TYPE_NAMES = {str: "a string", int: "a whole number", list: "a list", dict: "an object"}


def lines(source: Source) -> Iterator[tuple[int, str]]:
    """Yield the number and text of each non-blank line."""
    for number, line in enumerate(split_lines(source.text), source.line):
        if line := line.lstrip("\ufeff").strip():
            yield number, line


def parse_object(line: str, text_field: str = "text") -> dict[str, Any]:
    """A string stands for an object that has only a text."""
    try:
        row = json.loads(line)
    except json.JSONDecodeError as error:
        expected = "expected one whole object on each line, or one array"
        raise ValueError(f"not JSON at column {error.colno} ({error.msg}); {expected}") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    except ValueError:  # Python refuses to convert thousands of digits.
        raise ValueError("a number has too many digits") from None
    return {text_field: row} if isinstance(row, str) else check_type(row, dict, "each item")


def check_type(value: Any, expected: type[_Value], field: str) -> _Value:
    if not isinstance(value, expected) or isinstance(value, bool):
        raise ValueError(f"{field} should be {_TYPE_NAMES[expected]}, found {json.dumps(value)[:40]}")
    if isinstance(value, str) and not value.isascii() and re.search("[\ud800-\udfff]", value):
        raise ValueError(f"{field} holds half of a surrogate pair")
    return value


def optional(row: dict[str, Any], field: str, expected: type[_Value]) -> _Value | None:
    return None if row.get(field) is None else check_type(row[field], expected, field)


def objects(row: dict[str, Any], field: str) -> list[dict[str, Any]]:
    return [check_type(item, dict, f"each of {field}") for item in optional(row, field, list) or ()]


def key_path(row: Any, name: str) -> list[str]:
    """Return the keys that lead to a field, or none. Its name may be dotted, and in any letter case."""
    if not isinstance(row, dict):
        return []
    if name in row:
        return [name]
    keys = {key.casefold(): key for key in row}
    if name.casefold() in keys:
        return [keys[name.casefold()]]
    first, dot, rest = name.partition(".")
    outer = key_path(row, first) if dot else []
    inner = key_path(row[outer[0]], rest) if outer else []
    return outer + inner if inner else []


def value_at(row: Any, path: list[str]) -> Any:
    for key in path:
        row = row[key]
    return row


def tokens_key(row: dict[str, Any]) -> str | None:
    """Return the key of a row's list of tokens. A number or a string under such a key is metadata."""
    if isinstance(row.get("tokens"), list):
        return "tokens"
    words = row.get("words")
    is_words = isinstance(words, list) and all(isinstance(word, str) for word in words)
    return "words" if is_words and not key_path(row, "text") else None


def has_content(row: dict[str, Any], reading: ReadOptions) -> bool:
    """Return whether an object is a document or a sentence, and not a container of them."""
    path = key_path(row, reading.text_fields[0])
    return bool(tokens_key(row) or (path and not isinstance(value_at(row, path), list | dict)))


def other_fields(row: dict[str, Any]) -> dict[str, Any]:
    """Return a document's fields, with those of an object `meta` among them unless their names clash."""
    inner = row.get("meta")
    if not isinstance(inner, dict) or not row.keys().isdisjoint(inner):
        return row
    return {key: value for key, value in row.items() if key != "meta"} | inner


def confidence(item: dict[str, Any]) -> float | None:
    return _number(item, "confidence", 0, 1, "a number from 0 to 1")


def score(row: dict[str, Any]) -> float | None:
    return _number(row, "score", -1e300, 1e300, "a finite number")


def _number(row: dict[str, Any], field: str, minimum: float, maximum: float, expected: str) -> float | None:
    if (value := row.get(field)) is None:
        return None
    if type(value) not in (int, float) or not minimum <= value <= maximum:
        raise ValueError(f"{field} should be {expected}, found {json.dumps(value)[:40]}")
    return float(value)
