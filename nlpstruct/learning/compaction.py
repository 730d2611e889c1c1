"""Storing training problems in less memory."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nlpstruct.scoring import Items, Problem

_MIN_VALUES = 256


def compact(problem: Problem) -> Problem:
    """Drop the problem's notes, which no trainer reads, and store its fields in 16 bits where they fit."""
    narrow = {name: items for name, items in problem.items.items() if _fits_16_bits(items)}
    return replace(
        problem, items=_CompactItems(problem.items, narrow) if narrow else problem.items, notes=None
    )


def _fits_16_bits(items: Items) -> bool:
    values = items.values
    return bool(values.size >= _MIN_VALUES and values.max() < 2**15 and values.min() >= -(2**15))


class _CompactItems(Mapping[str, Items]):
    __slots__ = ("_stored",)

    def __init__(self, items: Mapping[str, Items], narrow: Mapping[str, Items]) -> None:
        self._stored: dict[str, Any] = {**items} | {
            name: (own.table, own.fields, own.values.astype(np.int16)) for name, own in narrow.items()
        }

    def __getitem__(self, name: str) -> Items:
        stored = self._stored[name]
        return stored if isinstance(stored, Items) else Items(*stored)

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)
