"""The kernels that sum over all outputs: log-partitions and marginals.

Each runs its decoder's recurrence with sums in place of maxima, in log space. The backward pass then divides
each cell's probability among the terms that it summed, which differentiates the log-partition (Eisner, 2016).
Each fills `totals` and adds into `out`, and returns the first member without any output, or -1.
"""

from math import exp, log, log1p
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Scores
from nlpstruct.compiling import kernel

_TINY = 1e-200


@kernel
def _log_add(a: float, b: float) -> float:
    """Return log(exp(a) + exp(b))."""
    top, gap = max(a, b), min(a, b) - max(a, b)
    if gap > -18:
        return top + log1p(exp(gap))
    return top + exp(gap) if gap > -40 else top  # So small a number is its own log1p.


@kernel
def _share(probability: float, term: float, total: float) -> float:
    """Return the share of a cell's probability that goes to one of its terms."""
    return probability * exp(term - total) if probability > 0 else 0.0


@kernel
def softmax(scores: Scores, starts: Indices, ends: Indices, totals: Any, out: Any) -> int:
    for group in range(len(starts)):
        top, mass = -np.inf, 0.0
        for part in range(starts[group], ends[group]):
            top = max(top, scores[part])
        if top == -np.inf:
            return group
        for part in range(starts[group], ends[group]):
            out[part] = exp(scores[part] - top)
            mass += out[part]
        for part in range(starts[group], ends[group]):
            out[part] /= mass
        totals[group] = top + log(mass)
    return -1


@kernel
def forward_backward(
    labels: Scores,
    transitions: Scores,
    factors: Any,
    peaks: Any,
    tables: Indices,
    offsets: Indices,
    work: Any,
    totals: Any,
    out: Any,
    out_steps: Any,
) -> int:
    """Sum over chains in O(n·L²). `work` (4, positions, L) starts at 0.

    Position i is reached by transitions[tables[i]], and `factors` is exp(transitions - peaks). The inner sums
    are taken in linear space, which vectorises, and in log space on underflow.
    """
    alpha, scaled, mass, entering = work[0], work[1], work[2], work[3]
    size = labels.shape[1]
    # Both are indexed by the later label first.
    into, flows = factors.transpose(0, 2, 1).copy(), np.zeros(factors.shape)
    for member in range(len(offsets) - 1):
        first, end = offsets[member], offsets[member + 1]
        top = 0.0
        for i in range(first, end):
            row = mass[i]
            if i > first:
                steps, peak = transitions[tables[i]], peaks[tables[i]]
                for a in range(size):
                    weight, factor = scaled[i - 1, a], factors[tables[i], a]
                    if weight > 0:
                        for b in range(size):
                            row[b] += weight * factor[b]
                for b in range(size):
                    if row[b] > _TINY:
                        entering[i, b] = top + peak + log(row[b])
                    else:
                        entering[i, b] = -np.inf
                        for a in range(size):
                            entering[i, b] = _log_add(entering[i, b], alpha[i - 1, a] + steps[a, b])
            top = -np.inf
            for b in range(size):
                alpha[i, b] = entering[i, b] + labels[i, b]
                top = max(top, alpha[i, b])
            if top == -np.inf:
                return member
            for b in range(size):
                scaled[i, b] = exp(alpha[i, b] - top)
        if end > first:
            total = scaled[end - 1].sum()
            totals[member] = top + log(total)
            for b in range(size):
                out[end - 1, b] = scaled[end - 1, b] / total
        for i in range(end - 1, first, -1):
            steps = transitions[tables[i]]
            for b in range(size):
                if out[i, b] < 1e-14:
                    continue
                before, counts = out[i - 1], flows[tables[i], b]
                if mass[i, b] > _TINY:
                    rate, weights, factor = out[i, b] / mass[i, b], scaled[i - 1], into[tables[i], b]
                    for a in range(size):
                        flow = rate * weights[a] * factor[a]
                        before[a] += flow
                        counts[a] += flow
                else:
                    for a in range(size):
                        flow = _share(out[i, b], alpha[i - 1, a] + steps[a, b], entering[i, b])
                        before[a] += flow
                        counts[a] += flow
    for table in range(len(flows)):
        for a in range(size):
            for b in range(size):
                out_steps[table, a, b] += flows[table, b, a]
    return -1


