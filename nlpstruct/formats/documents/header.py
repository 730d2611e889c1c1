"""Finding a table's header and its column of text, and reading rows by them."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from nlpstruct.errors import InputError
from nlpstruct.formats.io.source import Text
from nlpstruct.formats.meta import new_text
from nlpstruct.formats.reading import ReadOptions

logger = logging.getLogger(__name__)

SAMPLE_ROWS = 50
"""The header is looked for among this many rows."""


class TableRow(NamedTuple):
    """`number` is the row's number in a spreadsheet, and `line` its first line in the file."""

    number: int
    line: int
    cells: Sequence[Any]


class Header(NamedTuple):
    """The columns' names, the index of the header's row (-1 if there is none), and that of the text."""

    names: list[str]
    row: int
    text_column: int


def _names(cells: Sequence[Any]) -> list[str]:
    return ["" if cell is None else " ".join(str(cell).replace("\ufeff", "").split()) for cell in cells]


def filled(cells: Sequence[Any]) -> int:
    """Count the cells that are not blank."""
    return sum(map(bool, _names(cells)))


def _columns_called(names: Sequence[str], wanted: str) -> list[int]:
    """Return the columns with exactly this name, or else with this name in any letter case."""
    exact = [i for i, name in enumerate(names) if name == wanted]
    return exact or [i for i, name in enumerate(names) if name.casefold() == wanted.strip().casefold()]


def find_header(sample: Sequence[Sequence[Any]], text_field: str | None) -> Header | None:
    """Return the fullest row that names the text's column. A title may stand above it."""
    rows = list(map(_names, sample))
    wanted, headers = text_field or "text", []
    for index, names in enumerate(rows):
        if columns := _columns_called(names, wanted):
            is_fullest = all(filled(earlier) < filled(names) for earlier in rows[:index])
            # Otherwise this may be a row of data, as in a column of media types.
            is_unique = sum(bool(_columns_called(row, wanted)) for row in rows) == 1
            if is_fullest or (is_unique and not any(name[:1].isdecimal() for name in names)):
                headers.append(Header(names, index, columns[0]))
    return max(headers, key=lambda header: filled(header.names), default=None)


def numbered_header(sample: Sequence[Sequence[Any]], text_field: str | None) -> Header | None:
    """Return the layout of a table without a header, if `text_field` is the number of one of its columns."""
    width = max(map(len, sample), default=0)
    if text_field and text_field.isdecimal() and 1 <= int(text_field) <= width:
        return Header([""] * width, -1, int(text_field) - 1)
    return None


def no_such_column(sample: Sequence[Sequence[Any]], text_field: str | None, source: str) -> InputError:
    rows = [row for row in sample if filled(row)]
    usual = Counter(map(filled, rows)).most_common(1)[0][0]
    names = _names(next(row for row in rows if filled(row) >= usual))
    listed = ", ".join(repr(name[:40]) for name in names[:60] if name)
    return InputError(
        f"no column is called {text_field or 'text'!r}; the columns are {listed}. Name the one with the text "
        'with `text_field=`, or give its number if there is no header; `format="text"` reads it as prose',
        source,
    )


def row_texts(header: Header, rows: Iterable[TableRow], source: str, reading: ReadOptions) -> Iterator[Text]:
    """Yield the document in each of the rows below the header. One without an id is named as in `row-7`."""
    text_name = header.names[header.text_column]
    if text_name and len(same := _columns_called(header.names, reading.text_field or "text")) > 1:
        numbers = " and ".join(str(column + 1) for column in same)
        raise InputError(f"the columns {numbers} are both called {text_name!r}; rename one", source)
    keys = _unique_keys(header.names)
    id_columns = _columns_called(keys, reading.id_field or "id")
    if reading.id_field and not id_columns:
        listed = ", ".join(map(repr, keys))
        raise InputError(f"no column is called {reading.id_field!r}; the columns are {listed}", source)
    for number, line, cells in rows:
        if not filled(cells) or (header.row >= 0 and _names(cells) == header.names):
            continue
        if filled(cells[len(keys) :]):
            cause = f"this row has {len(cells)} cells, but the header has {len(keys)}"
            hint = "a cell that contains the separator must be in double quotes"
            reading.skip_or_raise(
                InputError(f"{cause}; {hint} (`skip_bad=True` skips such rows)", source, line)
            )
            continue
        if len(cells) <= header.text_column:
            logger.warning("%s:%d: this row ends before the column of text, and is left out", source, line)
            continue
        values = ["" if cell is None else cell for cell in cells] + [""] * (len(keys) - len(cells))
        fields = {
            key: value
            for column, (key, value) in enumerate(zip(keys, values, strict=False))
            if column != header.text_column and (header.names[column] or value != "")
        }
        name = str(values[id_columns[0]]).strip() if id_columns else ""
        yield new_text(name or f"row-{number}", str(values[header.text_column]), fields, source, line)


def _unique_keys(names: Sequence[str]) -> list[str]:
    keys: list[str] = []
    for number, name in enumerate(names, 1):
        key = name or f"column_{number}"
        while key in keys:
            key = f"{key}_{number}"
        keys.append(key)
    return keys
