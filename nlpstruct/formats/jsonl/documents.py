"""JSON Lines with a document of raw text on each line."""

import logging
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from nlpstruct.errors import InputError
from nlpstruct.formats.io.source import Source
from nlpstruct.formats.jsonl.fields import check_type, lines, parse_object
from nlpstruct.formats.reading import ReadOptions

logger = logging.getLogger(__name__)

_UNWRITABLE = re.compile("[\0\ud800-\udfff]")


class Text(NamedTuple):
    id: str
    line: int
    text: str


def texts(source: Source, reading: ReadOptions) -> Iterator[Text]:
    """Yield each line's `text_field`. A document without an id is named after its line, as in `line-7`."""
    key = reading.text_field or "text"
    for number, line in lines(source):
        try:
            row = parse_object(line)
            text = _field(row, key, required=True)
            if not isinstance(text, str | None):
                check_type(text, str, key)
            name = _id(_field(row, reading.id_field or "id", required=reading.id_field is not None))
        except ValueError as error:
            hint = "" if reading.skip_bad else " (--skip-bad skips such lines)"
            reading.skip_or_raise(InputError(f"{error}{hint}", source.name, number))
            continue
        if text and _UNWRITABLE.search(text):
            message = "%s:%d: a NUL is read as a space, and half of a surrogate pair as U+FFFD"
            logger.warning(message, source.name, number, extra={"once": True})
            text = _UNWRITABLE.sub("\ufffd", text.replace("\0", " "))
        yield Text(_UNWRITABLE.sub("\ufffd", name) or f"line-{number}", number, text or "")


def _id(value: Any) -> str:
    """Return an id as a string. MongoDB wraps its ids in an object with one key."""
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    if isinstance(value, list | dict):
        raise ValueError("the id should be a string or a number")
    return "" if value is None else str(value)


def _field(row: dict[str, Any], name: str, required: bool) -> Any:
    """Return the value under a key, or under a dotted path of keys."""
    value: Any = row
    for key in [name] if name in row else name.split("."):
        if not isinstance(value, dict) or key not in value:
            if required:
                raise ValueError(f"there is no field {name!r}; this line has {', '.join(row)[:80] or 'none'}")
            return None
        value = value[key]
    return value
