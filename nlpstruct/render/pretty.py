"""The terminal view: who did what to whom, chunks in brackets, and the tree.

A line is a list of (text, style) pairs. These bypass Rich's markup, so users' text is never interpreted.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TextIO

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.console import Console
from rich.style import Style

from nlpstruct import roles
from nlpstruct.document import ROOT, Sentence, Span
from nlpstruct.formats.schemes import tiers
from nlpstruct.formats.scores import LOW_CONFIDENCE, format_confidence, rank_suffix

_Line = list[tuple[str, str]]

_DEFAULT_WIDTH = 80
_MAX_WIDTH = 110
_MARGIN = 8
_MAX_LABEL_WIDTH = 18
_MAX_WORD_WIDTH = 24
# Controls would act on the terminal, and bidirectional overrides would reorder the rest of the line.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_DRAWING = "─│┌├└…"
_ASCII_DRAWING = str.maketrans(_DRAWING, "-|,+`~")
_ROLE_STYLES = {"ARG0": "green", "ARG1": "yellow"}
_CHUNK_STYLES = {"NP": "green", "VP": "magenta", "PP": "blue"}


@contextmanager
def writer(stream: TextIO) -> Iterator[Callable[[Iterable[Sentence]], None]]:
    """Yield a function that shows sentences, with the layers that are known."""
    page, numbers = _Page(stream), itertools.count(1)

    def write(sentences: Iterable[Sentence]) -> None:
        for sentence in sentences:
            _show(page, sentence, next(numbers))

    yield write


def _show(page: "_Page", sentence: Sentence, count: int) -> None:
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
    """An output stream, with its width, its encoding and its support for colour."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._encoding = getattr(stream, "encoding", None) or "utf-8"
        self._has_box_characters = (
            _DRAWING.encode(self._encoding, "ignore").decode(self._encoding) == _DRAWING
        )
        self._colour = False
        self.width = _DEFAULT_WIDTH
        if stream.isatty():
            console = Console(file=stream, force_terminal=True)
            self._colour = bool(console.color_system) and not (console.no_color or console.legacy_windows)
            self.width = max(60, min(console.width, _MAX_WIDTH))
        self.body_width = self.width - _MARGIN

    def safe(self, text: str) -> str:
        """Return the text on one line, with escapes for what the stream should not or cannot show."""
        text = _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], " ".join(text.split()))
        return text.encode(self._encoding, "backslashreplace").decode(self._encoding)

    def drawing(self, marks: str) -> str:
        return marks if self._has_box_characters else marks.translate(_ASCII_DRAWING)

    def cell(self, text: str, width: int) -> str:
        """Pad or truncate the text to a width."""
        if cell_len(text) > width:
            return set_cell_size(text, width - 1) + self.drawing("…")
        return set_cell_size(text, width)

    def wrap(self, text: str, style: str, width: int) -> list[_Line]:
        return _wrap_units([[(word, style)] for word in text.split(" ")], width)

    def show(self, lines: list[_Line]) -> None:
        def painted(text: str, style: str) -> str:
            return Style.parse(style).render(text) if self._colour and style and text.strip() else text

        self._stream.write("".join("".join(painted(*p) for p in line).rstrip() + "\n" for line in lines))


def _length(line: _Line) -> int:
    return sum(cell_len(text) for text, _ in line)


def _wrap_units(units: Iterable[_Line], width: int) -> list[_Line]:
    """Join units with spaces and wrap them into lines. A unit is broken only if no line could hold it."""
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
    title = page.safe(f"sentence {sentence.id or count}{rank_suffix(sentence)}")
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
        for tier in filter(None, tiers(spans)):
            yield name, _brackets(page, sentence, tier)
    yield "who", _referents(page, sentence)
    if any(head is not None for head in sentence.heads):
        yield "tree", _tree(page, sentence)
    else:
        tags = [upos or xpos for upos, xpos in zip(sentence.upos, sentence.xpos, strict=True)]
        yield "tags", _tagged(page, sentence, tags)


