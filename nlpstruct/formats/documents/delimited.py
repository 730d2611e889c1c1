"""CSV and TSV with a document in each row."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, islice, pairwise
from statistics import mode

from nlpstruct.errors import InputError
from nlpstruct.formats.documents.header import (
    SAMPLE_ROWS,
    Header,
    TableRow,
    find_header,
    names_of,
    no_such_column,
    row_texts,
    width,
)
from nlpstruct.formats.io.source import MAX_UNIT_CHARS, OPENING, Source, Text
from nlpstruct.formats.prose import require_prose
from nlpstruct.formats.reading import ReadOptions

_NO_SEPARATOR = "\uffff"
"""For a table of one column, in which commas and the like are part of the text."""
_SEPARATORS = (_NO_SEPARATOR, "\t", ",", ";", "|")
_OTHER_QUOTING = re.compile(r'(?s)".*(?:\\".*"|" +)')
"""A quoted cell with backslashes before its inner quotation marks, or with spaces after it."""


def recognise(opening: str) -> bool:
    """Return whether a text begins with a header that has a column called text, and rows of that width."""
    first_line = opening.lstrip().partition("\n")[0]
    # A table in Markdown has prose around it, and prose has phrases after its commas.
    if "text" not in first_line.lower() or first_line[0] == "|" or re.search(r"[,;] \w+ \w", first_line):
        return False
    for separator in _SEPARATORS[1:]:
        rows = [row.cells for row in _sample(io.StringIO(opening, newline=""), separator)]
        is_regular = len(rows) > 1 and len(set(map(len, rows[:-1] if len(rows) > 2 else rows))) == 1
        if is_regular and width(rows[0]) > 1 and Header(names_of(rows[0]), 1).has(["text"]):
            return True
    return False


def texts(source: Source, rest: Iterable[str], reading: ReadOptions) -> Iterator[Text]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_UNIT_CHARS))
    lines, opening, size = _lines(chain([source.text], rest), source.name), [], 0
    for line in lines:
        opening.append(line)
        size += len(line)
        if size >= OPENING and len(opening) > 3:
            break
    try:
        samples = {separator: _sample(opening, separator) for separator in _SEPARATORS}
    except csv.Error:
        raise _cell_too_long(source.name, None) from None
    if not all(samples.values()):
        return
    fields = reading.text_fields
    separator, header = _choose_layout(samples, fields)
    if fields == ["1"] and separator in ",;" and _is_punctuation(separator, opening, samples[separator]):
        separator, header = _NO_SEPARATOR, Header([""], 0)
    if not header.has(fields):
        if reading.format is None and reading.text_field is None:  # Other formats use these endings too.
            require_prose(source, or_table=True)
        raise no_such_column(header, fields, source.name)
    above = max((row.line for row in samples[separator] if row.number <= header.last_row), default=0)
    body = [line for line in opening[above:] if line.strip()]
    if above and _has_row_names(opening[above - 1], body, samples[separator], header, separator):
        header = header._replace(names=["", *header.names])
    # A header such as `id, text` shows that a space follows each separator.
    spaced = above > 0 and f"{separator} " in opening[above - 1]
    is_plain = all(line.count(separator) == len(header.names) - 1 for line in body)
    rows = _Rows(chain(opening, lines), separator, header, source.name, reading).read(spaced, is_plain)
    yield from row_texts(header, rows, source.name, reading)


def _sample(lines: Iterable[str], separator: str) -> list[TableRow]:
    """Return the first rows that are not empty. Their `line` is the last one that they take."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = (TableRow(number, reader.line_num, cells) for number, cells in enumerate(reader, 1))
    return list(islice((row for row in rows if width(row.cells)), SAMPLE_ROWS))


def _choose_layout(samples: dict[str, list[TableRow]], fields: Sequence[str]) -> tuple[str, Header]:
    """Return the separator that gives the widest header, among any that have the columns of text."""
    headers = {separator: find_header(sample, fields) for separator, sample in samples.items()}
    if fitting := [s for s, header in headers.items() if header.last_row and header.has(fields)]:
        separator = max(fitting, key=lambda separator: len(headers[separator].names))
        return separator, headers[separator]
    separator = max(samples, key=lambda separator: _regularity(samples[separator], fields))
    header = headers[separator]
    if not header.last_row and separator != "\t":  # A longer row has a separator within a cell.
        header = header._replace(names=[""] * mode(len(row.cells) for row in samples[separator]))
    return separator, header


