"""Spans as a tag on each word."""

from collections.abc import Iterable

from nlpstruct.document import Sentence, Span

_PREFIXES = ("B-", "I-", "E-", "S-", "L-", "U-")


def is_tag(tag: str) -> bool:
    """Whether this is `O`, or a label with a prefix of IOB, BIOES or BILOU."""
    return tag == "O" or (len(tag) > 2 and tag.startswith(_PREFIXES))


def spans_from_tags(sentence: Sentence, tags: Iterable[tuple[int, str]]) -> list[Span]:
    """The spans that (position, tag) pairs spell in any scheme, read as `conlleval` does.

    Positions rise, and one that is left out is outside every span.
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
