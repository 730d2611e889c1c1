"""Counts per gold sentence. Every score is a function of their sums, so sentences can be resampled."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence, Set
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Counts: TypeAlias = NDArray[np.int64]
"""Shape (gold sentences, 3): how many items are correct, in the gold data, and in the system's output."""


class Item(NamedTuple):
    """A unit of evaluation. It is correct if the other side has an equal item."""

    sentence: int
    place: Hashable
    label: str = ""


class Items(NamedTuple):
    """The gold items and the system's items."""

    gold: list[Item]
    system: list[Item]


def tally(size: int, correct: Sequence[int], gold: Sequence[int], system: Sequence[int]) -> Counts:
    """Return counts for `size` sentences, given the sentence index of each item."""
    columns = [np.bincount(np.array(items, np.int64), minlength=size) for items in (correct, gold, system)]
    return np.stack(columns, axis=1)


def count_matches(size: int, gold: Sequence[Item], system: Sequence[Item]) -> Counts:
    """Count the matching items. An item predicted twice is correct only once."""

    def sentences(items: Iterable[Item]) -> list[int]:
        return [item.sentence for item in items]

    correct = (Counter(gold) & Counter(system)).elements()
    return tally(size, sentences(correct), sentences(gold), sentences(system))


def count_by_label(size: int, gold: Sequence[Item], system: Sequence[Item]) -> dict[str, Counts]:
    """Return counts for each label that either side uses, in alphabetical order."""
    groups: dict[str, tuple[list[Item], list[Item]]] = {}
    for side, items in enumerate((gold, system)):
        for item in items:
            groups.setdefault(item.label, ([], []))[side].append(item)
    return {label: count_matches(size, *groups[label]) for label in sorted(groups)}


def confusions(gold: Sequence[Item], system: Sequence[Item]) -> list[dict[str, str | int]]:
    """Count the label confusions between items at the same position, most frequent first."""
    missed = {(item.sentence, item.place): item.label for item in Counter(gold) - Counter(system)}
    pairs = Counter(
        (missed[item.sentence, item.place], item.label)
        for item in Counter(system) - Counter(gold)
        if (item.sentence, item.place) in missed
    )
    ranked = sorted(pairs, key=lambda pair: (-pairs[pair], pair))
    return [{"gold": pair[0], "system": pair[1], "count": pairs[pair]} for pair in ranked]


def f1_of_sets(gold: Set[Hashable], system: Set[Hashable]) -> float:
    """Return the F1 in percent, or 0 if both sets are empty."""
    return 200 * len(gold & system) / max(len(gold) + len(system), 1)


def summarise(*counts: Counts) -> dict[str, float]:
    """Return precision, recall and F1 in percent (0 if nothing was counted), with their totals."""
    correct, gold, system = (sum(int(part[:, column].sum()) for part in counts) for column in range(3))
    return {
        "precision": 100 * correct / system if system else 0.0,
        "recall": 100 * correct / gold if gold else 0.0,
        "f1": 200 * correct / (gold + system) if gold + system else 0.0,
        "correct": correct,
        "gold": gold,
        "system": system,
    }
