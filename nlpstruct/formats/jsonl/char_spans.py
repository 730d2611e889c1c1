"""Map spans given by character offsets, as annotation tools export them, onto words."""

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
    """Annotate the sentences of `text`. Sentences that a span or a frame runs across are merged."""
    groups = [[chunk] for chunk in chunks or ()] + [[f.predicate, *f.arguments] for f in frames or ()]
    groups += [[span] for spans in layers.values() for span in spans]
    for span in (span for group in groups for span in group):
        if not 0 <= span.start < span.end <= len(text) or not text[span.start : span.end].strip():
            raise ValueError(f"{span.label} at {span.start}-{span.end} covers no word of the text")
    extents = [(min(_trimmed(text, s)[0] for s in g), max(_trimmed(text, s)[1] for s in g)) for g in groups]
    merged = [_merge(text, run) for run in _group_sentences(sentences, extents)]
    for sentence in merged:
        sentence.chunks = None if chunks is None else []
        sentence.frames = None if frames is None else []
        sentence.spans = {name: [] for name in layers}
    starts = [sentence.start_char for sentence in merged]

    def to_words(span: CharSpan) -> Span:
        return _to_word_span(text, merged[max(bisect_right(starts, _trimmed(text, span)[0]) - 1, 0)], span)

    for chunk in map(to_words, _sorted_spans(chunks or ())):
        assert chunk.sentence.chunks is not None
        chunk.sentence.chunks.append(chunk)
    for frame in sorted(frames or (), key=lambda frame: frame.predicate[:2]):
        predicate = to_words(frame.predicate)
        arguments = [to_words(argument) for argument in _sorted_spans(frame.arguments)]
        parts = [predicate, *(argument for argument in arguments if argument.label == "C-V")]
        word_frame = Frame(
            predicate.sentence,
            predicate.start,
            tuple(sorted(word for part in parts for word in range(part.start, part.end))),
            frame.roleset,
            [argument for argument in arguments if argument.label != "C-V"],
        )
        word_frame.confidence, word_frame.complete = frame.confidence, frame.complete
        assert predicate.sentence.frames is not None
        predicate.sentence.frames.append(word_frame)
    for name, spans in layers.items():
        for member in map(to_words, _sorted_spans(spans)):
            member.sentence.spans[name].append(member)
    return merged


def _sorted_spans(spans: Sequence[CharSpan]) -> list[CharSpan]:
    return sorted(spans, key=lambda span: (span.start, span.end, span.label))


def _trimmed(text: str, span: CharSpan) -> tuple[int, int]:
    """Return a span's offsets without white space at its edges, which is easily selected by accident."""
    covered = text[span.start : span.end]
    return span.end - len(covered.lstrip()), span.start + len(covered.rstrip())


def _to_word_span(text: str, sentence: Sentence, span: CharSpan) -> Span:
    start, end = (edge - sentence.start_char for edge in _trimmed(text, span))
    first = bisect_right(sentence.offsets, start, key=lambda word: word[1])
    last = bisect_left(sentence.offsets, end, key=lambda word: word[0])
    if first >= last:
        raise ValueError(f"{span.label} at {span.start}-{span.end} covers no word of the text")
    word_span = Span(sentence, first, last, span.label, span.confidence)
    if (sentence.offsets[first][0], sentence.offsets[last - 1][1]) != (start, end):
        message = "%s:%s: %s %r at %d-%d misses the word boundaries; read as %r"
        covered = text[span.start : span.end]
        logger.warning(
            message, sentence.source, sentence.line, span.label, covered, span.start, span.end, word_span.text
        )
    return word_span


def _group_sentences(sentences: list[Sentence], extents: list[tuple[int, int]]) -> list[list[Sentence]]:
    """Group consecutive sentences wherever an extent runs from one into the next."""
    runs: list[list[Sentence]] = []
    pending = sorted(extents, reverse=True)
    covered_to = 0
    for sentence in sentences:
        while pending and pending[-1][0] < sentence.start_char:
            covered_to = max(covered_to, pending.pop()[1])
        if not runs or covered_to <= sentence.start_char:
            runs.append([])
        runs[-1].append(sentence)
    return runs


def _merge(text: str, run: list[Sentence]) -> Sentence:
    first, last = run[0], run[-1]
    if first is last:
        return first
    base = first.start_char
    words = [word for sentence in run for word in sentence.words]
    offsets = [(s.start_char - base + a, s.start_char - base + b) for s in run for a, b in s.offsets]
    whole = text[base : last.start_char + len(last.text)]
    return Sentence(words, whole, offsets, start_char=base, source=first.source, line=first.line)
