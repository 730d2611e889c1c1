"""Bracket consistency.

- A chunk that opens with a type closes with the same type, at that word or a later one.
- Chunks neither overlap nor nest.
"""

from collections.abc import Iterator
from itertools import pairwise

from nlpstruct.arrays import Indices
from nlpstruct.document import Sentence
from nlpstruct.structures import Segmentation

WIDTHS = 6
"""Chunks may be of any length, but those of this many words or more share one whole-span score."""


def brackets(offsets: Indices, labels: int) -> Segmentation:
    return Segmentation(offsets, labels, WIDTHS)


def violations(sentence: Sentence) -> Iterator[str]:
    for left, right in pairwise(sorted(sentence.chunks or (), key=lambda chunk: chunk.start)):
        if right.start < left.end:
            yield f"the chunks {left.text!r} and {right.text!r} overlap"
