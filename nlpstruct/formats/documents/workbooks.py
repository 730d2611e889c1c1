"""Excel workbooks with a document in each row."""

import datetime
import io
import logging
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from nlpstruct.errors import InputError
from nlpstruct.formats.documents.header import (
    SAMPLE_ROWS,
    TableRow,
    filled,
    find_header,
    no_such_column,
    numbered_header,
    row_texts,
)
from nlpstruct.formats.io.source import Source, Text
from nlpstruct.formats.reading import ReadOptions

logger = logging.getLogger(__name__)

# The XML parsers raise subclasses of SyntaxError.
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    LookupError,
    OSError,
    SyntaxError,
    TypeError,
    ValueError,
)


def texts(source: Source, reading: ReadOptions) -> Iterator[Text]:
    """Yield the documents of each sheet that has the column of text. A formula gives its saved value."""
    if not source.data:
        if source.opening.strip():
            raise InputError("this is text, not an Excel workbook; see `format=`", source.name)
        return
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles and the like.
            workbook = openpyxl.load_workbook(io.BytesIO(source.data), read_only=True, data_only=True)
        with closing(workbook):
            yield from _workbook_texts(workbook, source.name, reading)
    except InputError:
        raise
    except _CORRUPTION_ERRORS:
        raise InputError("this is not an Excel workbook, or it is damaged", source.name) from None


def _workbook_texts(workbook: Any, source: str, reading: ReadOptions) -> Iterator[Text]:
    samples = {sheet.title: list(islice(_rows(sheet), SAMPLE_ROWS)) for sheet in workbook.worksheets}
    samples = {title: sample for title, sample in samples.items() if any(map(filled, sample))}
    headers = {}
    for title, sample in samples.items():
        if header := find_header(sample, reading.text_field) or numbered_header(sample, reading.text_field):
            headers[title] = header
    if samples and not headers:
        raise no_such_column(max(samples.values(), key=len), reading.text_field, source)
    for title in samples:
        if title not in headers:
            logger.warning("%s: the sheet %r has no column of text, and is left out", source, title)
    for title, header in headers.items():
        header = header._replace(
            names=header.names + [""] * (max(map(len, samples[title])) - len(header.names))
        )
        width = len(header.names)
        rows = (
            TableRow(number, number, [*cells, *[None] * (width - len(cells))])
            for number, cells in enumerate(_rows(workbook[title]), 1)
        )
        for text in row_texts(header, islice(rows, header.row + 1, None), source, reading):
            if len(headers) > 1:
                text = text._replace(id=f"{title}-{text.id}", meta={"sheet": title} | text.meta)
            yield text


def _rows(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # Some programs save a wrong size, which would hide rows.
    return (list(map(_value, row)) for row in sheet.iter_rows(values_only=True))


def _value(cell: Any) -> Any:
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date()
    return unescape(cell) if isinstance(cell, str) else cell