def _confidence(confidence: float | None, gap: str = "") -> _Line:
    if confidence is None:
        return []
    return [(gap + format_confidence(confidence), "red" if confidence < LOW_CONFIDENCE else "dim")]


def _column_width(values: Iterable[str]) -> int:
    return min(max(map(cell_len, values), default=0), _MAX_LABEL_WIDTH)


def _frames(page: _Page, sentence: Sentence) -> Iterator[_Line]:
    if sentence.frames is None:
        return
    frames = [f for f in sentence.frames if f.arguments or f.roleset not in roles.AUXILIARIES]
    arguments = [(frame, argument) for frame in frames for argument in frame.arguments]
    gloss_width = _column_width(roles.gloss(argument.label, frame.functions) for frame, argument in arguments)
    label_width = _column_width(page.safe(argument.label) for _, argument in arguments)
    for frame in frames:
        words = [(_predicate_text(page, sentence, frame.predicate_tokens), "bold magenta")]
        roleset = [[(f"({page.safe(frame.roleset)})", "dim")]] if frame.roleset else []
        yield from _wrap_units(
            filter(None, [words, *roleset, _confidence(frame.confidence)]), page.body_width
        )
        for argument in frame.arguments:
            role = roles.split_label(argument.label)[1]
            style = _ROLE_STYLES.get(role, "blue" if role.startswith("ARGM") else "cyan")
            prefix = [("  ", "")]
            if gloss_width:
                prefix += [
                    (roles.gloss(argument.label, frame.functions).ljust(gloss_width), style),
                    ("  ", ""),
                ]
            prefix += [(page.cell(page.safe(argument.label), label_width), "dim"), ("  ", "")]
            if any(other.confidence is not None for other in frame.arguments):
                prefix += [*(_confidence(argument.confidence) or [(" " * 4, "")]), ("  ", "")]
            indent = _length(prefix)
            units = [[(word, style)] for word in page.safe(argument.text).split(" ")]
            if description := frame.describe(argument.label):
                units += [[(word, "dim")] for word in page.safe(f"({description})").split(" ")]
            for i, line in enumerate(_wrap_units(units, page.body_width - indent)):
                yield [*([(" " * indent, "")] if i else prefix), *line]
    if sentence.partial_roles:
        yield [("(only partly annotated)", "dim")]
    elif not frames:
        yield [("(no predicates)", "dim")]


def _referents(page: _Page, sentence: Sentence) -> Iterator[_Line]:
    for mention in sentence.mentions or ():
        if mention.referent and mention.is_resolved:
            units = [[(word, "")] for word in page.safe(mention.text).split(" ")] + [[("=", "dim")]]
            units += [[(word, "green")] for word in page.safe(mention.referent.text).split(" ")]
            yield from _wrap_units(filter(None, [*units, _confidence(mention.confidence)]), page.body_width)


def _predicate_text(page: _Page, sentence: Sentence, positions: tuple[int, ...]) -> str:
    """Return the words of a predicate, with an ellipsis for each gap: "gave … up"."""
    gap = page.drawing("… ")
    return " ".join(
        ("" if i - 1 in positions or i == positions[0] else gap) + page.safe(sentence.words[i])
        for i in positions
    )


def _brackets(page: _Page, sentence: Sentence, chunks: list[Span]) -> Iterator[_Line]:
    words: list[_Line] = [[(page.safe(word), "")] for word in sentence.words]
    units: list[_Line] = []
    rendered_to = 0
    for chunk in chunks:
        style = _CHUNK_STYLES.get(chunk.label, "cyan")
        inside = [list(word) for word in words[chunk.start : chunk.end]]
        inside[0].insert(0, (f"[{page.safe(chunk.label)} ", style))
        inside[-1] += [*_confidence(chunk.confidence, " "), ("]", style)]
        lines = _wrap_units(inside, page.body_width)
        units += words[rendered_to : chunk.start] + (lines if len(lines) == 1 else inside)
        rendered_to = chunk.end
    yield from _wrap_units(units + words[rendered_to:], page.body_width)


