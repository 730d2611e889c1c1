"""A chain, a segmentation or a hierarchy in which each position's label has hidden sub-states."""

from collections.abc import Hashable, Iterator
from functools import lru_cache
from itertools import product
from math import exp, log
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Reals, Scores
from nlpstruct.compiling import kernel
from nlpstruct.structures.base import Structure
from nlpstruct.structures.chain import Chain
from nlpstruct.structures.hierarchy import Hierarchy
from nlpstruct.structures.ilp import Program
from nlpstruct.structures.lattice import START, Arc, Cell, Lattice
from nlpstruct.structures.segmentation import Segmentation

ARRAYS = ("states", "links", "gates", "gate_links")


class Hidden(Structure):
    """An output y of `base`, and beside it a chain z with one of K states at each position.

    Over a hierarchy z is a tree, and "before" a node is its parent.
    No constraint ties z to y. The base's arrays come first, and these follow, where the label at a
    position is a chain's label or the type of the segment around it, and z is 0 before a member:
        `states` (positions, L·K): the label and the state.
        `links` (1, L·K·K): the label, the state before, and the state.
        `gates` (positions, K), `gate_links` (1, K·K): the same without the label.

    A `belief` is a distribution over z, given as the marginals (positions, K, K) of neighbouring states.
    """

    def __init__(self, base: Structure, states: int) -> None:
        if not isinstance(base, Chain | Segmentation | Hierarchy) or states < 1:
            raise TypeError(
                "hidden states need a chain, a segmentation or a hierarchy, and at least one state"
            )
        self.refined = "inside" if isinstance(base, Segmentation) else "labels"
        positions, labels = base.shapes[self.refined]
        shapes = {"states": (positions, labels * states), "links": (1, labels * states**2)}
        shapes |= {"gates": (positions, states), "gate_links": (1, states**2)}
        super().__init__(base.offsets, base.shapes | shapes)
        self.base, self.states, self.local = base, states, base.local
        self._starts = np.array(list(self.starts.values()), np.int64)

    @property
    def _predecessors(self) -> Indices:
        """The position before each one, or -1."""
        if isinstance(self.base, Hierarchy):
            return self.base.parents
        before = np.arange(self.offsets[-1]) - 1
        before[self.offsets[:-1][np.diff(self.offsets) > 0]] = -1
        return before

    @property
    def _lattice(self) -> Lattice:
        widths = self.base.widths if isinstance(self.base, Segmentation) else 0
        return _lattice(tuple(self.shapes), self.shapes[self.refined][1], widths, self.states)

    def decode(self, scores: Scores) -> tuple[Indices, Indices]:
        if not isinstance(self.base, Hierarchy):
            return self._lattice.decode(scores, self._starts, self.offsets)
        counts = self._hierarchy_counts(self.base, scores, maximise=True)[1]
        nodes, cells = np.arange(self.offsets[-1]), self.view(counts, "states").argmax(1)
        labels, z = np.divmod(cells, self.states)
        pairs = np.where(self._predecessors < 0, 0, z[self._predecessors]) * self.states + z
        columns = nodes * self.shapes["states"][1] + cells, labels * self.states**2 + pairs
        chosen = zip(ARRAYS, (*columns, nodes * self.states + z, pairs), strict=True)
        parts, owners = self.base.parts_of(counts[: self.base.size])
        parts = np.concatenate([parts, *(self.starts[name] + column for name, column in chosen)])
        return self.base.by_member(parts, np.concatenate([owners, *[nodes] * len(ARRAYS)]))

    def is_legal(self, decisions: Indices) -> bool:
        return self.base.is_legal(decisions)

    def sum_over(self, scores: Scores) -> tuple[Reals, Reals]:
        if isinstance(self.base, Hierarchy):
            return self._hierarchy_counts(self.base, scores, maximise=False)
        return self._lattice.sum_over(scores, self._starts, self.offsets)

    def _hierarchy_counts(self, base: Hierarchy, scores: Scores, maximise: bool) -> tuple[Reals, Reals]:
        states, links = self._joint_scores(scores)
        unary = np.add(states, self.view(scores, "gates")[:, None], dtype=np.float64)
        pairs = np.add(links, self.view(scores, "gate_links"), dtype=np.float64)
        pairs = pairs.reshape(-1, self.states, self.states)
        totals, visible, unary, pairs = base.run_chart(scores[: base.size], maximise, unary, pairs)
        counts = visible, unary, pairs, unary.sum(1), pairs.sum(0)
        return totals, np.concatenate([array.ravel() for array in counts])

    def formulate(self, program: Program, member: int) -> None:
        self.base.formulate(program, member)
        chosen: dict[int, list[Any]] = {-1: [1, *[0] * (self.states - 1)]}
        for row, earlier in zip(
            self.rows(member), self._predecessors[self.offsets[member] :].tolist(), strict=False
        ):
            before = chosen[earlier]
            states, links, gates, gate_links = (
                np.array(self.pick_one(program, name, 0 if "links" in name else row), object)
                for name in ARRAYS
            )
            links = links.reshape(-1, self.states, self.states)
            labels = [program.variables[self.part(self.refined, row, y)] for y in range(len(links))]
            totals = (states, (1,)), (gates, (0, 1)), (gate_links, (0,)), (labels, (1, 2)), (before, (0, 2))
            for variables, axes in totals:
                terms = np.moveaxis(links, axes, range(-len(axes), 0)).reshape(len(variables), -1)
                for variable, summed in zip(variables, terms, strict=True):
                    program.require(program.sum(summed) == variable)
            chosen[row] = list(gates)

    def random_posterior(self, random: np.random.Generator) -> Reals:
        """Sample z uniformly, and return it as a one-hot belief."""
        states = random.integers(self.states, size=self.offsets[-1])
        before = np.where(self._predecessors < 0, 0, states[self._predecessors])
        belief = np.zeros((len(states), self.states, self.states))
        belief[np.arange(len(states)), before, states] = 1
        return belief

    def expected_scores(self, scores: Scores, belief: Reals) -> Scores:
        """Return scores for the base under which each y gets its expected score over z, without gates."""
        states, links = self._joint_scores(scores)
        visible = scores[: self.base.size].copy()
        labels = self.base.view(visible, self.refined)
        labels += np.einsum("iyz,iz->iy", states, belief.sum(1)) + belief.reshape(len(belief), -1) @ links.T
        return visible

    def prior(self, scores: Scores) -> Reals:
        """Return the belief p₀(z | x) that the gates alone give."""
        return self.posterior(self.gate_potentials(scores))[1]

    def averaged_scores(self, scores: Scores) -> Scores:
        """Return scores under which y, with any z, gets its expected score over p₀(z | x): PoMEN's rule."""
        return np.pad(self.expected_scores(scores, self.prior(scores)), (0, self.size - self.base.size))

    def expected_counts(self, amounts: Reals, belief: Reals) -> Reals:
        """Extend counts of the base's parts to expected counts of all parts, with zero for the gates."""
        labels = self.base.view(amounts, self.refined)
        states = labels[:, :, None] * belief.sum(1)[:, None]
        links = labels.T @ belief.reshape(len(belief), -1)
        rest = np.zeros(self.size - self.starts["gates"])
        return np.concatenate([amounts, states.ravel(), links.ravel(), rest])

    def potentials(self, amounts: Reals, scores: Scores) -> Reals:
        """Return the log-potentials (positions, K, K) of state pairs, given counts of the base's parts."""
        states, links = self._joint_scores(scores)
        labels = self.base.view(amounts, self.refined)
        pairs: Reals = (labels @ links).reshape(-1, self.states, self.states)
        pairs += np.einsum("iy,iyz->iz", labels, states)[:, None]
        return pairs

    def gate_potentials(self, scores: Scores) -> Reals:
        """Return the log-potentials (positions, K, K) that the gates give to state pairs."""
        links = self.view(scores, "gate_links").reshape(self.states, self.states)
        return np.add(self.view(scores, "gates")[:, None], links, dtype=np.float64)

    def gate_counts(self, belief: Reals) -> Reals:
        """Return the expected count of each part of the gates, and zero for the other parts."""
        return np.concatenate([np.zeros(self.starts["gates"]), belief.sum(1).ravel(), belief.sum(0).ravel()])

    def posterior(self, potentials: Reals) -> tuple[float, Reals]:
        """Return the log-partition and the belief for p(z) ∝ exp Σ potentials[i, z before, z]."""
        belief = np.zeros_like(potentials)
        return _sum_product(potentials, self._predecessors, belief), belief

    def _joint_scores(self, scores: Scores) -> tuple[Scores, Scores]:
        labels = self.shapes[self.refined][1]
        states = self.view(scores, "states").reshape(-1, labels, self.states)
        return states, self.view(scores, "links").reshape(labels, -1)


