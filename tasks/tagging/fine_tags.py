"""The XPOS of a large tag set: a choice among the tags that training saw with the word's UPOS.

A chain over all pairs of tags costs the square of their number. So beyond `MAX_JOINT_PAIRS`, the chain
predicts only the UPOS, and this step follows it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nlpstruct.document import Sentence
from nlpstruct.scoring import Block, Table, word_table
from nlpstruct.scoring.words import Memo, flatten, words_of
from nlpstruct.spelling import normalise

from . import features
from .refinement import Refinement
from .tags import usual_tags

MAX_JOINT_PAIRS = 150
_MIN_WORD_COUNT = 30
"""A word this frequent may take only the tags that it was seen with."""
_SEPARATOR = re.compile(r"[|+:.,;]|(?<=[^\x00-\x7f])-")


def is_large(pairs: Sequence[tuple[str | None, str | None]]) -> bool:
    return sum(map(all, pairs)) > MAX_JOINT_PAIRS


def build_state(sentences: Sequence[Sentence], usual: Mapping[str, str]) -> dict[str, Any]:
    """Return the tags of the `frequent` words, by UPOS and word, and each word's `usual` XPOS."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        for word, upos, xpos in zip(sentence.words, sentence.upos, sentence.xpos, strict=True):
            if upos and xpos:
                counts[_key(upos, word)][xpos] += 1
    frequent = {key: sorted(tags) for key, tags in counts.items() if tags.total() >= _MIN_WORD_COUNT}
    return {"frequent": frequent, "usual": usual}


def merge_states(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    frequent = {key: sorted({*tags, *new["frequent"].get(key, ())}) for key, tags in old["frequent"].items()}
    return {"frequent": frequent, "usual": new["usual"] | old["usual"]}


def _key(upos: str | None, word: str) -> str:
    return f"{upos}\t{normalise(word).lower()}"


def _facets(tag: str) -> list[str]:
    """Split a tag into its parts (`N|case=gen`), or a positional one (`n-s---fa-`) into its positions."""
    parts = list(filter(None, _SEPARATOR.split(tag)))
    if len(parts) < 2 and "=" not in tag:
        parts = [f"{position}:{letter}" for position, letter in enumerate(tag) if letter != "-"]
    return list(dict.fromkeys([*parts, tag]))


class FineTags(Refinement):
    name = "xpos"
    column, inputs = "xpos", ("words", "upos")

    def __init__(self, state: Mapping[str, Any]) -> None:
        self._by_upos: dict[str | None, list[str]] = defaultdict(list)
        for upos, xpos in state["tags"]:
            if upos and xpos:
                self._by_upos[upos].append(xpos)
        self._frequent: Mapping[str, list[str]] = state["fine_tags"]["frequent"]
        super().__init__(sorted({*flatten(self._by_upos.values()), *flatten(self._frequent.values())}))
        self._usual = usual_tags(state["fine_tags"]["usual"])
        self._mask_cache = Memo(self._masks, 10_000)

    def blocks(self) -> dict[str, Block]:
        return {"options": Block(features.FINE_TAGS, list(map(_facets, self.labels)), bits=22)}

    def _table(self, examples: Sequence[Sentence]) -> Table:
        return word_table(examples, "upos").extended(usual=self._usual(words_of(examples))[:, 0])

    def _find_candidates(self, word: tuple[Any, ...]) -> tuple[str | None, bytes]:
        form, upos, given = word
        key = _key(upos, form)
        seen = self._frequent.get(key) or self._by_upos.get(upos)
        if not seen:
            return None, b""
        if len(seen) == 1 and given in (None, seen[0]):
            return seen[0], b""
        return seen[0], self._mask_cache[key if key in self._frequent else "", upos, given]

    def _masks(self, entry: tuple[str, str | None, str | None]) -> bytes:
        key, upos, given = entry
        masks = np.zeros((2, len(self.labels)), np.bool_)
        masks[0, [self._label_ids[tag] for tag in self._frequent.get(key) or self._by_upos[upos]]] = True
        if given in self._label_ids:
            masks[:, self._label_ids[given]] = True
        else:
            masks[1] = True
        return masks.tobytes()
