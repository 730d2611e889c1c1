"""Annotation by character offsets, as annotation tools export it, put onto words."""

import logging
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nlpstruct.document import Frame, Sentence, Span

logger = logging.getLogger(__name__)


class CharSpan(NamedTuple):
    start: int
    end: int
    label: str
    confidence: float | None = None


class CharFrame(NamedTuple):
    predicate: CharSpan
    roleset: str | None
    arguments: list[CharSpan]
    confidence: float | None = None


def annotate(
    text: str,
    sentences: list[Sentence],
    chunks: Sequence[CharSpan] | None,
    frames: Sequence[CharFrame] | None,
    layers: Mapping[str, Sequence[CharSpan]],
) -> list[Sentence]:
    """Put the annotation of `text` on its sentences. Those that a span or a frame runs across are joined."""
    groups = [[chunk] for chunk in chunks or ()] + [[f.predicate, *f.arguments] for f in frames or ()]
    groups += [[span] for spans in layers.values() for span in spans]
    for span in (span for group in groups for span in group):
        if not 0 <= span.start < span.end <= len(text) or not text[span.start : span.end].strip():
            raise ValueError(f"{span.label} at {span.start}-{span.end} covers no word of the text")
    extents = [(min(_trimmed(text, s)[0] for s in g), max(_trimmed(text, s)[1] for s in g)) for g in groups]
    joined = sentences[:1]
    for sentence in sentences[1:]:
        if any(start < sentence.start_char < end for start, end in extents):
            joined[-1] = _join(text, joined[-1], sentence)
        else:
            joined.append(sentence)
    for sentence in joined:
        sentence.chunks = None if chunks is None else []
        sentence.frames = None if frames is None else []
        sentence.spans = {name: [] for name in layers}
    starts = [sentence.start_char for sentence in joined]

    def place(span: CharSpan) -> Span:
        return _on_words(text, joined[max(bisect_right(starts, _trimmed(text, span)[0]) - 1, 0)], span)

    for chunk in map(place, _in_order(chunks or ())):
        chunk.sentence.chunks = [*(chunk.sentence.chunks or ()), chunk]
    for frame in sorted(frames or (), key=lambda frame: frame.predicate[:2]):
        own, arguments = place(frame.predicate), [place(argument) for argument in _in_order(frame.arguments)]
        placed = Frame(own.sentence, own.start, tuple(range(own.start, own.end)), frame.roleset, arguments)
        placed.confidence = frame.confidence
        own.sentence.frames = [*(own.sentence.frames or ()), placed]
    for name, spans in layers.items():
        for member in map(place, _in_order(spans)):
            member.sentence.spans[name].append(member)
    return joined


def _in_order(spans: Sequence[CharSpan]) -> list[CharSpan]:
    return sorted(spans, key=lambda span: (span.start, span.end, span.label))


def _trimmed(text: str, span: CharSpan) -> tuple[int, int]:
    """A mouse often takes a space along, which is no error."""
    covered = text[span.start : span.end]
    return span.end - len(covered.lstrip()), span.start + len(covered.rstrip())


def _on_words(text: str, sentence: Sentence, span: CharSpan) -> Span:
    start, end = (edge - sentence.start_char for edge in _trimmed(text, span))
    first = bisect_right(sentence.offsets, start, key=lambda word: word[1])
    last = bisect_left(sentence.offsets, end, key=lambda word: word[0])
    if first >= last:
        raise ValueError(f"{span.label} at {span.start}-{span.end} covers no word of the text")
    placed = Span(sentence, first, last, span.label, span.confidence)
    if (sentence.offsets[first][0], sentence.offsets[last - 1][1]) != (start, end):
        message = "%s:%s: %s %r at %d-%d misses the word boundaries; read as %r"
        covered = text[span.start : span.end]
        logger.warning(
            message, sentence.source, sentence.line, span.label, covered, span.start, span.end, placed.text
        )
    return placed


def _join(text: str, one: Sentence, other: Sentence) -> Sentence:
    shift = other.start_char - one.start_char
    offsets = one.offsets + [(start + shift, end + shift) for start, end in other.offsets]
    both = text[one.start_char : other.start_char + len(other.text)]
    return Sentence(
        one.words + other.words, both, offsets, start_char=one.start_char, source=one.source, line=one.line
    )
