"""Where sentences end within a paragraph."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

import numpy as np

from nlpstruct.arrays import Indices, Mask
from nlpstruct.document import Sentence
from nlpstruct.scoring import Block, Items, Problem, word_table
from nlpstruct.structures import Choice
from nlpstruct.task import Run, Step

from . import features, layout
from .tokeniser import tokeniser

LONGEST_SENTENCE = 250
"""Raw text that runs on for more words than this is cut, since parsing takes quadratic time."""

_FOOTNOTE = re.compile(r"\[\d+\]")
_NEVER, _ALWAYS = (True, False), (False, True)


class Passage(Sentence):
    """A paragraph, and for each word whether a sentence ends with it."""

    ends: list[bool] | None = None

    def cuts(self) -> Iterator[tuple[int, int]]:
        """The words of each sentence, as (start, end)."""
        ends = [i for i, final in enumerate(self.ends or (), 1) if final and i < len(self)]
        for start, end in pairwise([0, *ends, len(self)]):
            while end - start > LONGEST_SENTENCE:
                limit = start + LONGEST_SENTENCE
                marks = (i for i in range(limit, limit - 100, -1) if not self.words[i - 1][-1].isalnum())
                cut = next(marks, limit)
                yield start, cut
                start = cut
            yield start, end


class Breaks(Step[Passage]):
    name = "breaks"
    metric = "F1"
    cross_validated = False

    def __init__(self, language: str) -> None:
        self._language = language

    def blocks(self) -> dict[str, Block]:
        return {"options": Block(features.BREAKS, [[], ["break"]], bits=19)}

    def lessons(self, examples: Sequence[Sentence]) -> list[Passage]:
        passages = []
        for text, starts in layout.imitate(examples):
            words, offsets = tokeniser(self._language)(text)
            passage = Passage(words, text, offsets)
            passage.ends = [start in starts for start, _ in offsets[1:]] + [True]
            passages.append(passage)
        return [passage for passage in passages if passage.words]

    def pose(self, examples: Sequence[Passage], run: Run) -> Problem:
        table = word_table(examples)
        edges = np.fromiter(chain.from_iterable(chain.from_iterable(p.offsets for p in examples)), np.int64)
        values = np.zeros((5, len(table)), np.int32)
        values[0] = np.arange(len(table))
        values[1, :-1] = edges[2::2] > edges[1:-1:2]
        for passage, first in zip(examples, table.offsets.tolist(), strict=False):
            for word, *description in layout.line_ends(passage):
                values[1:, first + word] = 2, *description
        structure = Choice(np.arange(len(table) + 1), 2)
        problem = Problem(
            structure, {"options": Items(table, ("here", "gap", "fullness", "length", "look"), values)}
        )
        if all(passage.ends is not None for passage in examples):
            ends = np.array([end for passage in examples for end in passage.ends or ()])
            problem.compatible = np.column_stack([~ends, ends])
            problem.compatible[table.offsets[1:] - 1] = True  # The end of a passage teaches nothing.
            problem.compatible = problem.compatible.ravel()
        else:
            problem.allowed = _allowed(examples, table.offsets).ravel()
        return problem

    def write(self, examples: Sequence[Passage], problem: Problem, parts: Indices) -> None:
        ends = (parts % 2 == 1).tolist()
        start = 0
        for passage in examples:
            passage.ends = [*ends[start : start + len(passage) - 1], True]
            start += len(passage)

    def erase(self, example: Passage) -> None:
        example.ends = None

    def measure(self, gold: Sequence[Passage], system: Sequence[Passage]) -> float:
        expected, found = (
            {(n, *cut) for n, p in enumerate(side) for cut in p.cuts()} for side in (gold, system)
        )
        return 200 * len(expected & found) / max(len(expected) + len(found), 1)


def _allowed(passages: Sequence[Passage], offsets: Indices) -> Mask:
    """What treebanks cannot teach: a list item starts a sentence, and a footnote mark stays with its own."""
    allowed = np.ones((offsets[-1], 2), np.bool_)
    for passage, first in zip(passages, offsets.tolist(), strict=False):
        rows = allowed[first : first + len(passage)]
        for i, word in enumerate(passage.words[1:] if "]" in passage.text else (), 1):
            if _FOOTNOTE.fullmatch(word):
                final = passage.words[i - 1] in (".", "!", "?") or not rows[i - 1, 0]
                rows[i - 1], rows[i] = _NEVER, _ALWAYS if final else _NEVER
        for start, end in layout.list_items(passage):
            rows[start:end] = _NEVER
            rows[max(start - 1, 0) : start] = _ALWAYS
    return allowed
