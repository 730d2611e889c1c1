"""Dependency trees with a single root, decoded by Chu–Liu–Edmonds or by Eisner's algorithm."""

from collections import defaultdict
from itertools import combinations
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Reals, Scores
from nlpstruct.compiling import kernel
from nlpstruct.structures import scaled_sums, sums
from nlpstruct.structures.base import Structure, checked_offsets, raise_if_failed
from nlpstruct.structures.ilp import Program

_USUAL_LOSS = 8.0


class Tree(Structure):
    """One head for each node, no cycle, and exactly one node under the root.

    Array: `arcs` (candidate arcs, 1). `offsets` gives each member's nodes, and `incoming` each node's
    arcs. `heads` holds each arc's head, counted within the member, or -1 for the root; a node has
    at most one arc from each head, and none from itself.
    """

    def __init__(self, offsets: Indices, incoming: Indices, heads: Indices) -> None:
        super().__init__(offsets, {"arcs": (len(heads), 1)})
        self.incoming = checked_offsets(incoming)
        self.heads = np.ascontiguousarray(heads, np.int64)
        if len(incoming) != offsets[-1] + 1 or incoming[-1] != len(heads):
            raise ValueError("`incoming` must give the arcs of every node")
        self._sizes = self.offsets[1:] - self.offsets[:-1]
        limits = np.repeat(self._sizes, np.diff(self.incoming[self.offsets]))
        if self.heads.min(initial=0) < -1 or (self.heads >= limits).any():
            raise ValueError("a head lies outside its member")

    def groups(self) -> tuple[Indices, Indices]:
        return self.incoming[:-1], self.incoming[1:]

    def arcs_in(self, parts: Indices) -> Indices:
        """Return the arc into each node, in the order of the nodes."""
        return np.sort(parts[parts < len(self.heads)])

    def decode(self, scores: Scores) -> tuple[Indices, Indices]:
        parts = np.empty(self.offsets[-1], np.int64)
        raise_if_failed(self._search(scores, int(self._sizes.max(initial=0)), parts))
        return parts, self.offsets

    def _search(self, scores: Scores, longest: int, parts: Indices) -> int:
        weights, arcs = np.empty((longest, longest + 1)), np.empty((longest, longest + 1, 2), np.int32)
        nodes, costs = np.empty((7, 2 * longest), np.int64), np.empty(2 * longest)
        graph = (scores, self.offsets, self.incoming, self.heads)
        return _chu_liu_edmonds(*graph, weights, arcs, nodes, costs, parts)

    def is_legal(self, decisions: Indices) -> bool:
        return all(_is_tree(np.concatenate([[-1], heads + 1])) for heads in self._heads_in(decisions))

    def _heads_in(self, parts: Indices) -> list[Indices]:
        """Return the heads of each member that has any nodes."""
        return [
            heads for heads in np.split(self.heads[self.arcs_in(parts)], self.offsets[1:-1]) if len(heads)
        ]

    def sum_over(self, scores: Scores) -> tuple[Reals, Reals]:
        totals, out = np.zeros(self.members), np.zeros(self.size)
        raise_if_failed(self._sum(scores, int(self._sizes.max(initial=0)), totals, out))
        return totals, out

    def _sum(self, scores: Scores, longest: int, totals: Reals, out: Reals) -> int:
        work, order = np.empty((2, longest, longest + 1)), np.empty(longest + 1, np.int64)
        return sums.matrix_tree(scores, self.offsets, self.incoming, self.heads, work, order, totals, out)

    def formulate(self, program: Program, member: int) -> None:
        # Single-commodity flow (Martins, Smith and Xing, 2009): the root sends one unit to each node.
        size = len(self.rows(member))
        arcs = self._arcs(member)
        chosen: dict[int, list[Any]] = defaultdict(list)
        balance: dict[int, list[Any]] = defaultdict(list)
        for arc, head, dependent in arcs:
            variable, flow = program.choice(arc), program.amount(size)
            program.require(flow <= size * variable)
            chosen[dependent].append(variable)
            balance[dependent].append(flow)
            balance[head].append(-flow)
        for node in range(size):
            program.require(program.sum(chosen[node]) == 1)
            program.require(program.sum(balance[node]) == 1)
        program.require(program.sum(program.variables[arc] for arc, head, _ in arcs if head < 0) <= 1)

    def _arcs(self, member: int) -> list[tuple[int, int, int]]:
        """Return each arc's part, head and dependent."""
        return [
            (arc, int(self.heads[arc]), dependent)
            for dependent, node in enumerate(self.rows(member))
            for arc in range(self.incoming[node], self.incoming[node + 1])
        ]


