"""The view for people: who did what to whom, chunks in brackets, and the tree.

Lines are lists of styled pieces that never pass through Rich's markup, so users' text stays text.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.console import Console
from rich.style import Style

from nlpstruct import roles
from nlpstruct.document import ROOT, Sentence, Span
from nlpstruct.formats.figures import DOUBTFUL, ranking, shown
from nlpstruct.formats.render.pretty_tree import Branch, branches
from nlpstruct.formats.schemes import tiers

_Line = list[tuple[str, str]]

_WIDTH = 80
_WIDEST = 110
_MARGIN = 8
_LONGEST_LABEL = 18
_LONGEST_WORD = 24
# Controls would act on the terminal, and bidirectional overrides would reorder the rest of the line.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_DRAWING = "─│┌├└…"
_ASCII_DRAWING = str.maketrans(_DRAWING, "-|,+`~")
_ROLE_STYLES = {"ARG0": "green", "ARG1": "yellow"}
_CHUNK_STYLES = {"NP": "green", "VP": "magenta", "PP": "blue"}


def write(sentences: Iterable[Sentence], stream: TextIO) -> None:
    """Show each sentence as it arrives, with the layers that are known."""
    page = _Page(stream)
    for count, sentence in enumerate(sentences, 1):
        lines: list[_Line] = [[]] if count > 1 else []
        lines += [_heading(page, sentence, count), *page.wrap(page.safe(sentence.text), "bold", page.width)]
        for title, section in _sections(page, sentence):
            for i, line in enumerate(section):
                name = page.safe(title) if i == 0 else ""
                if i == 0:
                    lines.append([])
                if cell_len(name) >= _MARGIN:
                    lines += page.wrap(name, "dim", page.width)
                    name = ""
                lines.append([(page.cell(name, _MARGIN), "" if i else "dim"), *line])
        page.show(lines)


class _Page:
    """What a stream can show: its width, its characters and whether it takes colour."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._encoding = getattr(stream, "encoding", None) or "utf-8"
        self._boxes = _DRAWING.encode(self._encoding, "ignore").decode(self._encoding) == _DRAWING
        self._colour = False
        self.width = _WIDTH
        if stream.isatty():
            console = Console(file=stream, force_terminal=True)
            self._colour = bool(console.color_system) and not (console.no_color or console.legacy_windows)
            self.width = max(60, min(console.width, _WIDEST))
        self.body = self.width - _MARGIN

    def safe(self, text: str) -> str:
        """The text on one line, with escapes for what the stream should not or cannot show."""
        text = _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], " ".join(text.split()))
        return text.encode(self._encoding, "backslashreplace").decode(self._encoding)

    def drawing(self, marks: str) -> str:
        return marks if self._boxes else marks.translate(_ASCII_DRAWING)

    def cell(self, text: str, width: int) -> str:
        """The text padded or cut to a width."""
        if cell_len(text) > width:
            return set_cell_size(text, width - 1) + self.drawing("…")
        return set_cell_size(text, width)

    def wrap(self, text: str, style: str, width: int) -> list[_Line]:
        return _flow([[(word, style)] for word in text.split(" ")], width)

    def show(self, lines: list[_Line]) -> None:
        def painted(text: str, style: str) -> str:
            return Style.parse(style).render(text) if self._colour and style and text.strip() else text

        self._stream.write("".join("".join(painted(*p) for p in line).rstrip() + "\n" for line in lines))


def _length(line: _Line) -> int:
    return sum(cell_len(text) for text, _ in line)


def _flow(units: Iterable[_Line], width: int) -> list[_Line]:
    """The units with spaces between them, in lines. A unit is broken only if no line could hold it."""
    lines: list[_Line] = []
    room = -1
    for unit in units:
        size = _length(unit)
        parts = [unit] if size <= width else [[(c, s)] for text, s in unit for c in chop_cells(text, width)]
        for i, part in enumerate(parts):
            gap = "" if i else " "
            if _length(part) + len(gap) > room:
                lines.append([])
                room, gap = width, ""
            lines[-1] += [(gap, ""), *part]
            room -= _length(part) + len(gap)
    return lines