def _regularity(sample: Sequence[TableRow], fields: Sequence[str]) -> int:
    """Count the rows with the commonest number of cells, if the separator cuts most rows into columns."""
    sizes = [len(row.cells) for row in sample]
    if fields == ["1"] and sizes.count(1) > len(sizes) / 10:
        return 0
    return sizes.count(mode(sizes)) if mode(sizes) > 1 else 0


def _is_punctuation(separator: str, lines: Sequence[str], sample: Sequence[TableRow]) -> bool:
    """In one column of prose, a space follows each comma, and words follow that."""
    is_spaced = not any(re.search(rf"{separator}[^\s\d'’”]", line) for line in lines)
    return is_spaced and all(" " in row.cells[-1].strip() or row.cells[-1].endswith(".") for row in sample)


def _has_row_names(
    header_line: str, body: Sequence[str], sample: Sequence[TableRow], header: Header, separator: str
) -> bool:
    """R writes a name at the start of each row, with no column for it in the header."""
    rows = [row.cells for row in sample if row.number > header.last_row]
    if not rows or any(len(cells) != len(header.names) + 1 for cells in rows[: max(len(rows) - 1, 1)]):
        return False
    is_quoted = header_line.startswith('"') and body[0].startswith('"')
    return is_quoted or (separator == "\t" and any(cells[-1] for cells in rows))


def _lines(blocks: Iterable[str], source: str) -> Iterator[str]:
    unfinished, number = "", 1
    for block in filter(None, blocks):
        *lines, unfinished = io.StringIO(unfinished + block, newline="").readlines()
        number += len(lines)
        yield from lines
        if len(unfinished) > MAX_UNIT_CHARS:
            raise InputError(
                f"this line is longer than the limit of {MAX_UNIT_CHARS:,} characters", source, number
            )
    yield unfinished


def _cell_too_long(source: str, line: int | None) -> InputError:
    cause = f"a cell is longer than the limit of {MAX_UNIT_CHARS:,} characters, or its quote is not closed"
    return InputError(cause, source, line)


class _Rows:
    """Reads rows as CSV. A line with stray quotation marks is split literally, if it then fits the header."""

    def __init__(
        self, lines: Iterator[str], separator: str, header: Header, source: str, reading: ReadOptions
    ) -> None:
        self._lines, self._separator, self._header = lines, separator, header
        self._source, self._reading = source, reading
        self._waiting: deque[str] = deque()
        self._taken: list[str] = []

    def _take(self) -> str | None:
        line = self._waiting.popleft() if self._waiting else next(self._lines, None)
        if line is not None:
            self._taken.append(line)
        return line

    def read(self, spaced: bool, is_plain: bool) -> Iterator[TableRow]:
        """`is_plain` says that each line at the start of the file is a whole row."""
        line, taken = 1, self._taken
        for number in count(1):
            taken.clear()
            lines = iter(self._take, None)
            try:
                cells = next(
                    csv.reader(lines, delimiter=self._separator, skipinitialspace=spaced, strict=True)
                )
                is_stray = len(taken) > 1 and self._are_whole_rows(taken, is_plain)
            except StopIteration:
                return
            except csv.Error:
                if sum(map(len, taken)) > MAX_UNIT_CHARS:
                    raise _cell_too_long(self._source, line) from None
                is_stray = True
            if is_stray:
                self._waiting.extendleft(reversed(taken[1:]))
                del taken[1:]
                cells = self._split(taken[0])
                if number > self._header.last_row and (cause := self._fault(taken[0], cells)):
                    self._reading.refuse_row(cause, self._source, line)
                    cells = []
            yield TableRow(number, line, cells)
            line += len(taken)

    def _split(self, line: str) -> list[str]:
        return line.rstrip("\r\n").split(self._separator)

    def _are_whole_rows(self, lines: Sequence[str], is_plain: bool) -> bool:
        """Two stray quotation marks join the rows between them. Tabs or rising ids give them away."""
        rows = [self._split(line) for line in lines]
        if any(len(cells) != len(self._header.names) for cells in rows) or len(rows[0]) == 1:
            return False
        ids = [int(cells[0]) if cells[0].isdecimal() and len(cells[0]) < 20 else -1 for cells in rows]
        return (is_plain and self._separator == "\t") or all(0 <= a == b - 1 for a, b in pairwise(ids))

    def _fault(self, line: str, cells: Sequence[str]) -> str | None:
        if any(map(_OTHER_QUOTING.fullmatch, cells)):
            return 'a quoted cell has a space after it, or writes a quotation mark as \\" and not as ""'
        is_cut = self._separator != "\t" and not line.endswith(("\n", "\r")) and line.count('"') % 2
        if is_cut or len(cells) != len(self._header.names):
            return "a quoted cell is not closed, or has a quotation mark inside it that is not doubled"
        return None
