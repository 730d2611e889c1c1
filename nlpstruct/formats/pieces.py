"""Cutting an input into pieces that can be read on their own, and in any process.

Where a file is cut depends on its text alone. A pipe is also cut wherever it pauses.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from nlpstruct.errors import InputError
from nlpstruct.formats.columns import table
from nlpstruct.formats.columns.rows import DOCUMENT_MARK
from nlpstruct.formats.io.decoding import open_text
from nlpstruct.formats.io.feed import Progress, name_of
from nlpstruct.formats.io.source import OPENING, Source, count_lines
from nlpstruct.formats.reading import Reading
from nlpstruct.formats.registry import detect

LONGEST_UNIT = 5_000_000
"""The characters of what cannot be cut: a word of raw text, a line, or a sentence's rows."""

# Characters to a piece: about 10,000 words of text, or 4,000 in rows.
_TEXT_SIZE, _ROWS_SIZE = 50_000, 250_000
_LINES = ("lines", "tokens", "jsonl")

_END = r"(?:\r{0,2}\n|\r(?!\r?\n|\r?\Z))"
_BLANK_LINE = re.compile(rf"(?<!\r){_END}[ \t]*{_END}")
_STOP = r"[.!?…][\"'”’)\]]{0,3}"
_NO_ABBREVIATION = r"(?=[.!?…])" + "".join(
    rf"(?<!\b{word})"
    for word in (r"\w", "[DJMS]r", "Ms", "St", "Mrs", "Prof", "vs", "approx", "dept", "incl")
)


def _last(before: str, after: str) -> re.Pattern[str]:
    """Matches up to the last place between the two patterns."""
    return re.compile(rf"(?s:.*){before}(?={after})")


_TO_BLANK_LINE = _last("", _BLANK_LINE.pattern)
_TO_LINE_END = _last(r"(?<!\r)", r"[\r\n]")
_TO_FINISHED_LINE = _last(rf"{_NO_ABBREVIATION}{_STOP}", r"[ \t]*[\r\n]")
_TO_SURE_STOP = _last(rf"(?<=[a-z]{{4}}){_NO_ABBREVIATION}{_STOP}", r"\s{1,9}[\"“(]?[A-Z]")
# Within a paragraph that is longer than a piece, the first of these that occurs ends a sentence.
_WITHIN_PARAGRAPH = (
    _TO_SURE_STOP,
    _TO_FINISHED_LINE,
    _last(_NO_ABBREVIATION + _STOP, r"\s"),
    _last(r"\S", r"[ \t]*[\r\n]"),
    _last(r"\S", r"\s"),
)


def pieces(path: str | Path, reading: Reading, progress: Progress | None = None) -> Iterator[Source | None]:
    """The pieces of a file, or of standard input for "-", with None for each pause."""
    arriving = open_text(path, reading.encoding, progress)
    if isinstance(arriving, Source):
        yield arriving
        return
    cutter = _Cutter(name_of(path), reading)
    for text in arriving:
        yield from cutter.add(text) if text else cutter.pause()
    yield cutter.take(len(cutter.waiting))


def opens_paragraph(source: Source, position: int) -> bool:
    """Whether the first word of a piece of raw text, which is at `position`, starts a paragraph."""
    return not source.before or _BLANK_LINE.search(source.text, 0, position + 1) is not None


class _Cutter:
    def __init__(self, name: str, reading: Reading) -> None:
        self.waiting = ""
        self._reading = reading
        self._next = Source(name, "", head="")
        self._format: str | None = None
        self._window = 0

    def add(self, text: str) -> Iterator[Source]:
        self.waiting += text
        if self._format is None and len(self.waiting) < OPENING:
            return
        format = self._format = self._detected()
        size = _TEXT_SIZE if format in ("text", "lines", "tokens") else _ROWS_SIZE
        while len(self.waiting) > (window := self._window or size):
            # A window grows only within one enormous word or gap, whose end is then all that matters.
            fallbacks = _WITHIN_PARAGRAPH[-1 if self._window else 0 :] if format == "text" else ()
            if cut := _boundary(self.waiting, window, format) or _first(fallbacks, self.waiting, window):
                yield self.take(cut)
            elif window > LONGEST_UNIT:
                raise self._too_long(format)
            else:
                self._window = min(2 * window, LONGEST_UNIT + 9)

    def pause(self) -> Iterator[Source | None]:
        """Raw text need not wait for a blank line: a sentence that has plainly ended can go."""
        text, format = self.waiting, self._detected()
        cut = _boundary(text, len(text), format)
        # Comments before the first row of a table look like prose.
        if not text[:cut].strip() and format == "text" and (self._format or not text.startswith("#")):
            cut = max(_first([ending], text, len(text)) for ending in (_TO_FINISHED_LINE, _TO_SURE_STOP))
        if text[:cut].strip():
            yield self.take(cut)
        yield None

    def take(self, cut: int) -> Source:
        self._format = self._detected()
        piece = replace(self._next, text=self.waiting[:cut], head=self._head(), format=self._format)
        body = piece.text.rstrip()
        self._next = replace(
            piece,
            text="",
            line=piece.line + count_lines(piece.text),
            start_char=piece.start_char + cut,
            before=body[max(body.rfind("\n"), body.rfind("\r")) + 1 :] or piece.before,
        )
        self.waiting, self._window = self.waiting[cut:], 0
        return piece

    def _head(self) -> str:
        start = self._next.start_char
        return self._next.opening[:start] + self.waiting[: max(OPENING - start, 0)]

    def _detected(self) -> str:
        return self._format or detect(Source(self._next.name, self._head()), self._reading)

    def _too_long(self, format: str) -> InputError:
        unit = "word or gap" if format == "text" else "line" if format in _LINES else "row or sentence"
        blank = len(self.waiting) - len(self.waiting.lstrip())
        cause = f"this {unit} is longer than the limit of {LONGEST_UNIT:,} characters"
        return InputError(cause, self._next.name, self._next.line + count_lines(self.waiting, 0, blank))


def _first(patterns: Iterable[re.Pattern[str]], text: str, end: int) -> int:
    return next((match.end() for pattern in patterns if (match := pattern.match(text, 0, end))), 0)


def _boundary(text: str, end: int, format: str) -> int:
    """The last place before `end` where a cut changes nothing in what is read, or 0."""
    pattern = _TO_LINE_END if format in _LINES else _TO_BLANK_LINE
    last = cut = _first([pattern], text, end)
    if format == "text":
        return last
    # A comment, a mark or a blank line says something of the next sentence, and stays with it.
    while body := text[:cut].rstrip():
        start = max(body.rfind("\n"), body.rfind("\r")) + 1
        row = body[start:].replace("\ufeff", " ").strip()  # Where files were joined.
        is_mark = not row or "-DOCSTART-" in row or DOCUMENT_MARK.match(row)
        if not is_mark and (format in _LINES or not (row[0] == "#" or table.header(row))):
            return len(body)
        if last - start > _TEXT_SIZE:  # Nothing but such lines.
            return last
        cut = _first([pattern], text, start)
    return last if last > _TEXT_SIZE else 0
