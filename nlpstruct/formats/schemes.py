"""Tagging schemes such as IOB2 and BIOES. `tags_of` defines each, and their other uses follow from it."""

from collections.abc import Iterable, Sequence
from functools import cache
from heapq import heappop, heappush
from itertools import pairwise, product

from nlpstruct.document import Sentence, Span
from nlpstruct.errors import InputError, UsageError

_PREFIXES = ("B-", "I-", "E-", "S-", "L-", "U-")
_FROM_BILOU = str.maketrans("LU", "ES")
SCHEMES = ("IOB2", "IOB1", "BIOES", "IOE2", "IOE1")
_NAMED_SCHEMES = {
    **dict.fromkeys(("iob", "iob2", "bio"), ("IOB2", "BI")),
    "iob1": ("IOB1", "BI"),
    **dict.fromkeys(("bioes", "iobes"), ("BIOES", "BIES")),
    "bilou": ("BIOES", "BILU"),
}
"""Each name that users write, with its scheme and its prefixes."""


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


def tags_of(size: int, spans: Iterable[Span], scheme: str) -> list[str]:
    """Return each word's tag. IOB1 and IOE1 mark an edge only between two spans with the same label."""
    tags, spans = ["O"] * size, list(spans)
    for span in spans:
        tags[span.start : span.end] = [f"I-{span.label}"] * (span.end - span.start)
    inner = ["O", *tags, "O"]
    for span in spans:
        if scheme in ("IOB2", "BIOES") or (scheme == "IOB1" and inner[span.start] == inner[span.start + 1]):
            tags[span.start] = f"B-{span.label}"
        if scheme in ("IOE2", "BIOES") or (scheme == "IOE1" and inner[span.end] == inner[span.end + 1]):
            prefix = "S" if scheme == "BIOES" and span.end - span.start == 1 else "E"
            tags[span.end - 1] = f"{prefix}-{span.label}"
    return tags


def iob2_tags(size: int, spans: Iterable[Span]) -> list[str]:
    return tags_of(size, spans, "IOB2")


def open_tags(size: int, spans: Iterable[Span]) -> list[str | None]:
    """Return BIOES tags for these spans, and None (unknown) for all other words."""
    return [None if tag == "O" else tag for tag in tags_of(size, spans, "BIOES")]


def continues(before: str | None, tag: str) -> bool:
    """Return whether a word belongs to the span of the word before it, whose tag may be unknown."""
    return tag[0] in "IEL" and (before is None or (before[0] in "BI" and before[2:] == tag[2:]))


def may_follow(before: str, after: str, scheme: str) -> bool:
    """Return whether `tags_of` ever puts two tags side by side. BILOU's tags count as those of BIOES."""
    return _pattern(before, after) in _neighbours(scheme)


def _pattern(before: str, after: str) -> tuple[str, bool]:
    prefixes = (before[0] + after[0]).translate(_FROM_BILOU)
    return prefixes, "O" not in prefixes and before[2:] == after[2:]


@cache
def _neighbours(scheme: str) -> set[tuple[str, bool]]:
    """Tag every row of three short spans or gaps, and collect the patterns of neighbouring tags."""
    patterns, sentence = set(), Sentence([])
    for units in product(product(("X", "Y", ""), (1, 2, 4)), repeat=3):
        spans, end = [], 0
        for label, length in units:
            if label:
                spans.append(Span(sentence, end, end + length, label))
            end += length
        patterns |= {_pattern(*pair) for pair in pairwise(["O", *tags_of(end, spans, scheme), "O"])}
    return patterns


def drop_ill_formed(tagged: Sequence[tuple[Sentence, Sequence[str]]], scheme: str | None = None) -> str:
    """Remove the chunks whose tags are not those of the scheme, for strict scoring.

    Returns the scheme. By default it is the one in which the most chunks are well formed.
    """
    if scheme is not None and scheme.upper() not in SCHEMES:
        raise UsageError(f"unknown scheme {scheme!r}: choose from {', '.join(SCHEMES)}")
    kept = {
        name: [_well_formed(sentence.chunks or [], tags, name) for sentence, tags in tagged]
        for name in ([scheme.upper()] if scheme else SCHEMES)
    }
    best = max(kept, key=lambda name: sum(map(len, kept[name])))
    for (sentence, _), chunks in zip(tagged, kept[best], strict=True):
        sentence.chunks = chunks
    return best


def _well_formed(chunks: list[Span], tags: Sequence[str], scheme: str) -> list[Span]:
    found, expected = (
        "".join(tag[0] for tag in column).translate(_FROM_BILOU)
        for column in (tags, tags_of(len(tags), chunks, scheme))
    )
    return [chunk for chunk in chunks if found[chunk.start : chunk.end] == expected[chunk.start : chunk.end]]


def require_disjoint_chunks(sentence: Sentence) -> None:
    """Raise `InputError` if chunks overlap, since one tag for each word cannot show that."""
    taken = 0  # A bit mask of the words that are in a chunk.
    for chunk in sentence.chunks or ():
        words = (1 << chunk.end) - (1 << chunk.start)
        if taken & words:
            cause = f"the chunk {chunk.text!r} overlaps another, which tags cannot show; write jsonl instead"
            raise InputError(cause, sentence.source, sentence.line)
        taken |= words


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


def legal_transitions(name: str, labels: Sequence[object]) -> list[list[bool]]:
    """Return which label may follow which. Row and column 0 stand for the ends of the sequence."""
    if str(name).lower() not in _NAMED_SCHEMES:
        raise UsageError(f"unknown scheme {name!r}: choose from {', '.join(_NAMED_SCHEMES)}")
    scheme, prefixes = _NAMED_SCHEMES[name.lower()]
    for label in labels:
        if label != "O" and not (
            isinstance(label, str) and label[:1] in list(prefixes) and label[1:2] in "-_"
        ):
            forms = ", ".join(f"{prefix}-TYPE" for prefix in prefixes)
            raise InputError(f"there is the label {label!r}, but the scheme {name} has only {forms} and O")
    tags = ["O", *map(str, labels)]
    return [[may_follow(before, after, scheme) for after in tags] for before in tags]
