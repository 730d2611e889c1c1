"""Decoded input: a whole file, or a piece of one."""

from dataclasses import dataclass, field

OPENING = 50_000
"""The characters at the start of an input that tell its format and its columns."""


class Place(str):
    """An id that is only a sentence's number within its piece, until the earlier pieces are counted."""


@dataclass(frozen=True)
class Source:
    """Text with its line ends as they were, and the name that messages call it by.

    Attributes:
        data: the bytes of a spaCy DocBin, the one binary format, whose text is empty.
        line, start_char: where a piece starts in the input. That is at the end of a word or a line.
        before: the last line before a piece that is not blank.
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
        """The id of a sentence that has none of its own."""
        return str(count) if self.head is None else Place(count)


def count_lines(text: str, start: int = 0, end: int | None = None) -> int:
    """How many lines end between two positions."""
    count = text.count("\n", start, end)
    if returns := text.count("\r", start, end):
        count += returns - text.count("\r\n", start, end) - text.count("\r\r\n", start, end)
    return count