def _heading(page: _Page, sentence: Sentence, count: int) -> _Line:
    title = page.safe(f"sentence {sentence.id or count}{ranking(sentence)}")
    if sentence.source:
        title = f"{page.safe(sentence.source)}, {title}"
    if cell_len(title) > page.width - 6:
        # The end of a long path says more than its start.
        title = page.drawing("…") + set_cell_size(title[::-1], page.width - 7)[::-1]
    rule = page.drawing("─")
    return [(f"{rule * 2} {title} {rule * (page.width - cell_len(title) - 4)}", "dim")]


def _sections(page: _Page, sentence: Sentence) -> Iterator[tuple[str, Iterator[_Line]]]:
    yield "roles", _frames(page, sentence)
    if sentence.chunks is not None:
        yield "chunks", _brackets(page, sentence, sentence.chunks)
    elif sentence.partial_chunks:
        yield "chunks", _tagged(page, sentence, [tag or "_" for tag in sentence.partial_chunks])
    for name, spans in sentence.spans.items():
        for tier in tiers(spans):
            yield name, _brackets(page, sentence, tier)
    if any(head is not None for head in sentence.heads):
        yield "tree", _tree(page, sentence)
    else:
        tags = [upos or xpos for upos, xpos in zip(sentence.upos, sentence.xpos, strict=True)]
        yield "tags", _tagged(page, sentence, tags)


def _figure(confidence: float | None, gap: str = "") -> _Line:
    if confidence is None:
        return []
    return [(gap + shown(confidence), "red" if confidence < DOUBTFUL else "dim")]


def _column_width(values: Iterable[str]) -> int:
    return min(max(map(cell_len, values), default=0), _LONGEST_LABEL)


def _frames(page: _Page, sentence: Sentence) -> Iterator[_Line]:
    if sentence.frames is None:
        return
    frames = [f for f in sentence.frames if f.arguments or f.roleset not in roles.AUXILIARIES]
    arguments = [(frame, argument) for frame in frames for argument in frame.arguments]
    gloss_width = _column_width(roles.gloss(argument.label, frame.functions) for frame, argument in arguments)
    label_width = _column_width(page.safe(argument.label) for _, argument in arguments)
    for frame in frames:
        words = [(_with_gaps(page, sentence, frame.predicate_tokens), "bold magenta")]
        roleset = [[(f"({page.safe(frame.roleset)})", "dim")]] if frame.roleset else []
        yield from _flow(filter(None, [words, *roleset, _figure(frame.confidence)]), page.body)
        for argument in frame.arguments:
            role = roles.split_label(argument.label)[1]
            style = _ROLE_STYLES.get(role, "blue" if role.startswith("ARGM") else "cyan")
            lead = [("  ", "")]
            if gloss_width:
                lead += [(roles.gloss(argument.label, frame.functions).ljust(gloss_width), style), ("  ", "")]
            lead += [(page.cell(page.safe(argument.label), label_width), "dim"), ("  ", "")]
            if any(other.confidence is not None for other in frame.arguments):
                lead += [*(_figure(argument.confidence) or [(" " * 4, "")]), ("  ", "")]
            indent = _length(lead)
            units = [[(word, style)] for word in page.safe(argument.text).split(" ")]
            if description := frame.describe(argument.label):
                units += [[(word, "dim")] for word in page.safe(f"({description})").split(" ")]
            for i, line in enumerate(_flow(units, page.body - indent)):
                yield [*([(" " * indent, "")] if i else lead), *line]
    if sentence.partial_roles:
        yield [("(only partly annotated)", "dim")]
    elif not frames:
        yield [("(no predicates)", "dim")]


def _with_gaps(page: _Page, sentence: Sentence, own: tuple[int, ...]) -> str:
    """The words of a predicate, which may be split: "gave … up"."""
    gap = page.drawing("… ")
    return " ".join(("" if i - 1 in own or i == own[0] else gap) + page.safe(sentence.words[i]) for i in own)


