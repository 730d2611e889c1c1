"""Variants of training sentences that are common in real text and rare in corpora."""

from collections.abc import Callable
from itertools import chain

import numpy as np

from nlpstruct.document import Sentence
from nlpstruct.editing import copy_annotation
from nlpstruct.semantics.head_words import has_head_words

_WITHOUT_STOP_SHARE = 0.08
_LIST_ITEM_SHARE = 0.02
_BULLETS = ("-", "-", "*", "•", "#", ">", "+")
_MIN_TITLED_LETTERS = 4


def _in_title_case(word: str) -> str:
    return word[0].upper() + word[1:] if len(word) >= _MIN_TITLED_LETTERS else word


_CASINGS: list[tuple[float, Callable[[str], str]]] = [
    (0.05, str.lower),
    (0.06, str.upper),
    (0.075, _in_title_case),
]
"""Each change of case, with the cumulative share of the sentences that get it."""


def vary(sentence: Sentence, random: np.random.Generator) -> Sentence:
    """Usually return the sentence, and at times a copy in another case, with a bullet or without its stop."""
    if random.random() < _LIST_ITEM_SHARE and _has_loose_stop(sentence):
        sentence = _as_list_item(sentence, _BULLETS[random.integers(len(_BULLETS))])
    if random.random() < _WITHOUT_STOP_SHARE and _has_loose_stop(sentence):
        s = sentence = sentence.copy()
        for column in (s.words, s.lemmas, s.upos, s.xpos, s.feats, s.heads, s.deprels):
            column.pop()
    draw = random.random()
    if change := next((change for share, change in _CASINGS if draw < share), None):
        sentence = sentence.copy()
        sentence.words = list(map(change, sentence.words))
    return sentence


def _as_list_item(sentence: Sentence, bullet: str) -> Sentence:
    """Open the sentence with a bullet or a heading's mark, which is attached as its stop is."""
    if sentence.constituency or has_head_words([sentence]):
        return sentence
    item = Sentence([bullet, *sentence.words])
    copy_annotation(sentence, item, {word: word + 1 for word in range(len(sentence))})
    item.upos[0], item.heads[0], item.deprels[0] = item.upos[-1], item.heads[-1], item.deprels[-1]
    return item


def _has_loose_stop(sentence: Sentence) -> bool:
    """Return whether the sentence ends in a stop that no annotation refers to."""
    last, frames = len(sentence) - 1, sentence.frames or ()
    if (
        not last
        or sentence.words[last] not in (".", "?", "!")
        or sentence.partial_chunks
        or sentence.partial_spans
    ):
        return False
    spans = chain(
        sentence.chunks or (),
        sentence.mentions or (),
        *sentence.spans.values(),
        *(frame.arguments for frame in frames),
    )
    words = chain(sentence.heads, *(frame.predicate_tokens for frame in frames))
    return last not in words and all(span.end <= last for span in spans)
