"""Chunks and frames as span groups of a spaCy `Doc`, which survive saving and worker processes.

In the group of frames, a span labelled `V` opens a frame and has the roleset as its `kb_id`. The
predicate's other words follow as `C-V`, and then the arguments.
"""

import re
import struct
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import srsly
from spacy.tokens import Doc, Span, SpanGroup

from nlpstruct import document
from nlpstruct.document import Sentence
from nlpstruct.formats.schemes import tiers
from nlpstruct.formats.spacy.doc_confidence import ARCS, span_id

CHUNKS, FRAMES, ENTITIES = "chunks", "frames", "entities"
MENTIONS, CLUSTER = "nlpstruct_mentions", re.compile(r"coref_clusters_([0-9]{1,9})")
RESERVED = (CHUNKS, FRAMES, ARCS, MENTIONS)
PREDICATE, CONTINUATION = "V", "C-V"
# A saved span: id, kb_id, label, start, end, start_char, end_char.
_SERIALISED_SPAN = struct.Struct(">QQQllll")


class AlignedSentence(NamedTuple):
    """A sentence, and the index in a Doc of each of its words."""

    sentence: Sentence
    places: Sequence[int]


class StaleWarning(UserWarning):
    """Retokenising has cut through a chunk or a frame."""


def _to_doc_spans(doc: Doc, places: Sequence[int], spans: Sequence[document.Span]) -> list[Span]:
    return [
        Span(doc, places[span.start], places[span.end - 1] + 1, span.label, span_id=span_id(span.confidence))
        for span in spans
    ]


def set_layer(doc: Doc, placed: Sequence[AlignedSentence], name: str) -> None:
    """Write a layer of `Sentence.spans` as a group. Entities become `doc.ents` unless they overlap."""
    spans = [
        span
        for sentence, places in placed
        for span in _to_doc_spans(doc, places, sentence.spans.get(name, ()))
    ]
    if name == ENTITIES and all(len(tiers(sentence.spans.get(name, ()))) == 1 for sentence, _ in placed):
        doc.ents = spans
    else:
        doc.spans[name] = SpanGroup(doc, name=name, spans=spans)


def set_chunks(doc: Doc, placed: Sequence[AlignedSentence]) -> None:
    spans = [
        span for sentence, places in placed for span in _to_doc_spans(doc, places, sentence.chunks or ())
    ]
    doc.spans[CHUNKS] = SpanGroup(doc, name=CHUNKS, spans=spans)


def set_frames(doc: Doc, placed: Sequence[AlignedSentence]) -> None:
    spans, functions = [], {}
    for sentence, places in placed:
        for frame in sentence.frames or ():
            index = places[frame.predicate]
            confidence_id = span_id(frame.confidence)
            spans.append(
                Span(doc, index, index + 1, PREDICATE, kb_id=frame.roleset or 0, span_id=confidence_id)
            )
            for word in frame.predicate_tokens:
                if word != frame.predicate:
                    spans.append(Span(doc, places[word], places[word] + 1, CONTINUATION))
            spans += _to_doc_spans(doc, places, frame.arguments)
            if frame.roleset and frame.functions:
                functions[frame.roleset] = dict(frame.functions)
    attrs = {"functions": functions, "partial": any(sentence.partial_roles for sentence, _ in placed)}
    doc.spans[FRAMES] = SpanGroup(doc, name=FRAMES, attrs=attrs, spans=spans)


def is_partial(doc: Doc, key: str) -> bool:
    """Return whether a group is marked as holding only some of the chunks or frames."""
    return key in doc.spans and bool(doc.spans[key].attrs.get("partial"))


def chunks(doc: Doc) -> list[Span] | None:
    """Return the chunks of a Doc, or None if they are unknown."""
    realign(doc, [CHUNKS])
    return list(doc.spans[CHUNKS]) if CHUNKS in doc.spans else None


def realign(doc: Doc, keys: Sequence[str] = (CHUNKS, FRAMES)) -> None:
    """Move chunks and frames onto the Doc's present tokens, which spaCy's retokeniser does not do.

    Those that no longer fit are removed, with a `StaleWarning` now and at each later call.
    """
    for key in keys:
        if key not in doc.spans:
            continue
        group = doc.spans[key]
        # A span taken from a group gets its characters from its old token numbers, so only the saved
        # form still says where it was.
        saved = [_SERIALISED_SPAN.unpack(span) for span in srsly.msgpack_loads(group.to_bytes())["spans"]]
        if not all(_is_in_place(doc, *row[3:]) for row in saved):
            units = list(_realigned_spans(doc, saved, key))
            attrs = group.attrs | {"stale": group.attrs.get("stale", 0) + units.count(None)}
            spans = [span for unit in units for span in unit or ()]
            group = doc.spans[key] = SpanGroup(doc, name=key, attrs=attrs, spans=spans)
        if stale := group.attrs.get("stale"):
            cause = f"retokenising made {stale} of the {key} stale, and they are left out"
            warnings.warn(f"{cause}; run nlpstruct after the retokeniser", StaleWarning, stacklevel=2)


def _is_in_place(doc: Doc, start: int, end: int, start_char: int, end_char: int) -> bool:
    if not start < end <= len(doc):
        return False
    last = doc[end - 1]
    return bool(doc[start].idx == start_char and last.idx + len(last) == end_char)


def _realigned_spans(doc: Doc, saved: list[tuple[int, ...]], key: str) -> Iterator[list[Span] | None]:
    """Yield the new spans of each chunk or frame, or None for one that no longer fits the tokens."""
    predicate = doc.vocab.strings[PREDICATE]
    units: list[list[Span | None]] = []
    for confidence_id, kb_id, label, _, _, start_char, end_char in saved:
        if key == CHUNKS or label == predicate or not units:
            units.append([])
        span = doc.char_span(start_char, end_char, label, kb_id, span_id=confidence_id)
        is_split = span is not None and key == FRAMES and label == predicate and len(span) > 1
        units[-1].append(None if is_split else span)
    for unit in units:
        yield None if any(span is None for span in unit) else unit
