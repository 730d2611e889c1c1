"""Training examples of the full stops of which treebanks have too few."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase

import numpy as np

from .passage import Passage
from .stops import VOWELS, Stops

_OPENERS = 60
"""So many of the commonest first words count as sure signs of a new sentence."""


@dataclass(slots=True)
class _Word:
    text: str
    gap: str
    ends: bool = False
    attached: bool = False


def augment(passages: Sequence[Passage], stops: Stops) -> list[Passage]:
    """Return altered copies of a third of the passages.

    They have unlisted abbreviations, initials and titles, sentences that end in a letter or in what might
    be an abbreviation, and missing spaces between sentences.
    """
    editor = _Editor(passages, stops)
    return [_from_words(list(editor.altered(_words_of(passage)))) for passage in passages[::3]]


class _Editor:
    def __init__(self, passages: Sequence[Passage], stops: Stops) -> None:
        self._rng, self._is_common = random.Random(0), stops.is_common
        used = {p.words[stop - 1] for p in passages for stop in p.attached}
        self._unseen = [word for word in stops.tokeniser.abbreviations if word not in used and word.istitle()]
        first_words = Counter(p.words[start] for p in passages for start, _ in p.cuts())
        self._openers = {word for word, _ in first_words.most_common(_OPENERS)}
        self._long_words = [word for word in stops.usual if len(word) > 5 and word.isalpha()] or ["professor"]

    def altered(self, words: list[_Word]) -> Iterator[_Word]:
        rng = self._rng
        starts_sentence = True
        for word, following, after in zip(words, words[1:], [*words[2:], words[-1]], strict=False):
            is_spaced = word.gap == " " and not word.ends
            is_letters = word.text.isascii() and word.text.isalpha()
            before_stop = is_letters and following.text == "." and not word.gap
            is_capitalised = following.text.istitle() and len(following.text) > 2 and bool(word.gap)
            is_capitalised = is_capitalised and not after.attached
            before_name = is_capitalised and not (word.ends and self._is_common(following.text))
            draw = rng.random()
            if word.ends and word.text in '.?!")' and following.text.istitle() and draw < 0.15:
                yield replace(word, gap="") if word.gap == " " else word
            elif before_stop and following.ends and not following.attached and self._is_common(after.text):
                # A listed abbreviation may be a title, so it ends a sentence only before a usual opener.
                endings = (
                    [*ascii_uppercase, *self._unseen] if after.text in self._openers else ascii_uppercase
                )
                yield replace(word, text=rng.choice(endings)) if draw < 0.1 and not starts_sentence else word
            elif is_letters and is_spaced and len(word.text) > 5 and draw < _abbreviation_rate(following):
                yield _Word(_abbreviated(word.text, rng), "")
                yield _Word(".", " ", attached=True)
            elif is_spaced and before_name and draw < 0.05 and self._fits_initials(word.text, following.text):
                yield word
                for initial in rng.choices(ascii_uppercase, k=rng.choice((1, 1, 2))):
                    yield from (_Word(initial, ""), _Word(".", " ", attached=True))
            elif before_name and draw > 0.97:
                yield word
                invented = _abbreviated(rng.choice(self._long_words), rng)
                title = rng.choice(self._unseen or [invented]) if draw > 0.98 else invented
                yield from (_Word(title.capitalize(), ""), _Word(".", " ", attached=True))
            else:
                yield word
            starts_sentence = word.ends
        yield words[-1]

    def _fits_initials(self, word: str, following: str) -> bool:
        """A common word can be a surname, as in "Ann B. Little", but hardly without a first name."""
        return not self._is_common(following) or (word.istitle() and not self._is_common(word))


def _abbreviation_rate(following: _Word) -> float:
    """Abbreviations are commonest before a number or a letter, as in "Fig. 3" and "Apt. B"."""
    is_label = following.text[0].isdigit() or (following.text in ascii_uppercase and following.text != "I")
    return 0.5 if is_label else 0.01


def _abbreviated(word: str, rng: random.Random) -> str:
    """Shorten a word to some of its consonants ("Bldg"), or to a beginning that ends in two ("Dist")."""
    beginning = re.match(r".{1,3}?[^aeiouy]{2}", word)
    if beginning and rng.random() < 0.15:
        return beginning[0]
    short = (word[0] + VOWELS.sub("", word[1:]))[: rng.choice((2, 3, 4))]
    return short.capitalize() if rng.random() < 0.4 else short


def _words_of(passage: Passage) -> list[_Word]:
    starts, ends = passage.char_offsets.tolist()
    gaps = (passage.text[end:start] for end, start in zip(ends, [*starts[1:], ends[-1]], strict=True))
    rows = enumerate(zip(passage.words, gaps, passage.ends or (), strict=True))
    return [_Word(word, gap, is_end, i in passage.attached) for i, (word, gap, is_end) in rows]


def _from_words(words: list[_Word]) -> Passage:
    edges = np.cumsum([0, *(len(part) for word in words for part in (word.text, word.gap))])
    return Passage(
        [word.text for word in words],
        "".join(word.text + word.gap for word in words),
        edges[:-1].reshape(-1, 2).T,
        [word.ends for word in words],
        {i for i, word in enumerate(words) if word.attached},
    )
