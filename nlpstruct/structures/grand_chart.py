"""The chart of `SecondOrderTree`: Eisner's algorithm in which each span knows the arc into its head.

With a the arc into the head h, b an arc from h to m, and s a nearer arc on the same side:

    half(a, h) = empty(h)     half(a, e) = max over b of joined(a, b) + outermost(b) + half(b, e)
    between(s, b) = siblings(s, b) + max over t of half(s, t) + half(b, the node after t)
    joined(a, b) = arc(b) + grandparents(a, b) + max of siblings(none, b) + half(b, the node after h),
                                                    and of joined(a, s) + between(s, b) over s

With k candidates a word, that costs O(k²·n²). Each use of a rule is an edge (item, two smaller items,
parts), so one pass serves both the best tree and the sums.
"""

from math import exp, log1p
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Reals, Scores
from nlpstruct.compiling import kernel

_EDGE = 6
"""An item, the two that it is made of, and three parts. The item 0 and the part -1 stand for none."""


def _chart(graph: Any) -> Reals:
    """Allocate a chart for the largest member's items."""
    offsets, incoming, _, _, _, pairs, chains, _ = graph
    arcs = incoming[offsets]
    sizes = np.diff(arcs) * (np.diff(offsets) + 1) + np.diff(pairs[arcs] + chains[arcs])
    return np.empty(int(sizes.max(initial=0)) + 2)


def best(scores: Scores, graph: Any, chosen: Indices, members: range) -> int:
    """Set `chosen` to the best arc into each node. Return the first member without a tree, or -1."""
    values = _chart(graph)
    edges, stack = np.empty((len(values), _EDGE), np.int32), np.empty(4 * len(chosen) + 4, np.int64)
    return _best(scores, graph, members.start, members.stop, values, edges, stack, chosen)


def sums(scores: Scores, graph: Any, totals: Reals, out: Reals) -> int:
    """Fill the log-partitions and marginals. Return the first member without a tree, or -1."""
    values = _chart(graph)
    capacity, member = 4 * len(values), 0
    while True:
        edges = np.empty((capacity, _EDGE), np.int32)
        member, full = _sums(scores, graph, member, values, np.empty_like(values), edges, totals, out)
        if not full:
            return member
        capacity *= 4


