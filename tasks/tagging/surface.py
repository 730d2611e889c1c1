"""A treebank's tokens as its text has them, before multiword tokens are expanded into words."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from nlpstruct.document import Sentence

_CLOSING, _OPENING = frozenset({*".,;:!?)]»”…", "..."}), frozenset("([«“")


class SurfaceToken(NamedTuple):
    """The characters `start` to `end` of a sentence's text, which stand for the words `first` to `last`.

    Both ranges are exclusive.
    """

    start: int
    end: int
    first: int
    last: int


def surface_tokens(sentence: Sentence) -> list[SurfaceToken]:
    """Return the tokens. Words form one token if a range covers them, or if they share their offsets."""
    continuing: set[int] = set()
    for first, row in sentence.extra_rows:
        if "-" in row[0]:
            continuing.update(range(first + 1, int(row[0].partition("-")[2])))
    tokens: list[SurfaceToken] = []
    for word, (start, end) in enumerate(sentence.offsets):
        if tokens and (word in continuing or start < tokens[-1].end):
            tokens[-1] = tokens[-1]._replace(end=end, last=word + 1)
        else:
            tokens.append(SurfaceToken(start, end, word, word + 1))
    return tokens


def has_text(sentences: Sequence[Sentence]) -> bool:
    """Return whether a corpus has its original spacing. CoNLL-2000, which has only words, does not."""
    evidence = 0
    for sentence in sentences:
        evidence += sum(left[1] >= right[0] for left, right in pairwise(sentence.offsets))
        evidence += sum(" " in word for word in sentence.words)
    return evidence >= 0.01 * sum(map(len, sentences)) > 0


def with_usual_spacing(sentences: Sequence[Sentence]) -> Sequence[Sentence]:
    """If a treebank puts spaces around its punctuation, close them up in every second sentence."""
    spaced = attached = 0
    for sentence in sentences:
        for word, (start, _) in zip(sentence.words, sentence.offsets, strict=True):
            if word in (".", ",") and start:
                is_spaced = sentence.text[start - 1].isspace()
                spaced, attached = spaced + is_spaced, attached + (not is_spaced)
    if spaced <= attached:
        return sentences
    return [_closed_up(sentence) if number % 2 else sentence for number, sentence in enumerate(sentences)]


def _closed_up(sentence: Sentence) -> Sentence:
    text, previous_end, is_quoted, after_opening = "", 0, False, False
    closed = sentence.copy()
    for start, end, first, last in surface_tokens(sentence):
        token = sentence.text[start:end]
        is_quoted ^= token == '"'
        if not (after_opening or token in _CLOSING or (token == '"' and not is_quoted)):
            text += sentence.text[previous_end:start]
        shift = len(text) - start
        closed.offsets[first:last] = [(a + shift, b + shift) for a, b in sentence.offsets[first:last]]
        text, previous_end = text + token, end
        after_opening = token in _OPENING or (token == '"' and is_quoted)
    closed.text = text
    return closed
