"""A value for each of several variables, under linear inequalities."""

from math import exp, log1p
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from nlpstruct.arrays import Indices, Reals, Scores, offsets_of
from nlpstruct.compiling import kernel
from nlpstruct.errors import UsageError
from nlpstruct.structures.base import Structure, raise_if_failed
from nlpstruct.structures.ilp import Program

MOST_EDGES = 200_000
"""A pass over a larger decision diagram takes about as long as the integer linear program."""
_MOST_SLACKS = 10_000_000
_TOLERANCE = 1e-9


class _Diagram(NamedTuple):
    """A layered graph whose paths from node 0 to the last node are the legal outputs.

    A row of `edges` is (source, target, column of the member's scores), in topological order.
    """

    edges: Indices
    nodes: int


class Inequalities:
    """The constraints Σ coefficients[k, variable, its value] ≤ bounds[k], for every k.

    Attributes:
        diagram: the same constraints as a decision diagram, unless that would be too large.
    """

    def __init__(self, coefficients: Reals, bounds: Reals) -> None:
        if coefficients.ndim != 3 or bounds.shape != coefficients.shape[:1]:
            raise ValueError("expected coefficients (constraints, variables, values) and a bound for each")
        self.coefficients, self.bounds = coefficients, bounds
        _, self.variables, self.values = coefficients.shape
        self.diagram = self._compile()

    def hold(self, outputs: Indices) -> Any:
        """Return whether each row of `outputs` (outputs, variables) obeys all the constraints."""
        totals = np.zeros((len(self.bounds), len(outputs)))
        for variable, values in enumerate(outputs.T):
            totals += self.coefficients[:, variable, values]
        return (totals <= self.bounds[:, None] + _TOLERANCE).all(0)

    def _compile(self) -> _Diagram | None:
        """Build the diagram from the top down (Bergman et al., 2016), with a layer for each variable.

        A node holds each constraint's slack, its bound less the terms so far. A slack that no further values
        can use up becomes infinite, so that the nodes which differ only in it merge.
        """
        order = self._variable_order()
        ordered = self.coefficients[:, order]
        least, most = (
            np.pad(terms[:, ::-1].cumsum(1)[:, ::-1], ((0, 0), (0, 1)))
            for terms in (ordered.min(2), ordered.max(2))
        )
        slacks, first, layers, size = self.bounds[None], 0, [], 0
        for depth, variable in enumerate(order):
            size += len(slacks) * self.values
            if size > MOST_EDGES or slacks.size * self.values > _MOST_SLACKS:
                return None
            after = slacks[:, None] - ordered[:, depth].T
            sources, values = np.nonzero((after >= least[:, depth + 1] - _TOLERANCE).all(2))
            after = after[sources, values].round(12)
            after[after >= most[:, depth + 1] - _TOLERANCE] = np.inf
            # Only the constraints that are still open tell nodes apart.
            _, kept, targets = np.unique(
                after[:, np.isfinite(after).any(0)], axis=0, return_index=True, return_inverse=True
            )
            following = first + len(slacks)
            columns = variable * self.values + values
            layers.append(np.column_stack([first + sources, following + targets.ravel(), columns]))
            slacks, first = after[kept], following
        return _Diagram(np.concatenate(layers), first + 1)

    def _variable_order(self) -> list[int]:
        """Put variables that share a constraint close together, which keeps the diagram narrow."""
        graph: nx.Graph[int] = nx.empty_graph(self.variables)
        constraints, variables = np.nonzero(self.coefficients.any(2))
        graph.add_edges_from(zip(variables.tolist(), (self.variables + constraints).tolist(), strict=True))
        return [node for node in nx.dfs_preorder_nodes(graph) if node < self.variables]


