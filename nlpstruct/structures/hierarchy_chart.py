"""The dynamic program of `Hierarchy`, which finds the best output or sums over all outputs.

A set of fields is a mask of bits. An *entry* is a label for a subtree's top, with the mask under it:

    inside[v, entry, z] = unary[v, label, z] + (v's children, left to right, with exactly that mask)
    up[v, entry, z']    = ⊕ over z of inside[v, entry, z] + links[label, z', z]

The children of one node are a chain whose state is the last child's label and the mask so far:

    ready[k, b, m]    = ⊕ over a of run[k - 1, a, m] + side[a, b]
    run[k, b, m | g]  = ⊕ over entries of b that pass up g, apart from m: ready[k, b, m] + up + down[label, b]

That is O(K·(3^F + L²·2^F)) for a node. The outside pass divides each cell's count among its terms: in
proportion for a sum, and all to the first best one for a maximum. It reruns only the chains with a count.
"""

from math import exp, log1p
from typing import Any

import numpy as np

from nlpstruct.arrays import Reals
from nlpstruct.compiling import kernel

ANY = -1
"""Stands for the mask under a record, which may be any but the empty one."""
_NEGLIGIBLE = 1e-13


@kernel
def _plus(a: float, b: float, maximise: bool) -> float:
    """Return a ⊕ b: the maximum if `maximise`, and otherwise log(exp(a) + exp(b))."""
    top, gap = max(a, b), min(a, b) - max(a, b)
    return top + log1p(exp(gap)) if not maximise and gap > -30 else top


@kernel
def _share(count: float, term: float, total: float, maximise: bool) -> float:
    """Return the share of a cell's count that goes to one of its terms."""
    if maximise:
        return count if term == total else 0.0
    return count * exp(term - total) if count > 0 and term - total > -30 else 0.0