class ProjectiveTree(Tree):
    """A `Tree` in which no two arcs cross, the root's included."""

    def _search(self, scores: Scores, longest: int, parts: Indices) -> int:
        chart, splits = np.empty((2, longest, longest)), np.empty((2, longest, longest), np.int32)
        arcs, stack = np.empty((longest, longest + 1), np.int64), np.empty((2 * longest + 2, 3), np.int64)
        children = np.empty((2 * longest, longest), np.int32)
        graph = scores, self.offsets, self.incoming, self.heads
        return _eisner(*graph, arcs, chart, splits, children, stack, parts)

    def is_legal(self, decisions: Indices) -> bool:
        return super().is_legal(decisions) and not any(map(_has_crossing_arcs, self._heads_in(decisions)))

    def _sum(self, scores: Scores, longest: int, totals: Reals, out: Reals) -> int:
        arcs = self.incoming, self.heads
        scaled_sums.scaled_inside_outside(scores, self.offsets, *arcs, totals, out)
        for member in np.flatnonzero(np.isnan(totals)).tolist():
            own, work = self.offsets[member : member + 2], np.empty((5, longest, longest + 1))
            if sums.inside_outside(scores, own, *arcs, work, totals[member:], out) >= 0:
                return int(member)
        return -1

    def formulate(self, program: Program, member: int) -> None:
        super().formulate(program, member)
        spans = sorted((min(head, node), max(head, node), arc) for arc, head, node in self._arcs(member))
        for (left, right, arc), (other_left, other_right, other) in combinations(spans, 2):
            if left < other_left < right < other_right:
                program.require(program.variables[arc] + program.variables[other] <= 1)


def _has_crossing_arcs(heads: Indices) -> bool:
    left, right = np.sort([heads, np.arange(len(heads))], axis=0)
    return bool(((left[:, None] < left) & (left < right[:, None]) & (right[:, None] < right)).any())


@kernel
def _chu_liu_edmonds(
    scores: Scores,
    offsets: Indices,
    incoming: Indices,
    heads: Indices,
    weights: Any,
    arcs: Any,
    nodes: Indices,
    costs: Any,
    parts: Indices,
) -> int:
    """Find the maximum spanning tree (Chu and Liu, 1965; Edmonds, 1967) in O(n²), after Tarjan (1977).

    Each node takes its best incoming arc, and each cycle contracts into a new node, whose arcs score
    what they gain over the arc that they would replace. An arc from the root is taken only where
    there is no other, which finds the best tree among those with the fewest roots (Gabow and Tarjan,
    1984). weights[row[v], u] is the best arc from the original node u (n for the root) into v, and
    arcs[row[v], u] is that arc and its original dependent.
    """
    row, owner, parent, source = nodes[0], nodes[1], nodes[2], nodes[3]
    entry, target, replaced = nodes[4], nodes[5], nodes[6]
    for member in range(len(offsets) - 1):
        first = offsets[member]
        n = offsets[member + 1] - first
        for v in range(n):
            row[v] = owner[v] = v
            for u in range(n + 1):
                weights[v, u] = -np.inf
            for arc in range(incoming[first + v], incoming[first + v + 1]):
                u = heads[arc] if heads[arc] >= 0 else n
                weights[v, u] = scores[arc]
                arcs[v, u, 0] = arc
                arcs[v, u, 1] = v
        v, total, roots = 0, n, 0
        while v < total:
            here = row[v]
            head, top = n, -np.inf
            for u in range(n):
                if weights[here, u] > top and owner[u] != v:
                    head, top = u, weights[here, u]
            roots += head == n
            if weights[here, head] == -np.inf or roots > 1:
                return member
            source[v], costs[v], parent[v], replaced[v] = head, weights[here, head], -1, 0
            entry[v], target[v] = arcs[here, head, 0], arcs[here, head, 1]
            while head < n and owner[head] < v:
                head = source[owner[head]]
            if head < n and owner[head] == v:
                for u in range(n + 1):
                    weights[here, u] -= costs[v]
                x = owner[source[v]]
                while x != v:
                    for u in range(n + 1):
                        if weights[row[x], u] - costs[x] > weights[here, u]:
                            weights[here, u] = weights[row[x], u] - costs[x]
                            arcs[here, u, 0] = arcs[row[x], u, 0]
                            arcs[here, u, 1] = arcs[row[x], u, 1]
                    parent[x] = total
                    x = owner[source[x]]
                parent[v], row[total] = total, here
                for u in range(n):
                    if owner[u] <= v and parent[owner[u]] == total:
                        owner[u] = total
                total += 1
            v += 1
        # The arc into a cycle replaces the arc of every node that it passes on its way in.
        for v in range(total - 1, -1, -1):
            if not replaced[v]:
                x = target[v]
                parts[first + x] = entry[v]
                while x != v:
                    replaced[x] = 1
                    x = parent[x]
    return -1