@kernel
def _fill(scores: Scores, graph: Any, member: int, summing: Any, values: Reals, edges: Any) -> int:
    """Fill one member's items; the whole tree is item 1.

    Row i of `edges` gets the best edge of item i. If `summing`, all edges are listed in order for as long
    as there is room, and their number is returned.
    """
    offsets, incoming, ends, sides, children, pairs, chains, starts = graph
    first, end = offsets[member], offsets[member + 1]
    low, high, width = incoming[first], incoming[end], end - first + 1
    # half(a, e) is item halves + a·width + e on the left, and one further on the right.
    halves = 2 - low * width - first
    betweens = 2 + (high - low) * width - pairs[low]
    joins = betweens + pairs[high] - chains[low]
    values[: joins + chains[high]] = -np.inf
    values[0] = 0.0
    count = np.zeros(1, np.int64)

    def add_edge(item: int, item_a: int, item_b: int, p: int, q: int, r: int) -> None:
        value = values[item_a] + values[item_b]
        if value > -np.inf:
            value += (scores[p] if p >= 0 else 0) + (0.0 + scores[q] + scores[r] if q >= 0 else 0)
            row = count[0] if summing else item
            if value > (-np.inf if summing else values[item]):
                if row < len(edges):
                    edges[row, 0], edges[row, 1], edges[row, 2] = item, item_a, item_b
                    edges[row, 3], edges[row, 4], edges[row, 5] = p, q, r
                count[0] += 1
                if summing:
                    value = max(value, values[item]) + log1p(exp(-abs(value - values[item])))
                values[item] = value

    reach = np.zeros(2 * (end - first), np.int64)  # How far each side's descendants can lie.
    for step in (-1, 1):
        for h in range(first, end) if step < 0 else range(end - 1, first - 1, -1):
            side = 2 * h + (step > 0)
            for place in range(sides[side], sides[side + 1]):
                m = ends[1, children[place]]
                reach[side - 2 * first] = max(
                    reach[side - 2 * first], abs(m - h) + reach[2 * (m - first) + (step > 0)]
                )
            for a in range(incoming[h], incoming[h + 1]):
                add_edge(halves + a * width + h + (step > 0), 0, 0, starts[2] + len(children) + side, -1, -1)
    for length in range(1, end - first):
        for side in range(2 * first, 2 * end):
            if length > reach[side - 2 * first]:
                continue
            h, right = side >> 1, side & 1
            step = 2 * right - 1
            e = h + step * length
            for place in range(sides[side], sides[side + 1]):
                b = children[place]
                m = ends[1, b]
                if (e - m) * step < 0:
                    break
                inner = halves + b * width + 1 - right
                if m == e:
                    for rank in range(place - sides[side]):
                        s, pair = children[sides[side] + rank], pairs[b] + rank + 1
                        for t in range(ends[1, s], m, step):
                            add_edge(
                                betweens + pair,
                                halves + s * width + t + right,
                                inner + t + step,
                                starts[1] + pair,
                                -1,
                                -1,
                            )
                outer = halves + b * width + e + right
                if m != e and values[outer] == -np.inf:
                    continue
                for a in range(incoming[h], incoming[h + 1]):
                    if ends[0, a] >= 0 and 0 < (ends[0, a] - h) * step <= length:
                        continue  # The span would cover its own head's head.
                    chain = chains[b] + a - incoming[h]
                    if m == e:
                        add_edge(
                            joins + chain, inner + h + step, 0, starts[1] + pairs[b], b, starts[3] + chain
                        )
                        for rank in range(place - sides[side]):
                            nearer = joins + chains[children[sides[side] + rank]] + a - incoming[h]
                            add_edge(
                                joins + chain,
                                nearer,
                                betweens + pairs[b] + rank + 1,
                                -1,
                                b,
                                starts[3] + chain,
                            )
                    add_edge(halves + a * width + e + right, joins + chain, outer, starts[2] + b, -1, -1)
    for a in range(low, high):
        if ends[0, a] < 0:
            add_edge(1, halves + a * width + first, halves + a * width + end, a, -1, -1)
    listed: int = count[0]
    return listed


@kernel
def _best(
    scores: Scores,
    graph: Any,
    start: int,
    stop: int,
    values: Reals,
    edges: Any,
    stack: Indices,
    chosen: Indices,
) -> int:
    offsets, ends = graph[0], graph[2]
    for member in range(start, stop):
        if offsets[member] == offsets[member + 1]:
            continue
        _fill(scores, graph, member, np.bool_(False), values, edges)
        if values[1] == -np.inf:
            return member
        stack[0], depth = 1, 1
        while depth:
            depth -= 1
            edge = edges[stack[depth]]
            for i in (1, 2):
                if edge[i]:
                    stack[depth] = edge[i]
                    depth += 1
                if 0 <= edge[i + 2] < ends.shape[1]:
                    chosen[ends[1, edge[i + 2]]] = edge[i + 2]
    return -1


@kernel
def _sums(
    scores: Scores, graph: Any, start: int, values: Reals, flows: Reals, edges: Any, totals: Reals, out: Reals
) -> tuple[int, bool]:
    """Return the member at which summing stopped or -1, and whether that was because `edges` was full."""
    offsets = graph[0]
    flows[:] = 0.0
    for member in range(start, len(offsets) - 1):
        if offsets[member] == offsets[member + 1]:
            continue
        count = _fill(scores, graph, member, np.bool_(True), values, edges)
        if values[1] == -np.inf or count > len(edges):
            return member, count > len(edges)
        totals[member], flows[1] = values[1], 1.0
        for row in range(count - 1, -1, -1):
            edge = edges[row]
            if flows[edge[0]] > 0:
                value = values[edge[1]] + values[edge[2]] - values[edge[0]]
                for part in edge[3:]:
                    value += scores[part] if part >= 0 else 0
                flow = flows[edge[0]] * exp(value)
                flows[edge[1]] += flow
                flows[edge[2]] += flow
                for part in edge[3:]:
                    if part >= 0:
                        out[part] += flow
        for row in range(count):
            flows[edges[row, 0]] = 0.0
    return -1, False
