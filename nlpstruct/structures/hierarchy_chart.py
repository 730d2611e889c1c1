"""The dynamic program of `Hierarchy`: the same for the best output and for the sum over all.

A set of fields is a mask of bits. An *entry* is a label for a subtree's top, with the mask under it:

    inside[v, entry, z] = own[v, label, z] + (v's children, left to right, making just that mask)
    up[v, entry, z']    = ⊕ over z of inside[v, entry, z] + links[label, z', z]

The children of one node are a chain whose state is the last child's label and the mask so far:

    ready[k, b, m]    = ⊕ over a of run[k - 1, a, m] + side[a, b]
    run[k, b, m | g]  = ⊕ over entries of b that hand up g, apart from m: ready[k, b, m] + up + down[label, b]

That is O(K·(3^F + L²·2^F)) for a node. The way back hands each cell's count down to its terms: in proportion
for a sum, and all to the first best one for a maximum. It runs again just those chains that get a count.
"""

from math import exp, log1p
from typing import Any

import numpy as np

from nlpstruct.arrays import Reals
from nlpstruct.runtime.compiling import kernel

ANY = -1
"""In place of a mask: a record takes any but the empty one."""
_NEGLIGIBLE = 1e-13


@kernel
def _join(a: float, b: float, best: bool) -> float:
    top, gap = max(a, b), min(a, b) - max(a, b)
    return top + log1p(exp(gap)) if not best and gap > -30 else top


@kernel
def _portion(count: float, term: float, total: float, best: bool) -> float:
    """The part of a cell's count that goes to one of its terms."""
    if best:
        return count if term == total else 0.0
    return count * exp(term - total) if count > 0 and term - total > -30 else 0.0


