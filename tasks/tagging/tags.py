"""Parts of speech, as one chain over the (UPOS, XPOS) pairs of the training data."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from statistics import fmean
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices
from nlpstruct.document import Sentence
from nlpstruct.metrics import score_tagging
from nlpstruct.scoring import Block, Items, Problem, codes, word_table
from nlpstruct.scoring.words import Memo, plain
from nlpstruct.step import Given
from nlpstruct.structures import Chain
from nlpstruct.task import Run, Step, fill

from . import features

Pair = tuple[str | None, str | None]

_FREQUENT = 5
"""Rarer words stay out of the lexicon, so that training learns to tag words that it does not know."""


def label_set(seen: set[Pair]) -> list[Pair]:
    """Half a pair is a label only where no whole pair holds its tag."""
    covered = {half for upos, xpos in seen if upos and xpos for half in ((upos, None), (None, xpos))}
    return sorted(seen - covered - {(None, None)}, key=str)


def survey(sentences: Sequence[Sentence]) -> dict[str, Any]:
    pairs = label_set(
        {pair for sentence in sentences for pair in zip(sentence.upos, sentence.xpos, strict=True)}
    )
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        for word, upos, xpos in zip(sentence.words, sentence.upos, sentence.xpos, strict=True):
            if tag := xpos or upos:
                counts[plain(word).lower()][tag] += 1
    usual = {
        word: " ".join(sorted(tag for tag, count in tags.items() if count >= 0.1 * tags.total()))
        for word, tags in counts.items()
        if tags.total() >= _FREQUENT
    }
    return {"tags": pairs, "usual": usual}


class Tags(Step[Sentence]):
    name = "tags"
    metric = "accuracy"
    refined = "labels"

    def __init__(self, state: dict[str, Any]) -> None:
        self.pairs: list[Pair] = [(upos, xpos) for upos, xpos in state["tags"]]
        self._usual: Memo[str, str | None] = Memo(lambda word: state["usual"].get(plain(word).lower()))
        self.columns = [set(filter(None, pair)) for pair in self.pairs]
        self._agreeing = Memo(self._agree)

    def blocks(self) -> dict[str, Block]:
        facets = [[f"{kind}:{tag}" for kind, tag in enumerate(pair) if tag] for pair in self.pairs]
        steps = [[f"{a}>{b}" for a, b in zip(one, other, strict=False)] for one in facets for other in facets]
        return {
            "labels": Block(features.TAGS, facets, bits=22),
            "transitions": Block(features.TRANSITIONS, steps, bits=1),
        }

    def pose(self, examples: Sequence[Sentence], run: Run) -> Problem:
        words = chain.from_iterable(sentence.words for sentence in examples)
        table = word_table(examples).extended(usual=codes(map(self._usual.__getitem__, words)))
        structure = Chain(table.offsets, len(self.pairs))
        items = {
            "labels": Items.of(table, {"here": np.arange(len(table))}),
            "transitions": Items.single(table),
        }
        problem = Problem(structure, items)
        if any(any(sentence.upos) or any(sentence.xpos) for sentence in examples):
            given = chain.from_iterable(zip(s.upos, s.xpos, strict=True) for s in examples)
            rows = bytearray().join(map(self._agreeing.__getitem__, given)) + b"\1" * len(self.pairs) ** 2
            problem.compatible = np.frombuffer(rows, np.bool_)
        return problem

    def _agree(self, given: Pair) -> bytes:
        """Which labels agree with the given tags. Tags that the model does not know decide nothing."""
        for upos, xpos in (given, (given[0], None), (None, given[1])):
            row = bytes(upos in (None, pair[0]) and xpos in (None, pair[1]) for pair in self.pairs)
            if any(row) and (upos or xpos):
                return row
        return b"\1" * len(self.pairs)

    def write(self, examples: Sequence[Sentence], problem: Problem, parts: Indices) -> None:
        pairs = [self.pairs[label] for label in problem.structure.labels(parts, "labels").tolist()]
        fill([sentence.upos for sentence in examples], [pair[0] for pair in pairs])
        fill([sentence.xpos for sentence in examples], [pair[1] for pair in pairs])

    def givens(self, example: Sentence, run: Run) -> Iterator[Given]:
        for i, pair in enumerate(zip(example.upos, example.xpos, strict=True)):
            if any(pair):
                yield (
                    f"word {i + 1} {example.words[i]!r} is {' '.join(filter(None, pair))}",
                    partial(_forget, i),
                )

    def erase(self, example: Sentence) -> None:
        example.upos, example.xpos = [None] * len(example), [None] * len(example)

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        scores = score_tagging(gold, system)
        return fmean([score for name in ("upos", "xpos") if (score := scores[name]) is not None] or [0])


def _forget(i: int, sentence: Sentence) -> None:
    sentence.upos[i] = sentence.xpos[i] = None
