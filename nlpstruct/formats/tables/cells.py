"""CSV that a spreadsheet will not run as formulas, following OWASP's advice on CSV injection."""

import csv
import re
from collections.abc import Callable, Iterable
from typing import Any, TextIO

from nlpstruct.formats.meta import as_text

# A spreadsheet that splits at semicolons starts a new cell after one, whatever the quotes.
_FORMULA = re.compile(r"""(?:^|(?<=;))(?=[ "]*[-=+@＝＋－＠])""")
_NUMBER = re.compile(r"[-+][\d.]+(?:[eE][-+]?\d+)?|[-+]\d[\d.,]*").fullmatch


def row_writer(stream: TextIO, line_end: str = "\r\n") -> Callable[[Iterable[Any]], None]:
    """Return a function that writes a row of JSON values, each in quotes."""
    table = csv.writer(stream, quoting=csv.QUOTE_ALL, lineterminator=line_end)

    def write_row(values: Iterable[Any]) -> None:
        table.writerow(map(cell, values))

    return write_row


def cell(value: Any) -> str:
    """Return a value on one line, with an apostrophe before anything that would run as a formula."""
    if isinstance(value, list | dict):
        return as_text(value).replace(";", "\\u003b")
    text = " ".join(("" if value is None else str(value)).split())
    return text if _NUMBER(text) else _FORMULA.sub("'", text)
