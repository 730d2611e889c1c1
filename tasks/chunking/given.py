"""What is known of a sentence's chunks, as masks on their brackets."""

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
    """A tag or None for each word; whole chunks are spelt in BIOES."""
    if sentence.chunks is None:
        return sentence.partial_chunks
    return [tag or "O" for tag in open_tags(len(sentence), sentence.chunks)]


def masks(sentences: Sequence[Sentence], types: tuple[str, ...]) -> Mask:
    """What the known tags leave of each word's opening and closing bracket and type: (words, 3, types)."""
    rows = bytearray()
    for sentence in sentences:
        tags = known_tags(sentence) or [None] * len(sentence)
        rows += b"".join(map(_masks.__getitem__, zip(["O", *tags], tags, [*tags[1:], "O"], repeat(types))))
    return np.frombuffer(rows, np.bool_).reshape(-1, 3, len(types))


def _mask(before: str | None, tag: str | None, after: str | None, types: tuple[str, ...]) -> bytes:
    """`I-` continues a chunk unless the word before is known to end or to differ.

    A type that the model lacks may be scored as any type.
    """
    opens, closes, inside = rows = np.ones((3, len(types)), np.bool_)
    if after is not None and _continues(tag, after):
        closes[1:] = False
    if tag is not None:
        columns = np.arange(len(types))
        fits = columns == types.index(tag[2:]) if tag[2:] in types else columns > 0  # "O" has the type "".
        inside &= fits
        rows[:2, 1:] &= fits[1:]
        opens &= columns == 0 if _continues(before, tag) else fits
        # The structure would see to the end of a chunk, but a local trainer sees only these masks.
        if tag[0] in "ESLU" or (after is not None and not _continues(tag, after)):
            closes &= fits
    return rows.tobytes()


_masks: Memo[tuple[str | None, str | None, str | None, tuple[str, ...]], bytes] = Memo(
    lambda key: _mask(*key), 1 << 14
)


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
