"""Split and join the lines, sentences and fields of the formats with one word per row."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

DOCUMENT_MARK = re.compile(
    r"[ \t]*(?:(?:\S+[ \t]+\d+[ \t]+)?\d+[ \t]+)?-DOCSTART-(?!\S)|#(?:begin|end) document\b"
)
"""Matches a line that stands between documents and is not a word."""

# `#` is also a word, so only a line that could not be a row counts as a comment.
_COMMENT = re.compile(r"# ?(?:[\w.]+ ?= |newdoc$|newpar$)")
_BREAKS = re.compile(r"[\t\r\n]+")
_WIDE_GAP = re.compile(r" {2,}|\t")
_ANY_GAP = re.compile(r"[ \t]+")


class Block(NamedTuple):
    """Consecutive lines that are not blank, and the number of the first."""

    line: int
    lines: list[str]


def split_lines(text: str) -> list[str]:
    """Split text into lines. Unlike `str.splitlines`, never split at U+2028, U+0085 or a form feed."""
    if "\r" in text:
        text = re.sub(r"\r\r?\n|\r", "\n", text)
    return text.split("\n")


def blocks(text: str, first: int = 1) -> Iterator[Block]:
    """Yield the runs of non-blank lines. A byte-order mark, where files were concatenated, also ends one."""
    lines: list[str] = []
    # DOS tools end a file with Ctrl-Z.
    for number, line in enumerate(split_lines(text.removesuffix("\x1a")), first):
        if line and line[0] != "\ufeff" and not line.isspace():
            lines.append(line)
            continue
        if lines:
            yield Block(first, lines)
        line = line.lstrip("\ufeff")
        first, lines = (number, [line]) if line.strip() else (number + 1, [])
    if lines:
        yield Block(first, lines)


def sentence_blocks(text: str, first_line: int = 1) -> Iterator[tuple[Block, bool]]:
    """Yield each sentence's rows, and whether a document boundary comes before them."""
    boundary = False
    for first, lines in blocks(text, first_line):
        start = 0
        for i, line in enumerate(lines):
            if line[0] != "#" and "-DOCSTART-" not in line:
                continue
            mark = DOCUMENT_MARK.match(line)
            if mark or (i == start and _COMMENT.match(line)):
                if i > start:
                    yield Block(first + start, lines[start:i]), boundary
                    boundary = False
                boundary = boundary or bool(mark) or "newdoc" in line[:8]
                start = i + 1
        if start < len(lines):
            yield Block(first + start, lines[start:]), boundary
            boundary = False


def join_rows(columns: Iterable[Sequence[str]], separator: str = "\t") -> str:
    """Format a sentence's columns as rows, followed by a blank line."""
    cells = ([_BREAKS.sub(" ", cell).strip(" ") or "_" for cell in column] for column in columns)
    return "".join(separator.join(row) + "\n" for row in zip(*cells, strict=True)) + "\n"


def split_row(line: str, width: int | None = None) -> list[str]:
    """Split a row that is separated by tabs or aligned with spaces.

    Tabs are trusted most and single spaces least, so that a word may hold a space. The first
    way that gives `width` fields wins; if none does, the caller finds a row of the wrong width.
    """
    line = line.strip(" \t")
    tabbed = [field.strip(" ") for field in line.split("\t") if field.strip(" ")]
    if len(tabbed) == width:
        return tabbed
    aligned = [field.strip(" ") for field in _WIDE_GAP.split(line) if field.strip(" ")]
    if len(aligned) == width:
        return aligned
    spaced = _ANY_GAP.split(line)
    return tabbed if len(tabbed) > 1 and len(spaced) != width else spaced
