"""Refusing an input that no reader recognises, and that is plainly not prose either."""

import csv
import re
from collections import Counter
from collections.abc import Sequence

from nlpstruct.errors import InputError
from nlpstruct.formats.columns.rows import split_lines
from nlpstruct.formats.io.source import Source

_SAMPLE_LINES = 200
_TABLE = "a table"
_EXTRACT = "extract its text first"
_NAME_TEXT = "name its text with `text_field=`"
_CONVERT = "export it as CoNLL-U or JSON Lines"

_OPENINGS = [
    (r"(?:<!--.*?-->\s*)?<(?:!doctype html|html|head|body)\b", "an HTML page", _EXTRACT),
    (r"<\?xml\b|<!doctype\b", "XML", _EXTRACT),
    (
        r"(?=.{0,2000}?^(?:MIME-Version|Content-Transfer-Encoding): )[\w-]+: ",
        "a saved page or an email in MIME format",
        _EXTRACT,
    ),
    (r"WEBVTT\b|\[Script Info\]|\d+\s+\d\d:\d\d:\d\d[,.]\d+ *--> ", "subtitles", _EXTRACT),
    (r"#FORMAT=WebAnno", "a WebAnno annotation file", _CONVERT),
    (r"S [^\n]*\nA -?\d+ -?\d+\|\|\|", "an M2 file of corrections", _EXTRACT),
    (r"\d+\|t\|", "a PubTator annotation file", _CONVERT),
    (r"(?:#[^\n]*\n\s*){0,5}# ::(?:id|snt) |\(\w+ / [\w-]+\s+:\w", "AMR graphs", _EXTRACT),
    (r"@(?:UTF8|Begin)\s*$", "a CHAT transcript", _EXTRACT),
    (r"@\w+\{[^\s,]+,\s+\w+\s*=", "BibTeX", _EXTRACT),
    (r'File type = "ooTextFile', "a Praat annotation file", _EXTRACT),
    (r"(?:%[^\n]*\n\s*)*\\documentclass\b", "LaTeX", _EXTRACT),
    (
        r'(?:\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*(?:\[\s*)?"[^"\n]*"\s*[,\]]',
        "JSON",
        _NAME_TEXT,
    ),
    (r"\(\s*(?:(?:ROOT|TOP)\s*)?\(?(?:S|SQ|SINV|SBARQ|NP|FRAG)[-\w]*\s*\([A-Z]", "bracketed trees", _EXTRACT),
]
"""Patterns that match at the start of an input, each with what it then is and what to do."""

_LINES = [
    (r"__label__\S", 0.8, "fastText's labelled lines", "remove the labels"),
    (r"\s*\[?\{'[^']*': ", 0.8, "Python dictionaries", "write them as JSON"),
    (r"(?:[TREAMN#]\d+|\*)\t\S+[ :]\S+", 0.8, "a brat annotation file", _CONVERT),
    (r"\s*(?:\d+:)?\d\d:\d\d[,.]\d+ *(?:-->|,) *\d+:|\{\d+\}\{\d+\}", 0.15, "subtitles", _EXTRACT),
    (r"\s*<[A-Za-z/][\w:-]*(?:\s[^<>]*)?/?>(?:.*>)?\s*$", 0.5, "HTML or XML", _EXTRACT),
    (r"(?:\S+?[/_|](?:[A-Z]{2,6}\$?|[^\w\s]{1,2})(?:\s+|$)){3,}$", 0.8, "tagged text", "remove the tags"),
]
"""Patterns of lines, each with the share of the lines that must match it."""

_TAG = re.compile(r"[A-Z][A-Z$\d_+|-]*|[BIESLU]-\w+|[^\w\s]{1,2}").fullmatch
_YAML = re.compile(r"---$|\s*- |\s*[a-z_][\w-]*:(?: |$)").match
_YAML_KEY = re.compile(r"[a-z_][\w-]*:$|\s+(?:- )?[a-z_][\w-]*: ").match
_NUMBER = re.compile(r"(?!\d{3}$)\s*-?\d+(?:\.\d+)?\s*").fullmatch
_SENTENCE_END = re.compile(r"[.!?…][\"'”’)]*$").search


def require_prose(source: Source, or_table: bool = False) -> None:
    """Raise `InputError`, with what the input looks like, unless it may be prose."""
    found = _describe(source.opening.lstrip())
    if found and not (or_table and found[0] == _TABLE):
        kind, advice = found
        cause = f'this looks like {kind}, not prose; {advice}, or pass `format="text"` to read it as it is'
        raise InputError(cause, source.name)


def _describe(opening: str) -> tuple[str, str] | None:
    for pattern, kind, advice in _OPENINGS:
        if re.match(pattern, opening[:5000], re.IGNORECASE | re.MULTILINE | re.DOTALL):
            return kind, advice
    lines = [line for line in split_lines(opening) if line.strip()][:_SAMPLE_LINES]
    for pattern, share, kind, advice in _LINES:
        if lines and sum(bool(re.match(pattern, line[:1000])) for line in lines) >= share * len(lines):
            return kind, advice
    lines = [line for line in lines if not line.startswith("# ")]
    if (
        len(lines) > 2
        and sum(map(bool, map(_YAML, lines))) >= 0.9 * len(lines)
        and any(map(_YAML_KEY, lines))
    ):
        return "YAML", _EXTRACT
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