def _brackets(page: _Page, sentence: Sentence, chunks: list[Span]) -> Iterator[_Line]:
    words: list[_Line] = [[(page.safe(word), "")] for word in sentence.words]
    units: list[_Line] = []
    done = 0
    for chunk in chunks:
        style = _CHUNK_STYLES.get(chunk.label, "cyan")
        inside = [list(word) for word in words[chunk.start : chunk.end]]
        inside[0].insert(0, (f"[{page.safe(chunk.label)} ", style))
        inside[-1] += [*_figure(chunk.confidence, " "), ("]", style)]
        lines = _flow(inside, page.body)
        units += words[done : chunk.start] + (lines if len(lines) == 1 else inside)
        done = chunk.end
    yield from _flow(units + words[done:], page.body)


def _tagged(page: _Page, sentence: Sentence, tags: Sequence[str | None]) -> Iterator[_Line]:
    if any(tags):
        pairs = zip(sentence.words, tags, strict=True)
        units = [[(page.safe(word), ""), (f"/{page.safe(tag)}" if tag else "", "dim")] for word, tag in pairs]
        yield from _flow(units, page.body)


def _tree(page: _Page, sentence: Sentence) -> Iterator[_Line]:
    words = [page.safe(word) for word in sentence.words]
    digits = len(str(len(words)))
    columns = [(sentence.deprels, "cyan"), (sentence.upos, "dim"), (sentence.xpos, "dim")]
    table = _table(page, columns, page.body // 2 - (6 if sentence.confidences else 0))
    for row, confidence in zip(table, sentence.confidences or (), strict=False):
        row += _figure(confidence, "  ")
    room = page.body - digits - 2 - _length(table[0])
    lines, drawings = _draw(sentence, words, room)
    width = min(room, max(len(d) + cell_len(words[b.word]) for b, d in zip(lines, drawings, strict=True)))
    for (word, _, _), drawing in zip(lines, drawings, strict=True):
        style = "bold" if sentence.heads[word] == ROOT else ""
        lead = [(f"{word + 1:>{digits}}  {page.drawing(drawing)}", "dim")]
        yield [*lead, (page.cell(words[word], width - len(drawing)), style), *table[word]]
    if any(line.word != i for i, line in enumerate(lines)):
        yield [("(arcs cross, so some words are out of order)", "dim")]


def _table(page: _Page, columns: list[tuple[list[str | None], str]], room: int) -> list[_Line]:
    """A row of aligned cells for each word, from the columns that are known and fit."""
    rows: list[_Line] = [[] for _ in columns[0][0]]
    for column, style in columns:
        values = [page.safe(value or "") for value in column]
        width = min(_column_width(values), room - 2)
        if any(values) and width >= min(4, _column_width(values)):
            room -= width + 2
            for row, value in zip(rows, values, strict=True):
                row += [("  ", ""), (page.cell(value, width), style if value else "")]
    return rows


def _draw(sentence: Sentence, words: list[str], room: int) -> tuple[list[Branch], list[str]]:
    """The tree's lines and what stands before each word, as wide as there is room for."""
    lines = branches(sentence.heads, room)
    sizes = [min(cell_len(word), _LONGEST_WORD, room // 2) for word in words]
    for step in (3, 2, 1):
        if all(line.depth * step + 1 + sizes[line.word] <= room for line in lines):
            break
    drawings = []
    for word, depth, marks in lines:
        drawing = "".join(mark.ljust(step) for mark in marks[:-1])
        if marks:
            drawing += marks[-1].ljust(step - 1, "─") + " "
        if len(drawing) + sizes[word] > room or depth > len(marks):
            # Too deep to indent any further, so the head is given by its number.
            head = f"… {(sentence.heads[word] or 0) + 1}{marks[-1]} "
            drawing = drawing[: max(0, room - max(sizes) - len(head))] + head
        drawings.append(drawing)
    return lines, drawings