def _tagged(page: _Page, sentence: Sentence, tags: Sequence[str | None]) -> Iterator[_Line]:
    if any(tags):
        pairs = zip(sentence.words, tags, strict=True)
        units = [[(page.safe(word), ""), (f"/{page.safe(tag)}" if tag else "", "dim")] for word, tag in pairs]
        yield from _wrap_units(units, page.body_width)


def _tree(page: _Page, sentence: Sentence) -> Iterator[_Line]:
    words = [page.safe(word) for word in sentence.words]
    digits = len(str(len(words)))
    columns = [(sentence.deprels, "cyan"), (sentence.upos, "dim"), (sentence.xpos, "dim")]
    table = _table(page, columns, page.body_width // 2 - (6 if sentence.confidences else 0))
    if sentence.confidences:
        for row, confidence in zip(table, sentence.confidences, strict=True):
            row += _confidence(confidence, "  ")
    room = page.body_width - digits - 2 - _length(table[0])
    lines, drawings = _draw_tree(sentence, words, room)
    width = min(room, max(len(d) + cell_len(words[b.word]) for b, d in zip(lines, drawings, strict=True)))
    for (word, _, _), drawing in zip(lines, drawings, strict=True):
        style = "bold" if sentence.heads[word] == ROOT else ""
        prefix = [(f"{word + 1:>{digits}}  {page.drawing(drawing)}", "dim")]
        yield [*prefix, (page.cell(words[word], width - len(drawing)), style), *table[word]]
    if any(line.word != i for i, line in enumerate(lines)):
        yield [("(arcs cross, so some words are out of order)", "dim")]


def _table(page: _Page, columns: list[tuple[list[str | None], str]], room: int) -> list[_Line]:
    """Return a row of aligned cells for each word, from the columns that are annotated and fit."""
    rows: list[_Line] = [[] for _ in columns[0][0]]
    for column, style in columns:
        values = [page.safe(value or "") for value in column]
        width = min(_column_width(values), room - 2)
        if any(values) and width >= min(4, _column_width(values)):
            room -= width + 2
            for row, value in zip(rows, values, strict=True):
                row += [("  ", ""), (page.cell(value, width), style if value else "")]
    return rows


class Branch(NamedTuple):
    """A word's line. `marks` has a character for each level below the root: `┌├└` or `│` or a space."""

    word: int
    depth: int
    marks: str


def branches(heads: Sequence[int | None], levels: int) -> list[Branch]:
    """Return a line for each word, between its left and right dependents, with at most `levels` marks.

    That is the order of the sentence unless arcs cross. A word without a head stands as a root.
    """
    children: list[list[int]] = [[] for _ in heads]
    roots: list[int] = []
    for word, head in enumerate(heads):
        (roots if head is None or head == ROOT else children[head]).append(word)

    lines = []
    # An entry is a word to expand, with the marks for the lines above and below it, or a finished line.
    stack: list[tuple[Branch, tuple[str, str] | None]] = [(Branch(r, 0, ""), ("", "")) for r in roots[::-1]]
    while stack:
        branch, around = stack.pop()
        if around is None:
            lines.append(branch)
            continue
        word, dependents = branch.word, children[branch.word]
        for child in sorted([*dependents, word], reverse=True):
            if child == word:
                stack.append((branch, None))
                continue
            outer = around[1] if child > word else around[0]
            # The marks for the child's own line, for the lines above it, and for those below it.
            marks = (
                "┌ │" if child == dependents[0] < word else "└│ " if child == dependents[-1] > word else "├││"
            )
            current, over, under = (outer[: levels - 1] + mark for mark in marks)
            stack.append((Branch(child, branch.depth + 1, current), (over, under)))
    drawn = {line.word for line in lines}
    return lines + [Branch(word, 0, "") for word in range(len(heads)) if word not in drawn]


def _draw_tree(sentence: Sentence, words: list[str], room: int) -> tuple[list[Branch], list[str]]:
    """Return the tree's lines, and the branch drawing before each word, within the width `room`."""
    lines = branches(sentence.heads, room)
    sizes = [min(cell_len(word), _MAX_WORD_WIDTH, room // 2) for word in words]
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
