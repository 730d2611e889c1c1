"""Sums over all outputs in linear space, which is many times faster than the log space of `sums`.

Each decision's weights are divided by its largest, so no sum exceeds the number of outputs. A member whose
sum is out of range gets the total NaN and no marginals, and is left to `sums`.
"""

from math import exp, log
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Scores
from nlpstruct.compiling import kernel

_SMALL = 1e-100
_LONGEST_TREE = 120
"""There are under 1/_SMALL projective trees over this many nodes, so whatever underflows is negligible."""


@kernel
def scaled_span_sums(
    labels: Scores,
    offsets: Indices,
    next_free: Indices,
    unique: Indices,
    max_bits: int,
    totals: Any,
    out: Any,
) -> None:
    """Compute `span_sums` for every member that needs at most `max_bits` bits."""
    size = labels.shape[1]
    bits, tracked = np.empty(size, np.int64), np.empty(size, np.int64)
    for member in range(len(offsets) - 1):
        first, count = offsets[member], offsets[member + 1] - offsets[member]
        scores, weights = labels[first : first + count], out[first : first + count]
        totals[member], width = np.nan, 0
        bits[:] = -1
        for label in unique:
            uses = 0
            for i in range(count):
                uses += scores[i, label] > -np.inf
            if uses > 1:
                bits[label], tracked[width] = width, label
                width += 1
        if width > max_bits or bits[0] >= 0:
            continue
        scale, untracked = 0.0, np.zeros(count)
        for i in range(count):
            top = -1e300
            for label in range(size):
                top = max(top, scores[i, label])
            scale += top
            for label in range(size):
                if scores[i, label] > -np.inf:
                    weights[i, label] = exp(scores[i, label] - top)
                    if label and bits[label] < 0:
                        untracked[i] += weights[i, label]
        total = _weigh_spans(weights, untracked, next_free[first:], first, tracked[:width], bits)
        if total > 0:
            totals[member] = scale + log(total)
        else:
            weights[:] = 0.0


@kernel
def _all_below(table: Any, limit: float) -> bool:
    is_below = True
    for row in range(table.shape[0]):
        for column in range(table.shape[1]):
            is_below &= table[row, column] < limit
    return is_below


@kernel
def _weigh_spans(
    weights: Any, untracked: Any, next_free: Indices, first: int, tracked: Indices, bits: Indices
) -> float:
    """Turn one member's weights into marginals, and return their total, or 0 if it is out of range.

    `untracked` sums each candidate's weights for the labels without a bit, other than 0.
    """
    count, states = len(weights), 1 << len(tracked)
    before, after = np.zeros((count + 1, states)), np.zeros((count + 1, states))
    skipped, flows = np.zeros(count), np.zeros(len(tracked))
    before[0, 0] = 1.0
    for i in range(count):
        skipped[i] = 1.0
        for j in range(i + 1, next_free[i] - first):
            skipped[i] *= weights[j, 0]
        here, following, landing = before[i], before[i + 1], before[next_free[i] - first]
        for used in range(states):
            following[used] += here[used] * weights[i, 0]
            landing[used] += here[used] * untracked[i] * skipped[i]
        for bit in range(len(tracked)):
            weight = weights[i, tracked[bit]] * skipped[i]
            if weight > 0:
                for block in range(0, states, 2 << bit):
                    for used in range(block, block + (1 << bit)):
                        landing[used + (1 << bit)] += here[used] * weight
    total = 0.0
    for used in range(states):
        total += before[count, used]
    if not _SMALL < total < 1 / _SMALL or not _all_below(before, 1 / _SMALL):
        return 0.0
    for used in range(states):
        after[count, used] = 1 / total
    for i in range(count - 1, -1, -1):
        here, rest, following, landing = before[i], after[i], after[i + 1], after[next_free[i] - first]
        unlabelled, labelled = 0.0, 0.0
        for used in range(states):
            rest[used] = following[used] * weights[i, 0] + landing[used] * untracked[i] * skipped[i]
            unlabelled += here[used] * following[used]
            labelled += here[used] * landing[used]
        labelled *= skipped[i]
        taken = labelled * untracked[i]
        for bit in range(len(tracked)):
            weight, flows[bit] = weights[i, tracked[bit]] * skipped[i], 0.0
            if weight > 0:
                for block in range(0, states, 2 << bit):
                    for used in range(block, block + (1 << bit)):
                        rest[used] += landing[used + (1 << bit)] * weight
                        flows[bit] += here[used] * landing[used + (1 << bit)] * weight
                taken += flows[bit]
        weights[i, 0] *= unlabelled
        for label in range(1, len(bits)):
            weights[i, label] = flows[bits[label]] if bits[label] >= 0 else weights[i, label] * labelled
        for j in range(i + 1, next_free[i] - first):
            weights[j, 0] += taken
    return total if _all_below(after, np.inf) else 0.0


