"""What is known of a sentence's chunks, as masks on their brackets."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from nlpstruct.arrays import Mask
from nlpstruct.document import Sentence
from nlpstruct.formats.schemes import open_tags
from nlpstruct.step import Given


def known_tags(sentence: Sentence) -> list[str | None] | None:
    """A tag or None for each word; whole chunks are spelt in BIOES."""
    if sentence.chunks is None:
        return sentence.partial_chunks
    return [tag or "O" for tag in open_tags(len(sentence), sentence.chunks)]


def restrict(
    tags: Sequence[str | None], types: Sequence[str], opens: Mask, closes: Mask, inside: Mask
) -> None:
    """Clear, in the rows of one sentence, what its tags rule out.

    `I-` continues a chunk unless the word before is known to end or to differ. A type that the model
    lacks may be scored as any type.
    """
    columns = np.arange(len(types))
    for i, (before, tag, after) in enumerate(zip(["O", *tags], tags, [*tags[1:], "O"], strict=False)):
        if tag is None:
            continue
        fits = columns == types.index(tag[2:]) if tag[2:] in types else columns > 0  # "O" has the type "".
        inside[i] &= fits
        opens[i, 1:] &= fits[1:]
        closes[i, 1:] &= fits[1:]
        if _continues(before, tag):
            opens[i, 1:] = closes[i - 1, 1:] = False
        else:
            opens[i] &= fits
        # The structure would see to the end of a chunk, but a local trainer sees only these masks.
        if tag[0] in "ESLU" or (after is not None and not _continues(tag, after)):
            closes[i] &= fits


def _continues(before: str | None, tag: str) -> bool:
    return tag[0] in "IEL" and (before is None or (before[0] in "BI" and before[2:] == tag[2:]))


def givens(sentence: Sentence) -> Iterator[Given]:
    sentence.chunks, sentence.partial_chunks = None, known_tags(sentence)
    for i, tag in enumerate(sentence.partial_chunks or ()):
        if tag is not None:
            yield f"word {i + 1} {sentence.words[i]!r} is {tag}", partial(_forget, i)


def _forget(i: int, sentence: Sentence) -> None:
    if sentence.partial_chunks:
        sentence.partial_chunks[i] = None
