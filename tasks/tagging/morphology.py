"""Morphological features: a choice among the bundles that training saw with a word's tags."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, compress, count
from operator import attrgetter
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices
from nlpstruct.document import Sentence
from nlpstruct.metrics import score_tagging
from nlpstruct.runtime.spelling import normalise
from nlpstruct.scoring import Block, Items, Problem, word_table
from nlpstruct.scoring.words import Memo, flatten, kept_tags
from nlpstruct.structures import Choice
from nlpstruct.task import Run, Step, fill

from . import features

# These features are specific to one occurrence, and cannot be predicted reliably.
_UNPREDICTED = ("Typo=", "ExtPos=", "Style=")
_MIN_WORD_COUNT = 30
"""A word this frequent may take only the bundles that it was seen with."""
_MIN_RELATIVE_COUNT = 0.004
"""A bundle is dropped if its count is below this share of the commonest bundle's."""


def _predictable(feats: str) -> str:
    return "|".join(feature for feature in feats.split("|") if not feature.startswith(_UNPREDICTED))


def build_state(sentences: Sequence[Sentence]) -> dict[str, Any]:
    """Return the candidate `bundles` of each tag pair, and `word_bundles` for words that differ."""
    by_word: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        for word, upos, xpos, feats in zip(
            sentence.words, sentence.upos, sentence.xpos, sentence.feats, strict=True
        ):
            if feats is not None:
                by_word[f"{upos}\t{xpos}", normalise(word).lower()][_predictable(feats)] += 1
    by_tags: dict[str, Counter[str]] = defaultdict(Counter)
    for (tags, _), counts in by_word.items():
        by_tags[tags].update(counts.keys())
    bundles = {tags: _common_bundles(counts) for tags, counts in by_tags.items()}
    word_bundles = {
        f"{tags}\t{word}": _common_bundles(counts)
        if counts.total() >= _MIN_WORD_COUNT
        else sorted({*counts, *bundles[tags]})
        for (tags, word), counts in by_word.items()
    }
    return {
        "bundles": bundles,
        "word_bundles": {k: v for k, v in word_bundles.items() if v != bundles[k.rpartition("\t")[0]]},
    }


def _common_bundles(counts: Counter[str]) -> list[str]:
    return sorted(
        bundle for bundle, times in counts.items() if times >= _MIN_RELATIVE_COUNT * max(counts.values())
    )


class Morphology(Step[Sentence]):
    name = "morphology"
    metric = "accuracy"

    def __init__(self, state: dict[str, Any]) -> None:
        self._tag_bundles: dict[str, list[str]] = state["bundles"]
        self._word_bundles: dict[str, list[str]] = state.get("word_bundles", {})
        self.bundles = sorted(
            {"", *chain.from_iterable([*self._tag_bundles.values(), *self._word_bundles.values()])}
        )
        self._bundle_ids = {bundle: number for number, bundle in enumerate(self.bundles)}
        self._mask_cache = Memo(self._masks, 10_000)
        self._candidates = Memo(self._find_candidates)

    def blocks(self) -> dict[str, Block]:
        facets = [bundle.split("|") for bundle in self.bundles]
        return {"options": Block(features.MORPHOLOGY, facets, bits=20)}

    def widths(self) -> dict[str, int]:
        return {"options": len(self.bundles)}

    def training_examples(self, examples: Sequence[Sentence]) -> list[Sentence]:
        return [sentence for sentence in examples if sentence.feats.count(None) < len(sentence)]

    def _find_candidates(self, tagged: tuple[str, str | None, str | None, str | None]) -> tuple[str, bytes]:
        """Return a word's first candidate, and its masks if it has more than one."""
        word, upos, xpos, given = tagged
        seen = self._word_bundles.get(f"{upos}\t{xpos}\t{normalise(word).lower()}") or self._tag_bundles.get(
            f"{upos}\t{xpos}", [""]
        )
        known = None if given is None or _predictable(given) not in self._bundle_ids else _predictable(given)
        return seen[0], b"" if len(seen) == 1 and known in (None, seen[0]) else self._mask_cache[
            (known, *seen)
        ]

    def _masks(self, bundles: tuple[str | None, ...]) -> bytes:
        """Return the masks of allowed and of compatible bundles. `bundles` starts with the given one."""
        return bytes(
            [*(b in bundles for b in self.bundles), *(bundles[0] in (None, b) for b in self.bundles)]
        )

    def build_problem(self, examples: Sequence[Sentence], run: Run) -> Problem:
        """Score only the ambiguous words. `Problem.notes` holds every word's first candidate."""
        columns = (flatten(map(attrgetter(name), examples)) for name in ("words", "upos", "xpos", "feats"))
        candidates = list(map(self._candidates.__getitem__, zip(*columns, strict=True)))
        rows = [row for _, row in candidates]
        here = np.fromiter(compress(count(), rows), np.int64)
        masks = np.frombuffer(b"".join(rows), np.bool_).reshape(len(here), 2, len(self.bundles))
        items = {"options": Items.of(word_table(examples, "upos", "xpos"), {"here": here})}
        structure = Choice(np.arange(len(here) + 1), len(self.bundles))
        allowed, compatible = masks[:, 0].flatten(), masks[:, 1].flatten()
        firsts = [first for first, _ in candidates]
        return Problem(
            structure, items, allowed, compatible, firsts, given_tags=kept_tags(examples, run.keep)
        )

    def write(self, examples: Sequence[Sentence], problem: Problem, parts: Indices) -> None:
        bundles = list(problem.notes)
        for word, label in zip(
            problem.items["options"].values[0].tolist(), (parts % len(self.bundles)).tolist(), strict=True
        ):
            bundles[word] = self.bundles[label]
        fill([sentence.feats for sentence in examples], bundles)

    def erase(self, example: Sentence) -> None:
        example.feats = [None] * len(example)

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        return score_tagging(gold, system)["feats"] or 0.0
