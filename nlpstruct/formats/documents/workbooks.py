"""Workbooks of Excel and LibreOffice, with a document in each row."""

import datetime
import io
import logging
import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from nlpstruct.errors import InputError
from nlpstruct.formats.documents.header import (
    SAMPLE_ROWS,
    Header,
    TableRow,
    find_header,
    no_such_column,
    row_texts,
    width,
)
from nlpstruct.formats.io.source import Source, Text
from nlpstruct.formats.reading import ReadOptions

logger = logging.getLogger(__name__)

_UNSAVED_FORMULA = re.compile(rb'<c r="(\w+)"(?: s="\d+")?><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
"""A formula that a script wrote, and that no spreadsheet has yet calculated. It is read as an empty cell."""


def texts(source: Source, reading: ReadOptions) -> Iterator[Text]:
    """Yield the documents of each visible sheet whose header has the column of text."""
    if not source.data:
        if source.opening.strip():
            raise InputError("this is text, not a workbook; see `format=`", source.name)
        return
    sheets, fields = _visible_sheets(source), reading.text_fields
    rows = {title: _rows(sheet) for title, (sheet, _) in sheets.items()}
    samples = {
        title: list(islice((row for row in rows[title] if width(row.cells)), SAMPLE_ROWS)) for title in rows
    }
    found = {title: find_header(sample, fields) for title, sample in samples.items() if sample}
    headers = {title: header for title, header in found.items() if header.has(fields)}
    if found and not headers:
        raise no_such_column(found[max(found, key=lambda title: len(samples[title]))], fields, source.name)
    for title in found:
        if title not in headers:
            logger.warning("%s: the sheet %r has no column of text, and is left out", source.name, title)
    for title, header in headers.items():
        text_columns = [header.column(field)[0] for field in fields]
        _fill_merged(rows[title], sheets[title][1], header, text_columns)
        for text in row_texts(header, rows[title], source.name, reading):
            if len(headers) > 1:
                text = text._replace(id=f"{title}-{text.id}", meta={"sheet": title} | text.meta)
            yield text


def _visible_sheets(source: Source) -> dict[str, tuple[Any, Any]]:
    """Return each visible sheet and its ranges of merged cells, by its title."""
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(source.data))
        sheets = {
            sheet.name: _with_merged_ranges(workbook, sheet.name)
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        }
        if source.data.startswith(b"PK"):
            _report_unsaved_formulas(source)
    except (CalamineError, zipfile.BadZipFile) as error:
        cause = f"this is not a workbook, or it is damaged, too large or has a password ({error})"
        raise InputError(cause, source.name) from None
    return sheets


def _with_merged_ranges(workbook: CalamineWorkbook, title: str) -> tuple[Any, Any]:
    try:
        sheet = workbook.get_sheet_by_name(title, load_merged_cells=True)
    except MergedCellsNotSupported:  # An OpenDocument spreadsheet.
        return workbook.get_sheet_by_name(title, load_merged_cells=False), ()
    return sheet, sheet.merged_cell_ranges


def _report_unsaved_formulas(source: Source) -> None:
    with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
        for name in archive.namelist():
            sheet = re.fullmatch(r"xl/worksheets/sheet(\d+)\.xml", name)
            if sheet and (cells := _UNSAVED_FORMULA.findall(archive.read(name))):
                message = (
                    "%s: formulas without a saved value are read as empty: %d in sheet %s, from "
                    "the cell %s on; open the workbook in a spreadsheet, and save it"
                )
                logger.warning(message, source.name, len(cells), sheet[1], cells[0].decode())


def _rows(sheet: Any) -> list[TableRow]:
    cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    return [TableRow(number, number, list(map(_value, row))) for number, row in enumerate(cells, 1)]


def _fill_merged(rows: list[TableRow], ranges: Any, header: Header, text_columns: Sequence[int]) -> None:
    """Give each cell of a merged range below the header its value. A merged text stays one document."""
    for (top, left), (bottom, right) in ranges:
        if header.last_row <= top < len(rows) and left < len(rows[top].cells):
            for row in rows[top : bottom + 1]:
                for column in set(range(left, min(right + 1, len(row.cells)))).difference(text_columns):
                    row.cells[column] = rows[top].cells[left]


def _value(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date()
    return cell.value if isinstance(cell, CellError) else cell
