"""JSON in which each object has a document of raw text."""

from collections.abc import Iterator
from typing import Any

from nlpstruct.formats.io.source import Source, Text
from nlpstruct.formats.jsonl.fields import check_type, key_path, lines, other_fields, parse_object, value_at
from nlpstruct.formats.meta import new_texts
from nlpstruct.formats.reading import ReadOptions


def texts(source: Source, reading: ReadOptions) -> Iterator[Text]:
    """Yield each line's documents. One without an id is named as in `line-7`, or in an array `item-7`."""
    unit = "item" if source.from_array else "line"
    for number, line in lines(source):
        try:
            row = parse_object(line, reading.text_fields[0])
            texts, others = split_text(row, reading)
            name = document_id(row, reading)
        except ValueError as error:
            reading.refuse_row(
                f"item {number}: {error}" if source.from_array else str(error), source.name, number
            )
        else:
            yield from new_texts(name or f"{unit}-{number}", texts, other_fields(others), source.name, number)


def split_text(row: dict[str, Any], reading: ReadOptions) -> tuple[dict[str, str], dict[str, Any]]:
    """Return an object's text under each name of a text field, and its other fields. Null is no text."""
    paths = {field: key_path(row, field) for field in reading.text_fields}
    if not any(paths.values()):
        hint = "" if reading.text_field else "; name the one with the text with `text_field=`"
        raise ValueError(f"{_no_field(reading.text_fields[0], row)}{hint}")
    texts = {}
    for field, path in paths.items():
        text = value_at(row, path) if path else None
        texts[field] = text or "" if isinstance(text, str | None) else check_type(text, str, field)
        row = _without(row, path) if path else row
    return texts, row


def _no_field(name: str, row: dict[str, Any]) -> str:
    return f"there is no field {name!r}; this object has {', '.join(row)[:200] or 'none'}"


def document_id(row: dict[str, Any], reading: ReadOptions) -> str:
    """Return an id as a string. MongoDB wraps its ids in an object with one key."""
    path = key_path(row, reading.id_field or "id")
    if reading.id_field and not path:
        raise ValueError(_no_field(reading.id_field, row))
    value = value_at(row, path) if path else None
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    if isinstance(value, list | dict):
        raise ValueError("the id should be a string or a number")
    return "" if value is None else str(value)


def _without(row: dict[str, Any], path: list[str]) -> dict[str, Any]:
    first, *rest = path
    if rest and (inner := _without(row[first], rest)):
        return row | {first: inner}
    return {key: value for key, value in row.items() if key != first}
