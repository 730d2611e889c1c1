"""The XPOS of a large tag set: a choice among the tags that training saw with the word's UPOS.

A chain over all pairs of tags costs the square of their number. So beyond `MAX_JOINT_PAIRS`, the chain
predicts only the UPOS, and this step follows it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress, count
from operator import attrgetter
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices
from nlpstruct.document import Sentence
from nlpstruct.metrics import score_tagging
from nlpstruct.runtime.spelling import normalise
from nlpstruct.scoring import Block, Items, Problem, word_table
from nlpstruct.scoring.words import Memo, flatten, kept_tags, words_of
from nlpstruct.structures import Choice
from nlpstruct.task import Run, Step, fill

from . import features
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


class FineTags(Step[Sentence]):
    name = "xpos"
    metric = "accuracy"

    def __init__(self, state: Mapping[str, Any]) -> None:
        self._by_upos: dict[str | None, list[str]] = defaultdict(list)
        for upos, xpos in state["tags"]:
            if upos and xpos:
                self._by_upos[upos].append(xpos)
        self._frequent: Mapping[str, list[str]] = state["fine_tags"]["frequent"]
        self._usual = usual_tags(state["fine_tags"]["usual"])
        self._tags = sorted({*flatten(self._by_upos.values()), *flatten(self._frequent.values())})
        self._tag_ids = {tag: number for number, tag in enumerate(self._tags)}
        self._candidates = Memo(self._find_candidates)
        self._mask_cache = Memo(self._masks, 10_000)

    def blocks(self) -> dict[str, Block]:
        return {"options": Block(features.FINE_TAGS, list(map(_facets, self._tags)), bits=22)}

    def widths(self) -> dict[str, int]:
        return {"options": len(self._tags)}

    def training_examples(self, examples: Sequence[Sentence]) -> list[Sentence]:
        return [sentence for sentence in examples if any(sentence.xpos)]

    def _find_candidates(self, tagged: tuple[str, str | None, str | None]) -> tuple[str | None, bytes]:
        """Return a word's first candidate, and its masks if it has more than one."""
        word, upos, given = tagged
        key = _key(upos, word)
        seen = self._frequent.get(key) or self._by_upos.get(upos)
        if not seen or (len(seen) == 1 and given in (None, seen[0])):
            return (seen[0] if seen else None), b""
        return seen[0], self._mask_cache[key if key in self._frequent else "", upos, given]

    def _masks(self, entry: tuple[str, str | None, str | None]) -> bytes:
        """Return the masks of allowed and of compatible tags."""
        key, upos, given = entry
        masks = np.zeros((2, len(self._tags)), np.bool_)
        masks[0, [self._tag_ids[tag] for tag in self._frequent.get(key) or self._by_upos[upos]]] = True
        if given in self._tag_ids:
            masks[:, self._tag_ids[given]] = True
        else:
            masks[1] = True
        return masks.tobytes()

    def build_problem(self, examples: Sequence[Sentence], run: Run) -> Problem:
        """Score only the ambiguous words. `Problem.notes` holds every word's first candidate."""
        columns = (flatten(map(attrgetter(name), examples)) for name in ("words", "upos", "xpos"))
        candidates = list(map(self._candidates.__getitem__, zip(*columns, strict=True)))
        rows = [row for _, row in candidates]
        here = np.fromiter(compress(count(), rows), np.int64)
        masks = np.frombuffer(b"".join(rows), np.bool_).reshape(len(here), 2, len(self._tags))
        table = word_table(examples, "upos").extended(usual=self._usual(words_of(examples))[:, 0])
        return Problem(
            Choice(np.arange(len(here) + 1), len(self._tags)),
            {"options": Items.of(table, {"here": here})},
            masks[:, 0].flatten(),
            masks[:, 1].flatten(),
            [first for first, _ in candidates],
            given_tags=kept_tags(examples, run.keep),
        )

    def write(self, examples: Sequence[Sentence], problem: Problem, parts: Indices) -> None:
        tags = list(problem.notes)
        words, labels = problem.items["options"].values[0].tolist(), (parts % len(self._tags)).tolist()
        for word, label in zip(words, labels, strict=True):
            tags[word] = self._tags[label]
        fill([sentence.xpos for sentence in examples], tags)

    def erase(self, example: Sentence) -> None:
        example.xpos = [None] * len(example)

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        return score_tagging(gold, system)["xpos"] or 0.0
