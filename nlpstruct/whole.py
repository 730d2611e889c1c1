"""Spans that must stay whole: no chunk or argument begins or ends inside one, and one word heads it."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from nlpstruct.arrays import Mask
from nlpstruct.document import Sentence, Span
from nlpstruct.step import Given, Run


def whole_spans(sentence: Sentence, run: Run) -> list[Span]:
    return [span for name in run.whole for span in sentence.spans.get(name, ()) if span.end - span.start > 1]


def joined_words(sentences: Sequence[Sentence], run: Run) -> Mask | None:
    """Return a mask of words that must stay with the previous word, plus a final False; None if empty."""
    if not run.whole:
        return None
    joined, first = np.zeros(sum(map(len, sentences)) + 1, np.bool_), 0
    for sentence in sentences:
        for span in whole_spans(sentence, run):
            joined[first + span.start + 1 : first + span.end] = True
        first += len(sentence)
    return joined if joined.any() else None


def given_whole(sentence: Sentence, run: Run) -> Iterator[Given]:
    for name in run.whole:
        for span in sentence.spans.get(name, ()):
            if span.end - span.start > 1:
                yield f"{span.text!r} stays whole", partial(_remove_span, name, span)


def _remove_span(name: str, span: Span, sentence: Sentence) -> None:
    sentence.spans[name].remove(span)
