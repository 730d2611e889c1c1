"""JSON Lines and JSON arrays in which each object has a document of raw text."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from nlpstruct.errors import InputError
from nlpstruct.formats.io.source import MAX_UNIT_CHARS, Source, Text, count_lines
from nlpstruct.formats.jsonl.fields import check_type, lines, other_fields, parse_object
from nlpstruct.formats.meta import new_text
from nlpstruct.formats.reading import ReadOptions

_ARRAY = re.compile(r'\s*\[\s*\{\s*"')
_SPACE = re.compile(r"\s*")


def recognise_array(opening: str) -> bool:
    return bool(_ARRAY.match(opening))


def line_texts(source: Source, reading: ReadOptions) -> Iterator[Text]:
    """Yield each line's document. One without an id is named after its line, as in `line-7`."""
    for number, line in lines(source):
        try:
            yield _text(parse_object(line), f"line-{number}", source.name, number, reading)
        except ValueError as error:
            hint = "" if reading.skip_bad else " (`skip_bad=True` skips such lines)"
            reading.skip_or_raise(InputError(f"{error}{hint}", source.name, number))


def array_texts(source: Source, rest: Iterable[str], reading: ReadOptions) -> Iterator[Text]:
    """Yield the document of each object or string. One without an id is named as in `item-7`."""
    for count, (line, item) in enumerate(_Array(source, rest).items(), 1):
        try:
            row = {reading.text_field or "text": item} if isinstance(item, str) else item
            yield _text(check_type(row, dict, "each item"), f"item-{count}", source.name, line, reading)
        except ValueError as error:
            reading.skip_or_raise(InputError(f"item {count}: {error}", source.name, line))


def _text(row: dict[str, Any], default_id: str, source: str, line: int, reading: ReadOptions) -> Text:
    text_field, id_field = reading.text_field or "text", reading.id_field or "id"
    text_path, id_path = _path(row, text_field), _path(row, id_field)
    if not text_path or (reading.id_field and not id_path):
        missing, keys = id_field if text_path else text_field, ", ".join(row)[:200] or "none"
        hint = "" if reading.text_field else "; name the one with the text with `text_field=`"
        raise ValueError(f"there is no field {missing!r}; this line has {keys}{hint}")
    text = _value(row, text_path)
    if not isinstance(text, str | None):
        check_type(text, str, text_field)
    name = _id(_value(row, id_path)) if id_path else ""
    return new_text(name or default_id, text or "", other_fields(_without(row, text_path)), source, line)


def _id(value: Any) -> str:
    """Return an id as a string. MongoDB wraps its ids in an object with one key."""
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    if isinstance(value, list | dict):
        raise ValueError("the id should be a string or a number")
    return "" if value is None else str(value)


def _path(row: Any, name: str) -> list[str]:
    """Return the keys that lead to a field, or none. Its name may be dotted, and in any letter case."""
    if not isinstance(row, dict):
        return []
    if name in row:
        return [name]
    keys = {key.casefold(): key for key in row}
    if name.casefold() in keys:
        return [keys[name.casefold()]]
    first, dot, rest = name.partition(".")
    outer = _path(row, first) if dot else []
    inner = _path(row[outer[0]], rest) if outer else []
    return outer + inner if inner else []


def _value(row: Any, path: list[str]) -> Any:
    for key in path:
        row = row[key]
    return row


def _without(row: dict[str, Any], path: list[str]) -> dict[str, Any]:
    first, *rest = path
    if rest and (inner := _without(row[first], rest)):
        return row | {first: inner}
    return {key: value for key, value in row.items() if key != first}


class _Array:
    """Decodes a JSON array one item at a time, as its text arrives."""

    def __init__(self, source: Source, rest: Iterable[str]) -> None:
        self._name, self._blocks = source.name, filter(None, rest)
        self._buffer, self._position, self._line = source.text, 0, 1

    def items(self) -> Iterator[tuple[int, Any]]:
        """Yield each item with the line on which it starts."""
        if not self._peek():
            return
        self._expect("[", "a JSON array, which starts with [")
        if self._peek() != "]":
            yield self._item()
            while self._peek() == ",":
                self._advance(self._position + 1)
                yield self._item()
        self._expect("]", "a comma, or the ] that ends the array")
        if self._peek():
            raise InputError("more text follows the end of the JSON array", self._name, self._line)

    def _item(self) -> tuple[int, Any]:
        self._peek()
        line = self._line
        while True:
            try:
                item, end = json.JSONDecoder().raw_decode(self._buffer, self._position)
            except json.JSONDecodeError as error:
                line_of_error = line + count_lines(self._buffer, self._position, error.pos)
                if len(self._buffer) - self._position > MAX_UNIT_CHARS or not self._read_more():
                    raise InputError(f"not JSON ({error.msg})", self._name, line_of_error) from None
            except (RecursionError, ValueError):
                raise InputError(
                    "an item is nested too deeply, or has too long a number", self._name, line
                ) from None
            else:
                self._advance(end)
                return line, item

    def _expect(self, character: str, description: str) -> None:
        if self._peek() != character:
            raise InputError(f"expected {description}", self._name, self._line)
        self._advance(self._position + 1)

    def _peek(self) -> str:
        """Skip white space, and return the next character, or "" at the end."""
        while True:
            space = _SPACE.match(self._buffer, self._position)
            assert space is not None
            if space.end() < len(self._buffer) or not self._read_more():
                self._advance(space.end())
                return self._buffer[self._position : self._position + 1]

    def _advance(self, position: int) -> None:
        self._line += count_lines(self._buffer, self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        block = next(self._blocks, "")
        if block:
            self._buffer, self._position = self._buffer[self._position :] + block, 0
        return bool(block)
