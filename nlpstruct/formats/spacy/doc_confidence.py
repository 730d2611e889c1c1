"""Confidences in a spaCy `Doc`. They live in span groups, since `DocBin` drops user data by default.

A span holds its own in its `id`, so the same words can have one under each predicate. Those of arcs are
rows in the `attrs` of an empty group. A row names characters, so it outlasts retokenising.
"""

from bisect import bisect_left
from collections.abc import Iterable
from operator import itemgetter

from spacy.tokens import Doc, Span, SpanGroup, Token

from nlpstruct.formats.figures import rounded

ARCS = "arc_confidences"
_PREFIX = "confidence="


def span_id(confidence: float | None) -> str | int:
    """Rounding bounds the number of strings that the vocabulary gains."""
    return 0 if confidence is None else f"{_PREFIX}{rounded(confidence)}"


def of_span(span: Span) -> float | None:
    name = span.id_ if span.id and span.id in span.doc.vocab.strings else ""
    return float(name.removeprefix(_PREFIX)) if name.startswith(_PREFIX) else None


def set_arcs(doc: Doc, confidences: Iterable[tuple[int, float]]) -> None:
    """Rate the arcs that the Doc has now, given in the order of their tokens' numbers."""
    rated = ((doc[place], confidence) for place, confidence in confidences)
    rows = [[t.idx, t.idx + len(t), t.head.idx, t.dep_, rounded(confidence)] for t, confidence in rated]
    if rows:
        doc.spans[ARCS] = SpanGroup(doc, name=ARCS, attrs={"rows": rows})
    else:
        doc.spans.pop(ARCS, None)


def of_token(token: Token) -> float | None:
    """None once the head or the label has changed. A merged token has that of the arc that leaves it."""
    if ARCS not in token.doc.spans:
        return None
    rows, head = token.doc.spans[ARCS].attrs.get("rows", ()), token.head
    first, end = token.idx, token.idx + len(token)
    inside = slice(bisect_left(rows, first, key=itemgetter(0)), bisect_left(rows, end, key=itemgetter(0)))
    for _, last, head_start, label, confidence in rows[inside]:
        if last <= end and label == token.dep_ and head.idx <= head_start < head.idx + len(head):
            return float(confidence)
    return None
