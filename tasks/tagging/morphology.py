"""Morphological features: a choice among the bundles that training saw with a word's tags."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from nlpstruct.document import Sentence
from nlpstruct.scoring import Block, Table, word_table
from nlpstruct.scoring.words import Memo, flatten
from nlpstruct.spelling import normalise

from . import features
from .refinement import Refinement

# These features are specific to one occurrence, and cannot be predicted reliably.
_UNPREDICTED = ("Typo=", "ExtPos=", "Style=")
_MIN_WORD_COUNT = 30
"""A word this frequent may take only the bundles that it was seen with."""
_MIN_RELATIVE_COUNT = 0.004
"""A bundle is dropped if its count is below this share of the commonest bundle's."""


def _predictable(feats: str) -> str:
    return "|".join(feature for feature in feats.split("|") if not feature.startswith(_UNPREDICTED))


def build_state(sentences: Sequence[Sentence]) -> dict[str, Any]:
    """Return the candidate `bundles` of each tag pair, and `word_bundles` for words that differ.

    Both are empty if no word has a feature.
    """
    by_word: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        for word, upos, xpos, feats in zip(
            sentence.words, sentence.upos, sentence.xpos, sentence.feats, strict=True
        ):
            if feats is not None:
                by_word[f"{upos}\t{xpos}", normalise(word).lower()][_predictable(feats)] += 1
    if not any(bundle for counts in by_word.values() for bundle in counts):
        return {"bundles": {}, "word_bundles": {}}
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


class Morphology(Refinement):
    name = "morphology"
    column, inputs = "feats", ("words", "upos", "xpos")

    def __init__(self, state: dict[str, Any]) -> None:
        self._tag_bundles: dict[str, list[str]] = state["bundles"]
        self._word_bundles: dict[str, list[str]] = state["word_bundles"]
        super().__init__(sorted({"", *flatten([*self._tag_bundles.values(), *self._word_bundles.values()])}))
        self._mask_cache = Memo(self._masks, 10_000)

    def blocks(self) -> dict[str, Block]:
        facets = [bundle.split("|") for bundle in self.labels]
        return {"options": Block(features.MORPHOLOGY, facets, bits=20)}

    def _table(self, examples: Sequence[Sentence]) -> Table:
        return word_table(examples, "upos", "xpos")

    def _find_candidates(self, word: tuple[Any, ...]) -> tuple[str, bytes]:
        form, upos, xpos, given = word
        tags = f"{upos}\t{xpos}"
        seen = self._word_bundles.get(f"{tags}\t{normalise(form).lower()}") or self._tag_bundles.get(
            tags, [""]
        )
        known = None if given is None or _predictable(given) not in self._label_ids else _predictable(given)
        if len(seen) == 1 and known in (None, seen[0]):
            return seen[0], b""
        return seen[0], self._mask_cache[(known, *seen)]

    def _masks(self, bundles: tuple[str | None, ...]) -> bytes:
        """Return the masks of allowed and of compatible bundles. `bundles` starts with the given one."""
        return bytes([*(b in bundles for b in self.labels), *(bundles[0] in (None, b) for b in self.labels)])
