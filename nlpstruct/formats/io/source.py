"""Decoded input: a whole file, or a piece of one."""

from dataclasses import dataclass, field

OPENING = 50_000
"""The number of characters at the start of an input from which its format and columns are detected."""


class RelativeId(str):
    """A default sentence id that counts within its piece, and must be offset by the earlier pieces."""


@dataclass(frozen=True)
class Source:
    """Decoded text with its original line endings, and the input's name for messages.

    Attributes:
        data: the bytes of a spaCy DocBin, the one binary format, whose text is empty.
        line, start_char: where a piece starts in the input. Pieces are cut at the end of a word or a line.
        before: the last non-blank line before a piece.
        head, format: for a piece, the opening and the format of the whole input.
    """

    name: str
    text: str = field(repr=False)
    data: bytes = field(default=b"", repr=False)
    line: int = 1
    start_char: int = 0
    before: str = field(default="", repr=False)
    head: str | None = field(default=None, repr=False)
    format: str | None = None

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
