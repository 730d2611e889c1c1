"""JSON Lines with a document of raw text on each line."""

import logging
from collections.abc import Iterator
from typing import Any, NamedTuple

from nlpstruct.errors import InputError
from nlpstruct.formats.jsonl_fields import checked, lines, row_of
from nlpstruct.formats.reading import Reading
from nlpstruct.formats.source import Source

logger = logging.getLogger(__name__)


class Text(NamedTuple):
    id: str
    line: int
    text: str


def texts(source: Source, reading: Reading) -> Iterator[Text]:
    """Each line's `text_field`. A document without an `id_field` goes by the number of its line."""
    for number, line in lines(source):
        try:
            row = row_of(line)
            text = checked(_field(row, reading.text_field or "text", True), str, reading.text_field or "text")
            name = _field(row, reading.id_field or "id", reading.id_field is not None)
            if isinstance(name, list | dict):
                raise ValueError(f"{reading.id_field or 'id'} should be a string or a number")
            found = Text(checked(str(number if name in (None, "") else name), str, "the id"), number, text)
        except ValueError as error:
            reading.bad(InputError(str(error), source.name, number))
            continue
        if "\0" in text:  # In a word, it would make the output a binary file.
            message = "%s:%d: NUL characters in the text are read as spaces"
            logger.warning(message, source.name, number, extra={"once": True})
            found = found._replace(text=text.replace("\0", " "))
        yield found


def _field(row: dict[str, Any], name: str, required: bool) -> Any:
    """The value under a key, or under a path of keys with dots between."""
    value: Any = row
    for key in [name] if name in row else name.split("."):
        if not isinstance(value, dict) or key not in value:
            if required:
                raise ValueError(f"there is no field {name!r}; this line has {', '.join(row)[:80] or 'none'}")
            return None
        value = value[key]
    return value
