"""A tokenised paragraph, with the decisions that split it into sentences."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Mask, offsets_of
from nlpstruct.compiling import kernel
from nlpstruct.document import Sentence
from nlpstruct.scoring.words import flatten

from .tokeniser import SPACES

_IS_SPACE = np.zeros(0x10000, np.bool_)
_IS_SPACE[[ord(c) for c in SPACES]] = True


@dataclass(slots=True)
class Passage:
    """A paragraph, and for each word whether a sentence ends with it.

    Attributes:
        char_offsets: (2, words), where each word starts and ends in `text`.
        attached: the full stops that belong to the word before them.
        forced: the words that end a sentence only because it grew too long.
        unbroken: the words with which no sentence may end.
        markup: the words that are not language.
    """

    words: list[str]
    text: str
    char_offsets: Indices
    ends: list[bool] | None = None
    attached: Set[int] = frozenset()
    forced: Set[int] = frozenset()
    unbroken: Sequence[int] = ()
    markup: Set[int] = frozenset()

    def __len__(self) -> int:
        return len(self.words)

    def copy(self) -> "Passage":
        return replace(self)

    def cuts(self) -> Iterator[tuple[int, int]]:
        """Yield the (start, end) word range of each sentence."""
        ends = compress(range(1, len(self.words)), self.ends or ())
        return pairwise([0, *ends, len(self)])

    def sentence(self, start: int, end: int, start_char: int = 0) -> Sentence:
        """Return a range of words as a sentence. `start_char` is where the passage starts in the input."""
        left, right = int(self.char_offsets[0, start]), int(self.char_offsets[1, end - 1])
        sentence = Sentence(self.words[start:end], self.text[left:right], start_char=start_char + left)
        if self.markup:
            sentence.markup = [word - start for word in range(start, end) if word in self.markup]
        return sentence

    def joined(self, continuations: Set[int]) -> "Passage":
        """Return the passage in which each of these words is part of the word before it."""
        if not continuations:
            return self
        is_first = np.ones(len(self) + 1, np.bool_)
        is_first[list(continuations)] = False
        is_last = is_first[1:]
        char_offsets = np.array([self.char_offsets[0, is_first[:-1]], self.char_offsets[1, is_last]])
        words = [self.text[start:end] for start, end in zip(*char_offsets.tolist(), strict=True)]
        ends = self.ends and list(compress(self.ends, is_last.tolist()))
        forced = {int(is_first[1 : word + 1].sum()) for word in self.forced}
        return Passage(words, self.text, char_offsets, ends, forced=forced)


def passages(texts: Sequence[str], tokenise: Callable[[str], list[str]]) -> list[Passage]:
    """Tokenise the texts, and find the character offsets of all their words at once."""
    words = list(map(tokenise, texts))
    lengths = np.fromiter(map(len, flatten(words)), np.int64)
    joined = "".join(texts).encode("utf-32-le", "surrogatepass")
    firsts, char_offsets = offsets_of(map(len, words)), np.empty((2, len(lengths)), np.int64)
    _locate(
        np.frombuffer(joined, np.uint32),
        offsets_of(map(len, texts)),
        firsts,
        lengths,
        _IS_SPACE,
        char_offsets,
    )
    rows = zip(words, texts, pairwise(firsts.tolist()), strict=True)
    return [Passage(tokens, text, char_offsets[:, first:end]) for tokens, text, (first, end) in rows]


@kernel
def _locate(
    characters: Any, texts: Indices, firsts: Indices, lengths: Indices, is_space: Mask, char_offsets: Indices
) -> None:
    for text in range(len(texts) - 1):
        at = texts[text]
        for word in range(firsts[text], firsts[text + 1]):
            while characters[at] < len(is_space) and is_space[characters[at]]:
                at += 1
            char_offsets[0, word], char_offsets[1, word] = at - texts[text], at - texts[text] + lengths[word]
            at += lengths[word]