@kernel
def _field_score(has: Reals, node: int, mask: int) -> float:
    score = 0.0
    for field in range(has.shape[1] // 2):
        score += has[node, 2 * field + (mask >> field & 1)]
    return score


@kernel
def _forward(
    node: int, label: int, z: int, tree: Any, scores: Any, chart: Any, work: Any, maximise: bool
) -> None:
    """Fill `ends` for each mask. `steps` gets two bit masks for each child: its labels, the fields so far."""
    _, child_offsets, children, kinds, entries, starts, limits = tree
    _, _, _, down, side = scores
    _, up, _, live, passable = chart
    ready, run, _, _, steps, ends, _ = work
    labels, width, count = len(down), limits[label] + 1, child_offsets[node + 1] - child_offsets[node]
    last = before = 0
    for k in range(count):
        child, active = children[child_offsets[node] + k], 0
        reach = before | (passable[child] & limits[label])
        for b in range(labels):
            if not live[child] >> b & 1 or down[label, b] == -np.inf:
                continue
            here = (k * labels + b) * width
            for mask in range(reach + 1):
                ready[here + mask] = run[here + mask] = -np.inf
            if k == 0:
                ready[here] = 0.0
            for a in range(labels):
                if not last >> a & 1:
                    continue
                there = ((k - 1) * labels + a) * width
                for mask in range(before + 1):
                    if run[there + mask] > -np.inf:
                        term = run[there + mask] + side[kinds[child], a, b]
                        ready[here + mask] = _plus(ready[here + mask], term, maximise)
            for entry in range(starts[b], starts[b + 1]):
                passed_up, step = entries[entry, 2], up[child, entry, z] + down[label, b]
                if step == -np.inf or passed_up & ~reach:
                    continue
                for mask in range(before + 1):
                    if not mask & passed_up and ready[here + mask] > -np.inf:
                        at = here + (mask | passed_up)
                        active |= 1 << b
                        run[at] = _plus(run[at], ready[here + mask] + step, maximise)
        steps[k, 0], steps[k, 1] = last, before = active, reach
    for mask in range(width):
        ends[mask] = -np.inf
    for a in range(labels):
        if last >> a & 1:
            for mask in range(before + 1):
                ends[mask] = _plus(ends[mask], run[((count - 1) * labels + a) * width + mask], maximise)


@kernel
def _backward(
    node: int, label: int, z: int, tree: Any, scores: Any, chart: Any, work: Any, counts: Any, maximise: bool
) -> None:
    """Propagate `end_counts` backwards through the chain that `_forward` has just run."""
    _, child_offsets, children, kinds, entries, starts, limits = tree
    _, _, _, down, side = scores
    _, _, _, down_counts, side_counts = counts
    _, up, up_counts, _, _ = chart
    ready, run, ready_counts, run_counts, steps, ends, end_counts = work
    labels, width, count = len(down), limits[label] + 1, child_offsets[node + 1] - child_offsets[node]
    ready_counts[: count * labels * width] = run_counts[: count * labels * width] = 0.0
    for a in range(labels):
        if not steps[count - 1, 0] >> a & 1:
            continue
        for mask in range(steps[count - 1, 1] + 1):
            at = ((count - 1) * labels + a) * width + mask
            run_counts[at] = _share(end_counts[mask], run[at], ends[mask], maximise)
            if maximise:
                end_counts[mask] -= run_counts[at]
    for k in range(count - 1, -1, -1):
        child, active, reach = children[child_offsets[node] + k], steps[k, 0], steps[k, 1]
        last, before = (steps[k - 1, 0], steps[k - 1, 1]) if k else (0, 0)
        for b in range(labels):
            if not active >> b & 1:
                continue
            here = (k * labels + b) * width
            for entry in range(starts[b], starts[b + 1]):
                passed_up, step = entries[entry, 2], up[child, entry, z] + down[label, b]
                if step == -np.inf or passed_up & ~reach:
                    continue
                for mask in range(before + 1):
                    at = here + (mask | passed_up)
                    if not mask & passed_up and run_counts[at] > 0:
                        share = _share(run_counts[at], ready[here + mask] + step, run[at], maximise)
                        if maximise:
                            run_counts[at] -= share
                        ready_counts[here + mask] += share
                        up_counts[child, entry, z] += share
                        down_counts[label, b] += share
            for a in range(labels):
                if not last >> a & 1:
                    continue
                there = ((k - 1) * labels + a) * width
                for mask in range(before + 1):
                    if ready_counts[here + mask] > 0:
                        term = run[there + mask] + side[kinds[child], a, b]
                        share = _share(ready_counts[here + mask], term, ready[here + mask], maximise)
                        if maximise:
                            ready_counts[here + mask] -= share
                        run_counts[there + mask] += share
                        side_counts[kinds[child], a, b] += share


@kernel
def _inside(node: int, tree: Any, scores: Any, chart: Any, work: Any, maximise: bool) -> None:
    _, child_offsets, _, _, entries, starts, limits = tree
    unary, links, has, _, _ = scores
    inside, up, _, live, passable = chart
    ends = work[5]
    _, labels, states = unary.shape
    for label in range(labels):
        for z in range(states):
            if unary[node, label, z] == -np.inf:
                continue
            if child_offsets[node + 1] > child_offsets[node]:
                _forward(node, label, z, tree, scores, chart, work, maximise)
            else:
                for mask in range(limits[label] + 1):
                    ends[mask] = -np.inf if mask else 0.0
            for entry in range(starts[label], starts[label + 1]):
                needs, total = entries[entry, 1], -np.inf
                for mask in range(1, len(ends)) if needs == ANY else range(needs, needs + 1):
                    if ends[mask] > -np.inf:
                        bonus = _field_score(has, node, mask) if needs == ANY else 0.0
                        total = _plus(total, unary[node, label, z] + ends[mask] + bonus, maximise)
                inside[node, entry, z] = total
                if total == -np.inf:
                    continue
                for above in range(states):
                    up[node, entry, above] = _plus(
                        up[node, entry, above], total + links[label, above, z], maximise
                    )
                    live[node] |= 1 << label
                    passable[node] |= entries[entry, 2]


@kernel
def _outside(node: int, tree: Any, scores: Any, chart: Any, work: Any, counts: Any, maximise: bool) -> None:
    """Propagate the node's `up_counts`, which its parent has set, to its own parts and its children."""
    _, child_offsets, _, _, entries, starts, _ = tree
    unary, links, has, _, _ = scores
    unary_counts, link_counts, has_counts, _, _ = counts
    inside, up, up_counts, _, _ = chart
    ends, end_counts = work[5], work[6]
    _, labels, states = unary.shape
    for label in range(labels):
        for z in range(states):
            chained = False
            for entry in range(starts[label], starts[label + 1]):
                needs, count = entries[entry, 1], 0.0
                for above in range(states):
                    term = inside[node, entry, z] + links[label, above, z]
                    share = _share(up_counts[node, entry, above], term, up[node, entry, above], maximise)
                    if maximise:
                        up_counts[node, entry, above] -= share
                    link_counts[label, above, z] += share
                    count += share
                unary_counts[node, label, z] += count
                if count < _NEGLIGIBLE or child_offsets[node + 1] == child_offsets[node]:
                    continue
                if not chained:
                    _forward(node, label, z, tree, scores, chart, work, maximise)
                    end_counts[:], chained = 0.0, True
                for mask in range(1, len(ends)) if needs == ANY else range(needs, needs + 1):
                    bonus = _field_score(has, node, mask) if needs == ANY else 0.0
                    share = _share(
                        count, unary[node, label, z] + ends[mask] + bonus, inside[node, entry, z], maximise
                    )
                    if maximise:
                        count -= share
                    end_counts[mask] += share
                    if needs == ANY:
                        for field in range(has.shape[1] // 2):
                            has_counts[node, 2 * field + (mask >> field & 1)] += share
            if chained:
                _backward(node, label, z, tree, scores, chart, work, counts, maximise)


@kernel
def sweep(tree: Any, scores: Any, maximise: bool, totals: Reals, counts: Any) -> int:
    """Fill `totals` and `counts`, which is shaped like `scores`. Return a member without output, or -1.

    `tree` holds the members' offsets; the offsets of each node's children, the children, and each node's row
    of `side`; the entries, the offsets of each label's entries, and each label's widest mask.
    `scores` holds `unary` (nodes, L, K) of labels and states, `links` (L, K, K) of state pairs,
    `has` (nodes, 2·F) of fields, `down` (L, L) of children and `side` (rows, L, L) of siblings.
    """
    offsets, child_offsets, _, _, entries, _, limits = tree
    nodes, labels, states = scores[0].shape
    size = max_children = 0
    for node in range(nodes):
        max_children = max(max_children, child_offsets[node + 1] - child_offsets[node])
        for label in range(labels):
            for z in range(states):
                if scores[0][node, label, z] > -np.inf:
                    size = max(
                        size, (child_offsets[node + 1] - child_offsets[node]) * labels * (limits[label] + 1)
                    )
    shape, masks = (nodes, len(entries), states), limits.max() + 1
    up, up_counts = np.full(shape, -np.inf), np.zeros(shape)
    # The last two are bit masks: the labels that a node can have, and the fields that it can pass up.
    chart = np.full(shape, -np.inf), up, up_counts, np.zeros(nodes, np.int64), np.zeros(nodes, np.int64)
    cells = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    work = (*cells, np.empty((max_children, 2), np.int64), np.empty(masks), np.empty(masks))
    for member in range(len(offsets) - 1):
        root, end = offsets[member], offsets[member + 1]
        if root == end:
            continue
        for node in range(end - 1, root - 1, -1):
            _inside(node, tree, scores, chart, work, maximise)
        total, remaining = -np.inf, 1.0
        for entry in range(len(entries)):
            total = _plus(total, up[root, entry, 0], maximise)
        if total == -np.inf:
            return member
        totals[member] = total
        for entry in range(len(entries)):
            up_counts[root, entry, 0] = _share(remaining, up[root, entry, 0], total, maximise)
            if maximise:
                remaining -= up_counts[root, entry, 0]
        for node in range(root, end):
            _outside(node, tree, scores, chart, work, counts, maximise)
    return -1
