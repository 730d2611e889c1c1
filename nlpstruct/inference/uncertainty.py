"""Picking the sentences that a model is least sure of, for people to correct."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TextIO

from nlpstruct import output
from nlpstruct.document import Sentence


def expected_errors(sentence: Sentence) -> float:
    """Return how many of a sentence's arcs, spans, predicates and arguments are probably wrong."""
    frames = sentence.frames or ()
    spans = chain(sentence.chunks or (), *sentence.spans.values(), *(frame.arguments for frame in frames))
    confidences = [
        *(sentence.confidences or ()),
        *(s.confidence for s in spans),
        *(f.confidence for f in frames),
    ]
    return sum(1 - confidence for confidence in confidences if confidence is not None)


class LeastSure:
    """Keeps the `count` sentences with the most expected errors. A repeated one is kept once."""

    def __init__(self, count: int) -> None:
        self._count, self._seen = count, 0
        self._heap: list[tuple[float, int, Sentence]] = []
        self._texts: set[str] = set()

    def add(self, sentences: Iterable[Sentence]) -> None:
        for sentence in sentences:
            self._seen += 1
            if sentence.text not in self._texts:
                self._texts.add(sentence.text)
                heapq.heappush(self._heap, (expected_errors(sentence), -self._seen, sentence))
                if len(self._heap) > self._count:
                    self._texts.remove(heapq.heappop(self._heap)[2].text)

    def sentences(self) -> list[Sentence]:
        """Return them in the order of the input, without the chains, which need their whole documents."""
        picked = [sentence for _, _, sentence in sorted(self._heap, key=lambda entry: -entry[1])]
        for sentence in picked:
            sentence.mentions = None
        return picked


@contextmanager
def writer(stream: TextIO, count: int, format: str) -> Iterator[Callable[[Iterable[Sentence]], None]]:
    """Yield a function that takes sentences. In the end, the least sure are written."""
    least_sure = LeastSure(count)
    yield least_sure.add
    output.write(least_sure.sentences(), stream, format)
