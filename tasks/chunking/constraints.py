"""Bracket consistency.

- A chunk that opens with a type closes with the same type, at that word or a later one.
- Chunks neither overlap nor nest.

The `Segmentation` of the span step enforces both.
"""

from collections.abc import Iterator
from itertools import pairwise

from nlpstruct.document import Sentence


def violations(sentence: Sentence) -> Iterator[str]:
    for left, right in pairwise(sorted(sentence.chunks or (), key=lambda chunk: chunk.start)):
        if right.start < left.end:
            yield f"the chunks {left.text!r} and {right.text!r} overlap"
