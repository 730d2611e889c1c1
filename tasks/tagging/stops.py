"""Full stops that may belong to the word before them."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from nlpstruct.arrays import Indices
from nlpstruct.document import Sentence
from nlpstruct.scoring import Table
from nlpstruct.scoring.words import Memo, code, flatten
from nlpstruct.spelling import normalise

from .passage import Passage
from .tokeniser import Tokeniser, has_bare_stop

FIELDS = ("stop", "spelling", "following")
"""The attributes of a stop. `features.STOPS` explains them."""

VOWELS = re.compile("[aeiouy]")


class Stops:
    """Describes the full stops that directly follow a word. `usual` has the tags of the frequent words."""

    def __init__(self, tokeniser: Tokeniser, usual: Mapping[str, str]) -> None:
        self.tokeniser, self.usual = tokeniser, usual
        self._described = Memo(self._describe)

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
        is_listed = word.isalnum() and any(map(self.tokeniser.is_abbreviation, (word, word.lower())))
        kind = 1 + is_listed if word.isalnum() else 0
        if word[:1].isdigit():
            kind *= 3
        has_vowel = bool(VOWELS.search(word[1:].lower()))
        spelling = 1 + has_vowel + 2 * (word.lower() in self.usual) + 4 * min(len(word), 6)
        return kind, spelling, 2 if kind == 2 and word.istitle() and len(word) > 1 else self.is_common(word)

    def is_common(self, word: str) -> bool:
        """Return whether this is a frequent word that is capitalised although it is never a name."""
        tags = self.usual.get(word.lower(), "")
        return word.istitle() and bool(tags) and "NNP" not in tags and "PROPN" not in tags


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