@kernel
def _is_tree(heads: Indices) -> bool:
    """Return whether every word reaches node 0, and just one of them directly. A head of -1 is missing."""
    reached_from, roots = np.zeros(len(heads), np.int64), 0
    for word in range(1, len(heads)):
        node = word
        while node > 0 and not reached_from[node]:
            reached_from[node], node = word, heads[node]
        if node < 0 or reached_from[node] == word:
            return False
        roots += heads[word] == 0
    return roots == 1


@kernel
def best_tree_of_matrix(matrix: Reals, largest: float, out: Indices) -> bool:
    """Run Chu–Liu–Edmonds on matrix[head, dependent], whose node 0 is the root, and write out[dependent].

    For one sentence this takes less time than building a `Tree`. A score below -`largest` forbids an arc.
    Return false if there is no tree, or if a score is NaN or not below `largest`.
    """
    n = len(matrix) - 1
    tops = np.full(n + 1, -largest)
    out[: n + 1] = -1
    for head in range(n + 1):
        for dependent in range(1, n + 1):
            if head != dependent:
                score = matrix[head, dependent]
                if not score < largest:
                    return False
                if score > tops[dependent]:
                    tops[dependent], out[dependent] = score, head
    # A trained model's best heads usually form a tree already.
    if _is_tree(out[: n + 1]):
        return True
    scores: Any = np.empty(n * n)
    heads, arc = np.empty(n * n, np.int64), 0
    for dependent in range(1, n + 1):
        for head in range(n + 1):
            if head != dependent:
                score = matrix[head, dependent]
                scores[arc], heads[arc] = score if score > -largest else -np.inf, head - 1
                arc += 1
    weights, arcs = np.empty((n, n + 1)), np.empty((n, n + 1, 2), np.int32)
    nodes, costs, parts = np.empty((7, 2 * n), np.int64), np.empty(2 * n), np.empty(n, np.int64)
    offsets, incoming = np.arange(2) * n, np.arange(n + 1) * n
    if _chu_liu_edmonds(scores, offsets, incoming, heads, weights, arcs, nodes, costs, parts) >= 0:
        return False
    for word in range(n):
        out[word + 1] = heads[parts[word]] + 1
    return True


@kernel
def _best_heads_suffice(scores: Scores, incoming: Indices, heads: Indices, parts: Indices, work: Any) -> bool:
    """Fill `parts` with each node's best arc, and return whether those form a projective tree.

    They do if shift-reduce parsing can build them, and `work` has room for its stack and its counts.
    """
    stack, missing = work[:, 0], work[:, 1]
    for node in range(len(parts)):
        missing[node] = 0
    for node in range(len(parts)):
        top = -np.inf
        for arc in range(incoming[node], incoming[node + 1]):
            if scores[arc] > top:
                top, parts[node] = scores[arc], arc
        if top == -np.inf:
            return False
        if heads[parts[node]] >= 0:
            missing[heads[parts[node]]] += 1
    depth = 0
    for node in range(len(parts)):
        stack[depth] = node
        depth += 1
        while depth > 1:
            left, right = stack[depth - 2], stack[depth - 1]
            if heads[parts[left]] == right and missing[left] == 0:
                stack[depth - 2] = right
            elif heads[parts[right]] != left or missing[right] > 0:
                break
            depth -= 1
            missing[stack[depth - 1]] -= 1
    return bool(depth == 1 and heads[parts[stack[0]]] < 0)