_Move = tuple[Hashable, Hashable, list[Cell]]


def _chain_moves(size: int) -> tuple[list[_Move], dict[Hashable, int], list[_Move], list[Hashable]]:
    """Return the moves onto a position, its nodes' labels, the moves off it, and the final nodes."""
    onto: list[_Move] = [(START, b, [Cell("labels", b, size)]) for b in range(size)]
    for a, b in product(range(size), repeat=2):
        onto.append((a, b, [Cell("labels", b, size), Cell("transitions", a * size + b)]))
    return onto, {b: b for b in range(size)}, [(b, b, []) for b in range(size)], list(range(size))


def _segment_moves(
    size: int, widths: int
) -> tuple[list[_Move], dict[Hashable, int], list[_Move], list[Hashable]]:
    """Return the same for segments. A node is (type, length so far), or the type of a closed segment."""
    onto: list[_Move] = []
    off: list[_Move] = []
    labels: dict[Hashable, int] = {}
    for k in range(size):
        inside = Cell("inside", k, size)
        onto.append((START, (k, 1), [inside, Cell("open", k, size)]))
        onto += [
            (a, (k, 1), [inside, Cell("open", k, size), Cell("transitions", a * size + k)])
            for a in range(size)
        ]
        for length in range(1, widths + 2 if k else 2):
            labels[k, length] = k
            span = []
            if length <= widths:
                span.append(Cell("spans", (length - 1) * (1 - widths) * size + k, widths * size))
            off.append(((k, length), k, [Cell("close", k, size), *span]))
            if k:
                still_open = [Cell("close", 0, size)]
                if length == widths:  # All longer segments share this span part.
                    still_open += span
                off.append(((k, length), (k, length), still_open))
                onto.append(((k, length), (k, min(length, widths) + 1), [inside, Cell("open", 0, size)]))
    return onto, labels, off, list(range(size))


