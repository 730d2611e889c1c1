"""Labelled candidate spans that must not overlap."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Mask, Reals, Scores, owners_of
from nlpstruct.errors import UsageError
from nlpstruct.runtime.compiling import kernel
from nlpstruct.structures import sums
from nlpstruct.structures.base import Structure, raise_if_failed
from nlpstruct.structures.ilp import Program
from nlpstruct.structures.rules import AtMostOne, Excludes, Implies, RequiresEarlier, Rule, Rules

MOST_TRACKED_LABELS = 12
"""Beyond this many bits of state, the integer linear program is quicker."""

_KINDS = {AtMostOne: 0, RequiresEarlier: 1, Implies: 2, Excludes: 3}
_NEEDED, _FREE, _BANNED = 4, -1, -2
_NO_RULES = Rules(())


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
        return self.decode_under(scores, _NO_RULES)[:2]

    def decode_under(self, scores: Scores, rules: Rules) -> tuple[Indices, Indices, Iterable[int]]:
        labels, table = self.view(scores, "labels"), _table_of(rules)
        if table[:, 1:].max(initial=0) >= labels.shape[1] or table.min(initial=0) < 0:
            raise ValueError("a rule names a label that the structure lacks")
        chosen, doubtful = (
            np.zeros(len(labels), np.int64),
            np.full(self.members, len(table) < len(rules.rules)),
        )
        raise_if_failed(
            _schedule_all(labels, self.offsets, self._next_free, table, MOST_TRACKED_LABELS, chosen, doubtful)
        )
        return (
            chosen + labels.shape[1] * np.arange(len(labels)),
            self.offsets,
            np.flatnonzero(doubtful).tolist(),
        )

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


@lru_cache(maxsize=16)
def _table_of(rules: Rules) -> Indices:
    """Rows (kind, label, other label) for the rules that the dynamic program can hold."""
    held = [rule for rule in rules.rules if type(rule) in _KINDS and 0 not in rule.labels]
    return np.array([(_KINDS[type(r)], r.label, r.labels[-1]) for r in held], np.int64).reshape(-1, 3)


@kernel
def _obeys(rules: Indices, used: int, bit: int) -> bool:
    """Whether the tracked label `bit` may follow the set `used`; for bit -1, whether the output may end."""
    for rule in range(len(rules)):
        kind, label, other = rules[rule, 0], rules[rule, 1], (used >> rules[rule, 2]) & 1
        if kind < 2:
            if label == bit and other == (1 if kind == 0 else 0):
                return False
        elif kind == _NEEDED:
            if bit < 0 and other == 0:
                return False
        elif bit < 0 and (used >> label) & 1 and other == (0 if kind == 2 else 1):
            return False
    return True


@kernel
def _schedule_all(
    labels: Scores,
    offsets: Indices,
    next_free: Indices,
    rules: Indices,
    most_bits: int,
    chosen: Indices,
    doubtful: Mask,
) -> int:
    """A word such as "which" may try one `R-` label after another, and each would take two bits to watch.

    So a label that lacks the one it needs is first simply banned. It comes back only if the best output that
    has both, under no other rule, beats what the bans led to.
    """
    bits, alone = np.empty(labels.shape[1], np.int64), np.empty(labels.shape[1], np.int64)
    pair, spare = np.array([[0, 0, 1], [_NEEDED, 0, 0]]), np.empty_like(chosen)
    for member in range(len(offsets) - 1):
        first, end = offsets[member], offsets[member + 1]
        own, ends = labels[first:end], next_free[first:end] - first
        bits[:] = _FREE
        value, again = (
            _schedule_lazily(own, ends, rules, most_bits, np.bool_(True), bits, chosen[first:end]),
            False,
        )
        for rule in range(len(rules) if bits.min() == _BANNED else 0):
            if 1 <= rules[rule, 0] <= 2 and bits[rules[rule, 1]] == _BANNED:
                alone[:] = _FREE
                alone[rules[rule, 1]], alone[rules[rule, 2]], pair[0, 0] = 0, 1, rules[rule, 0]
                if not _schedule(own, ends, alone, rules[rule, 1:], pair, spare[first:end]) <= value:
                    bits[rules[rule, 1]], again = _FREE, True
        if again:
            value = _schedule_lazily(own, ends, rules, most_bits, np.bool_(False), bits, chosen[first:end])
        if value == -np.inf:
            return member
        doubtful[member] |= np.isnan(value)
    return -1


@kernel
def _schedule_lazily(
    labels: Scores,
    next_free: Indices,
    rules: Indices,
    most_bits: int,
    banning: Any,
    bits: Indices,
    chosen: Indices,
) -> float:
    """Decode again and again with the rules broken so far, until none is. NaN if that takes too many bits."""
    uses, earliest, tracked = np.empty_like(bits), np.empty_like(bits), np.empty_like(bits)
    active, width, count = np.empty_like(rules), 0, 0
    for label in range(len(bits)):
        bits[label] = min(bits[label], _FREE)
    while width <= most_bits:
        value, broken = _schedule(labels, next_free, bits, tracked[:width], active[:count], chosen), False
        uses[:] = 0
        for i in range(len(chosen) - 1, -1, -1):
            uses[chosen[i]] += 1
            earliest[chosen[i]] = i
        for rule in range(len(rules)):
            kind, label, other = rules[rule, 0], rules[rule, 1], rules[rule, 2]
            if uses[label] == 0:
                continue
            late = uses[other] == 0 or earliest[other] >= earliest[label]
            if not (uses[label] > 1, late, uses[other] == 0, uses[other] > 0)[kind]:
                continue
            broken = True
            if banning and 1 <= kind <= 2 and bits[label] == _FREE:
                bits[label] = _BANNED
            elif bits[label] != _BANNED:
                for one in (label, other):
                    if bits[one] < 0:
                        bits[one], tracked[width] = width, one
                        width += 1
                active[count, 0], active[count, 1], active[count, 2] = kind, bits[label], bits[other]
                count += 1
        if not broken:
            return value
    return np.nan


@kernel
def _schedule(
    labels: Scores, next_free: Indices, bits: Indices, tracked: Indices, rules: Indices, chosen: Indices
) -> float:
    """Weighted interval scheduling for one member, with a bit of state for each label that a rule watches.

    table[i, used] is the best score of the candidates before i, with candidate i still free and the
    set `used` of tracked labels taken. From there, candidate i stays unlabelled, or takes a label
    and leaves all up to `next_free[i]` unlabelled. `rules` holds rows (kind, bit, other bit).
    The cost is O(n·(n + L + T·2^T)) for T bits. Returns the best score.
    """
    end, states = len(labels), 1 << len(tracked)
    table, back = np.empty((end + 1, states)), np.empty((end + 1, states, 3), np.int64)
    table[:] = -np.inf
    table[0, 0] = 0.0
    for i in range(end):
        plain, top, row = -1, np.float32(-np.inf), labels[i]
        for label in range(1, len(row)):
            if row[np.uint64(label)] > top and bits[label] == _FREE:
                plain, top = label, row[label]
        passed = 0.0
        for j in range(i + 1, next_free[i]):
            passed += labels[j, 0]
        for used in range(states):
            if table[i, used] == -np.inf:
                continue
            for option in range(-2, len(tracked)):
                label = 0 if option == -2 else plain if option == -1 else tracked[option]
                if label < 0 or (option >= 0 and not _obeys(rules, used, option)):
                    continue
                value = table[i, used] + row[label] + (passed if label else 0.0)
                target = next_free[i] if label else i + 1
                after = used | (1 << option) if option >= 0 else used
                # On a tie, leaving a candidate unlabelled wins.
                if value > table[target, after] or (label == 0 and value == table[target, after]):
                    table[target, after] = value
                    back[target, after, 0], back[target, after, 1], back[target, after, 2] = i, used, label
    used, best = -1, -np.inf
    for state in range(states):
        if table[end, state] > best and _obeys(rules, state, np.int64(-1)):  # type: ignore[arg-type]
            used, best = state, table[end, state]
    chosen[:] = 0
    while end > 0 and used >= 0:
        end, used, label = back[end, used, 0], back[end, used, 1], back[end, used, 2]
        chosen[end] = label
    return best
