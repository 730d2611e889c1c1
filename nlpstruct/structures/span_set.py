"""Labelled candidate spans that must not overlap."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ..arrays import Indices, Reals, Scores, owners_of
from ..compiling import kernel
from ..errors import UsageError
from . import sums
from .base import Structure, raise_if_failed
from .ilp import Program
from .rules import AtMostOne, Excludes, Implies, RequiresEarlier, Rule

MOST_TRACKED_LABELS = 12
"""Beyond this many bits of state, the integer linear program is quicker."""

_KINDS = {AtMostOne: 0, RequiresEarlier: 1, Implies: 2, Excludes: 3}
_NO_RULES = np.zeros((0, 3), np.int64)
_NO_LABELS = np.zeros(0, np.int64)


class SpanSet(Structure):
    """One label for each candidate span, where spans with any label but 0 ("none") are disjoint.

    Array: `labels` (candidates, L). Each member's candidates come in the order of their starts.
    """

    local = ("labels",)

    def __init__(self, offsets: Indices, starts: Indices, ends: Indices, labels: int) -> None:
        super().__init__(offsets, {"labels": (int(offsets[-1]), labels)})
        if not len(starts) == len(ends) == offsets[-1] or (starts < 0).any() or (ends <= starts).any():
            raise ValueError("each candidate needs a start and a later end")
        shift = owners_of(self.offsets) * int(ends.max(initial=0) + 1)
        self._starts, self._ends = starts + shift, ends + shift
        if (self._starts[1:] < self._starts[:-1]).any():
            raise ValueError("candidates must come in the order of their starts")
        self._next_free = np.searchsorted(self._starts, self._ends)

    def decode(self, scores: Scores) -> tuple[Indices, Indices]:
        return self._decode(scores, self.offsets, _NO_LABELS, _NO_RULES), self.offsets

    def decode_under(self, scores: Scores, member: int, rules: Sequence[Rule]) -> Indices | None:
        tracked = list(dict.fromkeys(label for rule in rules for label in rule.labels))
        if len(tracked) > MOST_TRACKED_LABELS or 0 in tracked or any(type(r) not in _KINDS for r in rules):
            return None
        if max(tracked) >= self.shapes["labels"][1] or min(tracked) < 0:
            raise ValueError("a rule names a label that the structure lacks")
        table = [(_KINDS[type(r)], tracked.index(r.label), tracked.index(r.labels[-1])) for r in rules]
        offsets = self.offsets[member : member + 2]
        return self._decode(scores, offsets, np.array(tracked, np.int64), np.array(table, np.int64))

    def _decode(self, scores: Scores, offsets: Indices, tracked: Indices, rules: Indices) -> Indices:
        labels = self.view(scores, "labels")
        parts: Indices = np.arange(offsets[0], offsets[-1]) * labels.shape[1]
        shape = (len(parts) + len(offsets), 1 << len(tracked))
        table, back = np.full(shape, -np.inf), np.empty((*shape, 3), np.int64)
        raise_if_failed(_schedule(labels, offsets, self._next_free, tracked, rules, table, back, parts))
        return parts

    def sum_over(self, scores: Scores) -> tuple[Reals, Reals]:
        return self.sum_under(scores, ())

    def sum_under(self, scores: Scores, rules: Sequence[Rule]) -> tuple[Reals, Reals]:
        """Exact under non-overlap and `AtMostOne`. The other kinds of rule are left out."""
        labels = self.view(scores, "labels")
        totals, out = np.zeros(self.members), np.zeros(self.size)
        unique = np.array(list({rule.label for rule in rules if isinstance(rule, AtMostOne)}), np.int64)
        for member, (first, end) in enumerate(pairwise(self.offsets.tolist())):
            tracked = unique[(labels[first:end, unique] > -np.inf).sum(0) > 1]
            if len(tracked) > MOST_TRACKED_LABELS or 0 in tracked:
                raise UsageError(
                    f"marginals can hold at most {MOST_TRACKED_LABELS} labels that appear at most once"
                )
            work = np.zeros((2, end - first + 1, 1 << len(tracked)))
            work[0] = -np.inf
            totals[member] = sums.span_sums(
                labels, first, end, self._next_free, tracked, work, self.view(out, "labels")
            )
            raise_if_failed(member if totals[member] == -np.inf else -1)
        return totals, out

    def formulate(self, program: Program, member: int) -> None:
        rows = self.rows(member)
        unused = {row: self.pick_one(program, "labels", row)[0] for row in rows}
        for point in sorted({self._starts[row] for row in rows}):
            covering = [row for row in rows if self._starts[row] <= point < self._ends[row]]
            program.require(program.sum(1 - unused[row] for row in covering) <= 1)


@kernel
def _obeys(rules: Indices, used: int, bit: int) -> bool:
    """Whether the tracked label `bit` may follow the set `used`; for bit -1, whether the output may end."""
    for rule in range(len(rules)):
        kind, label, other = rules[rule, 0], rules[rule, 1], (used >> rules[rule, 2]) & 1
        if kind < 2:
            if label == bit and other == (1 if kind == 0 else 0):
                return False
        elif bit < 0 and (used >> label) & 1 and other == (0 if kind == 2 else 1):
            return False
    return True


@kernel
def _schedule(
    labels: Scores,
    offsets: Indices,
    next_free: Indices,
    tracked: Indices,
    rules: Indices,
    table: Any,
    back: Indices,
    parts: Indices,
) -> int:
    """Weighted interval scheduling, with a bit of state for each label that a rule watches.

    table[i, used] is the best score of the candidates before i, with candidate i still free and the
    set `used` of tracked labels taken. From there, candidate i stays unlabelled, or takes a label
    and leaves all up to `next_free[i]` unlabelled. `rules` holds rows (kind, bit, other bit), and
    `parts` starts with every candidate unlabelled. The cost is O(n·(n + L + T·2^T)) for T bits.
    """
    states = table.shape[1]
    for member in range(len(offsets) - 1):
        first, end = offsets[member], offsets[member + 1]
        shift = member - offsets[0]  # Each member has one more row of the table than it has candidates.
        table[first + shift, 0] = 0.0
        for i in range(first, end):
            plain, top = -1, -np.inf
            for label in range(1, labels.shape[1]):
                if labels[i, label] > top:
                    watched = False
                    for bit in range(len(tracked)):
                        watched |= tracked[bit] == label
                    if not watched:
                        plain, top = label, labels[i, label]
            passed = 0.0
            for j in range(i + 1, next_free[i]):
                passed += labels[j, 0]
            for used in range(states):
                if table[i + shift, used] == -np.inf:
                    continue
                for option in range(-2, len(tracked)):
                    label = 0 if option == -2 else plain if option == -1 else tracked[option]
                    if label < 0 or (option >= 0 and not _obeys(rules, used, option)):
                        continue
                    value = table[i + shift, used] + labels[i, label] + (passed if label else 0.0)
                    target = (next_free[i] if label else i + 1) + shift
                    after = used | (1 << option) if option >= 0 else used
                    # On a tie, leaving a candidate unlabelled wins.
                    if value > table[target, after] or (label == 0 and value == table[target, after]):
                        table[target, after] = value
                        back[target, after, 0] = i
                        back[target, after, 1] = used
                        back[target, after, 2] = label
        used, top = -1, -np.inf
        for state in range(states):
            if table[end + shift, state] > top and _obeys(rules, state, np.int64(-1)):  # type: ignore[arg-type]
                used, top = state, table[end + shift, state]
        if used < 0:
            return member
        row = end
        while row > first:
            step = back[row + shift, used]
            row, used = step[0], step[1]
            parts[row - offsets[0]] += step[2]
    return -1
