"""Dependency trees that also score adjacent siblings, outermost children and grandparents."""

from typing import Any, NamedTuple

import numpy as np

from nlpstruct.arrays import Indices, Reals, Scores
from nlpstruct.compiling import kernel
from nlpstruct.errors import UsageError
from nlpstruct.structures import grand_chart
from nlpstruct.structures.base import Structure, raise_if_failed
from nlpstruct.structures.ilp import Program
from nlpstruct.structures.tree import ProjectiveTree, Tree


class Links(NamedTuple):
    """How the arcs of a batch fit together. Node indices span the batch, and a side is 2·head + is_right.

    Attributes:
        ends: rows of each arc's head (or -1), its dependent, and its place in `children`.
        sides, children: the offsets of each side's arcs, and those arcs from the head outwards.
        pairs: each arc's first row of `siblings`, which has no sibling; one for each nearer arc follows.
        chains: each arc's first row of `grandparents`; there is one for each arc into its head.
    """

    ends: Indices
    sides: Indices
    children: Indices
    pairs: Indices
    chains: Indices


class SecondOrderTree(ProjectiveTree):
    """Projective trees over a few candidate arcs, by the grand-span program of Koo and Collins (2010).

    Arrays beside `arcs`, all of one column:
        `siblings`: an arc, with the next arc inwards on the same side of its head, or with none.
        `outermost`: a row for each arc, used if it is the last on its side; then one for each empty side.
        `grandparents`: an arc, with the arc into its head.
    """

    def __init__(self, offsets: Indices, incoming: Indices, heads: Indices) -> None:
        super().__init__(offsets, incoming, heads)
        arcs, nodes = len(heads), len(incoming) - 1
        rows = (np.zeros(size, np.int64) for size in ((3, arcs), 2 * nodes + 1, arcs, arcs + 1, arcs + 1))
        self.links = Links(*rows)
        _link(self.offsets, self.incoming, self.heads, *self.links)
        sizes = arcs, self.links.pairs[-1], arcs + 2 * nodes, self.links.chains[-1]
        names = "arcs", "siblings", "outermost", "grandparents"
        shapes = {name: (int(size), 1) for name, size in zip(names, sizes, strict=True)}
        Structure.__init__(self, offsets, shapes)
        self._graph = self.offsets, self.incoming, *self.links, np.array(list(self.starts.values()))

    def decode(self, scores: Scores) -> tuple[Indices, Indices]:
        chosen = np.empty(self.offsets[-1], np.int64)
        raise_if_failed(self._choose(scores, chosen))
        parts, bounds = np.empty(5 * len(chosen), np.int64), np.zeros(self.members + 1, np.int64)
        _list_all(self._graph, chosen, parts, bounds)
        return parts[: bounds[-1]], bounds

    def _choose(self, scores: Scores, chosen: Indices) -> int:
        return grand_chart.best(scores, self._graph, chosen, range(self.members))

    def sum_over(self, scores: Scores) -> tuple[Reals, Reals]:
        totals, out = np.zeros(self.members), np.zeros(self.size)
        raise_if_failed(grand_chart.sums(scores, self._graph, totals, out))
        return totals, out

    def formulate(self, program: Program, member: int) -> None:
        super().formulate(program, member)
        self._formulate_pairs(program, member)

    def _formulate_pairs(self, program: Program, member: int) -> None:
        """Each side's arcs form a path from the head outwards (Martins, Almeida and Smith, 2013)."""
        _, sides, children, pairs, chains = self.links
        for side in range(2 * self.offsets[member], 2 * self.offsets[member + 1]):
            arcs = children[sides[side] : sides[side + 1]].tolist()
            leaving = [
                [program.choice(self.part("outermost", row))] for row in (len(self.heads) + side, *arcs)
            ]
            for arc in arcs:
                entering = [
                    program.choice(self.part("siblings", row)) for row in range(pairs[arc], pairs[arc + 1])
                ]
                for source, variable in zip(leaving, entering, strict=False):
                    source.append(variable)
                above = [
                    program.choice(self.part("grandparents", row))
                    for row in range(chains[arc], chains[arc + 1])
                ]
                for upper, variable in enumerate(above, self.incoming[side // 2]):
                    program.require(variable <= program.variables[upper])
                for variables in (entering, above):
                    program.require(program.sum(variables) == program.variables[arc])
            for variables, used in zip(leaving, [1, *(program.variables[arc] for arc in arcs)], strict=True):
                program.require(program.sum(variables) == used)


class CrossingSecondOrderTree(SecondOrderTree):
    """The same parts on any tree, which is NP-hard, so `best` is inexact (McDonald and Pereira, 2006).

    It starts from the best projective tree, or if there is none from Chu–Liu–Edmonds on the arcs' own
    scores, and changes one head at a time while that raises the score. Only arcs may be forbidden.
    """

    exact = False

    def is_legal(self, decisions: Indices) -> bool:
        return Tree.is_legal(self, decisions)

    def _choose(self, scores: Scores, chosen: Indices) -> int:
        failed = Tree._search(self, scores, int(self._sizes.max(initial=0)), chosen)
        if failed >= 0:
            return failed
        while failed + 1 < self.members:  # A member without a projective tree keeps the tree from above.
            failed = grand_chart.best(scores, self._graph, chosen, range(failed + 1, self.members))
            if failed < 0:
                break
        _hill_climb(scores, self._graph, chosen, np.empty(5 * len(chosen), np.int64), np.empty_like(scores))
        return -1

    _sum = Tree._sum

    def sum_over(self, scores: Scores) -> tuple[Reals, Reals]:
        raise UsageError(
            'second-order trees with crossing arcs have no marginals; use `order=1` or `decoder="eisner"`'
        )

    def pseudo_marginals(self, scores: Scores) -> Reals:
        """Return pseudo-marginals: each arc's probability while all other words keep their best heads.

        The root cannot move alone, so it gets its marginal under the arcs' own scores.
        """
        chosen, gains = self.arcs_in(self.best(scores)), np.full(self.size, -np.inf, np.float32)
        _hill_climb(scores, self._graph, chosen, np.empty(5 * len(chosen), np.int64), gains)
        return np.where(
            np.pad(self.heads < 0, (0, self.size - len(self.heads))),
            Tree.sum_over(self, scores)[1],
            self.local_marginals(gains),
        )

    def formulate(self, program: Program, member: int) -> None:
        Tree.formulate(self, program, member)
        self._formulate_pairs(program, member)


@kernel
def _link(
    offsets: Indices,
    incoming: Indices,
    heads: Indices,
    ends: Indices,
    sides: Indices,
    children: Indices,
    pairs: Indices,
    chains: Indices,
) -> None:
    """Fill the `Links`, which start at 0, by a counting sort of the arcs."""
    for member in range(len(offsets) - 1):
        for node in range(offsets[member], offsets[member + 1]):
            for arc in range(incoming[node], incoming[node + 1]):
                head = heads[arc] + offsets[member] if heads[arc] >= 0 else -1
                ends[0, arc], ends[1, arc] = head, node
                if head >= 0:
                    side = 2 * head + (node > head)
                    ends[2, arc] = sides[side + 1]
                    sides[side + 1] += 1
    for side in range(len(sides) - 1):
        sides[side + 1] += sides[side]
    for arc in range(len(heads)):
        head, node = ends[0, arc], ends[1, arc]
        pairs[arc + 1], chains[arc + 1] = pairs[arc], chains[arc]
        if head >= 0:
            side = 2 * head + (node > head)
            place = sides[side] + ends[2, arc] if node > head else sides[side + 1] - 1 - ends[2, arc]
            ends[2, arc], children[place] = place, arc
            pairs[arc + 1] += place - sides[side] + 1
            chains[arc + 1] += incoming[head + 1] - incoming[head]


@kernel
def _list_parts(graph: Any, member: int, chosen: Indices, parts: Indices, count: int) -> int:
    """Append the parts of the member's tree that has the arc chosen[node] into each node."""
    offsets, incoming, ends, sides, children, pairs, chains, starts = graph
    for node in range(offsets[member], offsets[member + 1]):
        parts[count] = chosen[node]
        count += 1
        for side in range(2 * node, 2 * node + 2):
            nearer, last = 0, len(children) + side
            for place in range(sides[side], sides[side + 1]):
                arc = children[place]
                if chosen[ends[1, arc]] == arc:
                    parts[count] = starts[1] + pairs[arc] + nearer
                    parts[count + 1] = starts[3] + chains[arc] + chosen[node] - incoming[node]
                    count, nearer, last = count + 2, place - sides[side] + 1, arc
            parts[count] = starts[2] + last
            count += 1
    return count


@kernel
def _list_all(graph: Any, chosen: Indices, parts: Indices, bounds: Indices) -> None:
    for member in range(len(bounds) - 1):
        bounds[member + 1] = _list_parts(graph, member, chosen, parts, bounds[member])


@kernel
def _total(scores: Scores, graph: Any, member: int, chosen: Indices, parts: Indices) -> float:
    total = 0.0
    for i in range(_list_parts(graph, member, chosen, parts, graph[0][0])):
        total += scores[parts[i]]
    return total


@kernel
def _hill_climb(scores: Scores, graph: Any, chosen: Indices, parts: Indices, gains: Scores) -> None:
    """Sweep over all changes of one head that keep a tree, in O(arcs²), until no gain is above 0."""
    offsets, incoming, ends = graph[0], graph[1], graph[2]
    for member in range(len(offsets) - 1):
        top, improved = _total(scores, graph, member, chosen, parts), True
        while improved:
            improved = False
            for arc in range(incoming[offsets[member]], incoming[offsets[member + 1]]):
                above, node = ends[0, arc], ends[1, arc]
                before = chosen[node]
                gains[arc] = 0 if arc == before else -np.inf
                if above < 0 or arc == before or scores[arc] == -np.inf:
                    continue
                while above >= 0 and above != node:
                    above = ends[0, chosen[above]]
                if above < 0:
                    chosen[node] = arc
                    total = _total(scores, graph, member, chosen, parts)
                    gains[arc] = total - top
                    if total > top + 1e-6:
                        top, improved = total, True
                    else:
                        chosen[node] = before
