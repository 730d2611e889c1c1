"""Sentences from a Python caller, checked as a reader checks those of a file."""

import math
from collections.abc import Iterable, Iterator
from numbers import Integral, Real
from pathlib import Path

from nlpstruct.document import Document, Sentence, Span
from nlpstruct.errors import InputError, UsageError
from nlpstruct.formats.heads import read_heads
from nlpstruct.formats.schemes import is_tag

Sentences = Sentence | Iterable[Sentence | Document]
Files = str | Path | Iterable[str | Path]

_COLUMNS = ("offsets", "lemmas", "upos", "xpos", "feats", "heads", "deprels")
_OPTIONAL_COLUMNS = ("partial_chunks", "confidences")


def checked(given: Sentences) -> Iterator[Sentence]:
    """The sentences of a sentence, a document, or any number of either."""
    if isinstance(given, str | Path):
        raise UsageError(f"expected sentences or documents; for a file, use nlpstruct.read({str(given)!r})")
    for item in [given] if isinstance(given, Sentence) else given:
        if not isinstance(item, Sentence | Document):
            raise UsageError(f"expected sentences or documents, got {type(item).__name__}")
        for sentence in item if isinstance(item, Document) else [item]:
            if cause := _fault(sentence):
                raise InputError(f"{cause}, in {sentence.text[:40]!r}", sentence.source, sentence.line)
            yield sentence


def _fault(sentence: Sentence) -> str | None:
    size = len(sentence)
    try:
        len(sentence.offsets)
    except ValueError as error:
        return str(error)
    for column in (*_COLUMNS, *(name for name in _OPTIONAL_COLUMNS if getattr(sentence, name) is not None)):
        if (length := len(getattr(sentence, column))) != size:
            return f"there are {size} words but {length} {column}"
    frames = sentence.frames or ()
    spans = [*(sentence.chunks or ()), *(argument for frame in frames for argument in frame.arguments)]
    for name, layer in sentence.spans.items():
        if not isinstance(name, str) or not name.strip():
            return f"a layer of spans needs a name, not {name!r}"
        if not isinstance(layer, list) or not all(isinstance(span, Span) and span.label for span in layer):
            return f"the layer {name!r} should be a list of Spans, each with a label"
        spans += layer
    for span in spans:
        if not 0 <= span.start < span.end <= size:
            return f"the span {span.label} {span.start}:{span.end} lies outside the {size} words"
    if not all(0 <= word < size for frame in frames for word in (frame.predicate, *frame.predicate_tokens)):
        return f"a predicate lies outside the {size} words"
    try:
        if sentence.heads.count(None) < size:
            read_heads(["_" if head is None else str(head + 1) for head in sentence.heads], [0] * size, "")
    except InputError as error:
        return f"{error.cause} (counting from 1)"
    for tag in sentence.partial_chunks or ():
        if tag is not None and not (isinstance(tag, str) and is_tag(tag)):
            return f"partial_chunks: {tag!r} is not a chunk tag such as B-NP or O, or None"
    rated = [span.confidence for span in spans] + [frame.confidence for frame in frames]
    for p in [*(sentence.confidences or ()), *(p for p in rated if p is not None)]:
        if not (isinstance(p, Real) and 0 <= float(p) <= 1):
            return f"the confidence {p!r} is not a number from 0 to 1"
    return _ranking_fault(sentence.rank, sentence.score)


def _ranking_fault(rank: object, score: object) -> str | None:
    if rank is None:
        return None if score is None else "there is a score but no rank"
    if not isinstance(rank, Integral) or isinstance(rank, bool) or int(rank) < 1:
        return f"the rank {rank!r} is not a whole number from 1"
    if score is not None and not (isinstance(score, Real) and math.isfinite(score)):
        return f"the score {score!r} is not a finite number"
    return None
