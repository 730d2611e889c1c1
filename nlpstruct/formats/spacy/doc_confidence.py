"""Store confidences in a spaCy `Doc`. They are kept in span groups, since `DocBin` may drop user data.

A span's confidence is in its `id`, so the same words can have one under each predicate. Arcs' confidences
are rows in the `attrs` of an empty group. A row has character offsets, so it survives retokenising.
"""

from bisect import bisect_left
from collections.abc import Iterable
from operator import itemgetter

from spacy.tokens import Doc, Span, SpanGroup, Token

from nlpstruct.formats.scores import rounded

ARCS = "arc_confidences"
_PREFIX = "confidence="


def span_id(confidence: float | None) -> str | int:
    """Encode a confidence as a span's `id`. Rounding bounds the strings that the vocabulary gains."""
    return 0 if confidence is None else f"{_PREFIX}{rounded(confidence)}"


def of_span(span: Span) -> float | None:
    name = span.id_ if span.id and span.id in span.doc.vocab.strings else ""
    return float(name.removeprefix(_PREFIX)) if name.startswith(_PREFIX) else None


def set_arcs(doc: Doc, confidences: Iterable[tuple[int, float]]) -> None:
    """Store confidences for the Doc's present arcs, given (token index, confidence) pairs in order."""
    tokens = ((doc[index], confidence) for index, confidence in confidences)
    rows = [[t.idx, t.idx + len(t), t.head.idx, t.dep_, rounded(confidence)] for t, confidence in tokens]
    if rows:
        doc.spans[ARCS] = SpanGroup(doc, name=ARCS, attrs={"rows": rows})
    else:
        doc.spans.pop(ARCS, None)


def of_token(token: Token) -> float | None:
    """Return the confidence of a token's arc, or None if its head or label has changed since.

    A merged token has the confidence of the arc that leaves it.
    """
    if ARCS not in token.doc.spans:
        return None
    rows = token.doc.spans[ARCS].attrs.get("rows", ())
    head = token.head
    first, end = token.idx, token.idx + len(token)
    inside = slice(bisect_left(rows, first, key=itemgetter(0)), bisect_left(rows, end, key=itemgetter(0)))
    for _, last, head_start, label, confidence in rows[inside]:
        if last <= end and label == token.dep_ and head.idx <= head_start < head.idx + len(head):
            return float(confidence)
    return None
