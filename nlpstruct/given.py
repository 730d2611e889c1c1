"""Sentences from a Python caller, checked as a reader checks those of a file."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from .document import Document, Sentence
from .errors import InputError, UsageError
from .formats.heads import read_heads

Sentences = Sentence | Iterable[Sentence | Document]

_COLUMNS = ("offsets", "lemmas", "upos", "xpos", "feats", "heads", "deprels")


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
    for column in _COLUMNS:
        if (length := len(getattr(sentence, column))) != size:
            return f"there are {size} words but {length} {column}"
    frames = sentence.frames or ()
    for span in [*(sentence.chunks or ()), *(argument for frame in frames for argument in frame.arguments)]:
        if not 0 <= span.start < span.end <= size:
            return f"the span {span.label} {span.start}:{span.end} lies outside the {size} words"
    if not all(0 <= word < size for frame in frames for word in (frame.predicate, *frame.predicate_tokens)):
        return f"a predicate lies outside the {size} words"
    try:
        read_heads(["_" if head is None else str(head + 1) for head in sentence.heads], [0] * size, "")
    except InputError as error:
        return f"{error.cause} (counting from 1)"
    return None
