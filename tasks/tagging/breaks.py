"""Sentence boundary detection within a paragraph."""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Mask, Scores, offsets_of
from nlpstruct.document import Sentence
from nlpstruct.predictor import Predictor
from nlpstruct.runtime.compiling import kernel
from nlpstruct.scoring import Block, Head, Items, Problem, word_table
from nlpstruct.scoring.words import flatten
from nlpstruct.structures import Choice
from nlpstruct.task import Run, Step

from . import features, layout
from .tokeniser import SPACES, tokeniser

_MAX_UNSPLIT_WORDS = 250
"""A stretch of more words than this without a sentence end, as in a transcript, is split by force."""
_SHORTEST_PART, _LONGEST_PART = 5, 40

_FOOTNOTE = re.compile(r"\[\d+\]")
_IS_SPACE = np.zeros(0x10000, np.bool_)
_IS_SPACE[[ord(c) for c in SPACES]] = True
_NEVER, _ALWAYS = (True, False), (False, True)


@dataclass(slots=True)
class Passage:
    """A paragraph, and for each word whether a sentence ends with it.

    `char_offsets` (2, words) holds where each word starts and ends in `text`. `forced` holds the words that
    end a sentence only because it grew too long.
    """

    words: list[str]
    text: str
    char_offsets: Indices
    ends: list[bool] | None = None
    forced: Set[int] = frozenset()

    def __len__(self) -> int:
        return len(self.words)

    def copy(self) -> "Passage":
        return replace(self)

    def cuts(self) -> Iterator[tuple[int, int]]:
        """Yield the (start, end) word range of each sentence."""
        ends = compress(range(1, len(self.words)), self.ends or ())
        return pairwise([0, *ends, len(self)])


def passages(texts: Sequence[str], language: str) -> list[Passage]:
    """Tokenise the texts, and find the character offsets of all their words at once."""
    words = list(map(tokeniser(language), texts))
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


class Breaks(Step[Passage]):
    name = "breaks"
    metric = "F1"
    cross_validated = False

    def __init__(self, language: str) -> None:
        self._language = language

    def blocks(self) -> dict[str, Block]:
        return {"options": Block(features.BREAKS, [[], ["break"]], bits=19)}

    def heads(self) -> dict[str, Head]:
        """Use no encoder, since it reads sentences only after this step has found them."""
        return {}

    def training_examples(self, examples: Sequence[Sentence]) -> list[Passage]:
        laid_out = list(layout.random_layouts(examples))
        tokenised = passages([text for text, _ in laid_out], self._language)
        for passage, (_, starts) in zip(tokenised, laid_out, strict=True):
            passage.ends = [start in starts for start in passage.char_offsets[0, 1:].tolist()] + [True]
        return [passage for passage in tokenised if passage.words]

    def build_problem(self, examples: Sequence[Passage], run: Run) -> Problem:
        table = word_table(examples)
        starts, ends = np.concatenate([passage.char_offsets for passage in examples], axis=1)
        values = np.zeros((5, len(table)), np.int32)
        values[0] = np.arange(len(table))
        values[1, :-1] = starts[1:] > ends[:-1]
        for passage, first in zip(examples, table.offsets.tolist(), strict=False):
            for word, *description in layout.line_ends(passage.text, passage.char_offsets[0]):
                values[1:, first + word] = 2, *description
        structure = Choice(np.arange(len(table) + 1), 2)
        problem = Problem(
            structure, {"options": Items(table, ("here", "gap", "fullness", "length", "look"), values)}
        )
        if all(passage.ends is not None for passage in examples):
            final = np.array([end for passage in examples for end in passage.ends or ()])
            problem.compatible = np.column_stack([~final, final])
            problem.compatible[table.offsets[1:] - 1] = True  # The end of a passage is no evidence.
            problem.compatible = problem.compatible.ravel()
        else:
            problem.allowed = _allowed(examples, table.offsets).ravel()
        return problem

    def write(self, examples: Sequence[Passage], problem: Problem, parts: Indices) -> None:
        ends = (parts % 2 == 1).tolist()
        start = 0
        for passage in examples:
            passage.ends = ends[start : start + len(passage.words)]
            start += len(passage.words)
            passage.ends[-1] = True

    def erase(self, example: Passage) -> None:
        example.ends = None

    def measure(self, gold: Sequence[Passage], system: Sequence[Passage]) -> float:
        expected, predicted = (
            {(n, *cut) for n, p in enumerate(side) for cut in p.cuts()} for side in (gold, system)
        )
        return 200 * len(expected & predicted) / max(len(expected) + len(predicted), 1)


class BreakPredictor(Predictor[Passage]):
    def find(self, examples: Sequence[Passage]) -> None:
        """Predict the sentence ends, and then split overlong sentences at the likeliest points."""
        self.predict(examples, Run())
        for passage in examples:
            if len(passage) <= _MAX_UNSPLIT_WORDS:
                continue
            overlong = [(start, end) for start, end in passage.cuts() if end - start > _MAX_UNSPLIT_WORDS]
            if overlong and passage.ends:
                scores = self.scorer.score(self.build_problem([passage], Run())).reshape(-1, 2)
                odds = scores[:, 1] - scores[:, 0]
                passage.forced = {
                    word for start, end in overlong for word in _forced_breaks(odds, start, end)
                }
                passage.ends = [ends or word in passage.forced for word, ends in enumerate(passage.ends)]


def _forced_breaks(odds: Scores, start: int, end: int) -> Iterator[int]:
    """Yield, from left to right, the likeliest boundaries that give sentences of a normal length."""
    while end - start > _LONGEST_PART:
        last = min(start + _LONGEST_PART, end - _SHORTEST_PART) - 1
        # Of equal odds the latest wins, so that monotonous text is not shredded.
        start = last + 1 - int(odds[last : start + _SHORTEST_PART - 2 : -1].argmax())
        yield start - 1


def _allowed(batch: Sequence[Passage], offsets: Indices) -> Mask:
    """Return a mask in which list items start sentences and footnote marks stay with the one before."""
    allowed = np.ones((offsets[-1], 2), np.bool_)
    for passage, first in zip(batch, offsets.tolist(), strict=False):
        if passage.text.isprintable() and "]" not in passage.text:
            continue
        rows = allowed[first : first + len(passage)]
        if "]" in passage.text:
            for i, word in enumerate(passage.words[1:], 1):
                if _FOOTNOTE.fullmatch(word):
                    final = passage.words[i - 1] in (".", "!", "?") or not rows[i - 1, 0]
                    rows[i - 1] = _NEVER
                    rows[i] = _ALWAYS if final else _NEVER
        for start, end in layout.list_items(passage.text, passage.char_offsets[0]):
            rows[start:end] = _NEVER
            rows[max(start - 1, 0) : start] = _ALWAYS
    return allowed