@kernel
def _segments_from(
    scores: Scores, positions: int, size: int, widths: int, i: int, stop: int, k: int, values: Any
) -> None:
    """values[j] = the score of the segment from i to j with the label k, for each j before `stop`."""
    close, inside, spans = positions * size, 2 * positions * size, 3 * positions * size
    total = np.float64(scores[i * size + k])
    for j in range(i, stop):
        if j > i:
            total += np.float64(scores[j * size]) + scores[close + (j - 1) * size]
        total += scores[inside + j * size + k]
        values[j] = (
            total
            + scores[close + j * size + k]
            + scores[spans + (i * widths + min(j - i, widths - 1)) * size + k]
        )


@kernel
def _segment_limit(scores: Scores, positions: int, size: int, widths: int, i: int, end: int, k: int) -> int:
    """Return the position that no segment from i with the label k can reach."""
    if k == 0:
        return i + 1
    if scores[(3 * positions + i * widths + widths - 1) * size + k] == -np.inf:
        return min(end, i + widths)
    return end


@kernel
def segment_sums(
    scores: Scores, offsets: Indices, widths: int, work: Any, values: Any, totals: Any, out: Any
) -> int:
    """Sum over segmentations in O(n²·K + n·K²). `work` (3, positions, K) starts at (-inf, -inf, 0)."""
    alpha, entering, ending = work[0], work[1], work[2]
    positions, size = alpha.shape
    close, inside, spans = positions * size, 2 * positions * size, 3 * positions * size
    steps = spans + positions * widths * size
    for member in range(len(offsets) - 1):
        first, end = offsets[member], offsets[member + 1]
        if first == end:
            continue
        for i in range(first, end):
            for k in range(size):
                total = 0.0 if i == first else -np.inf
                if i > first:
                    for a in range(size):
                        total = _log_add(total, alpha[i - 1, a] + scores[steps + a * size + k])
                entering[i, k] = total
                stop = _segment_limit(scores, positions, size, widths, i, end, k)
                _segments_from(scores, positions, size, widths, i, stop, k, values)
                for j in range(i, stop):
                    alpha[j, k] = _log_add(alpha[j, k], total + values[j])
        total = -np.inf
        for k in range(size):
            total = _log_add(total, alpha[end - 1, k])
        if total == -np.inf:
            return member
        totals[member] = total
        for k in range(size):
            ending[end - 1, k] = exp(alpha[end - 1, k] - total)
        for i in range(end - 1, first - 1, -1):
            for k in range(size):
                stop, longer = _segment_limit(scores, positions, size, widths, i, end, k), 0.0
                _segments_from(scores, positions, size, widths, i, stop, k, values)
                for j in range(stop - 1, i - 1, -1):
                    flow = _share(ending[j, k], entering[i, k] + values[j], alpha[j, k])
                    out[spans + (i * widths + min(j - i, widths - 1)) * size + k] += flow
                    out[close + j * size + k] += flow
                    out[close + j * size] += longer
                    longer += flow
                    out[inside + j * size + k] += longer
                    out[j * size + (k if j == i else 0)] += longer
                if i == first:
                    continue
                for a in range(size):
                    flow = _share(longer, alpha[i - 1, a] + scores[steps + a * size + k], entering[i, k])
                    out[steps + a * size + k] += flow
                    ending[i - 1, a] += flow
    return -1


