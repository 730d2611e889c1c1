"""Label sequences, decoded by Viterbi's algorithm."""

from itertools import pairwise

import numpy as np

from nlpstruct.arrays import Indices, Reals, Scores
from nlpstruct.compiling import kernel
from nlpstruct.structures import sums
from nlpstruct.structures.base import Structure, raise_if_failed
from nlpstruct.structures.ilp import Program


class Chain(Structure):
    """One label for each position.

    Arrays: `labels` (positions, L), and `transitions` (1, L·L) from one label to the next.
    """

    local = ("labels",)

    def __init__(self, offsets: Indices, labels: int) -> None:
        super().__init__(offsets, {"labels": (int(offsets[-1]), labels), "transitions": (1, labels * labels)})

    def decode(self, scores: Scores) -> tuple[Indices, Indices]:
        positions, labels = self.shapes["labels"]
        transitions = self.view(scores, "transitions").reshape(labels, labels)
        limits = np.array([transitions.min(1), transitions.max(1)])
        parts = np.empty(2 * positions, np.int64)
        bounds = np.zeros(self.members + 1, np.int64)
        table = np.full((positions, labels), -np.inf, scores.dtype)
        raise_if_failed(
            _viterbi(self.view(scores, "labels"), transitions, limits, self.offsets, table, parts, bounds)
        )
        return parts[: bounds[-1]], bounds

    def is_legal(self, decisions: Indices) -> bool:
        return True

    def sum_over(self, scores: Scores) -> tuple[Reals, Reals]:
        positions, labels = self.shapes["labels"]
        totals, out = np.zeros(self.members), np.zeros(self.size)
        transitions = self.view(scores, "transitions").reshape(labels, labels)
        peak = float(transitions.max()) if transitions.max() > -np.inf else 0.0
        factors = np.exp(transitions.astype(np.float64) - peak)
        inputs = self.view(scores, "labels"), transitions, factors, peak, self.offsets
        outputs = totals, self.view(out, "labels"), self.view(out, "transitions").reshape(labels, labels)
        raise_if_failed(sums.forward_backward(*inputs, np.zeros((4, positions, labels)), *outputs))
        return totals, out

    def formulate(self, program: Program, member: int) -> None:
        labels = range(self.shapes["labels"][1])
        rows = [self.pick_one(program, "labels", row) for row in self.rows(member)]
        for before, after in pairwise(rows):
            steps = self.pick_one(program, "transitions", 0)
            for label in labels:
                program.require(program.sum(steps[label * len(labels) + b] for b in labels) == before[label])
                program.require(program.sum(steps[a * len(labels) + label] for a in labels) == after[label])


@kernel
def _viterbi(
    labels: Scores,
    transitions: Scores,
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
            floor = -np.inf
            for a in range(size):
                floor = max(floor, table[i - 1, a] + limits[0, a])
            for a in range(size):
                before = table[i - 1, a]
                if before > -np.inf and before + limits[1, a] >= floor:
                    steps = transitions[a]
                    for b in range(size):
                        value = before + steps[b]
                        row[b] = value if value > row[b] else row[b]
            for b in range(size):
                row[b] += labels[i, b]
        after = -1
        for i in range(end - 1, first - 1, -1):
            top, label = -np.inf, -1
            for a in range(size):
                value = table[i, a] + transitions[a, after] if after >= 0 else table[i, a]
                if value > top:
                    top, label = value, a
            if label < 0:
                return member
            parts[count] = i * size + label
            count += 1
            if after >= 0:
                parts[count] = positions * size + label * size + after
                count += 1
            after = label
        bounds[member + 1] = count
    return -1
