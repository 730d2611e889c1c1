"""How CoNLL-U's forms, ranges and `SpaceAfter=No` spell a sentence's text."""

from collections.abc import Sequence
from typing import NamedTuple

NO_SPACE = "SpaceAfter=No"


class Range(NamedTuple):
    """A multiword token: the words `start` to `end` (exclusive), and its own FORM and MISC."""

    start: int
    end: int
    form: str
    misc: str


def align(
    words: Sequence[str], misc: Sequence[str], ranges: Sequence[Range], text: str | None
) -> tuple[str, list[tuple[int, int]]]:
    """The sentence's text (the given one if the tokens fit it, else rebuilt) and the words' offsets."""
    tokens, notes = list(words), list(misc)
    for start, end, form, note in reversed(ranges):
        tokens[start:end], notes[start:end] = [form], [note]
    if text is None or (offsets := _fit(tokens, text)) is None:
        spaces = ["" if NO_SPACE in note.split("|") else " " for note in notes[:-1]]
        text, offsets = "", []
        for token, space in zip(tokens, [*spaces, ""], strict=True):
            offsets.append((len(text), len(text) + len(token)))
            text += token + space
    for start, end, form, _ in ranges:
        offsets[start : start + 1] = _share(words[start:end], form, offsets[start])
    return text, offsets


def _fit(tokens: Sequence[str], text: str) -> list[tuple[int, int]] | None:
    """The tokens' offsets, if the text holds them and nothing else but white space."""
    offsets = []
    end = 0
    for token in tokens:
        start = text.find(token, end)
        if start != end and (start < 0 or not text[end:start].isspace()):
            return None
        end = start + len(token)
        offsets.append((start, end))
    return offsets if end == len(text) else None


def _share(words: Sequence[str], form: str, whole: tuple[int, int]) -> list[tuple[int, int]]:
    parts = _fit(words, form)
    return [(whole[0] + start, whole[0] + end) for start, end in parts] if parts else [whole] * len(words)