@kernel
def span_sums(
    labels: Scores,
    first: int,
    end: int,
    next_free: Indices,
    tracked: Indices,
    moves: Indices,
    work: Any,
    out: Any,
) -> float:
    """Return the log-partition of one member's spans, under rules on the `tracked` labels.

    moves[state, option] is the state after one of those labels, or -1 if it may not follow. In the last
    column, -1 says that no output may end there. `work` (2, candidates + 1, states) starts at minus infinity
    and 0. The cost is O(n·(n + L + T·2^T)).
    """
    alpha, reached = work[0], work[1]
    states, size = alpha.shape[1], labels.shape[1]
    free, options = np.empty(size), np.empty((end - first, len(tracked) + 2))
    free[:] = 0.0
    free[0] = -np.inf
    for label in tracked:
        free[label] = -np.inf
    alpha[0, 0] = 0.0
    # A candidate's options are each tracked label, all the other labels together, and none.
    for i in range(first, end):
        row, skipped, untracked = i - first, 0.0, -np.inf
        for j in range(i + 1, next_free[i]):
            skipped += labels[j, 0]
        for label in range(size):
            untracked = _log_add(untracked, labels[i, label] + free[label])
        for bit in range(len(tracked)):
            options[row, bit] = labels[i, tracked[bit]] + skipped
        options[row, -2], options[row, -1] = untracked + skipped, labels[i, 0]
        for used in range(states):
            if alpha[row, used] == -np.inf:
                continue
            for option in range(len(tracked) + 2):
                after = moves[used, option] if option < len(tracked) else used
                if after >= 0:
                    target = row + 1 if option > len(tracked) else next_free[i] - first
                    alpha[target, after] = _log_add(
                        alpha[target, after], alpha[row, used] + options[row, option]
                    )
    total = -np.inf
    for used in range(states):
        if moves[used, -1] >= 0:
            total = _log_add(total, alpha[end - first, used])
    if total == -np.inf:
        return total
    for used in range(states):
        if moves[used, -1] >= 0:
            reached[end - first, used] = exp(alpha[end - first, used] - total)
    for i in range(end - 1, first - 1, -1):
        row, taken = i - first, 0.0
        for option in range(len(tracked) + 1, -1, -1):
            target, flows = row + 1 if option > len(tracked) else next_free[i] - first, 0.0
            for used in range(states):
                after = moves[used, option] if option < len(tracked) else used
                if after >= 0:
                    flow = _share(
                        reached[target, after], alpha[row, used] + options[row, option], alpha[target, after]
                    )
                    reached[row, used] += flow
                    flows += flow
            if option > len(tracked):
                out[i, 0] += flows
                continue
            taken += flows
            if option < len(tracked):
                out[i, tracked[option]] += flows
            elif flows > 0:
                untracked = -np.inf
                for label in range(size):
                    untracked = _log_add(untracked, labels[i, label] + free[label])
                for label in range(1, size):
                    out[i, label] += flows * exp(labels[i, label] + free[label] - untracked)
        for j in range(i + 1, next_free[i]):
            out[j, 0] += taken
    return total


@kernel
def _fill_arc_matrix(
    scores: Scores, incoming: Indices, heads: Indices, first: int, n: int, weights: Any
) -> None:
    """Fill weights[dependent, head] for one member, with the root as the head n."""
    for v in range(n):
        for u in range(n + 1):
            weights[v, u] = -np.inf
        for arc in range(incoming[first + v], incoming[first + v + 1]):
            weights[v, heads[arc] if heads[arc] >= 0 else n] = scores[arc]


@kernel
def matrix_tree(
    scores: Scores,
    offsets: Indices,
    incoming: Indices,
    heads: Indices,
    work: Any,
    order: Indices,
    totals: Any,
    out: Any,
) -> int:
    """Sum over trees with a single root, by the matrix-tree theorem (Koo et al., 2007), in O(n³).

    The Laplacian's determinant is taken by Gaussian elimination in the form of Grassmann, Taksar and Heyman
    (1985), which never subtracts and so stays exact in log space. A node's pivot is the sum of its arcs from
    the other remaining nodes, and each path through it joins the direct arc. The last pivot is a root arc.
    """
    weights, flows = work[0], work[1]
    pivots = np.empty(len(order))
    for member in range(len(offsets) - 1):
        first = offsets[member]
        n = offsets[member + 1] - first
        if n == 0:
            continue
        _fill_arc_matrix(scores, incoming, heads, first, n, weights)
        for v in range(n + 1):
            order[v] = v
        for step in range(n - 1):
            # A node that no remaining one can head must wait, to hang from the root in the end.
            for choice in range(step, n):
                order[step], order[choice] = order[choice], order[step]
                pivots[step] = -np.inf
                for u in order[step + 1 : n]:
                    pivots[step] = _log_add(pivots[step], weights[order[step], u])
                if pivots[step] > -np.inf:
                    break
            if pivots[step] == -np.inf:
                return member
            k = order[step]
            for v in order[step + 1 : n]:
                through = weights[v, k] - pivots[step]
                for u in order[step + 1 : n + 1]:
                    weights[v, u] = _log_add(weights[v, u], through + weights[k, u])
        last = order[n - 1]
        if weights[last, n] == -np.inf:
            return member
        totals[member] = weights[last, n] + pivots[: n - 1].sum()
        flows[:n, : n + 1] = 0.0
        flows[last, n] = 1.0
        for step in range(n - 2, -1, -1):
            k, pivot_flow = order[step], 1.0
            for v in order[step + 1 : n]:
                through = weights[v, k] - pivots[step]
                for u in order[step + 1 : n + 1]:
                    if flows[v, u] != 0 and through + weights[k, u] > -np.inf:
                        flow = flows[v, u] * exp(through + weights[k, u] - weights[v, u])
                        flows[v, k] += flow
                        flows[k, u] += flow
                        pivot_flow -= flow
            for u in order[step + 1 : n]:
                flows[k, u] += pivot_flow * exp(weights[k, u] - pivots[step])
        for v in range(n):
            for arc in range(incoming[first + v], incoming[first + v + 1]):
                u = heads[arc] if heads[arc] >= 0 else n
                if scores[arc] > -np.inf:
                    out[arc] = max(flows[v, u], 0.0) * exp(scores[arc] - weights[v, u])
    return -1