@kernel
def _contents(has: Reals, node: int, mask: int) -> float:
    score = 0.0
    for field in range(has.shape[1] // 2):
        score += has[node, 2 * field + (mask >> field & 1)]
    return score


@kernel
def _chain(node: int, label: int, z: int, tree: Any, given: Any, chart: Any, work: Any, best: bool) -> None:
    """Fills `ends` for each mask. `steps` gets each child's labels and the fields so far, both as bits."""
    _, broods, children, kinds, entries, starts, limits = tree
    _, _, _, down, side = given
    _, up, _, live, offers = chart
    ready, run, _, _, steps, ends, _ = work
    labels, width, count = len(down), limits[label] + 1, broods[node + 1] - broods[node]
    last = before = 0
    for k in range(count):
        child, active = children[broods[node] + k], 0
        reach = before | (offers[child] & limits[label])
        for b in range(labels):
            if not live[child] >> b & 1 or down[label, b] == -np.inf:
                continue
            here = (k * labels + b) * width
            for mask in range(reach + 1):
                ready[here + mask] = run[here + mask] = -np.inf
            if k == 0:
                ready[here] = 0.0
            for a in range(labels):
                there = ((k - 1) * labels + a) * width
                for mask in range(before + 1 if last >> a & 1 else 0):
                    if run[there + mask] > -np.inf:
                        term = run[there + mask] + side[kinds[child], a, b]
                        ready[here + mask] = _join(ready[here + mask], term, best)
            for entry in range(starts[b], starts[b + 1]):
                gives, step = entries[entry, 2], up[child, entry, z] + down[label, b]
                for mask in range(before + 1 if step > -np.inf and not gives & ~reach else 0):
                    if not mask & gives and ready[here + mask] > -np.inf:
                        at, active = here + (mask | gives), active | 1 << b
                        run[at] = _join(run[at], ready[here + mask] + step, best)
        steps[k, 0], steps[k, 1] = last, before = active, reach
    for mask in range(width):
        ends[mask] = -np.inf
    for a in range(labels):
        for mask in range(before + 1 if last >> a & 1 else 0):
            ends[mask] = _join(ends[mask], run[((count - 1) * labels + a) * width + mask], best)


@kernel
def _unchain(
    node: int, label: int, z: int, tree: Any, given: Any, chart: Any, work: Any, found: Any, best: bool
) -> None:
    """Hands `end_counts` back through the chain that has just been run."""
    _, broods, children, kinds, entries, starts, limits = tree
    _, _, _, down, side = given
    _, _, _, down_counts, side_counts = found
    _, up, up_counts, _, _ = chart
    ready, run, ready_counts, run_counts, steps, ends, end_counts = work
    labels, width, count = len(down), limits[label] + 1, broods[node + 1] - broods[node]
    ready_counts[: count * labels * width] = run_counts[: count * labels * width] = 0.0
    for a in range(labels):
        for mask in range(steps[count - 1, 1] + 1 if steps[count - 1, 0] >> a & 1 else 0):
            at = ((count - 1) * labels + a) * width + mask
            run_counts[at] = _portion(end_counts[mask], run[at], ends[mask], best)
            end_counts[mask] -= run_counts[at] * best
    for k in range(count - 1, -1, -1):
        child, active, reach = children[broods[node] + k], steps[k, 0], steps[k, 1]
        last, before = (steps[k - 1, 0], steps[k - 1, 1]) if k else (0, 0)
        for b in range(labels):
            if not active >> b & 1:
                continue
            here = (k * labels + b) * width
            for entry in range(starts[b], starts[b + 1]):
                gives, step = entries[entry, 2], up[child, entry, z] + down[label, b]
                for mask in range(before + 1 if step > -np.inf and not gives & ~reach else 0):
                    at = here + (mask | gives)
                    if not mask & gives and run_counts[at] > 0:
                        share = _portion(run_counts[at], ready[here + mask] + step, run[at], best)
                        run_counts[at] -= share * best
                        ready_counts[here + mask] += share
                        up_counts[child, entry, z] += share
                        down_counts[label, b] += share
            for a in range(labels):
                there = ((k - 1) * labels + a) * width
                for mask in range(before + 1 if last >> a & 1 else 0):
                    if ready_counts[here + mask] > 0:
                        term = run[there + mask] + side[kinds[child], a, b]
                        share = _portion(ready_counts[here + mask], term, ready[here + mask], best)
                        ready_counts[here + mask] -= share * best
                        run_counts[there + mask] += share
                        side_counts[kinds[child], a, b] += share


@kernel
def _inward(node: int, tree: Any, given: Any, chart: Any, work: Any, best: bool) -> None:
    _, broods, _, _, entries, starts, limits = tree
    own, links, has, _, _ = given
    inside, up, _, live, offers = chart
    ends, (_, labels, states) = work[5], own.shape
    for label in range(labels):
        for z in range(states):
            if own[node, label, z] == -np.inf:
                continue
            if broods[node + 1] > broods[node]:
                _chain(node, label, z, tree, given, chart, work, best)
            else:
                for mask in range(limits[label] + 1):
                    ends[mask] = -np.inf if mask else 0.0
            for entry in range(starts[label], starts[label + 1]):
                needs, total = entries[entry, 1], -np.inf
                for mask in range(1, len(ends)) if needs == ANY else range(needs, needs + 1):
                    if ends[mask] > -np.inf:
                        bonus = _contents(has, node, mask) if needs == ANY else 0.0
                        total = _join(total, own[node, label, z] + ends[mask] + bonus, best)
                inside[node, entry, z] = total
                for above in range(states if total > -np.inf else 0):
                    up[node, entry, above] = _join(
                        up[node, entry, above], total + links[label, above, z], best
                    )
                    live[node] |= 1 << label
                    offers[node] |= entries[entry, 2]


@kernel
def _outward(node: int, tree: Any, given: Any, chart: Any, work: Any, found: Any, best: bool) -> None:
    """Hands on the counts that the node's parent has left in `up_counts`."""
    _, broods, _, _, entries, starts, _ = tree
    own, links, has, _, _ = given
    own_counts, link_counts, has_counts, _, _ = found
    inside, up, up_counts, _, _ = chart
    ends, end_counts, (_, labels, states) = work[5], work[6], own.shape
    for label in range(labels):
        for z in range(states):
            chained = False
            for entry in range(starts[label], starts[label + 1]):
                needs, count = entries[entry, 1], 0.0
                for above in range(states):
                    term = inside[node, entry, z] + links[label, above, z]
                    share = _portion(up_counts[node, entry, above], term, up[node, entry, above], best)
                    up_counts[node, entry, above] -= share * best
                    link_counts[label, above, z] += share
                    count += share
                own_counts[node, label, z] += count
                if count < _NEGLIGIBLE or broods[node + 1] == broods[node]:
                    continue
                if not chained:
                    _chain(node, label, z, tree, given, chart, work, best)
                    end_counts[:], chained = 0.0, True
                for mask in range(1, len(ends)) if needs == ANY else range(needs, needs + 1):
                    bonus = _contents(has, node, mask) if needs == ANY else 0.0
                    share = _portion(
                        count, own[node, label, z] + ends[mask] + bonus, inside[node, entry, z], best
                    )
                    count -= share * best
                    end_counts[mask] += share
                    for field in range(has.shape[1] // 2 if needs == ANY else 0):
                        has_counts[node, 2 * field + (mask >> field & 1)] += share
            if chained:
                _unchain(node, label, z, tree, given, chart, work, found, best)


@kernel
def sweep(tree: Any, given: Any, best: bool, totals: Reals, found: Any) -> int:
    """Fills `totals` and `found`, which is shaped like `given`. Returns a member without output, or -1.

    `tree` holds the members' offsets; where each node's children start, the children, and each node's row of
    `side`; the entries, where each label's start, and each label's widest mask. `given` holds `own` (nodes,
    L, K), `links` (L, K, K), `has` (nodes, 2·F), `down` (L, L) and `side` (rows, L, L).
    """
    offsets, broods, _, _, entries, _, limits = tree
    (nodes, labels, states), size, most = given[0].shape, 0, 0
    for node in range(nodes):
        most = max(most, broods[node + 1] - broods[node])
        for label in range(labels):
            for z in range(states):
                if given[0][node, label, z] > -np.inf:
                    size = max(size, (broods[node + 1] - broods[node]) * labels * (limits[label] + 1))
    shape, masks = (nodes, len(entries), states), limits.max() + 1
    up, up_counts = np.full(shape, -np.inf), np.zeros(shape)
    # The last two are bits: the labels that a node can have, and the fields that it can hand up.
    chart = np.full(shape, -np.inf), up, up_counts, np.zeros(nodes, np.int64), np.zeros(nodes, np.int64)
    cells = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    work = (*cells, np.empty((most, 2), np.int64), np.empty(masks), np.empty(masks))
    for member in range(len(offsets) - 1):
        root, end = offsets[member], offsets[member + 1]
        if root == end:
            continue
        for node in range(end - 1, root - 1, -1):
            _inward(node, tree, given, chart, work, best)
        total, left = -np.inf, 1.0
        for entry in range(len(entries)):
            total = _join(total, up[root, entry, 0], best)
        if total == -np.inf:
            return member
        totals[member] = total
        for entry in range(len(entries)):
            up_counts[root, entry, 0] = _portion(left, up[root, entry, 0], total, best)
            left -= up_counts[root, entry, 0] * best
        for node in range(root, end):
            _outward(node, tree, given, chart, work, found, best)
    return -1
