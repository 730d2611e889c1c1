"""Convert between spans and tagging schemes such as IOB2 and BIOES."""

from collections.abc import Iterable, Sequence
from heapq import heappop, heappush

from nlpstruct.document import Sentence, Span
from nlpstruct.errors import InputError

_PREFIXES = ("B-", "I-", "E-", "S-", "L-", "U-")


def is_tag(tag: str) -> bool:
    """Return whether this is `O`, or a label with a prefix of IOB, BIOES or BILOU."""
    return tag == "O" or (len(tag) > 2 and tag.startswith(_PREFIXES))


def spans_from_tags(sentence: Sentence, tags: Iterable[tuple[int, str]]) -> list[Span]:
    """Decode (position, tag) pairs in any scheme into spans, as `conlleval` does.

    Positions must increase. A position that is left out is outside every span.
    """
    spans: list[Span] = []
    unfinished = None
    for position, tag in tags:
        if tag == "O":
            continue
        prefix, label = tag[0], tag[2:]
        if unfinished and prefix in "IEL" and unfinished.end == position and unfinished.label == label:
            unfinished.end += 1
        else:
            spans.append(Span(sentence, position, position + 1, label))
        unfinished = spans[-1] if prefix in "BI" else None
    return spans


def chunks_from_tags(
    sentence: Sentence, tags: Sequence[str | None]
) -> tuple[list[Span] | None, list[str | None] | None]:
    """Return a sentence's `chunks` and `partial_chunks`, given each word's tag or None if it is unknown."""
    if all(tags):
        return spans_from_tags(sentence, enumerate(filter(None, tags))), None
    return None, list(tags) if any(tags) else None


def iob2_tags(size: int, spans: Iterable[Span]) -> list[str]:
    tags = ["O"] * size
    for span in spans:
        tags[span.start : span.end] = [f"I-{span.label}"] * (span.end - span.start)
        tags[span.start] = f"B-{span.label}"
    return tags


def require_disjoint_chunks(sentence: Sentence) -> None:
    """Raise `InputError` if chunks overlap, since one tag for each word cannot show that."""
    taken = 0  # A bit mask of the words that are in a chunk.
    for chunk in sentence.chunks or ():
        words = (1 << chunk.end) - (1 << chunk.start)
        if taken & words:
            cause = f"the chunk {chunk.text!r} overlaps another, which tags cannot show; use --to jsonl"
            raise InputError(cause, sentence.source, sentence.line)
        taken |= words


def open_tags(size: int, spans: Iterable[Span]) -> list[str | None]:
    """Return BIOES tags for these spans, and None (unknown) for all other words."""
    tags: list[str | None] = [None] * size
    for span in spans:
        inner = span.end - span.start - 2
        prefixes = "S" if inner < 0 else f"B{'I' * inner}E"
        tags[span.start : span.end] = [f"{prefix}-{span.label}" for prefix in prefixes]
    return tags


def tiers(spans: Iterable[Span]) -> list[list[Span]]:
    """Distribute the spans over as few rows as possible without overlaps. There is at least one row."""
    rows: list[list[Span]] = [[]]
    free = [0]
    busy: list[tuple[int, int]] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        while busy and busy[0][0] <= span.start:
            heappush(free, heappop(busy)[1])
        if not free:
            free.append(len(rows))
            rows.append([])
        rows[row := heappop(free)].append(span)
        heappush(busy, (span.end, row))
    return rows
