"""Alignment of two analyses of one text, as the CoNLL 2018 shared task does.

Where the words differ, a position is a number of characters into the text without its white space.
Where they are the same, it is a word index.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError

_CONTEXT = 5


class _Token(NamedTuple):
    """A surface token, which holds the words `first` to `last` (exclusive) of a side."""

    form: str
    first: int
    last: int
    multiword: bool


class _Extent(NamedTuple):
    """The characters of the token that a word belongs to."""

    start: int
    end: int
    multiword: bool


class Side:
    """The gold data or a system's output, with its words numbered across sentences.

    Attributes:
        starts: the number of each sentence's first word, and at the end the number of words.
        positions: where each word starts, and at the end where the last one ends.
    """

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self.sentences = sentences
        self.words = [word for sentence in sentences for word in sentence.words]
        self.starts = [0, *accumulate(map(len, sentences))]
        self.positions: Sequence[float] = range(len(self.words) + 1)

    def __iter__(self) -> Iterator[tuple[Sentence, int]]:
        """Yield each sentence with the index of its first word."""
        return zip(self.sentences, self.starts, strict=False)

    def place(self, start: int, end: int) -> tuple[float, float]:
        """Return the positions of the words `start` to `end` (exclusive), comparable across sides."""
        return self.positions[start], self.positions[end]

    @cached_property
    def tokens(self) -> list[_Token]:
        ranges = {}
        for sentence, start in self:
            for _, row in sentence.extra_rows:
                first, dash, last = row[0].partition("-")
                if dash:
                    token = _Token(_without_spaces(row[1]), start + int(first) - 1, start + int(last), True)
                    ranges[token.first] = token
        tokens, i = [], 0
        while i < len(self.words):
            tokens.append(ranges.get(i) or _Token(_without_spaces(self.words[i]), i, i + 1, False))
            i = tokens[-1].last
        return tokens

    def measure_in_characters(self) -> list[_Extent]:
        """Make `positions` count characters, and return each word's extent."""
        positions: list[float] = []
        extents = []
        start = 0
        for form, first, last, multiword in self.tokens:
            words = [_without_spaces(word) for word in self.words[first:last]]
            if "".join(words) == form:
                positions += accumulate(map(len, words[:-1]), initial=start)
            else:
                # No character of "du" is where "le" starts, so its words get fractions of the first.
                positions += [start + i / len(words) for i in range(len(words))]
            extents += [_Extent(start, start + len(form), multiword)] * len(words)
            start += len(form)
        self.positions = [*positions, start]
        return extents


class Alignment:
    """A word alignment between gold and system sentences with the same text.

    Attributes:
        gold_word: for each system word, the gold word that it stands for, or None.
        gold_sentence: for each system word, the gold sentence in which it starts.
    """

    def __init__(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> None:
        self.gold, self.system = Side(gold), Side(system)
        self.gold_word: Sequence[int | None] = range(len(self.gold.words))
        if self.gold.words != self.system.words:
            _check_texts(self.gold, self.system)
            pairs = dict(_pair_words(self.gold, self.system))
            self.gold_word = [pairs.get(i) for i in range(len(self.system.words))]
        starts = [self.gold.positions[start] for start in self.gold.starts[:-1]]
        self.gold_sentence = [bisect_right(starts, position) - 1 for position in self.system.positions[:-1]]

    def sentence_index(self, side: Side, word: int) -> int:
        """Return the index of the gold sentence in which a word of either side is counted."""
        return self.gold_sentence[word] if side is self.system else bisect_right(side.starts, word) - 1


def _without_spaces(form: str) -> str:
    return "".join(form.split())


def _pair_words(gold: Side, system: Side) -> Iterator[tuple[int, int]]:
    """Yield the (system, gold) words that cover the same characters, or match in multiword tokens."""
    gold_extents, system_extents = gold.measure_in_characters(), system.measure_in_characters()
    g = s = 0
    while g < len(gold_extents) and s < len(system_extents):
        if not (gold_extents[g].multiword or system_extents[s].multiword):
            if gold_extents[g] == system_extents[s]:
                yield s, g
                g, s = g + 1, s + 1
            elif gold_extents[g].start <= system_extents[s].start:
                g += 1
            else:
                s += 1
            continue
        # A plain word that starts before the multiword token has no partner in it.
        end = gold_extents[g].end if gold_extents[g].multiword else system_extents[s].end
        if not system_extents[s].multiword and system_extents[s].start < gold_extents[g].start:
            s += 1
        elif not gold_extents[g].multiword and gold_extents[g].start < system_extents[s].start:
            g += 1
        first_g, first_s = g, s
        while _is_within(gold_extents, g, end) or _is_within(system_extents, s, end):
            if s == len(system_extents) or (
                g < len(gold_extents) and gold_extents[g].start <= system_extents[s].start
            ):
                extent, g = gold_extents[g], g + 1
            else:
                extent, s = system_extents[s], s + 1
            if extent.multiword:
                end = max(end, extent.end)
        for i, j in _common_subsequence(gold.words[first_g:g], system.words[first_s:s]):
            yield first_s + j, first_g + i


def _is_within(extents: list[_Extent], i: int, end: int) -> bool:
    """Return whether a word belongs to the run of multiword tokens that so far ends at `end`."""
    return i < len(extents) and (extents[i].start < end if extents[i].multiword else extents[i].end <= end)


def _common_subsequence(gold: list[str], system: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the index pairs of a longest common subsequence, ignoring case. Ties skip the gold word."""
    gold, system = ([_without_spaces(word).lower() for word in words] for words in (gold, system))
    longest = [[0] * (len(system) + 1) for _ in range(len(gold) + 1)]
    for i in reversed(range(len(gold))):
        for j in reversed(range(len(system))):
            skipping = max(longest[i + 1][j], longest[i][j + 1])
            longest[i][j] = longest[i + 1][j + 1] + 1 if gold[i] == system[j] else skipping
    i = j = 0
    while i < len(gold) and j < len(system):
        if gold[i] == system[j]:
            yield i, j
            i, j = i + 1, j + 1
        elif longest[i][j] == longest[i + 1][j]:
            i += 1
        else:
            j += 1


def _check_texts(gold: Side, system: Side) -> None:
    texts = ["".join(token.form for token in side.tokens) for side in (gold, system)]
    if texts[0] == texts[1]:
        return
    differences = (i for i, (a, b) in enumerate(zip(*texts, strict=False)) if a != b)
    position = next(differences, min(map(len, texts)))
    gold_text, system_text = _describe_position(gold, position), _describe_position(system, position)
    raise InputError(f"the texts differ: the gold text {gold_text}, but the system's {system_text}")


def _describe_position(side: Side, position: int) -> str:
    """Describe the text and the location of a character position, for an error message."""
    if not side.tokens:
        return "is empty"
    index = bisect_right(list(accumulate(len(token.form) for token in side.tokens)), position)
    ended = index == len(side.tokens)
    word = side.tokens[index - ended].first
    number = bisect_right(side.starts, word)
    sentence = side.sentences[number - 1]
    where = f"sentence {number}, word {word - side.starts[number - 1] + 1}"
    if sentence.source:
        where = f"{sentence.source}{f':{sentence.line}' if sentence.line else ''}, {where}"
    shown = side.tokens[-_CONTEXT:] if ended else side.tokens[index : index + _CONTEXT]
    return f"{'ends with' if ended else 'has'} {' '.join(token.form for token in shown)!r} ({where})"
