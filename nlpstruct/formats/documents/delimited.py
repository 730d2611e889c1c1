"""CSV and TSV with a document in each row. The separator is the one that gives the best header."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, islice

from nlpstruct.errors import InputError
from nlpstruct.formats.documents.header import (
    SAMPLE_ROWS,
    Header,
    TableRow,
    filled,
    find_header,
    no_such_column,
    numbered_header,
    row_texts,
)
from nlpstruct.formats.io.source import MAX_UNIT_CHARS, OPENING, Source, Text
from nlpstruct.formats.prose import require_prose
from nlpstruct.formats.reading import ReadOptions

_NO_SEPARATOR = "\0"
"""For a table of one column, in which commas and the like are part of the text."""
_SEPARATORS = (_NO_SEPARATOR, "\t", ",", ";", "|")

_Sample = list[list[str]]


def recognise(opening: str) -> bool:
    """Return whether a text begins with a header that has a column called text, and rows of that width."""
    first_line = opening.lstrip().partition("\n")[0]
    # A table in Markdown has prose around it, and prose has phrases after its commas.
    if "text" not in first_line.lower() or first_line[0] == "|" or re.search(r"[,;] \w+ \w", first_line):
        return False
    for separator in _SEPARATORS[1:]:
        rows = list(filter(filled, _sample(opening, separator)))
        header = find_header(rows[:1], None)
        is_regular = len(rows) > 1 and len(set(map(len, rows[:-1] if len(rows) > 2 else rows))) == 1
        if header and is_regular and filled(header.names) > 1:
            return True
    return False


def texts(source: Source, rest: Iterable[str], reading: ReadOptions) -> Iterator[Text]:
    blocks, opening = iter(rest), source.text
    while len(opening) < OPENING and (block := next(blocks, None)) is not None:
        opening += block
    samples = {separator: _sample(opening[:OPENING], separator) for separator in _SEPARATORS}
    if not all(any(map(filled, sample)) for sample in samples.values()):
        return
    try:
        separator, header = _choose_layout(samples, source.name, reading.text_field)
    except InputError:
        if reading.format is None and reading.text_field is None:  # Other formats use these endings too.
            require_prose(source, or_table=True)
        raise
    # A header such as `id, text` shows that a space follows each separator.
    spaced = header.row >= 0 and f"{separator} " in opening.split("\n", header.row + 1)[: header.row + 1][-1]
    rows = _rows(
        _lines(chain([opening], blocks), source.name), separator, spaced, header, source.name, reading
    )
    yield from row_texts(header, islice(rows, header.row + 1, None), source.name, reading)


def _sample(opening: str, separator: str) -> _Sample:
    rows = csv.reader(io.StringIO(opening, newline=""), delimiter=separator, skipinitialspace=True)
    return list(islice(rows, SAMPLE_ROWS))


def _choose_layout(samples: dict[str, _Sample], source: str, text_field: str | None) -> tuple[str, Header]:
    headers = [(separator, find_header(sample, text_field)) for separator, sample in samples.items()]
    if found := [(separator, header) for separator, header in headers if header]:
        return max(found, key=lambda layout: len(layout[1].names))
    separator = max(samples, key=lambda separator: _regularity(samples[separator]))
    if header := numbered_header(samples[separator], text_field):
        return separator, header
    raise no_such_column(samples[separator], text_field, source)


def _regularity(sample: Sequence[Sequence[str]]) -> int:
    """Count the rows that have the commonest number of cells, if that is more than one."""
    width, rows = Counter(len(row) for row in sample if row).most_common(1)[0]
    return rows if width > 1 else 0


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


def _rows(
    lines: Iterator[str], separator: str, spaced: bool, header: Header, source: str, reading: ReadOptions
) -> Iterator[TableRow]:
    """Yield the rows. A line with stray quotation marks is split literally, if it then fits the header."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_UNIT_CHARS))
    waiting: deque[str] = deque()
    taken: list[str] = []

    def take() -> str | None:
        line = waiting.popleft() if waiting else next(lines, None)
        if line is not None:
            taken.append(line)
        return line

    line = 1
    for number in count(1):
        taken.clear()
        reader = csv.reader(iter(take, None), delimiter=separator, skipinitialspace=spaced, strict=True)
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            waiting.extendleft(reversed(taken[1:]))
            del taken[1:]
            cells = taken[0].rstrip("\r\n").split(separator)
            if len(cells) != len(header.names) and number > header.row + 1:
                cause = "a quoted cell is not closed, or has a quotation mark inside it that is not doubled"
                reading.skip_or_raise(InputError(f"{cause} (`skip_bad=True` skips such rows)", source, line))
                cells = []
        yield TableRow(number, line, cells)
        line += len(taken)
