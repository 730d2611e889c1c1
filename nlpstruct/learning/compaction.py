"""Problems in less memory, for the time between their visits."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nlpstruct.scoring import Items, Problem

_WORTH_NARROWING = 256


def at_rest(problem: Problem) -> Problem:
    """The problem without its notes, which no trainer reads, and with 16-bit fields where they fit."""
    narrow = {name: items for name, items in problem.items.items() if _fits(items)}
    return replace(problem, items=_Narrowed(problem.items, narrow) if narrow else problem.items, notes=None)


def _fits(items: Items) -> bool:
    values = items.values
    return bool(values.size >= _WORTH_NARROWING and values.max() < 2**15 and values.min() >= -(2**15))


class _Narrowed(Mapping[str, Items]):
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
