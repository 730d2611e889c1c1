"""Frames as a column of brackets for each predicate, as in CoNLL-2005 and CoNLL-2012."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence

from nlpstruct.document import Frame, Sentence, Span
from nlpstruct.errors import InputError
from nlpstruct.formats.columns.brackets import read_brackets

logger = logging.getLogger(__name__)

CELL = re.compile(r"(?:\([^()*\s]+)*\*(?:[^()*\s]*\))*$")
"""Matches a cell of brackets. CoNLL-2004 repeats the label where it closes: `*A0)`."""

_CLOSING_LABEL = re.compile(r"(?<![^()*])[^()*]+(?=\))")
_SHORT = re.compile(r"^((?:[RC]-)*)A(?=[0-9AM](?:-|$))")
_LONG = re.compile(r"^((?:[RC]-)*)ARG(?=[0-9AM](?:-|$))")
_UNWRITABLE = re.compile(r"[()*\s]")


def read_frame(sentence: Sentence, predicate: int, cells: Sequence[str], line: int) -> Frame:
    """The frame of one column. Of nested roles the outermost stands, and none covers the predicate."""
    cells = [_CLOSING_LABEL.sub("", cell) if len(cell) > 2 and "*" in cell else cell for cell in cells]
    try:
        brackets = read_brackets(cells, sentence.source, line)
    except InputError as error:
        raise InputError(f"roles of word {predicate + 1}: {error.cause}", error.source, error.line) from None
    own, reached = {predicate}, 0
    for start, end, label, _ in brackets:
        if label in ("V", "C-V"):
            own.update(range(max(start, reached), end))
            reached = max(reached, end)
    arguments = []
    reached = 0
    for start, end, label, _ in brackets:
        if label in ("V", "C-V"):
            continue
        place = f"{sentence.source}:{line + start}"
        if start < reached:
            logger.warning("%s: %s is nested in another role; only the outer one is kept", place, label)
            continue
        reached = end
        pieces = list(_runs(i for i in range(start, end) if i not in own))
        if pieces != [(start, end)]:
            logger.warning("%s: %s covers its predicate, whose words are taken out of it", place, label)
        label = _SHORT.sub(r"\1ARG", label)
        for piece in pieces:
            arguments.append(Span(sentence, *piece, label))
            label = "C-" + label.removeprefix("C-")
    return Frame(sentence, predicate, tuple(sorted(own)), None, arguments)


def frames_in_order(sentence: Sentence) -> list[Frame]:
    """The columns follow the order of their predicates."""
    return sorted(sentence.frames or (), key=lambda frame: frame.predicate)


def write_frame(frame: Frame, short: bool = False) -> list[str]:
    """A frame's column; with `short`, `ARG0` is spelled `A0`."""
    sentence = frame.sentence
    own = _runs(sorted({frame.predicate, *frame.predicate_tokens}))
    spans = [(start, end, "V" if start <= frame.predicate < end else "C-V") for start, end in own]
    spans += [(a.start, a.end, _LONG.sub(r"\1A", a.label) if short else a.label) for a in frame.arguments]
    cells = ["*"] * len(sentence)
    reached = 0
    for start, end, label in sorted(spans):
        if start < reached or _UNWRITABLE.search(label):
            what = f"the overlapping roles of {frame.text!r}" if start < reached else f"the label {label!r}"
            raise InputError(f"brackets cannot hold {what}; use --to jsonl", sentence.source, sentence.line)
        reached = end
        cells[start] = f"({label}*"
        cells[end - 1] += ")"
    return cells


def _runs(positions: Iterable[int]) -> Iterator[tuple[int, int]]:
    """The start and end of each run of consecutive positions."""
    start = end = -1
    for position in positions:
        if position != end:
            if end >= 0:
                yield start, end
            start = position
        end = position + 1
    if end >= 0:
        yield start, end
