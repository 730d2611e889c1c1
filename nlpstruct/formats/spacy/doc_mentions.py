"""Mentions in a spaCy `Doc`.

Each chain of two or more is a span group, `coref_clusters_1` and so on. All mentions, with their referents,
are also rows in the `attrs` of an empty group. A row has character offsets, so it survives retokenising.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from spacy.tokens import Doc, Span, SpanGroup, Token

from nlpstruct.document import Mention, Referent
from nlpstruct.formats.mention_brackets import in_order
from nlpstruct.formats.scores import rounded
from nlpstruct.formats.spacy.doc_confidence import span_id
from nlpstruct.formats.spacy.doc_layers import split_by_sentence
from nlpstruct.formats.spacy.doc_spans import CLUSTER, MENTIONS, AlignedSentence


class _Row(NamedTuple):
    """A mention. The rows are sorted by `head`, which like `start` and `end` counts characters."""

    head: int
    start: int
    end: int
    chain: int
    label: str
    confidence: float | None
    referent: Sequence[str | int] | None


def has_mentions(doc: Doc) -> bool:
    return MENTIONS in doc.spans or any(_clusters(doc))


def _clusters(doc: Doc) -> Iterator[re.Match[str]]:
    return filter(None, map(CLUSTER.fullmatch, list(doc.spans)))


def set_mentions(doc: Doc, placed: Sequence[AlignedSentence]) -> None:
    for cluster in _clusters(doc):
        del doc.spans[cluster[0]]
    rows = []
    chains: dict[int, list[Span]] = {}
    for sentence, places in placed:
        for m in sentence.mentions or ():
            span = Span(doc, places[m.start], places[m.end - 1] + 1, m.label, span_id=span_id(m.confidence))
            chains.setdefault(m.chain, []).append(span)
            head = span.root if m.head_word is None else doc[places[m.head_word]]
            confidence = None if m.confidence is None else rounded(m.confidence)
            referent = m.referent and list(m.referent)
            rows.append([head.idx, span.start_char, span.end_char, m.chain, m.label, confidence, referent])
    for number, spans in enumerate((spans for spans in chains.values() if len(spans) > 1), 1):
        doc.spans[f"coref_clusters_{number}"] = spans
    attrs = {
        "rows": sorted(rows, key=itemgetter(0, 2)),
        "partial": any(s.partial_mentions for s, _ in placed),
    }
    doc.spans[MENTIONS] = SpanGroup(doc, name=MENTIONS, attrs=attrs)


def read_mentions(doc: Doc, placed: Sequence[AlignedSentence]) -> None:
    """Set the sentences' mentions from the rows, or else from another component's clusters."""
    if not has_mentions(doc):
        return
    if MENTIONS in doc.spans:
        rows, is_partial = _rows(doc), bool(doc.spans[MENTIONS].attrs.get("partial"))
    else:
        chains = ((int(cluster[1]), span) for cluster in _clusters(doc) for span in doc.spans[cluster[0]])
        rows = [
            _Row(s.root.idx, s.start_char, s.end_char, chain, s.label_, None, None) for chain, s in chains
        ]
        is_partial = False
    found: dict[int, list[Mention]] = {id(sentence): [] for sentence, _ in placed}
    places = {id(sentence): own for sentence, own in placed}
    for row in rows:
        span = doc.char_span(row.start, row.end, alignment_mode="expand")
        if span is not None and (part := next(split_by_sentence(placed, span), None)):
            own = places[id(part.sentence)]
            head = next(
                (word for word in range(part.start, part.end) if doc[own[word]].idx == row.head), None
            )
            mention = Mention(
                part.sentence, part.start, part.end, row.label, row.confidence, head, chain=row.chain
            )
            mention.referent = _referent(row)
            found[id(part.sentence)].append(mention)
    for sentence, _ in placed:
        sentence.mentions, sentence.partial_mentions = in_order(found[id(sentence)]), is_partial


def _rows(doc: Doc) -> list[_Row]:
    return [_Row(*row) for row in doc.spans[MENTIONS].attrs.get("rows", ())]


def _referent(row: _Row) -> Referent | None:
    return Referent(str(row.referent[0]), *map(int, row.referent[1:])) if row.referent else None


def referent_of(token: Token) -> Span | None:
    """Return the referent of the shortest mention whose head is this token."""
    doc = token.doc
    rows = doc.spans[MENTIONS].attrs.get("rows", ()) if MENTIONS in doc.spans else ()
    place = bisect_left(rows, token.idx, key=itemgetter(0))
    row = _Row(*rows[place]) if place < len(rows) else None
    if row is None or row.head >= token.idx + len(token) or not (referent := _referent(row)):
        return None
    span = doc.char_span(referent.start_char, referent.end_char, alignment_mode="expand")
    if span is not None and referent.text in span.text:
        return span
    # The Doc was written from a file, whose offsets count other white space.
    text = doc.text
    starts = (
        text.find(referent.text, other.start, other.end) for other in _rows(doc) if other.chain == row.chain
    )
    start = next((start for start in starts if start >= 0), None)
    return (
        None if start is None else doc.char_span(start, start + len(referent.text), alignment_mode="expand")
    )