@kernel
def _eisner(
    scores: Scores,
    offsets: Indices,
    incoming: Indices,
    heads: Indices,
    arcs: Indices,
    chart: Any,
    splits: Any,
    children: Any,
    stack: Indices,
    parts: Indices,
) -> int:
    """Find the best projective tree (Eisner, 1996) in O(n·arcs).

    For a head h and an end e on either side of it, chart[0, h, e] is the best complete span, and
    chart[1, h, e] the best span with the arc h → e:
        open(h, e) = arc(h, e) + max over m of complete(h, m) + complete(e, the node after m)
        complete(h, e) = max over m of open(h, m) + complete(m, e)
    The root's one child r joins complete(r, first) and complete(r, last). A row of `children` counts, and
    then lists, the open spans on one side of a head.

    The first search leaves out the arcs that are more than `_USUAL_LOSS` below their node's best. If its tree
    loses more than that against all the best arcs, the search is repeated with a limit above that loss.
    """
    member, limit = 0, _USUAL_LOSS
    while member < len(offsets) - 1:
        first = offsets[member]
        n = offsets[member + 1] - first
        if n == 0 or _best_heads_suffice(scores, incoming[first:], heads, parts[first : first + n], stack):
            member += 1
            continue
        bound = 0.0
        for v in range(n):
            chart[0, v, v] = children[2 * v, 0] = children[2 * v + 1, 0] = 0
            for u in range(n + 1):
                arcs[v, u] = -1
            top = -np.inf
            for arc in range(incoming[first + v], incoming[first + v + 1]):
                top = scores[arc] if scores[arc] > top else top
            bound += top
            for arc in range(incoming[first + v], incoming[first + v + 1]):
                if scores[arc] > top - limit:
                    arcs[v, heads[arc] if heads[arc] >= 0 else n] = arc
        for width in range(1, n):
            for left in range(n - width):
                for step in range(-1, 2, 2):
                    h = left if step > 0 else left + width
                    e = h + step * width
                    side, top = 2 * h + (step > 0), -np.inf
                    if arcs[e, h] >= 0:
                        for m in range(h, e, step):
                            value = chart[0, h, m] + chart[0, e, m + step]
                            if value > top:
                                top = value
                                splits[1, h, e] = m
                        chart[1, h, e] = top + scores[arcs[e, h]]
                        if chart[1, h, e] > -np.inf:
                            children[side, 0] += 1
                            children[side, children[side, 0]] = e
                    top = -np.inf
                    for child in range(1, children[side, 0] + 1):
                        m = children[side, child]
                        value = chart[1, h, m] + chart[0, m, e]
                        if value > top:
                            top = value
                            splits[0, h, e] = m
                    chart[0, h, e] = top
        root, top = -1, -np.inf
        for r in range(n):
            if arcs[r, n] >= 0 and scores[arcs[r, n]] + chart[0, r, 0] + chart[0, r, n - 1] > top:
                root, top = r, scores[arcs[r, n]] + chart[0, r, 0] + chart[0, r, n - 1]
        if limit == _USUAL_LOSS and not bound - top < limit:
            limit = 2 * (bound - top) if root >= 0 else np.inf
            continue
        if root < 0:
            return member
        member, limit = member + 1, _USUAL_LOSS
        parts[first + root] = arcs[root, n]
        stack[0, 0], stack[0, 1], stack[0, 2] = 0, root, 0
        stack[1, 0], stack[1, 1], stack[1, 2] = 0, root, n - 1
        depth = 2
        while depth:
            depth -= 1
            kind, h, e = stack[depth, 0], stack[depth, 1], stack[depth, 2]
            if h == e:
                continue
            m = splits[kind, h, e]
            stack[depth, 0], stack[depth, 2], stack[depth + 1, 0] = 1 - kind, m, 0
            if kind:
                parts[first + e] = arcs[e, h]
                stack[depth + 1, 1], stack[depth + 1, 2] = e, m + (1 if e > h else -1)
            else:
                stack[depth + 1, 1], stack[depth + 1, 2] = m, e
            depth += 2
    return -1
