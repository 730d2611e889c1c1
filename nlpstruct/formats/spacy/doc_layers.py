"""Copy a spaCy `Doc`'s span groups and entities onto its sentences."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from spacy.tokens import Doc
from spacy.tokens import Span as DocSpan

from nlpstruct.document import Frame, Span
from nlpstruct.formats.schemes import open_tags
from nlpstruct.formats.spacy import doc_confidence, doc_frames, doc_spans
from nlpstruct.formats.spacy.doc_spans import (
    CHUNKS,
    CLUSTER,
    ENTITIES,
    FRAMES,
    MENTIONS,
    RESERVED,
    AlignedSentence,
)

_UNLABELLED = "SPAN"


def read_chunks(doc: Doc, placed: Sequence[AlignedSentence]) -> None:
    """Set the sentences' chunks. Raise `ValueError` if any overlap or cross a sentence break."""
    if (spans := doc_spans.chunks(doc)) is None:
        return
    for sentence, _ in placed:
        sentence.chunks = []
    for span in sorted(spans, key=lambda span: span.start):
        chunk = _sentence_span(placed, span)
        chunks = chunk.sentence.chunks
        if chunks and chunks[-1].end > chunk.start:
            raise ValueError(f"the chunks {chunks[-1].text!r} and {chunk.text!r} overlap")
        assert chunks is not None
        chunks.append(chunk)
    if doc_spans.is_partial(doc, CHUNKS):
        for sentence, _ in placed:
            sentence.partial_chunks = open_tags(len(sentence), sentence.chunks) if sentence.chunks else None
            sentence.chunks = None


def read_frames(doc: Doc, placed: Sequence[AlignedSentence]) -> None:
    """Set the sentences' frames. Raise `ValueError` if one crosses a sentence break."""
    if (frames := doc_frames.frames(doc)) is None:
        return
    for sentence, _ in placed:
        sentence.frames, sentence.partial_roles = [], doc_spans.is_partial(doc, FRAMES)
    for frame in frames:
        predicate = _sentence_span(placed, doc[frame.predicate.i : frame.predicate.i + 1])
        tokens = tuple(
            _sentence_span(placed, doc[t.i : t.i + 1], predicate).start for t in frame.predicate_tokens
        )
        arguments = sorted(
            (_sentence_span(placed, a, predicate) for a in frame.arguments), key=lambda a: a.start
        )
        functions = doc.spans[FRAMES].attrs.get("functions", {}).get(frame.roleset, {})
        sentence = predicate.sentence
        assert sentence.frames is not None
        sentence.frames.append(
            Frame(sentence, predicate.start, tokens, frame.roleset, arguments, functions, frame.confidence)
        )


def layer_names(doc: Doc) -> list[str]:
    """Return the names of the Doc's span layers, other than chunks, frames and our own chains."""
    names = [name for name in doc.spans if not (MENTIONS in doc.spans and CLUSTER.fullmatch(name))]
    if len(doc) > 0 and doc.has_annotation("ENT_IOB"):
        names.insert(0, ENTITIES)
    return [name for name in dict.fromkeys(names) if name not in RESERVED]


def get_spans(doc: Doc, name: str) -> list[DocSpan] | None:
    """Return the spans of a group, or None if there is none. "entities" also includes `doc.ents`."""
    spans = list(doc.spans[name]) if name in doc.spans else None
    if name == ENTITIES and doc.has_annotation("ENT_IOB"):
        grouped = {(span.start, span.end, span.label) for span in spans or ()}
        return [*(e for e in doc.ents if (e.start, e.end, e.label) not in grouped), *(spans or ())]
    return spans


def read_layer(placed: Sequence[AlignedSentence], name: str, spans: Iterable[DocSpan]) -> int:
    """Set `Sentence.spans[name]`, and return how many spans had to be split at a sentence break."""
    for sentence, _ in placed:
        sentence.spans[name] = []
    split_count = 0
    for span in sorted(spans, key=lambda span: span.start):
        pieces = list(split_by_sentence(placed, span))
        if len(pieces) > 1:
            split_count += 1
        for piece in pieces:
            piece.sentence.spans[name].append(piece)
    return split_count


def split_by_sentence(placed: Sequence[AlignedSentence], span: DocSpan) -> Iterator[Span]:
    """Yield the part of the span in each sentence, without white space at its edges."""
    for number in range(
        bisect_left(placed, span.start, key=lambda candidate: candidate.places[-1]), len(placed)
    ):
        sentence, places = placed[number]
        if places[0] >= span.end:
            break
        start, end = bisect_left(places, span.start), bisect_left(places, span.end)
        if start < end:
            yield Span(sentence, start, end, span.label_ or _UNLABELLED, doc_confidence.of_span(span))


def _sentence_span(
    placed: Sequence[AlignedSentence], span: DocSpan, same_sentence_as: Span | None = None
) -> Span:
    pieces = list(split_by_sentence(placed, span))
    if len(pieces) != 1 or (same_sentence_as and pieces[0].sentence is not same_sentence_as.sentence):
        raise ValueError(f"the span {span.text!r} ({span.label_}) is not within its sentence")
    return pieces[0]
