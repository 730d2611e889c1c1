"""Cut an input into pieces that can be read independently, in any process.

Where a file is cut depends on its text alone. A pipe is also cut wherever it pauses.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from nlpstruct.errors import InputError
from nlpstruct.formats import documents
from nlpstruct.formats.columns import table
from nlpstruct.formats.columns.rows import DOCUMENT_MARK
from nlpstruct.formats.conllu import meta
from nlpstruct.formats.io.decoding import open_text, whole_text
from nlpstruct.formats.io.feed import Progress, input_name
from nlpstruct.formats.io.source import MAX_UNIT_CHARS, OPENING, Source, Text, count_lines
from nlpstruct.formats.readers import check_name, naming_format, with_format
from nlpstruct.formats.reading import ReadOptions

# Characters per piece: about 10,000 words of text, or 4,000 in rows.
_TEXT_SIZE, _ROWS_SIZE = 50_000, 250_000
_ROW_SIZE = 25
"""What a row of a table counts for besides its text, so that a piece of empty rows is bounded too."""
_LINE_FORMATS = ("lines", "tokens", "json", "jsonl")

_LINE_END = r"(?:\r{0,2}\n|\r(?!\r?\n|\r?\Z))"
_BLANK_LINE = re.compile(rf"(?<!\r){_LINE_END}[ \t]*{_LINE_END}")
_STOP = r"[.!?…][\"'”’)\]]{0,3}"
_NO_ABBREVIATION = r"(?=[.!?…])" + "".join(
    rf"(?<!\b{word})"
    for word in (r"\w", "[DJMS]r", "Ms", "St", "Mrs", "Prof", "vs", "approx", "dept", "incl")
)
# Comments before the rows of a corpus look like prose, so there only a blank line counts.
_FIRST_UNIT = re.compile(rf"(?s)\s*+(?:.+?{_BLANK_LINE.pattern}|[^#].*?(?:{_STOP}|[}}。！？])\s)")


def _up_to_last(before: str, after: str) -> re.Pattern[str]:
    """Return a pattern that matches up to the last position between `before` and `after`."""
    return re.compile(rf"(?s:.*){before}(?={after})")


_TO_BLANK_LINE = _up_to_last("", _BLANK_LINE.pattern)
_TO_LINE_END = _up_to_last(r"(?<!\r)", r"[\r\n]")
_TO_FINISHED_LINE = _up_to_last(rf"{_NO_ABBREVIATION}{_STOP}", r"[ \t]*[\r\n]")
_TO_SURE_STOP = _up_to_last(rf"(?<=[a-z]{{4}}){_NO_ABBREVIATION}{_STOP}", r"\s{1,9}[\"“(]?[A-Z]")
# A paragraph that is longer than a piece is cut at the first of these patterns that matches.
_WITHIN_PARAGRAPH = (
    _TO_SURE_STOP,
    _TO_FINISHED_LINE,
    _up_to_last(_NO_ABBREVIATION + _STOP, r"\s"),
    _up_to_last("[。！？]", r"\w"),
    _up_to_last(r"\S", r"[ \t]*[\r\n]"),
    _up_to_last(r"\S", r"\s"),
)


def pieces(
    path: str | Path, reading: ReadOptions, progress: Progress | None = None
) -> Iterator[Source | None]:
    """Yield the pieces of a file, or of standard input for "-", and None for each pause."""
    check_name(path, reading)
    stream = open_text(path, reading.encoding, progress)
    opening = stream if isinstance(stream, Source) else Source(input_name(path), "")
    blocks: Iterator[str] = iter(())
    if not isinstance(stream, Source):
        first = _first_blocks(stream, reading)
        opening, blocks = replace(opening, head="".join(first)[:OPENING]), chain(first, stream)
    opening, blocks = with_format(opening, blocks, reading)
    format = str(opening.format)
    if format in ("csv", "tsv", "xlsx"):
        rows = naming_format(documents.texts(opening, format, reading, blocks), format, reading)
        yield from _table_pieces(rows, opening.name, format)
    elif opening.data:
        yield opening
    elif format == "markdown":  # A fence may be closed any number of lines later.
        yield replace(opening, text=whole_text(blocks, opening.name))
    else:
        cutter = _Cutter(opening, format)
        for text in blocks:
            yield from cutter.add(text) if text else cutter.pause()
        yield replace(cutter.take(len(cutter.buffer)), ends_document=True)


def _first_blocks(stream: Iterator[str], reading: ReadOptions) -> list[str]:
    """Read enough to detect the format. If a pipe pauses, its first sentence or line of JSON is enough."""
    blocks: list[str] = []
    size = 0
    for block in stream:
        blocks.append(block)
        size += len(block)
        if size >= OPENING or (size and not block and (reading.format or _FIRST_UNIT.match("".join(blocks)))):
            break
    return blocks


def _table_pieces(rows: Iterable[Text], name: str, format: str) -> Iterator[Source]:
    piece: list[Text] = []
    size = 0
    try:
        for row in rows:
            piece.append(row)
            size += len(row.text) + _ROW_SIZE + len(row.meta)
            if size >= _TEXT_SIZE:
                yield Source(name, "", format=format, documents=piece)
                piece, size = [], 0
    except InputError:  # The rows before a bad one are still tagged.
        yield Source(name, "", format=format, documents=piece)
        raise
    yield Source(name, "", format=format, documents=piece)


def opens_paragraph(source: Source, position: int) -> bool:
    """Return whether the first word of a piece of raw text, which is at `position`, starts a paragraph."""
    return not source.before or _BLANK_LINE.search(source.text, 0, position + 1) is not None


class _Cutter:
    def __init__(self, opening: Source, format: str) -> None:
        self.buffer = ""
        self._next = replace(opening, format=format, ends_document=False)
        self._format = format
        self._window = 0

    def add(self, text: str) -> Iterator[Source]:
        self.buffer += text
        format = self._format
        size = _TEXT_SIZE if format in ("text", "lines", "tokens", "json") else _ROWS_SIZE
        while len(self.buffer) > (self._window or size):
            window = self._window or size
            cut = _last_safe_cut(self.buffer, window, format)
            if not cut and format == "text":
                # The window grows only within one enormous word or gap, whose end is all that matters.
                patterns = _WITHIN_PARAGRAPH[-1:] if self._window else _WITHIN_PARAGRAPH
                cut = _first_match_end(patterns, self.buffer, window)
            if cut:
                yield self.take(cut)
            elif window > MAX_UNIT_CHARS:
                raise self._too_long_error(format)
            else:
                self._window = min(2 * window, MAX_UNIT_CHARS + 9)

    def pause(self) -> Iterator[Source | None]:
        """Yield what is complete, then None. Raw text is also cut where a sentence has clearly ended."""
        text, format = self.buffer, self._format
        cut = _last_safe_cut(text, len(text), format)
        if not text[:cut].strip() and format == "text":
            endings = (_TO_FINISHED_LINE, _TO_SURE_STOP)
            cut = max(_first_match_end([ending], text, len(text)) for ending in endings)
        if text[:cut].strip():
            yield self.take(cut)
        yield None

    def take(self, cut: int) -> Source:
        piece = replace(self._next, text=self.buffer[:cut], head=self._head())
        body = piece.text.rstrip()
        self._next = replace(
            piece,
            text="",
            line=piece.line + count_lines(piece.text),
            start_char=piece.start_char + cut,
            before=body[max(body.rfind("\n"), body.rfind("\r")) + 1 :] or piece.before,
            meta=meta.last_comments(piece.text) or piece.meta,
        )
        self.buffer, self._window = self.buffer[cut:], 0
        return piece

    def _head(self) -> str:
        start = self._next.start_char
        # The opening grows if a pipe paused early.
        return max(
            self._next.opening, self._next.opening[:start] + self.buffer[: max(OPENING - start, 0)], key=len
        )

    def _too_long_error(self, format: str) -> InputError:
        unit = "word or gap" if format == "text" else "line" if format in _LINE_FORMATS else "row or sentence"
        blank = len(self.buffer) - len(self.buffer.lstrip())
        cause = f"this {unit} is longer than the limit of {MAX_UNIT_CHARS:,} characters"
        return InputError(cause, self._next.name, self._next.line + count_lines(self.buffer, 0, blank))


def _first_match_end(patterns: Iterable[re.Pattern[str]], text: str, end: int) -> int:
    return next((match.end() for pattern in patterns if (match := pattern.match(text, 0, end))), 0)


def _last_safe_cut(text: str, end: int, format: str) -> int:
    """Return the last position before `end` where a cut does not change what is read, or 0."""
    pattern = _TO_LINE_END if format in _LINE_FORMATS else _TO_BLANK_LINE
    last = cut = _first_match_end([pattern], text, end)
    if format == "text":
        return last
    # Comments, document marks and blank lines belong to the next sentence, so the cut goes before them.
    while body := text[:cut].rstrip():
        start = max(body.rfind("\n"), body.rfind("\r")) + 1
        row = body[start:].replace("\ufeff", " ").strip()  # Concatenated files have byte-order marks.
        is_mark = not row or "-DOCSTART-" in row or DOCUMENT_MARK.match(row)
        if not is_mark and (format in _LINE_FORMATS or not (row[0] == "#" or table.header(row))):
            return len(body)
        if last - start > _TEXT_SIZE:  # The whole piece consists of such lines.
            return last
        cut = _first_match_end([pattern], text, start)
    return last if last > _TEXT_SIZE else 0
