"""Decoded input: a whole file, or a piece of one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

OPENING = 50_000
"""The number of characters at the start of an input from which its format and columns are detected."""
MAX_UNIT_CHARS = 5_000_000
"""The limit on a unit that cannot be cut: a word of raw text, a line, a cell, or a sentence's rows."""


class RelativeId(str):
    """A default sentence id that counts within its piece, and must be offset by the earlier pieces."""


class Text(NamedTuple):
    """A document from a row of a table or a line of JSON, with the other fields as `meta`."""

    id: str
    line: int
    text: str
    meta: dict[str, Any]


@dataclass(frozen=True)
class Source:
    """Decoded text with its original line endings, and the input's name for messages.

    Attributes:
        data: the bytes of a spaCy DocBin or an Excel workbook, whose text is empty.
        line, start_char: where a piece starts in the input. Pieces are cut at the end of a word or a line.
        before: the last non-blank line before a piece.
        head, format: for a piece, the opening and the format of the whole input.
        documents: for a piece of a table, its rows, which stand in for the text.
        from_array: whether the text is a JSON array that was rewritten with an item on each line.
        meta: for a piece of CoNLL-U, the last comments on metadata before it.
        ends_document: whether its last sentence is known to end a document.
    """

    name: str
    text: str = field(repr=False)
    data: bytes = field(default=b"", repr=False)
    line: int = 1
    start_char: int = 0
    before: str = field(default="", repr=False)
    head: str | None = field(default=None, repr=False)
    format: str | None = None
    documents: Sequence[Text] | None = field(default=None, repr=False)
    from_array: bool = False
    meta: Sequence[str] = field(default=(), repr=False)
    ends_document: bool = True

    @property
    def opening(self) -> str:
        return self.text[:OPENING] if self.head is None else self.head

    def id(self, count: int) -> str:
        """Return the default id of the sentence with this number."""
        return str(count) if self.head is None else RelativeId(count)


def count_lines(text: str, start: int = 0, end: int | None = None) -> int:
    """Count the line endings between two positions."""
    count = text.count("\n", start, end)
    if returns := text.count("\r", start, end):
        count += returns - text.count("\r\n", start, end) - text.count("\r\r\n", start, end)
    return count
