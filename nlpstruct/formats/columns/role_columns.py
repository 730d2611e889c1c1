"""Frames as a column of brackets for each predicate, as in CoNLL-2005 and CoNLL-2012, or of BIO tags."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence

from nlpstruct.document import Frame, Sentence, Span
from nlpstruct.errors import InputError
from nlpstruct.formats.columns.brackets import read_brackets
from nlpstruct.formats.schemes import is_tag, spans_from_tags

logger = logging.getLogger(__name__)

CELL = re.compile(r"(?:\([^()*\s]+)*\*(?:[^()*\s]*\))*$|\([A-Z][\w-]*\)$")
"""Matches a cell of brackets. CoNLL-2004 repeats the label where it closes: `*A0)`."""

_STARLESS = re.compile(r"\([A-Z][\w-]*\)")
_CLOSING_LABEL = re.compile(r"(?<![^()*])[^()*]+(?=\))")
_SHORT_LABEL = re.compile(r"^((?:[RC]-)*)A(?=[0-9AM](?:-|$))")
_LONG_LABEL = re.compile(r"^((?:[RC]-)*)ARG(?=[0-9AM](?:-|$))")
_UNWRITABLE = re.compile(r"[()*\s]")


def long_label(label: str) -> str:
    """Spell `A0` as `ARG0`, and `AM-TMP` as `ARGM-TMP`."""
    return _SHORT_LABEL.sub(r"\1ARG", label)


def short_label(label: str) -> str:
    """Spell `ARG0` as `A0`, and `ARGM-TMP` as `AM-TMP`."""
    return _LONG_LABEL.sub(r"\1A", label)


def is_bio(cells: Sequence[str]) -> bool:
    """Return whether a column has its roles as tags, such as `B-ARG0`, `I-ARG0` and `O`."""
    return all(is_tag(cell) or cell in ("_", "V") for cell in cells) and any(map(is_tag, cells))


def _as_brackets(sentence: Sentence, tags: Sequence[str]) -> list[str]:
    cells = ["*"] * len(tags)
    known = ((word, "S-V" if tag == "V" else tag) for word, tag in enumerate(tags) if tag != "_")
    for span in spans_from_tags(sentence, known):
        cells[span.start] = f"({span.label}*"
        cells[span.end - 1] += ")"
    return cells


def has_brackets(cell: str) -> bool:
    """Return whether a cell belongs to a column of roles. Some files write `(A0)` for `(A0*)`."""
    return "*" in cell or bool(_STARLESS.fullmatch(cell))


def read_frame(sentence: Sentence, predicate: int, cells: Sequence[str], line: int) -> Frame:
    """Read one column as a frame. Nested roles are dropped, and the predicate is cut out of any role."""
    if is_bio(cells):
        cells = _as_brackets(sentence, cells)
    cells = [_CLOSING_LABEL.sub("", cell) if len(cell) > 2 and "*" in cell else cell for cell in cells]
    cells = [cell[:-1] + "*)" if _STARLESS.fullmatch(cell) else cell for cell in cells]
    try:
        brackets = read_brackets(cells, sentence.source, line)
    except InputError as error:
        raise InputError(f"roles of word {predicate + 1}: {error.cause}", error.source, error.line) from None
    predicate_words = {predicate}
    covered_to = 0
    for start, end, label, _ in brackets:
        if label in ("V", "C-V"):
            predicate_words.update(range(max(start, covered_to), end))
            covered_to = max(covered_to, end)
    arguments = []
    covered_to = 0
    for start, end, label, _ in brackets:
        if label in ("V", "C-V"):
            continue
        place = f"{sentence.source}:{line + start}"
        if start < covered_to:
            logger.warning("%s: %s is nested in another role; only the outer one is kept", place, label)
            continue
        covered_to = end
        pieces = list(_runs(i for i in range(start, end) if i not in predicate_words))
        if pieces != [(start, end)]:
            logger.warning("%s: %s covers its predicate, whose words are taken out of it", place, label)
        label = long_label(label)
        for piece in pieces:
            arguments.append(Span(sentence, *piece, label))
            label = "C-" + label.removeprefix("C-")
    return Frame(sentence, predicate, tuple(sorted(predicate_words)), None, arguments)


def frames_in_order(sentence: Sentence) -> list[Frame]:
    """Return the frames in the order of their predicates, which is the order of the columns."""
    return sorted(sentence.frames or (), key=lambda frame: frame.predicate)


def write_frame(frame: Frame, short: bool = False) -> list[str]:
    """Return a frame's column of brackets. With `short`, `ARG0` is spelled `A0`."""
    sentence = frame.sentence
    predicate_words = _runs(sorted({frame.predicate, *frame.predicate_tokens}))
    spans = [(start, end, "V" if start <= frame.predicate < end else "C-V") for start, end in predicate_words]
    spans += [(a.start, a.end, short_label(a.label) if short else a.label) for a in frame.arguments]
    cells = ["*"] * len(sentence)
    covered_to = 0
    for start, end, label in sorted(spans):
        if start < covered_to or _UNWRITABLE.search(label):
            what = (
                f"the overlapping roles of {frame.text!r}" if start < covered_to else f"the label {label!r}"
            )
            raise InputError(
                f"brackets cannot hold {what}; write jsonl instead", sentence.source, sentence.line
            )
        covered_to = end
        cells[start] = f"({label}*"
        cells[end - 1] += ")"
    return cells


def _runs(positions: Iterable[int]) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each run of consecutive positions."""
    start = end = -1
    for position in positions:
        if position != end:
            if end >= 0:
                yield start, end
            start = position
        end = position + 1
    if end >= 0:
        yield start, end
