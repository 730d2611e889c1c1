"""Refusing an input whose name says nothing, and that is plainly neither a known format nor prose."""

import csv
import re
from collections import Counter
from collections.abc import Sequence

from nlpstruct.formats.columns.rows import split_lines
from nlpstruct.formats.io.endings import not_prose
from nlpstruct.formats.io.source import Source

_SAMPLE_LINES = 200
_TABLE = "a table"

_OPENINGS = {
    r"(?:<!--.*?-->\s*)?<(?:!doctype|\?xml|html|head|body|div)\b": ("HTML or XML", "extract its text first"),
    r"%PDF-|\{\\rtf": ("a PDF or RTF file", "export its text first"),
    r'(?:\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*(?:\[\s*)?"[^"\n]*"\s*[,\]]': ("JSON", 'pass `format="json"`'),
    r"#FORMAT=WebAnno": ("a WebAnno annotation file", "export it as CoNLL-U"),
    r"(?:\S+?[/_|](?:(?-i:[A-Z]{2,6})\$?|[^\w\s]{1,2})\s+){6}": ("tagged text", "remove the tags"),
}
"""Patterns that match at the start of an input, each with what it then is and what to do."""

_TAG = re.compile(r"[A-Z][A-Z$\d_+|-]*|[BIESLU]-\w+|[^\w\s]{1,2}").fullmatch
_NUMBER = re.compile(r"(?!\d{3}$)\s*-?\d+(?:\.\d+)?\s*").fullmatch
_SENTENCE_END = re.compile(r"[.!?…][\"'”’)]*$").search


def require_prose(source: Source, or_table: bool = False) -> None:
    """Raise `InputError`, with what the input looks like, unless it may be prose."""
    found = _describe(source.opening.lstrip())
    if found and not (or_table and found[0] == _TABLE):
        raise not_prose(found[0], source.name, found[1])


def _describe(opening: str) -> tuple[str, str] | None:
    for pattern, description in _OPENINGS.items():
        if re.match(pattern, opening[:1000], re.IGNORECASE | re.DOTALL):
            return description
    lines = [line for line in split_lines(opening) if line.strip() and line[:2] != "# "][:_SAMPLE_LINES]
    if _is_word_per_row(lines):
        return "a corpus with a word in each row", 'name its columns, as in `columns="word,tag"`'
    if any(_is_table(lines, separator) for separator in "\t,;|"):
        return _TABLE, "name the column of its text with `text_field=`"
    return None


def _regular_rows(rows: Sequence[Sequence[str]]) -> list[Sequence[str]]:
    """Return the rows of the commonest width, if that is above 1 and nearly all rows have it."""
    if len(rows) < 2:
        return []
    width, count = Counter(map(len, rows)).most_common(1)[0]
    return [row for row in rows if len(row) == width] if width > 1 and count >= 0.9 * len(rows) else []


def _is_word_per_row(lines: list[str]) -> bool:
    """Return whether a column holds nothing but tags, beside words that are not all in capitals."""
    rows = _regular_rows([line.split() for line in lines])
    columns = list(zip(*rows, strict=True))
    has_tags = any(
        all(map(_TAG, column)) and sum(len(cell) > 1 or cell == "O" for cell in column) > len(column) / 2
        for column in columns[1:]
    )
    return len(rows) > 2 and len(columns) <= 6 and has_tags and not all(line.isupper() for line in lines)


def _has_number_column(rows: list[Sequence[str]]) -> bool:
    """Three digits after a comma do not count, since they may be part of a number such as 1,200."""
    return any(all(map(_NUMBER, column)) for column in zip(*rows, strict=True))


def _is_table(lines: list[str], separator: str) -> bool:
    rows = _regular_rows(list(csv.reader(lines, delimiter=separator)))
    if not rows:
        return False
    if separator == "\t":
        # Prose has tabs too: in indents, after the number of a list item, and after the name of a speaker.
        filled = [[cell for cell in row if cell.strip(" -*•")] for row in rows]
        return all(len(row) > 1 for row in filled) and not all(row[0][-1] in ".):" for row in filled)
    if len(rows) > 3 and _has_number_column(rows[1:]):
        return True
    # Prose has a space after a comma or a semicolon, unless that is in a number or before a closing quote.
    mark = re.escape(separator)
    tight = re.compile(rf"""(?!(?<=\d){mark}\d{{3}}\b){mark}"?[^\s"'’”)-]""")
    if separator != "|" and sum(bool(tight.search(line)) for line in lines) < 0.9 * len(lines):
        return False
    return (len(rows) > 2 or len(rows[0]) > 2) and not all(
        _SENTENCE_END(line) and all(" " in cell.strip() for cell in row)
        for line, row in zip(lines, rows, strict=False)
    )
