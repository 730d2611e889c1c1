"""Where sentences end within a paragraph."""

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

_RUNS_ON = 250
"""A stretch of more words than this without a sentence end, as in a transcript, is divided."""
_SHORTEST_PART, _LONGEST_PART = 5, 40

_FOOTNOTE = re.compile(r"\[\d+\]")
_IS_SPACE = np.zeros(0x10000, np.bool_)
_IS_SPACE[[ord(c) for c in SPACES]] = True
_NEVER, _ALWAYS = (True, False), (False, True)


@dataclass(slots=True)
class Passage:
    """A paragraph, and for each word whether a sentence ends with it.

    `edges` (2, words) holds where each word starts and ends in `text`. `forced` holds the words that
    end a sentence only because the text ran on.
    """

    words: list[str]
    text: str
    edges: Indices
    ends: list[bool] | None = None
    forced: Set[int] = frozenset()

    def __len__(self) -> int:
        return len(self.words)

    def copy(self) -> "Passage":
        return replace(self)

    def cuts(self) -> Iterator[tuple[int, int]]:
        """The words of each sentence, as (start, end)."""
        ends = compress(range(1, len(self.words)), self.ends or ())
        return pairwise([0, *ends, len(self)])


def passages(texts: Sequence[str], language: str) -> list[Passage]:
    """Each text with its words, which are all located at once."""
    words = list(map(tokeniser(language), texts))
    lengths = np.fromiter(map(len, flatten(words)), np.int64)
    joined = "".join(texts).encode("utf-32-le", "surrogatepass")
    firsts, edges = offsets_of(map(len, words)), np.empty((2, len(lengths)), np.int64)
    _locate(np.frombuffer(joined, np.uint32), offsets_of(map(len, texts)), firsts, lengths, _IS_SPACE, edges)
    rows = zip(words, texts, pairwise(firsts.tolist()), strict=True)
    return [Passage(some, text, edges[:, first:end]) for some, text, (first, end) in rows]


@kernel
def _locate(
    characters: Any, texts: Indices, firsts: Indices, lengths: Indices, is_space: Mask, edges: Indices
) -> None:
    for text in range(len(texts) - 1):
        at = texts[text]
        for word in range(firsts[text], firsts[text + 1]):
            while characters[at] < len(is_space) and is_space[characters[at]]:
                at += 1
            edges[0, word], edges[1, word] = at - texts[text], at - texts[text] + lengths[word]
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
        """None: the encoder reads each sentence once, after this step has found it."""
        return {}

    def training_examples(self, examples: Sequence[Sentence]) -> list[Passage]:
        laid_out = list(layout.random_layouts(examples))
        found = passages([text for text, _ in laid_out], self._language)
        for passage, (_, starts) in zip(found, laid_out, strict=True):
            passage.ends = [start in starts for start in passage.edges[0, 1:].tolist()] + [True]
        return [passage for passage in found if passage.words]

    def build_problem(self, examples: Sequence[Passage], run: Run) -> Problem:
        table = word_table(examples)
        starts, ends = np.concatenate([passage.edges for passage in examples], axis=1)
        values = np.zeros((5, len(table)), np.int32)
        values[0] = np.arange(len(table))
        values[1, :-1] = starts[1:] > ends[:-1]
        for passage, first in zip(examples, table.offsets.tolist(), strict=False):
            for word, *description in layout.line_ends(passage.text, passage.edges[0]):
                values[1:, first + word] = 2, *description
        structure = Choice(np.arange(len(table) + 1), 2)
        problem = Problem(
            structure, {"options": Items(table, ("here", "gap", "fullness", "length", "look"), values)}
        )
        if all(passage.ends is not None for passage in examples):
            final = np.array([end for passage in examples for end in passage.ends or ()])
            problem.compatible = np.column_stack([~final, final])
            problem.compatible[table.offsets[1:] - 1] = True  # The end of a passage teaches nothing.
            problem.compatible = problem.compatible.ravel()
        else:
            problem.allowed = _allowed(examples, table.offsets).ravel()
        return problem

    def write(self, examples: Sequence[Passage], problem: Problem, parts: Indices) -> None:
        ends = (parts % 2 == 1).tolist()
        start = 0
        for passage in examples:
            passage.ends = ends[start : (start := start + len(passage.words))]
            passage.ends[-1] = True

    def erase(self, example: Passage) -> None:
        example.ends = None

    def measure(self, gold: Sequence[Passage], system: Sequence[Passage]) -> float:
        expected, found = (
            {(n, *cut) for n, p in enumerate(side) for cut in p.cuts()} for side in (gold, system)
        )
        return 200 * len(expected & found) / max(len(expected) + len(found), 1)


class BreakPredictor(Predictor[Passage]):
    def find(self, examples: Sequence[Passage]) -> None:
        """Predict the ends, and then add the likeliest others wherever the text runs on."""
        self.predict(examples, Run())
        for passage in examples:
            long = len(passage) > _RUNS_ON and [cut for cut in passage.cuts() if cut[1] - cut[0] > _RUNS_ON]
            if long and passage.ends:
                scores = self.scorer.score(self.build_problem([passage], Run())).reshape(-1, 2)
                odds = scores[:, 1] - scores[:, 0]
                passage.forced = {word for start, end in long for word in _likeliest(odds, start, end)}
                passage.ends = [ends or word in passage.forced for word, ends in enumerate(passage.ends)]


def _likeliest(odds: Scores, start: int, end: int) -> Iterator[int]:
    """From left to right, the word with the best odds of ending a sentence of a usual length."""
    while end - start > _LONGEST_PART:
        last = min(start + _LONGEST_PART, end - _SHORTEST_PART) - 1
        # Of equal odds the latest wins, so that monotonous text is not shredded.
        start = last + 1 - int(odds[last : start + _SHORTEST_PART - 2 : -1].argmax())
        yield start - 1


def _allowed(batch: Sequence[Passage], offsets: Indices) -> Mask:
    """What treebanks cannot teach: a list item starts a sentence, and a footnote mark stays with its own."""
    allowed = np.ones((offsets[-1], 2), np.bool_)
    for passage, first in zip(batch, offsets.tolist(), strict=False):
        if passage.text.isprintable() and "]" not in passage.text:
            continue
        rows = allowed[first : first + len(passage)]
        for i, word in enumerate(passage.words[1:] if "]" in passage.text else (), 1):
            if _FOOTNOTE.fullmatch(word):
                final = passage.words[i - 1] in (".", "!", "?") or not rows[i - 1, 0]
                rows[i - 1], rows[i] = _NEVER, _ALWAYS if final else _NEVER
        for start, end in layout.list_items(passage.text, passage.edges[0]):
            rows[start:end] = _NEVER
            rows[max(start - 1, 0) : start] = _ALWAYS
    return allowed
