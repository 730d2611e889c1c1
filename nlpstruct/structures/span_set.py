"""Labelled candidate spans that must not overlap."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Mask, Reals, Scores, owners_of
from nlpstruct.compiling import kernel
from nlpstruct.errors import UsageError
from nlpstruct.structures import scaled_sums, sums
from nlpstruct.structures.base import Structure, raise_if_failed
from nlpstruct.structures.ilp import Program
from nlpstruct.structures.rules import AtMostOne, Excludes, Implies, RequiresEarlier, Rule, Rules

MOST_TRACKED_LABELS = 12
"""Beyond this many bits of state, the integer linear program is quicker."""

_AT_MOST_ONE, _EARLIER, _IMPLIES, _EXCLUDES, _NEEDED = range(5)
_KINDS = {AtMostOne: _AT_MOST_ONE, RequiresEarlier: _EARLIER, Implies: _IMPLIES, Excludes: _EXCLUDES}
_FREE, _BANNED = -1, -2
_NO_RULES = Rules(())


class SpanSet(Structure):
    """One label for each candidate span, where spans with any label but 0 ("none") are disjoint.

    Array: `labels` (candidates, L). Each member's candidates come in the order of their starts.
    """

    local = ("labels",)

    def __init__(self, offsets: Indices, starts: Indices, ends: Indices, labels: int) -> None:
        super().__init__(offsets, {"labels": (int(offsets[-1]), labels)})
        if not len(starts) == len(ends) == offsets[-1] or np.count_nonzero((starts < 0) | (ends <= starts)):
            raise ValueError("each candidate needs a start and a later end")
        self._owners = owners_of(self.offsets)
        shift = self._owners * int(ends.max(initial=0) + 1)
        self._starts, self._ends = starts + shift, ends + shift
        if np.count_nonzero(self._starts[1:] < self._starts[:-1]):
            raise ValueError("candidates must come in the order of their starts")
        self._next_free = self._starts.searchsorted(self._ends)

    def subset(self, rows: Indices) -> "SpanSet":
        """Return the same members with only these candidates, which are in ascending order."""
        offsets, labels = rows.searchsorted(self.offsets), self.shapes["labels"][1]
        return SpanSet(offsets, self._starts[rows], self._ends[rows], labels)

    def decode(self, scores: Scores) -> tuple[Indices, Indices]:
        return self.decode_under(scores, _NO_RULES)[:2]

    def decode_under(self, scores: Scores, rules: Rules) -> tuple[Indices, Indices, Iterable[int]]:
        labels, table = self.view(scores, "labels"), _rule_table(rules)
        if table[:, 1:].max(initial=0) >= labels.shape[1] or table.min(initial=0) < 0:
            raise ValueError("a rule names a label that the structure lacks")
        chosen, next_free = np.zeros(len(labels), np.int64), self._next_free - self.offsets[self._owners]
        unchecked = np.full(self.members, len(table) < len(rules.rules))
        raise_if_failed(
            _schedule_all(labels, self.offsets, next_free, table, MOST_TRACKED_LABELS, chosen, unchecked)
        )
        parts = chosen + labels.shape[1] * np.arange(len(labels))
        return parts, self.offsets, np.flatnonzero(unchecked).tolist()

    def is_legal(self, decisions: Indices) -> bool:
        used = np.flatnonzero(self.labels(decisions, "labels") > 0)
        return bool((self._next_free[used[:-1]] <= used[1:]).all())

    def sum_over(self, scores: Scores) -> tuple[Reals, Reals]:
        return self.sum_under(scores, ())

    def sum_under(self, scores: Scores, rules: Sequence[Rule]) -> tuple[Reals, Reals]:
        """Compute exact marginals under non-overlap and `AtMostOne`, and ignore the other rules."""
        labels = self.view(scores, "labels")
        totals, out = np.zeros(self.members), np.zeros(self.size)
        unique = np.array(list({rule.label for rule in rules if isinstance(rule, AtMostOne)}), np.int64)
        marginals = self.view(out, "labels")
        scaled_sums.scaled_span_sums(
            labels, self.offsets, self._next_free, unique, MOST_TRACKED_LABELS, totals, marginals
        )
        for member in np.flatnonzero(np.isnan(totals)).tolist():
            at_most_one = [AtMostOne(label) for label in unique.tolist()]
            totals[member] = self._sum_member(labels, member, at_most_one, marginals)
        return totals, out

    def sum_under_all(self, scores: Scores, rules: Sequence[Rule]) -> tuple[Reals, Reals]:
        """Compute exact marginals under every rule, which is slower than `sum_under`."""
        labels, out = self.view(scores, "labels"), np.zeros(self.size)
        totals = [self._sum_member(labels, m, rules, self.view(out, "labels")) for m in range(self.members)]
        return np.array(totals), out

    def _sum_member(self, labels: Scores, member: int, rules: Sequence[Rule], marginals: Reals) -> float:
        first, end = self.offsets[member : member + 2].tolist()
        uses = (labels[first:end] > -np.inf).sum(0).tolist()
        needed = (r for r in rules if uses[r.labels[0]] > (1 if isinstance(r, AtMostOne) else 0))
        tracked, moves = _automaton(tuple(needed))
        work = np.zeros((2, end - first + 1, len(moves)))
        work[0] = -np.inf
        total = sums.span_sums(labels, first, end, self._next_free, tracked, moves, work, marginals)
        raise_if_failed(member if total == -np.inf else -1)
        return total

    def formulate(self, program: Program, member: int) -> None:
        rows = self.rows(member)
        unused = {row: self.pick_one(program, "labels", row)[0] for row in rows}
        for point in sorted({self._starts[row] for row in rows}):
            covering = [row for row in rows if self._starts[row] <= point < self._ends[row]]
            program.require(program.sum(1 - unused[row] for row in covering) <= 1)


@lru_cache(maxsize=64)
def _automaton(rules: tuple[Rule, ...]) -> tuple[Indices, Indices]:
    """Return the labels that the rules name, and the `moves` of `span_sums`.

    A state has a bit for each label whose use a rule must remember.
    """
    tracked = sorted({label for rule in rules for label in rule.labels})
    remembered = (rule.labels[1:] if isinstance(rule, RequiresEarlier) else rule.labels for rule in rules)
    bits = {label: 1 << bit for bit, label in enumerate(sorted(set(chain.from_iterable(remembered))))}
    if len(bits) > MOST_TRACKED_LABELS or 0 in tracked:
        raise UsageError(f"marginals can hold at most {MOST_TRACKED_LABELS} labels that rules restrict")
    states = np.arange(1 << len(bits))
    moves = np.stack([*(states | bits.get(label, 0) for label in tracked), states], 1)
    for rule in rules:
        has_label, has_other = (states & bits.get(rule.labels[end], 0) > 0 for end in (0, -1))
        if isinstance(rule, AtMostOne | RequiresEarlier):
            moves[has_label if isinstance(rule, AtMostOne) else ~has_other, tracked.index(rule.label)] = -1
        else:
            moves[has_label & (has_other if isinstance(rule, Excludes) else ~has_other), -1] = -1
    return np.array(tracked, np.int64), moves


@lru_cache(maxsize=16)
def _rule_table(rules: Rules) -> Indices:
    """Return a row (kind, label, other label) for each rule that the dynamic program supports."""
    supported = [rule for rule in rules.rules if type(rule) in _KINDS and 0 not in rule.labels]
    return np.array([(_KINDS[type(r)], r.label, r.labels[-1]) for r in supported], np.int64).reshape(-1, 3)


@kernel
def _obeys(rules: Indices, used: int, bit: int) -> bool:
    """Return whether the tracked label `bit` may follow the set `used`, or for -1, whether `used` may end."""
    for rule in range(len(rules)):
        kind, label, other = rules[rule, 0], rules[rule, 1], (used >> rules[rule, 2]) & 1
        if kind in (_AT_MOST_ONE, _EARLIER):
            if label == bit and other == (1 if kind == _AT_MOST_ONE else 0):
                return False
        elif kind == _NEEDED:
            if bit < 0 and other == 0:
                return False
        elif bit < 0 and (used >> label) & 1 and other == (0 if kind == _IMPLIES else 1):
            return False
    return True


@kernel
def _schedule_all(
    labels: Scores,
    offsets: Indices,
    next_free: Indices,
    rules: Indices,
    max_bits: int,
    chosen: Indices,
    unchecked: Mask,
) -> int:
    """Decode every member under the rules, and set `unchecked` for those that need too many bits.

    A word such as "which" may try one `R-` label after another, and tracking each would take two bits. So a
    label that lacks the one it requires is first simply banned. The ban is lifted only if the best output
    with both labels, under no other rule, scores higher than the result with the bans.
    """
    bits, pair_bits = np.empty(labels.shape[1], np.int64), np.empty(labels.shape[1], np.int64)
    pair, spare = np.empty((2, 3), np.int64), np.empty(len(chosen), np.int64)
    pair[0, 1], pair[0, 2], pair[1, 0], pair[1, 1], pair[1, 2] = 0, 1, _NEEDED, 0, 0
    for member in range(len(offsets) - 1):
        first, end = offsets[member], offsets[member + 1]
        scores, ends = labels[first:end], next_free[first:end]
        bits[:] = _FREE
        value = _schedule_lazily(scores, ends, rules, max_bits, np.bool_(True), bits, chosen[first:end])
        ban_lifted = False
        for rule in range(len(rules)):
            kind, label, other = rules[rule, 0], rules[rule, 1], rules[rule, 2]
            if kind in (_EARLIER, _IMPLIES) and bits[label] == _BANNED:
                pair_bits[:] = _FREE
                pair_bits[label], pair_bits[other], pair[0, 0] = 0, 1, kind
                if not _schedule(scores, ends, pair_bits, rules[rule, 1:], pair, spare[first:end]) <= value:
                    bits[label], ban_lifted = _FREE, True
        if ban_lifted:
            value = _schedule_lazily(scores, ends, rules, max_bits, np.bool_(False), bits, chosen[first:end])
        if value == -np.inf:
            return member
        unchecked[member] |= np.isnan(value)
    return -1


@kernel
def _schedule_lazily(
    labels: Scores,
    next_free: Indices,
    rules: Indices,
    max_bits: int,
    banning: Any,
    bits: Indices,
    chosen: Indices,
) -> float:
    """Decode repeatedly, adding violated rules. Return the best score, or NaN if it takes too many bits."""
    work = np.empty((3, len(bits)), np.int64)
    uses, earliest, tracked = work[0], work[1], work[2]
    active, width, count = np.empty((len(rules), 3), np.int64), 0, 0
    for label in range(len(bits)):
        bits[label] = min(bits[label], _FREE)
    while width <= max_bits:
        value = _schedule(labels, next_free, bits, tracked[:width], active[:count], chosen)
        broken = False
        uses[:] = 0
        for i in range(len(chosen) - 1, -1, -1):
            uses[chosen[i]] += 1
            earliest[chosen[i]] = i
        for rule in range(len(rules)):
            kind, label, other = rules[rule, 0], rules[rule, 1], rules[rule, 2]
            if uses[label] == 0:
                continue
            late = uses[other] == 0 or earliest[other] >= earliest[label]
            violated_by_kind = uses[label] > 1, late, uses[other] == 0, uses[other] > 0
            if not violated_by_kind[kind]:
                continue
            broken = True
            if banning and kind in (_EARLIER, _IMPLIES) and bits[label] == _FREE:
                bits[label] = _BANNED
            elif bits[label] != _BANNED:
                for mentioned in (label, other):
                    if bits[mentioned] < 0:
                        bits[mentioned], tracked[width] = width, mentioned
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
    """Weighted interval scheduling for one member, with a bit of state for each label that a rule tracks.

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
        untracked, top, row = -1, np.float32(-np.inf), labels[i]
        for label in range(1, len(row)):
            if row[np.uint64(label)] > top and bits[label] == _FREE:
                untracked, top = label, row[label]
        skipped = 0.0
        for j in range(i + 1, next_free[i]):
            skipped += labels[j, 0]
        for used in range(states):
            if table[i, used] == -np.inf:
                continue
            for option in range(-2, len(tracked)):
                label = 0 if option == -2 else untracked if option == -1 else tracked[option]
                if label < 0 or (option >= 0 and not _obeys(rules, used, option)):
                    continue
                value = table[i, used] + row[label] + (skipped if label else 0.0)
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
