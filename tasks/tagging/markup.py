"""Splitting a paragraph as if it had no markup, and then putting the marks back as words of their own."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from nlpstruct.spelling import Mark

from .passage import Passage


def with_marks(plain: Passage, text: str, marks: Sequence[Mark], by_line: bool) -> Passage:
    """Return the words of `text`, given the words and sentences of what is left without its marks."""
    starts, ends = _origins(len(text), marks)
    spans = [(starts[start], ends[end - 1]) for start, end in plain.char_offsets.T.tolist()]
    word_starts = [start for start, _ in spans]
    before: list[list[Mark]] = [[] for _ in range(len(spans) + 1)]
    for mark in marks:
        word = bisect_right(word_starts, mark.start)
        if not word or spans[word - 1][1] <= mark.start:  # Otherwise it is part of that word.
            before[word].append(mark)
    tokens: list[tuple[int, int]] = []
    hidden, last_words, forced = set[int](), set[int](), set[int]()
    for word, own in enumerate(before):
        is_new_block = not by_line and sum(mark.reading.count("\n") for mark in own) > 1
        if 0 < word < len(spans) and (is_new_block or (plain.ends and plain.ends[word - 1])):
            closing = next((i for i, mark in enumerate(own) if mark.opens), len(own))
            last_words.add(len(tokens) + closing - 1)
            if word - 1 in plain.forced:
                forced.add(len(tokens) + closing - 1)
        hidden.update(range(len(tokens), len(tokens) + len(own)))
        tokens += [(mark.start, mark.end) for mark in own] + spans[word : word + 1]
    breaks = [word in last_words for word in range(len(tokens) - 1)] + [True]
    words = [text[start:end] for start, end in tokens]
    return Passage(words, text, np.array(tokens).T, breaks, forced=forced, markup=hidden if spans else set())


def _origins(size: int, marks: Sequence[Mark]) -> tuple[list[int], list[int]]:
    """Return where each character of the text without its marks starts and ends in the whole text."""
    starts: list[int] = []
    ends: list[int] = []
    position = 0
    for mark in [*marks, Mark(size, size)]:
        starts += [*range(position, mark.start), *[mark.start] * len(mark.reading)]
        ends += [*range(position + 1, mark.start + 1), *[mark.end] * len(mark.reading)]
        position = mark.end
    return starts, ends
