"""Cells of CSV output that a spreadsheet will not run as formulas."""

import re
from typing import Any

from nlpstruct.formats.meta import as_text

_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_NUMBER = re.compile(r"[-+][\d.,]+(?:[eE][-+]?\d+)?").fullmatch


def cell(value: str | None) -> str:
    """Return text on one line, with an apostrophe before anything that would run as a formula."""
    text = " ".join((value or "").split())
    return "'" + text if text.startswith(_FORMULA_STARTS) else text


def value_cell(value: Any) -> str:
    """Return the cell for any JSON value. A negative number stays a number."""
    text = str(value) if isinstance(value, bool) else as_text(value)
    return text if _NUMBER(text) else cell(text)
