"""Viterbi and forward-backward over a weighted automaton that has the same arcs at every position."""

from collections.abc import Hashable, Iterable, Sequence
from math import exp, log1p
from typing import Any, NamedTuple

import numpy as np

from nlpstruct.arrays import Indices, Reals, Scores
from nlpstruct.compiling import kernel
from nlpstruct.structures.base import raise_if_failed

START = "start"
_MOST_PARTS = 4


class Cell(NamedTuple):
    """At position i, the part `offset + i·stride` of a named array."""

    array: str
    offset: int
    stride: int = 0


class Arc(NamedTuple):
    """A move that uses the parts `cells`. If `advances`, its source is a node of the position before."""

    source: Hashable
    target: Hashable
    cells: Sequence[Cell]
    advances: bool = False


class Lattice:
    """Paths run from `START`, before a member's first position, to one of `finals` at its last.

    Within a position, all arcs into a node must come before any arc out of it.
    """

    def __init__(self, arcs: Iterable[Arc], finals: Iterable[Hashable], arrays: Sequence[str]) -> None:
        nodes: dict[Hashable, int] = {START: 0}
        rows = []
        for source, target, cells, advances in arcs:
            ends = [nodes.setdefault(node, len(nodes)) for node in (source, target)]
            parts = [n for cell in cells for n in (arrays.index(cell.array), cell.offset, cell.stride)]
            rows.append([*ends, advances, len(cells), *parts, *[0] * (3 * _MOST_PARTS - len(parts))])
        self._arcs = np.array(rows, np.int32)
        self._finals = np.array([nodes[node] for node in finals], np.int64)
        self._nodes = len(nodes)

    def decode(self, scores: Scores, starts: Indices, offsets: Indices) -> tuple[Indices, Indices]:
        """Return the best paths as `Structure.decode` does. `starts` has each array's offset in `scores`."""
        table = self._table(offsets)
        parts, bounds = np.empty(3 * _MOST_PARTS * offsets[-1], np.int64), np.zeros(len(offsets), np.int64)
        back = np.empty(table.shape, np.int32)
        raise_if_failed(_best(scores, starts, offsets, self._arcs, self._finals, table, back, parts, bounds))
        return parts[: bounds[-1]], bounds

    def sum_over(self, scores: Scores, starts: Indices, offsets: Indices) -> tuple[Reals, Reals]:
        table, totals, out = self._table(offsets), np.zeros(len(offsets) - 1), np.zeros(len(scores))
        flows = np.empty(table.shape)
        raise_if_failed(_sum(scores, starts, offsets, self._arcs, self._finals, table, flows, totals, out))
        return totals, out

    def _table(self, offsets: Indices) -> Reals:
        return np.empty((int(np.diff(offsets).max(initial=0)) + 1, self._nodes))


@kernel
def _part(starts: Indices, arcs: Any, arc: int, cell: int, position: int) -> int:
    part: int = starts[arcs[arc, 4 + 3 * cell]] + arcs[arc, 5 + 3 * cell] + position * arcs[arc, 6 + 3 * cell]
    return part


@kernel
def _weight(scores: Scores, starts: Indices, arcs: Any, arc: int, position: int) -> float:
    total = 0.0
    for cell in range(arcs[arc, 3]):
        total += scores[_part(starts, arcs, arc, cell, position)]
    return total


@kernel
def _log_add(a: float, b: float) -> float:
    top, gap = max(a, b), min(a, b) - max(a, b)
    return top + log1p(exp(gap)) if gap > -40 else top


@kernel
def _best(
    scores: Scores,
    starts: Indices,
    offsets: Indices,
    arcs: Any,
    finals: Indices,
    table: Reals,
    back: Any,
    parts: Indices,
    bounds: Indices,
) -> int:
    """table[t, v] = max over the arcs u → v of table[t or t - 1, u] + their parts; O(n·arcs).

    A row of `arcs` is (source, target, advances, number of parts, and then each part's cell).
    """
    count = 0
    for member in range(len(offsets) - 1):
        first, size = offsets[member], offsets[member + 1] - offsets[member]
        table[: size + 1] = -np.inf
        table[0, 0] = 0.0
        for t in range(1, size + 1):
            for arc in range(len(arcs)):
                value = table[t - arcs[arc, 2], arcs[arc, 0]]
                if value > -np.inf:
                    value += _weight(scores, starts, arcs, arc, first + t - 1)
                    if value > table[t, arcs[arc, 1]]:
                        table[t, arcs[arc, 1]], back[t, arcs[arc, 1]] = value, arc
        t, node = size, finals[0]
        for final in finals:
            if table[t, final] > table[t, node]:
                node = final
        if t and table[t, node] == -np.inf:
            return member
        while t:
            arc = back[t, node]
            for cell in range(arcs[arc, 3]):
                parts[count] = _part(starts, arcs, arc, cell, first + t - 1)
                count += 1
            t, node = t - arcs[arc, 2], arcs[arc, 0]
        bounds[member + 1] = count
    return -1


@kernel
def _sum(
    scores: Scores,
    starts: Indices,
    offsets: Indices,
    arcs: Any,
    finals: Indices,
    table: Reals,
    flows: Reals,
    totals: Reals,
    out: Reals,
) -> int:
    """Run the recurrence of `_best` with sums, and then propagate each node's probability backwards."""
    for member in range(len(offsets) - 1):
        first, size = offsets[member], offsets[member + 1] - offsets[member]
        if size == 0:
            continue
        table[: size + 1], flows[: size + 1] = -np.inf, 0.0
        table[0, 0] = 0.0
        for t in range(1, size + 1):
            for arc in range(len(arcs)):
                value = table[t - arcs[arc, 2], arcs[arc, 0]]
                if value > -np.inf:
                    value += _weight(scores, starts, arcs, arc, first + t - 1)
                    table[t, arcs[arc, 1]] = _log_add(table[t, arcs[arc, 1]], value)
        total = -np.inf
        for final in finals:
            total = _log_add(total, table[size, final])
        if total == -np.inf:
            return member
        totals[member] = total
        for final in finals:
            flows[size, final] = exp(table[size, final] - total)
        for t in range(size, 0, -1):
            for arc in range(len(arcs) - 1, -1, -1):
                value = table[t - arcs[arc, 2], arcs[arc, 0]]
                if value > -np.inf and flows[t, arcs[arc, 1]] > 1e-14:
                    value += _weight(scores, starts, arcs, arc, first + t - 1)
                    flow = flows[t, arcs[arc, 1]] * exp(value - table[t, arcs[arc, 1]])
                    flows[t - arcs[arc, 2], arcs[arc, 0]] += flow
                    for cell in range(arcs[arc, 3]):
                        out[_part(starts, arcs, arc, cell, first + t - 1)] += flow
    return -1