@lru_cache(maxsize=8)
def _lattice(arrays: tuple[str, ...], size: int, widths: int, states: int) -> Lattice:
    """Build the joint lattice. At each position y advances, then z does, and then y may close a segment."""
    onto, labels, off, finals = _segment_moves(size, widths) if widths else _chain_moves(size)

    def arcs() -> Iterator[Arc]:
        for (source, target, cells), z in product(onto, range(states)):
            if source != START or z == 0:
                yield Arc(source if source == START else (2, source, z), (0, target, z), cells, advances=True)
        for (node, y), before, z in product(labels.items(), range(states), range(states)):
            cells = [Cell("states", y * states + z, size * states), Cell("gates", z, states)]
            cells += [
                Cell("links", (y * states + before) * states + z),
                Cell("gate_links", before * states + z),
            ]
            yield Arc((0, node, before), (1, node, z), cells)
        for (source, target, cells), z in product(off, range(states)):
            yield Arc((1, source, z), (2, target, z), cells)

    return Lattice(arcs(), [(2, node, z) for node in finals for z in range(states)], arrays)


@kernel
def _sum_product(potentials: Reals, before: Indices, belief: Reals) -> float:
    """The upward pass sets belief[i] to p(z | z before), and the downward pass multiplies by p(z before)."""
    positions, states, _ = potentials.shape
    total = 0.0
    rest = np.zeros((positions, states))
    for i in range(positions - 1, -1, -1):
        for a in range(states if before[i] >= 0 else 1):
            top, mass = -np.inf, 0.0
            for b in range(states):
                top = max(top, potentials[i, a, b] + rest[i, b])
            for b in range(states):
                belief[i, a, b] = exp(potentials[i, a, b] + rest[i, b] - top)
                mass += belief[i, a, b]
            for b in range(states):
                belief[i, a, b] /= mass
            if before[i] >= 0:
                rest[before[i], a] += top + log(mass)
            else:
                total += top + log(mass)
    for i in range(positions):
        if before[i] < 0:
            continue
        for a in range(states):
            marginal = 0.0
            for earlier in range(states):
                marginal += belief[before[i], earlier, a]
            for b in range(states):
                belief[i, a, b] *= marginal
    return total
