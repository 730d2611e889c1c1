"""Align CoNLL-U's forms, ranges and `SpaceAfter=No` with a sentence's text."""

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
    """Return the sentence's text and the words' offsets. The text is rebuilt unless the tokens match it."""
    tokens, token_misc = list(words), list(misc)
    for start, end, form, field in reversed(ranges):
        tokens[start:end], token_misc[start:end] = [form], [field]
    if text is None or (offsets := _match_tokens(tokens, text)) is None:
        spaces = ["" if NO_SPACE in field.split("|") else " " for field in token_misc[:-1]]
        text, offsets = "", []
        for token, space in zip(tokens, [*spaces, ""], strict=True):
            offsets.append((len(text), len(text) + len(token)))
            text += token + space
    for start, end, form, _ in ranges:
        offsets[start : start + 1] = _word_offsets(words[start:end], form, offsets[start])
    return text, offsets


def _match_tokens(tokens: Sequence[str], text: str) -> list[tuple[int, int]] | None:
    """Return the tokens' offsets, or None unless the text consists of them and white space."""
    offsets = []
    end = 0
    for token in tokens:
        start = text.find(token, end)
        if start != end and (start < 0 or not text[end:start].isspace()):
            return None
        end = start + len(token)
        offsets.append((start, end))
    return offsets if end == len(text) else None


def _word_offsets(words: Sequence[str], form: str, whole: tuple[int, int]) -> list[tuple[int, int]]:
    """Return the offsets of a multiword token's words. They share its offsets unless they spell it."""
    parts = _match_tokens(words, form)
    return [(whole[0] + start, whole[0] + end) for start, end in parts] if parts else [whole] * len(words)
