"""Finding a table's header by the table's shape, and reading the rows below it."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import median_low
from typing import Any, NamedTuple

from nlpstruct.errors import InputError
from nlpstruct.formats.io.source import Text
from nlpstruct.formats.meta import new_texts
from nlpstruct.formats.reading import ReadOptions

SAMPLE_ROWS = 50
"""The header is looked for among this many rows that are not empty."""
_QUALTRICS_MARK = '{"ImportId":'
"""Qualtrics writes the questions, and then a row of such cells, below the columns' names."""


class TableRow(NamedTuple):
    """`number` is the row's number in a spreadsheet, and `line` its first line in the file."""

    number: int
    line: int
    cells: list[Any]


class Header(NamedTuple):
    """The columns' names, and the number of the last row above the data, which is 0 without a header."""

    names: list[str]
    last_row: int

    def column(self, field: str) -> list[int]:
        """Return the columns that a field names. A number is a position, and a name may be in any case."""
        if field.isdecimal():
            return [int(field) - 1] if 1 <= int(field) <= len(self.names) else []
        exact = [i for i, name in enumerate(self.names) if name == field]
        return exact or [
            i for i, name in enumerate(self.names) if name.casefold() == field.strip().casefold()
        ]

    def has(self, fields: Sequence[str]) -> bool:
        return all(map(self.column, fields))


def names_of(cells: Sequence[Any]) -> list[str]:
    return [" ".join(str(cell).replace("\ufeff", "").split()) for cell in cells]


def width(cells: Sequence[Any]) -> int:
    """Return the position of the last cell that is not blank, or 0."""
    return next((i for i in range(len(cells), 0, -1) if str(cells[i - 1]).strip(" \t\r\n\ufeff")), 0)


def find_header(sample: Sequence[TableRow], fields: Sequence[str]) -> Header:
    """Return the header: the first row that is about as wide as the rows at the end of the sample.

    If that row lacks the columns of text, a narrower one above it may be the header, of rows that are too
    long. No row below it is considered. A table whose columns are given by number has no header.
    """
    widths = [width(row.cells) for row in sample]
    if all(field.isdecimal() for field in fields):
        return Header([""] * max(len(row.cells) for row in sample), 0)
    usual = median_low(widths[len(widths) // 2 :])
    candidates = []
    for row, own, below in zip(sample, widths, [*widths[1:], 0], strict=True):
        names = names_of(row.cells)
        if 2 * own >= usual:
            candidates.append(Header(names, row.number))
        is_title = own == 1 < below or 2 * sum(map(bool, names)) < own - 1
        if 4 * own >= 3 * usual and not is_title:
            break
    header = next((header for header in candidates[::-1] if header.has(fields)), candidates[-1])
    following = [row for row in sample if row.number > header.last_row][:2]
    marks = [row.number for row in following if str(row.cells[0]).startswith(_QUALTRICS_MARK)]
    return header._replace(last_row=marks[0]) if marks else header


def no_such_column(header: Header, fields: Sequence[str], source: str) -> InputError:
    missing = next(field for field in fields if not header.column(field))
    if missing.isdecimal():
        return InputError(f"there is no column {missing}; the columns are 1 to {len(header.names)}", source)
    listed = ", ".join(repr(name[:40]) for name in header.names[:60] if name)
    return InputError(
        f"no column is called {missing!r}; the columns are {listed}. Name the one with the text with "
        '`text_field=`, or give its number if there is no header; `format="text"` reads it as prose',
        source,
    )


def row_texts(header: Header, rows: Iterable[TableRow], source: str, reading: ReadOptions) -> Iterator[Text]:
    """Yield the documents in the rows below the header. One without an id is named as in `row-7`."""
    keys = _unique_keys(header.names)
    for field in reading.text_fields:
        if len(same := header.column(field)) > 1:
            numbers = " and ".join(str(column + 1) for column in same)
            raise InputError(f"the columns {numbers} are both called {field!r}; rename one", source)
    text_columns = [header.column(field)[0] for field in reading.text_fields]
    id_columns = Header(keys, 0).column(reading.id_field or "id")
    if reading.id_field and not id_columns:
        listed = ", ".join(map(repr, keys))
        raise InputError(f"no column is called {reading.id_field!r}; the columns are {listed}", source)
    named = [name for name in header.names if name]
    for number, line, cells in rows:
        if number <= header.last_row or not width(cells):
            continue
        if names_of(cells[:1])[0] in header.names:  # Joined files repeat their header.
            own = list(filter(None, names_of(cells)))
            if own == named:
                continue
            if len(set(own)) > 1 and set(own) <= set(named):
                raise InputError(
                    "this row is a header with other columns; keep the tables apart", source, line
                )
        if width(cells) > len(keys):
            cause = f"this row has {len(cells)} cells, but the header has {len(keys)}"
            hint = "a cell that contains the separator must be in double quotes"
            reading.refuse_row(f"{cause}; {hint}", source, line)
        elif len(cells) <= max(text_columns):
            reading.refuse_row("this row ends before the column of text", source, line)
        else:
            values = [*cells, *[""] * (len(keys) - len(cells))]
            fields = {
                key: value
                for column, (key, value) in enumerate(zip(keys, values, strict=False))
                if column not in text_columns and (header.names[column] or value != "")
            }
            name = str(values[id_columns[0]]).strip() if id_columns else ""
            texts = {keys[column]: str(values[column]) for column in text_columns}
            yield from new_texts(name or f"row-{number}", texts, fields, source, line)


def _unique_keys(names: Sequence[str]) -> list[str]:
    keys: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        key = name or f"column_{number}"
        while key in keys:
            key = f"{key}_{number}"
        keys[key] = None
    return list(keys)