class Assignment(Structure):
    """Each member gives every variable one value, such that the inequalities hold.

    Arrays: `labels` (members·variables, values).

    Decoding and marginals are dynamic programs over the inequalities' decision diagram. If that is too large,
    there are no marginals, and the integer linear program decodes the members whose best values are illegal.
    """

    local = ("labels",)

    def __init__(self, inequalities: Inequalities, members: int = 1) -> None:
        shape = members * inequalities.variables, inequalities.values
        super().__init__(offsets_of([inequalities.variables] * members), {"labels": shape})
        self.inequalities = inequalities
        self._width = inequalities.variables * inequalities.values

    def decode(self, scores: Scores) -> tuple[Indices, Indices]:
        if diagram := self.inequalities.diagram:
            parts = np.empty((self.members, self.inequalities.variables), np.int64)
            raise_if_failed(_longest_paths(scores.reshape(-1, self._width), *diagram, parts))
        else:
            parts = self.best_locally(scores).reshape(-1, self.inequalities.variables)
            for member in np.flatnonzero(~self.inequalities.hold(parts % self.inequalities.values)).tolist():
                parts[member] = self.solve(scores, member)
        return parts.ravel(), self.offsets

    def is_legal(self, decisions: Indices) -> bool:
        return bool(self.inequalities.hold(self.labels(decisions, "labels").reshape(self.members, -1)).all())

    def sum_over(self, scores: Scores) -> tuple[Reals, Reals]:
        diagram = self.inequalities.diagram
        if diagram is None:
            raise UsageError(
                "these constraints interact in too many ways for exact marginals. Prediction and the "
                "trainers local, ibt, m3n and maxendnet need none, and solve an integer linear program"
            )
        totals, out = np.zeros(self.members), np.zeros((self.members, self._width))
        raise_if_failed(_sum_paths(scores.reshape(-1, self._width), *diagram, totals, out))
        return totals, out.ravel()

    def formulate(self, program: Program, member: int) -> None:
        chosen = [self.pick_one(program, "labels", row) for row in self.rows(member)]
        for terms, bound in zip(
            self.inequalities.coefficients, self.inequalities.bounds.tolist(), strict=True
        ):
            products = (
                float(terms[cell]) * chosen[cell[0]][cell[1]] for cell in map(tuple, np.argwhere(terms))
            )
            program.require(program.sum(products) <= bound)


@kernel
def _longest_paths(scores: Scores, edges: Indices, nodes: int, parts: Indices) -> int:
    """best[v] = max over the edges u → v of best[u] + scores[member, the edge's column]; O(edges)."""
    members, width = scores.shape
    best, back = np.empty(nodes), np.empty(nodes, np.int64)
    for member in range(members):
        best[:] = -np.inf
        best[0] = 0.0
        for edge in range(len(edges)):
            value = best[edges[edge, 0]] + scores[member, edges[edge, 2]]
            if value > best[edges[edge, 1]]:
                best[edges[edge, 1]], back[edges[edge, 1]] = value, edge
        node = nodes - 1
        if best[node] == -np.inf:
            return member
        for step in range(parts.shape[1]):
            parts[member, step] = member * width + edges[back[node], 2]
            node = edges[back[node], 0]
    return -1


@kernel
def _sum_paths(scores: Scores, edges: Indices, nodes: int, totals: Reals, out: Reals) -> int:
    """Run the recurrence of `_longest_paths` with sums, and propagate each node's probability backwards."""
    forward, flows = np.empty(nodes), np.empty(nodes)
    for member in range(len(scores)):
        forward[:], flows[:] = -np.inf, 0.0
        forward[0], flows[nodes - 1] = 0.0, 1.0
        for edge in range(len(edges)):
            value, target = forward[edges[edge, 0]] + scores[member, edges[edge, 2]], edges[edge, 1]
            if value > -np.inf:
                forward[target] = max(value, forward[target]) + log1p(exp(-abs(value - forward[target])))
        totals[member] = forward[nodes - 1]
        if totals[member] == -np.inf:
            return member
        for edge in range(len(edges) - 1, -1, -1):
            source, target, column = edges[edge, 0], edges[edge, 1], edges[edge, 2]
            if flows[target] > 0:
                flow = flows[target] * exp(forward[source] + scores[member, column] - forward[target])
                flows[source] += flow
                out[member, column] += flow
    return -1
