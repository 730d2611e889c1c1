"""Constraints across a sentence's predicates, and between roles and chunks."""

from collections.abc import Iterator, Sequence

import numpy as np

from nlpstruct.arrays import Indices, Mask
from nlpstruct.compiling import kernel
from nlpstruct.document import Sentence

_MIN_UNCUT_SHARE = 0.99
"""Arguments are forbidden to cut noun chunks only if this share of the training arguments cuts none."""


def chunks_stay_whole(sentences: Sequence[Sentence]) -> bool:
    """Whether the arguments in this data almost never cut a noun chunk other than their predicate's."""
    chunked = [sentence for sentence in sentences if sentence.chunks is not None]
    rows = np.array(list(_arguments(chunked)), np.int64).reshape(-1, 3)
    return bool(len(rows) and cuts_chunk(chunked, *rows.T).mean() <= 1 - _MIN_UNCUT_SHARE)


def _arguments(sentences: Sequence[Sentence]) -> Iterator[tuple[int, int, int]]:
    offset = 0
    for sentence in sentences:
        for frame in sentence.frames or ():
            yield from ((offset + frame.predicate, offset + a.start, offset + a.end) for a in frame.arguments)
        offset += len(sentence)


def cuts_chunk(sentences: Sequence[Sentence], verbs: Indices, starts: Indices, ends: Indices) -> Mask:
    """Mark the spans that cut a noun chunk other than their predicate's. Indices are batch-wide."""
    chunk = -1 - np.arange(sum(map(len, sentences)) + 1)
    offset = 0
    for sentence in sentences:
        for span in sentence.chunks or ():
            if span.label == "NP":
                chunk[offset + span.start : offset + span.end] = offset + span.start
        offset += len(sentence)
    before, after = (
        (chunk[edge] == chunk[edge - 1]) & (chunk[edge] != chunk[verbs]) for edge in (starts, ends)
    )
    cutting: Mask = before | after
    return cutting


def crossing_pairs(rows: Indices, starts: Indices, ends: Indices) -> Iterator[tuple[int, int]]:
    """Return a pair (earlier, later) for each span in `rows` and the first earlier span that it crosses."""
    rows = rows[np.argsort(starts[rows], kind="stable")]
    partners = np.full(len(rows), -1)
    _find_crossings(starts[rows], ends[rows], partners)
    crossing = partners >= 0
    return zip(rows[partners[crossing]].tolist(), rows[crossing].tolist(), strict=True)


@kernel
def _find_crossings(starts: Indices, ends: Indices, partners: Indices) -> None:
    for earlier in range(len(starts)):
        for later in range(earlier + 1, len(starts)):
            if starts[later] >= ends[earlier]:
                break
            if starts[earlier] < starts[later] and ends[earlier] < ends[later] and partners[later] < 0:
                partners[later] = earlier
