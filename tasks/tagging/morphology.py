"""Morphological features: a choice among the bundles that training saw with a word's tags."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices
from nlpstruct.document import Sentence
from nlpstruct.metrics import score_tagging
from nlpstruct.scoring import Block, Items, Problem, word_table
from nlpstruct.scoring.words import Memo
from nlpstruct.structures import Choice
from nlpstruct.task import Run, Step, fill

from . import features

# These describe one annotator's reading of one occurrence, and a guess at them would only mislead.
_UNPREDICTED = ("Typo=", "ExtPos=", "Style=")


def _predicted(feats: str) -> str:
    return "|".join(feature for feature in feats.split("|") if not feature.startswith(_UNPREDICTED))


def survey(sentences: Sequence[Sentence]) -> dict[str, Any]:
    seen: dict[str, set[str]] = defaultdict(set)
    for sentence in sentences:
        for upos, xpos, feats in zip(sentence.upos, sentence.xpos, sentence.feats, strict=True):
            if feats is not None:
                seen[f"{upos}\t{xpos}"].add(_predicted(feats))
    return {"bundles": {tags: sorted(bundles) for tags, bundles in seen.items()}}


class Morphology(Step[Sentence]):
    name = "morphology"
    metric = "accuracy"

    def __init__(self, state: dict[str, Any]) -> None:
        self._seen: dict[str, list[str]] = state["bundles"]
        self.bundles = sorted({"", *chain.from_iterable(self._seen.values())})
        self._candidates = Memo(self._find_candidates)

    def blocks(self) -> dict[str, Block]:
        facets = [bundle.split("|") for bundle in self.bundles]
        return {"options": Block(features.MORPHOLOGY, facets, bits=20)}

    def lessons(self, examples: Sequence[Sentence]) -> list[Sentence]:
        return [sentence for sentence in examples if sentence.feats.count(None) < len(sentence)]

    def _find_candidates(self, word: tuple[str | None, str | None, str | None]) -> tuple[bytes, bytes]:
        """The allowed and the compatible bundles for a word's UPOS, XPOS and given features."""
        upos, xpos, given = word
        seen = self._seen.get(f"{upos}\t{xpos}", [""])
        known = None if given is None or _predicted(given) not in self.bundles else _predicted(given)
        allowed = bytes(bundle in seen or bundle == known for bundle in self.bundles)
        return allowed, bytes(known in (None, bundle) for bundle in self.bundles)

    def pose(self, examples: Sequence[Sentence], run: Run) -> Problem:
        table = word_table(examples, "upos", "xpos")
        words = chain.from_iterable(zip(s.upos, s.xpos, s.feats, strict=True) for s in examples)
        rows = list(map(self._candidates.__getitem__, words))
        allowed, compatible = (
            np.frombuffer(bytearray().join([r[i] for r in rows]), np.bool_) for i in (0, 1)
        )
        items = {"options": Items.of(table, {"here": np.arange(len(table))})}
        return Problem(Choice(np.arange(len(table) + 1), len(self.bundles)), items, allowed, compatible)

    def write(self, examples: Sequence[Sentence], problem: Problem, parts: Indices) -> None:
        bundles = [self.bundles[label] for label in (parts % len(self.bundles)).tolist()]
        fill([sentence.feats for sentence in examples], bundles)

    def erase(self, example: Sentence) -> None:
        example.feats = [None] * len(example)

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        return score_tagging(gold, system)["feats"] or 0.0