@kernel
def scaled_inside_outside(
    scores: Scores, offsets: Indices, incoming: Indices, heads: Indices, totals: Any, out: Any
) -> None:
    """Compute `inside_outside` for every member."""
    for member in range(len(offsets) - 1):
        first = offsets[member]
        n = offsets[member + 1] - first
        totals[member] = np.nan if n else 0.0
        if not 0 < n <= _LONGEST_TREE:
            continue
        weights, scale = np.zeros((n, n + 1)), 0.0  # By dependent and head, with the root as the head n.
        for v in range(n):
            top = -1e300
            for arc in range(incoming[first + v], incoming[first + v + 1]):
                top = max(top, scores[arc])
            for arc in range(incoming[first + v], incoming[first + v + 1]):
                weights[v, heads[arc] if heads[arc] >= 0 else n] = exp(scores[arc] - top)
            scale += top
        total = _weigh_arcs(weights)
        if total > 0:
            totals[member] = scale + log(total)
            for v in range(n):
                for arc in range(incoming[first + v], incoming[first + v + 1]):
                    out[arc] = weights[v, heads[arc] if heads[arc] >= 0 else n]


@kernel
def _weigh_arcs(weights: Any) -> float:
    """Turn one member's weights into marginals, and return their total, or 0 if it is out of range.

    The spans are Eisner's, by head and end. The `outer` tables hold the derivatives of log(total) by them.
    """
    n = len(weights)
    complete, opened = np.zeros((n, n)), np.zeros((n, n))
    for v in range(n):
        complete[v, v] = 1.0
    for width in range(1, n):
        for left in range(n - width):
            right, joined, rightwards, leftwards = left + width, 0.0, 0.0, 0.0
            for m in range(left, right):
                joined += complete[left, m] * complete[right, m + 1]
            opened[left, right] = joined * weights[right, left]
            opened[right, left] = joined * weights[left, right]
            for m in range(left, right):
                rightwards += opened[left, m + 1] * complete[m + 1, right]
                leftwards += opened[right, m] * complete[m, left]
            complete[left, right], complete[right, left] = rightwards, leftwards
    total = 0.0
    for root in range(n):
        total += weights[root, n] * complete[root, 0] * complete[root, n - 1]
    if not total > _SMALL:
        return 0.0
    outer_complete, outer_opened = np.zeros((n, n)), np.zeros((n, n))
    for root in range(n):
        outer_complete[root, 0] += weights[root, n] * complete[root, n - 1] / total
        outer_complete[root, n - 1] += weights[root, n] * complete[root, 0] / total
        weights[root, n] *= complete[root, 0] * complete[root, n - 1] / total
    for width in range(n - 1, 0, -1):
        for left in range(n - width):
            right = left + width
            rightwards, leftwards = outer_complete[left, right], outer_complete[right, left]
            for m in range(left, right):
                outer_opened[left, m + 1] += rightwards * complete[m + 1, right]
                outer_complete[m + 1, right] += rightwards * opened[left, m + 1]
                outer_opened[right, m] += leftwards * complete[m, left]
                outer_complete[m, left] += leftwards * opened[right, m]
            rightwards, leftwards = outer_opened[left, right], outer_opened[right, left]
            joined = rightwards * weights[right, left] + leftwards * weights[left, right]
            weights[right, left] = rightwards * opened[left, right]
            weights[left, right] = leftwards * opened[right, left]
            for m in range(left, right):
                outer_complete[left, m] += joined * complete[right, m + 1]
                outer_complete[right, m + 1] += joined * complete[left, m]
    return total
