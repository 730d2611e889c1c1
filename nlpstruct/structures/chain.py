"""Label sequences, decoded by Viterbi's algorithm."""

from itertools import pairwise
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Reals, Scores
from nlpstruct.compiling import kernel
from nlpstruct.structures import sums
from nlpstruct.structures.base import Structure, raise_if_failed
from nlpstruct.structures.ilp import Program


class Chain(Structure):
    """One label for each position.

    Arrays: `labels` (positions, L), and `transitions` (tables, L·L) from one label to the next. `tables`
    gives the row of transitions that leads to each position. By default all share one.
    """

    local = ("labels",)

    def __init__(self, offsets: Indices, labels: int, tables: Indices | None = None) -> None:
        positions = int(offsets[-1])
        self._tables = np.zeros(positions, np.int64) if tables is None else np.asarray(tables, np.int64)
        if tables is not None and (self._tables.shape != (positions,) or (self._tables < 0).any()):
            raise ValueError("each position needs the number of its table of transitions")
        count = 1 if tables is None else int(self._tables.max(initial=0)) + 1
        super().__init__(offsets, {"labels": (positions, labels), "transitions": (count, labels * labels)})

    def _transitions(self, values: Any) -> Any:
        labels = self.shapes["labels"][1]
        return self.view(values, "transitions").reshape(-1, labels, labels)

    def decode(self, scores: Scores) -> tuple[Indices, Indices]:
        positions, labels = self.shapes["labels"]
        transitions = self._transitions(scores)
        limits = np.array([transitions.min(2), transitions.max(2)])
        parts = np.empty(2 * positions, np.int64)
        bounds = np.zeros(self.members + 1, np.int64)
        table = np.full((positions, labels), -np.inf, scores.dtype)
        inputs = self.view(scores, "labels"), transitions, self._tables, limits, self.offsets
        raise_if_failed(_viterbi(*inputs, table, parts, bounds))
        return parts[: bounds[-1]], bounds

    def is_legal(self, decisions: Indices) -> bool:
        return True

    def sum_over(self, scores: Scores) -> tuple[Reals, Reals]:
        positions, labels = self.shapes["labels"]
        totals, out = np.zeros(self.members), np.zeros(self.size)
        transitions = self._transitions(scores)
        peaks = transitions.max((1, 2)).astype(np.float64)
        peaks[peaks == -np.inf] = 0
        factors = np.exp(transitions - peaks[:, None, None])
        inputs = self.view(scores, "labels"), transitions, factors, peaks, self._tables, self.offsets
        outputs = totals, self.view(out, "labels"), self._transitions(out)
        raise_if_failed(sums.forward_backward(*inputs, np.zeros((4, positions, labels)), *outputs))
        return totals, out

    def formulate(self, program: Program, member: int) -> None:
        labels = range(self.shapes["labels"][1])
        rows = [self.pick_one(program, "labels", row) for row in self.rows(member)]
        for (before, after), position in zip(pairwise(rows), self.rows(member)[1:], strict=True):
            steps = self.pick_one(program, "transitions", int(self._tables[position]))
            for label in labels:
                program.require(program.sum(steps[label * len(labels) + b] for b in labels) == before[label])
                program.require(program.sum(steps[a * len(labels) + label] for a in labels) == after[label])


@kernel
def _viterbi(
    labels: Scores,
    transitions: Scores,
    tables: Indices,
    limits: Scores,
    offsets: Indices,
    table: Scores,
    parts: Indices,
    bounds: Indices,
) -> int:
    """table[i, b] = labels[i, b] + max over a of (table[i - 1, a] + transitions[a, b]); O(n·L²).

    `table` (positions, L) starts at minus infinity. Backpointers are recomputed instead of stored,
    which leaves an inner loop that vectorises. `limits` holds each label's worst and best transition. A
    label whose best falls short of another's worst cannot be on a best path, and is skipped.
    """
    positions, size = labels.shape
    count = 0
    for member in range(len(offsets) - 1):
        first, end = offsets[member], offsets[member + 1]
        for i in range(first, end):
            row = table[i]
            if i == first:
                for b in range(size):
                    row[b] = labels[i, b]
                continue
            floor, own = -np.inf, tables[i]
            for a in range(size):
                floor = max(floor, table[i - 1, a] + limits[0, own, a])
            for a in range(size):
                before = table[i - 1, a]
                if before > -np.inf and before + limits[1, own, a] >= floor:
                    steps = transitions[own, a]
                    for b in range(size):
                        value = before + steps[b]
                        row[b] = value if value > row[b] else row[b]
            for b in range(size):
                row[b] += labels[i, b]
        after = -1
        for i in range(end - 1, first - 1, -1):
            top, label = -np.inf, -1
            for a in range(size):
                value = table[i, a] + transitions[tables[i + 1], a, after] if after >= 0 else table[i, a]
                if value > top:
                    top, label = value, a
            if label < 0:
                return member
            parts[count] = i * size + label
            count += 1
            if after >= 0:
                parts[count] = (positions + tables[i + 1] * size + label) * size + after
                count += 1
            after = label
        bounds[member + 1] = count
    return -1