@kernel
def inside_outside(
    scores: Scores, offsets: Indices, incoming: Indices, heads: Indices, work: Any, totals: Any, out: Any
) -> int:
    """Sum over projective trees, with the spans of Eisner's algorithm, in O(n²·r) if no arc is longer than r.

    `work` is (5, n, n + 1).
    """
    weights, complete, opened, complete_flows, open_flows = work[0], work[1], work[2], work[3], work[4]
    for member in range(len(offsets) - 1):
        first = offsets[member]
        n = offsets[member + 1] - first
        if n == 0:
            continue
        _fill_arc_matrix(scores, incoming, heads, first, n, weights)
        complete[:n, :n] = complete_flows[:n, :n] = open_flows[:n, : n + 1] = 0.0
        reach = 0
        for v in range(n):
            for arc in range(incoming[first + v], incoming[first + v + 1]):
                reach = max(reach, abs(heads[arc] - v) if heads[arc] >= 0 else 0)
        for width in range(1, n):
            for left in range(n - width):
                for step in range(-1, 2, 2):
                    h = left if step > 0 else left + width
                    e, total = h + step * width, -np.inf
                    if width <= reach:
                        for m in range(h, e, step):
                            total = _log_add(total, complete[h, m] + complete[e, m + step])
                    opened[h, e], total = total + weights[e, h], -np.inf
                    for m in range(h + step, h + step * (min(width, reach) + 1), step):
                        total = _log_add(total, opened[h, m] + complete[m, e])
                    complete[h, e] = total
        total = -np.inf
        for r in range(n):
            total = _log_add(total, weights[r, n] + complete[r, 0] + complete[r, n - 1])
        if total == -np.inf:
            return member
        totals[member] = total
        for r in range(n):
            open_flows[r, n] = exp(weights[r, n] + complete[r, 0] + complete[r, n - 1] - total)
            complete_flows[r, 0] += open_flows[r, n]
            complete_flows[r, n - 1] += open_flows[r, n]
        for width in range(n - 1, 0, -1):
            for left in range(n - width):
                for step in range(-1, 2, 2):
                    h = left if step > 0 else left + width
                    e = h + step * width
                    for m in range(h + step, h + step * (min(width, reach) + 1), step):
                        flow = _share(complete_flows[h, e], opened[h, m] + complete[m, e], complete[h, e])
                        open_flows[h, m] += flow
                        complete_flows[m, e] += flow
                    if open_flows[h, e] <= 0:
                        continue
                    for m in range(h, e, step):
                        term = complete[h, m] + complete[e, m + step] + weights[e, h]
                        flow = _share(open_flows[h, e], term, opened[h, e])
                        complete_flows[h, m] += flow
                        complete_flows[e, m + step] += flow
        for v in range(n):
            for arc in range(incoming[first + v], incoming[first + v + 1]):
                out[arc] = open_flows[heads[arc], v] if heads[arc] >= 0 else open_flows[v, n]
    return -1
