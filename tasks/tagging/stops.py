"""Full stops that may belong to the word before them: their attributes, and more examples of them."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nlpstruct.arrays import Indices
from nlpstruct.document import Sentence
from nlpstruct.runtime.spelling import normalise
from nlpstruct.scoring import Table
from nlpstruct.scoring.words import Memo, code, flatten

from .passage import Passage
from .tokeniser import Tokeniser, has_bare_stop

FIELDS = ("stop", "spelling", "following")
"""The attributes of a stop. `features.STOPS` explains them."""

_VOWELS = re.compile("[aeiouy]")
_OPENERS = 60
_CAPITALS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"


class Stops:
    """Describes the full stops that directly follow a word. `usual` has the tags of the frequent words."""

    def __init__(self, tokeniser: Tokeniser, usual: Mapping[str, str]) -> None:
        self._tokeniser, self._usual = tokeniser, usual
        self._described = Memo(self._describe)

    @cached_property
    def _long_words(self) -> list[str]:
        return [word for word in self._usual if len(word) > 5 and word.isalpha()] or ["professor"]

    def attributes(self, table: Table, gaps: Indices) -> Indices:
        """Return the `FIELDS` of each word, which are 0 except at such a stop."""
        values = np.zeros((len(FIELDS), len(table)), np.int64)
        touching = (table["form"][1:] == code(".")) & (gaps[:-1] == 0) & (np.diff(table.owners) == 0)
        places = np.flatnonzero(touching) + 1
        if len(places):
            words = [*flatten(table.words), "."]
            values[2, places] = [self._described[words[i + 1]][2] for i in places.tolist()]
            values[2, table.offsets[1:] - 1] = 0
            values[:2, places] = np.transpose([self._described[words[i - 1]][:2] for i in places.tolist()])
        return values

    def _describe(self, word: str) -> tuple[int, int, int]:
        """Return the `stop` and `spelling` of a stop after a word, and the `following` of one before it."""
        word = normalise(word)
        is_listed = word.isalnum() and any(map(self._tokeniser.is_abbreviation, (word, word.lower())))
        kind = 1 + is_listed if word.isalnum() else 0
        if word[:1].isdigit():
            kind *= 3
        has_vowel = bool(_VOWELS.search(word[1:].lower()))
        spelling = 1 + has_vowel + 2 * (word.lower() in self._usual) + 4 * min(len(word), 6)
        return kind, spelling, 2 if kind == 2 and word.istitle() and len(word) > 1 else self._is_common(word)

    def augment(self, passages: Sequence[Passage]) -> list[Passage]:
        """Return altered copies with the cases of which treebanks have too few.

        Those are unlisted abbreviations, initials and titles, sentences that end in a letter or in what
        might be an abbreviation, and missing spaces between sentences.
        """
        rng = random.Random(0)
        used = {p.words[stop - 1] for p in passages for stop in p.attached}
        ambiguous = [word for word in self._tokeniser.abbreviations if word not in used and word.istitle()]
        first_words = Counter(p.words[start] for p in passages for start, _ in p.cuts())
        openers = {word for word, _ in first_words.most_common(_OPENERS)}
        return [
            _from_words(list(self._altered(_words_of(p), ambiguous, openers, rng))) for p in passages[::3]
        ]

    def _altered(
        self, words: list["_Word"], ambiguous: list[str], openers: set[str], rng: random.Random
    ) -> Iterator["_Word"]:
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
                endings = [*_CAPITALS, *ambiguous] if after.text in openers else _CAPITALS
                yield replace(word, text=rng.choice(endings)) if draw < 0.1 and not starts_sentence else word
            elif is_letters and is_spaced and len(word.text) > 5 and draw < _abbreviation_rate(following):
                yield _Word(_abbreviated(word.text, rng), "")
                yield _Word(".", " ", attached=True)
            elif is_spaced and before_name and draw < 0.05 and self._fits_initials(word.text, following.text):
                yield word
                for initial in rng.choices(_CAPITALS, k=rng.choice((1, 1, 2))):
                    yield from (_Word(initial, ""), _Word(".", " ", attached=True))
            elif before_name and draw > 0.97:
                yield word
                invented = _abbreviated(rng.choice(self._long_words), rng)
                title = rng.choice(ambiguous or [invented]) if draw > 0.98 else invented
                yield from (_Word(title.capitalize(), ""), _Word(".", " ", attached=True))
            else:
                yield word
            starts_sentence = word.ends
        yield words[-1]

    def _fits_initials(self, word: str, following: str) -> bool:
        """A common word can be a surname, as in "Ann B. Little", but hardly without a first name."""
        return not self._is_common(following) or (word.istitle() and not self._is_common(word))

    def _is_common(self, word: str) -> bool:
        """Return whether this is a frequent word that is capitalised although it is never a name."""
        tags = self._usual.get(word.lower(), "")
        return word.istitle() and bool(tags) and "NNP" not in tags and "PROPN" not in tags


@dataclass(slots=True)
class _Word:
    text: str
    gap: str
    ends: bool = False
    attached: bool = False


def _abbreviation_rate(following: _Word) -> float:
    """Abbreviations are commonest before a number or a letter, as in "Fig. 3" and "Apt. B"."""
    is_label = following.text[0].isdigit() or (following.text in _CAPITALS and following.text != "I")
    return 0.5 if is_label else 0.01


def _abbreviated(word: str, rng: random.Random) -> str:
    """Shorten a word to some of its consonants ("Bldg"), or to a beginning that ends in two ("Dist")."""
    beginning = re.match(r".{1,3}?[^aeiouy]{2}", word)
    if beginning and rng.random() < 0.15:
        return beginning[0]
    short = (word[0] + _VOWELS.sub("", word[1:]))[: rng.choice((2, 3, 4))]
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


def gold_attached(passage: Passage, sentences: Iterable[Sentence]) -> set[int]:
    """Return the stops of a laid-out passage that are part of a longer word in its sentences."""
    belongs: list[bool] = []
    for sentence in sentences:
        spans = zip(sentence.words, sentence.offsets, strict=True)
        final = {end - 1 for word, (_, end) in spans if has_bare_stop(word)}
        belongs += [stop.start() in final for stop in re.finditer(r"\.", sentence.text)]
    stops = zip(re.finditer(r"\.", passage.text), belongs, strict=True)
    places = {stop.start() for stop, is_attached in stops if is_attached}
    starts = passage.char_offsets[0].tolist()
    return {i for i, word in enumerate(passage.words) if word == "." and starts[i] in places}


def detached(passage: Passage) -> tuple[Passage, list[int]]:
    """Split the stops off given words such as "Dr.". Also return the given word at each new position."""
    split = [i for i, word in enumerate(passage.words) if word[-1:] == "." and has_bare_stop(word)]
    origins = sorted([*range(len(passage)), *split])
    words, char_offsets = [passage.words[i] for i in origins], passage.char_offsets[:, origins]
    firsts = [word + count for count, word in enumerate(split)]
    for first in firsts:
        words[first : first + 2] = words[first][:-1], "."
        char_offsets[1, first] = char_offsets[0, first + 1] = char_offsets[1, first] - 1
    return Passage(words, passage.text, char_offsets, unbroken=firsts), origins
