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
    complete: bool = False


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
    joined = [_join(text, run) for run in _runs(sentences, extents)]
    for sentence in joined:
        sentence.chunks = None if chunks is None else []
        sentence.frames = None if frames is None else []
        sentence.spans = {name: [] for name in layers}
    starts = [sentence.start_char for sentence in joined]

    def place(span: CharSpan) -> Span:
        return _on_words(text, joined[max(bisect_right(starts, _trimmed(text, span)[0]) - 1, 0)], span)

    for chunk in map(place, _in_order(chunks or ())):
        assert chunk.sentence.chunks is not None
        chunk.sentence.chunks.append(chunk)
    for frame in sorted(frames or (), key=lambda frame: frame.predicate[:2]):
        own, arguments = place(frame.predicate), [place(argument) for argument in _in_order(frame.arguments)]
        placed = Frame(own.sentence, own.start, tuple(range(own.start, own.end)), frame.roleset, arguments)
        placed.confidence, placed.complete = frame.confidence, frame.complete
        assert own.sentence.frames is not None
        own.sentence.frames.append(placed)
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


def _runs(sentences: list[Sentence], extents: list[tuple[int, int]]) -> list[list[Sentence]]:
    """The sentences, together where an extent runs from one into the next."""
    runs: list[list[Sentence]] = []
    waiting, reached = sorted(extents, reverse=True), 0
    for sentence in sentences:
        while waiting and waiting[-1][0] < sentence.start_char:
            reached = max(reached, waiting.pop()[1])
        if not runs or reached <= sentence.start_char:
            runs.append([])
        runs[-1].append(sentence)
    return runs


def _join(text: str, run: list[Sentence]) -> Sentence:
    first, last = run[0], run[-1]
    if first is last:
        return first
    base = first.start_char
    words = [word for sentence in run for word in sentence.words]
    offsets = [(s.start_char - base + a, s.start_char - base + b) for s in run for a, b in s.offsets]
    whole = text[base : last.start_char + len(last.text)]
    return Sentence(words, whole, offsets, start_char=base, source=first.source, line=first.line)
