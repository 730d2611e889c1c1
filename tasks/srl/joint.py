"""Constraints across a sentence's predicates, and between roles and chunks."""

from collections.abc import Iterator, Sequence

import numpy as np

from nlpstruct.arrays import Indices, Mask
from nlpstruct.document import Sentence
from nlpstruct.runtime.compiling import kernel

_HOLDS = 0.99
"""The share of the training data's arguments that must keep clear of noun chunks for that to be a rule."""


def chunks_stay_whole(sentences: Sequence[Sentence]) -> bool:
    """Whether arguments leave noun chunks uncut in this data, but for the chunk of their own predicate."""
    chunked = [sentence for sentence in sentences if sentence.chunks is not None]
    rows = np.array(list(_arguments(chunked)), np.int64).reshape(-1, 3)
    return bool(len(rows) and cuts_chunk(chunked, *rows.T).mean() <= 1 - _HOLDS)


def _arguments(sentences: Sequence[Sentence]) -> Iterator[tuple[int, int, int]]:
    first = 0
    for sentence in sentences:
        for frame in sentence.frames or ():
            yield from ((first + frame.predicate, first + a.start, first + a.end) for a in frame.arguments)
        first += len(sentence)


def cuts_chunk(sentences: Sequence[Sentence], verbs: Indices, starts: Indices, ends: Indices) -> Mask:
    """Which spans cut a noun chunk that their predicate is not in. Words count through the batch."""
    chunk = -1 - np.arange(sum(map(len, sentences)) + 1)
    first = 0
    for sentence in sentences:
        for span in sentence.chunks or ():
            if span.label == "NP":
                chunk[first + span.start : first + span.end] = first + span.start
        first += len(sentence)
    before, after = (
        (chunk[edge] == chunk[edge - 1]) & (chunk[edge] != chunk[verbs]) for edge in (starts, ends)
    )
    cutting: Mask = before | after
    return cutting


def crossing_pairs(rows: Indices, starts: Indices, ends: Indices) -> Iterator[tuple[int, int]]:
    """Those of the spans `rows` that cross an earlier one, each with the first such."""
    rows = rows[np.argsort(starts[rows], kind="stable")]
    partners = np.full(len(rows), -1)
    _find_crossings(starts[rows], ends[rows], partners)
    crossing = partners >= 0
    return zip(rows[partners[crossing]].tolist(), rows[crossing].tolist(), strict=True)


@kernel
def _find_crossings(starts: Indices, ends: Indices, partners: Indices) -> None:
    for one in range(len(starts)):
        for other in range(one + 1, len(starts)):
            if starts[other] >= ends[one]:
                break
            if starts[one] < starts[other] and ends[one] < ends[other] and partners[other] < 0:
                partners[other] = one
