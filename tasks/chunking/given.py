"""Turning full or partial chunk annotation into masks over the opening and closing brackets."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import repeat

import numpy as np

from nlpstruct.arrays import Mask
from nlpstruct.document import Sentence
from nlpstruct.formats.schemes import open_tags
from nlpstruct.scoring.words import Memo
from nlpstruct.step import Given


def known_tags(sentence: Sentence) -> list[str | None] | None:
    """Return each word's chunk tag, or None where it is unknown. Complete chunks become BIOES tags."""
    if sentence.chunks is None:
        return sentence.partial_chunks
    return [tag or "O" for tag in open_tags(len(sentence), sentence.chunks)]


def masks(sentences: Sequence[Sentence], types: tuple[str, ...]) -> Mask:
    """Return a (words, 3, types) mask of the types that may open at, close at and contain each word."""
    rows = bytearray()
    for sentence in sentences:
        tags = known_tags(sentence) or [None] * len(sentence)
        rows += b"".join(
            map(_mask_cache.__getitem__, zip(["O", *tags], tags, [*tags[1:], "O"], repeat(types)))
        )
    return np.frombuffer(rows, np.bool_).reshape(-1, 3, len(types))


def _word_mask(before: str | None, tag: str | None, after: str | None, types: tuple[str, ...]) -> bytes:
    """Return the mask of one word as bytes, given its tag and those of its neighbours.

    `I-` continues a chunk unless the previous word is known to end one or to have another type. A type that
    the model lacks is compatible with every type.
    """
    opens, closes, inside = rows = np.ones((3, len(types)), np.bool_)
    if after is not None and _continues(tag, after):
        closes[1:] = False
    if tag is not None:
        columns = np.arange(len(types))
        matching = (
            columns == types.index(tag[2:]) if tag[2:] in types else columns > 0
        )  # "O" has the type "".
        inside &= matching
        rows[:2, 1:] &= matching[1:]
        opens &= columns == 0 if _continues(before, tag) else matching
        # Decoding would close the chunk anyway, but a local trainer sees only these masks.
        if tag[0] in "ESLU" or (after is not None and not _continues(tag, after)):
            closes &= matching
    return rows.tobytes()


_mask_cache: Memo[tuple[str | None, str | None, str | None, tuple[str, ...]], bytes] = Memo(
    lambda key: _word_mask(*key), 1 << 14
)


def _continues(before: str | None, tag: str) -> bool:
    return tag[0] in "IEL" and (before is None or (before[0] in "BI" and before[2:] == tag[2:]))


def given_tags(sentence: Sentence) -> Iterator[Given]:
    """Convert the chunks to tags, and yield a description of each tag with a function that removes it."""
    sentence.chunks, sentence.partial_chunks = None, known_tags(sentence)
    for i, tag in enumerate(sentence.partial_chunks or ()):
        if tag is not None:
            yield f"word {i + 1} {sentence.words[i]!r} is {tag}", partial(_remove_tag, i)


def _remove_tag(i: int, sentence: Sentence) -> None:
    if sentence.partial_chunks:
        sentence.partial_chunks[i] = None
