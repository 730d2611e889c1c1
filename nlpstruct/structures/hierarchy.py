"""Records and their fields, as labels on the nodes of a given tree."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Mask, Reals, Scores, offsets_of, owners_of
from nlpstruct.structures.base import Structure, raise_if_failed
from nlpstruct.structures.hierarchy_chart import ANY, sweep
from nlpstruct.structures.ilp import Program

OUTSIDE, RECORD, INSIDE, FIRST_FIELD = range(4)
MOST_FIELDS = 8
"""Decoding takes time in proportion to 3 to the power of the number of fields."""


@dataclass(frozen=True)
class Scheme:
    """The labels: `OUTSIDE` any record, `RECORD`, `INSIDE` one, and then the fields.

    With `above`, only nodes with a further label, `region`, have records under them. With `blocks`, `INSIDE`
    has no field under it: there is a label for the nodes over each field alone, and one for those over more.
    """

    fields: int
    above: bool = False
    blocks: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.fields <= MOST_FIELDS:
            raise ValueError(f"a record has from 1 to {MOST_FIELDS} fields")

    @property
    def region(self) -> int:
        """The label of the nodes above a record."""
        return FIRST_FIELD + self.fields if self.above else OUTSIDE

    @property
    def labels(self) -> int:
        count = FIRST_FIELD + self.fields + int(self.above)
        return count + self.fields + 1 if self.blocks else count

    def inside(self, under: int) -> int:
        """Return the label of a node within a record, given the bit mask of the fields under it."""
        if not (self.blocks and under):
            return INSIDE
        first = FIRST_FIELD + self.fields + int(self.above)
        return first + (under.bit_length() - 1 if under.bit_count() == 1 else self.fields)

    @cached_property
    def entries(self) -> Indices:
        """The chart's entries, sorted: (a subtree's top label, the fields below it, those it passes up)."""
        rows = {(OUTSIDE, 0, 0), (self.region, 0, 0), (RECORD, ANY, 0)}
        rows |= {(self.inside(under), under, under) for under in range(1 << self.fields)}
        rows |= {(FIRST_FIELD + field, 0, 1 << field) for field in range(self.fields)}
        return np.array(sorted(rows), np.int64)

    @cached_property
    def ranges(self) -> tuple[Indices, Indices]:
        """The offsets of each label's entries, and the mask of all the fields that may be under it."""
        labels, under, _ = self.entries.T
        widest = np.zeros(self.labels, np.int64)
        np.bitwise_or.at(widest, labels, np.where(under == ANY, (1 << self.fields) - 1, under))
        return np.searchsorted(labels, np.arange(self.labels + 1)), widest

    @cached_property
    def on_top(self) -> Mask:
        """The labels that are not within a record."""
        return np.isin(np.arange(self.labels), (OUTSIDE, self.region, RECORD))

    @cached_property
    def fits(self) -> Mask:
        """A mask of the allowed pairs (a parent's label, its child's label)."""
        fits = np.tile(~self.on_top, (self.labels, 1))
        fits[OUTSIDE] = np.arange(self.labels) == OUTSIDE
        fits[self.region] = self.on_top
        return fits


class Hierarchy(Structure):
    """A label of a `Scheme` for each node. Records do not nest, and each has at least one field and at most
    one of each. A field lies strictly within a record, and holds no other.

    Each member is a tree, in which a parent comes before its children, and siblings are in order. `parents`
    holds node indices within the whole batch, with -1 for a root.

    Arrays: `labels` (nodes, L); `fields` (nodes, 2·F), whether a record lacks or has each field;
    `children` (1, L·L), from a parent's label to its child's; `siblings` (kinds, L·L), from a node's label to
    that of its next sibling, in the row that `kinds` gives for the latter.
    """

    local = ("labels",)

    def __init__(
        self, offsets: Indices, parents: Indices, scheme: Scheme, kinds: Indices | None = None, rows: int = 1
    ) -> None:
        nodes, labels = int(offsets[-1]), scheme.labels
        shapes = {"labels": (nodes, labels), "fields": (nodes, 2 * scheme.fields)}
        super().__init__(offsets, shapes | {"children": (1, labels**2), "siblings": (rows, labels**2)})
        self.scheme, self.parents = scheme, np.ascontiguousarray(parents, np.int64)
        self.kinds = np.zeros(nodes, np.int64) if kinds is None else np.ascontiguousarray(kinds, np.int64)
        shapes_match = self.parents.shape == self.kinds.shape == (nodes,)
        if not shapes_match or not np.isin(self.kinds, range(rows)).all():
            raise ValueError("expected a parent, and a row of `siblings`, for each node")
        self._owners = owners_of(self.offsets)
        roots, index = self.offsets[self._owners], np.arange(nodes)
        parent_is_earlier = (roots <= self.parents) & (self.parents < index)
        if not np.where(index == roots, self.parents == -1, parent_is_earlier).all():
            raise ValueError("each member needs one root, and every other node a parent before it")
        self._children = np.argsort(self.parents, kind="stable")[np.count_nonzero(self.parents < 0) :]
        self._child_offsets = np.searchsorted(self.parents[self._children], np.arange(nodes + 1))
        self.previous_siblings = np.full(nodes, -1)
        """Each node's previous sibling, or -1."""
        same_parent = np.diff(self.parents[self._children]) == 0
        self.previous_siblings[self._children[1:][same_parent]] = self._children[:-1][same_parent]

    def decode(self, scores: Scores) -> tuple[Indices, Indices]:
        return self.by_member(*self.parts_of(self.run_chart(scores, maximise=True)[1]))

    def is_legal(self, decisions: Indices) -> bool:
        scheme, labels = self.scheme, self.labels(decisions, "labels").tolist()
        passed_up = {(label, under): passed for label, under, passed in scheme.entries.tolist()}
        fields = [0] * len(labels)
        for node, parent in reversed(list(enumerate(self.parents.tolist()))):
            label = labels[node]
            passed = passed_up.get((label, ANY if label == RECORD and fields[node] else fields[node]))
            if passed is None or not (scheme.on_top if parent < 0 else scheme.fits[labels[parent]])[label]:
                return False
            if parent >= 0:
                if fields[parent] & passed:
                    return False
                fields[parent] |= passed
        return True

    def sum_over(self, scores: Scores) -> tuple[Reals, Reals]:
        return self.run_chart(scores, maximise=False)[:2]

    def run_chart(
        self, scores: Scores, maximise: bool, states: Reals | None = None, links: Reals | None = None
    ) -> tuple[Reals, Reals, Reals, Reals]:
        """Return each member's best score or log-partition, and each part's count or expected count.

        Each node may also have one of K states, which `states` (nodes, L, K) and `links` (L, the parent's
        state, K) score. The last two results are the counts of those.
        """
        labels, scheme = self.scheme.labels, self.scheme
        unary = self.view(scores, "labels").astype(np.float64)[:, :, None]
        unary = unary if states is None else unary + states
        links = np.zeros((labels, 1, 1)) if links is None else links
        unary[self.parents < 0] += np.where(scheme.on_top, 0, -np.inf)[:, None]

        def arrays(values: Any) -> tuple[Any, ...]:
            fields, children, siblings = (
                self.view(values, name) for name in ("fields", "children", "siblings")
            )
            return fields, children.reshape(labels, labels), siblings.reshape(-1, labels, labels)

        fields, children, siblings = (array.astype(np.float64) for array in arrays(scores))
        potentials = unary, links, fields, np.where(scheme.fits, children, -np.inf), siblings
        totals, out = np.zeros(self.members), np.zeros(self.size)
        counts = np.zeros_like(unary), np.zeros_like(links), *arrays(out)
        tree = self.offsets, self._child_offsets, self._children, self.kinds, scheme.entries, *scheme.ranges
        raise_if_failed(sweep(tree, potentials, maximise, totals, counts))
        self.view(out, "labels")[:] = counts[0].sum(2)
        return totals, out, counts[0], counts[1]

    def parts_of(self, counts: Reals) -> tuple[Indices, Indices]:
        """Return the parts of the output with these counts, and the node that each part belongs to."""
        size, labels = self.scheme.labels, self.view(counts, "labels").argmax(1)
        nodes, later = np.arange(len(labels)), np.flatnonzero(self.previous_siblings >= 0)
        fields = np.flatnonzero(self.view(counts, "fields"))
        pairs = (self.kinds[later] * size + labels[self.previous_siblings[later]]) * size + labels[later]
        parts = (
            nodes * size + labels,
            self.starts["fields"] + fields,
            self.starts["children"] + labels[self.parents[self._children]] * size + labels[self._children],
            self.starts["siblings"] + pairs,
        )
        owners = nodes, fields // self.shapes["fields"][1], self._children, later
        return np.concatenate(parts), np.concatenate(owners)

    def by_member(self, parts: Indices, nodes: Indices) -> tuple[Indices, Indices]:
        """Sort parts by the member that their node belongs to, and return them with their offsets."""
        members = self._owners[nodes]
        sizes = np.bincount(members, minlength=self.members).tolist()
        return parts[np.argsort(members, kind="stable")], offsets_of(sizes)

    def formulate(self, program: Program, member: int) -> None:
        scheme, rows, size = self.scheme, self.rows(member), self.scheme.labels
        labels = {node: self.pick_one(program, "labels", node) for node in rows}
        under: dict[int, list[int]] = {node: [] for node in rows}
        for node in reversed(rows):
            if (parent := int(self.parents[node])) < 0:
                program.require(program.sum(labels[node][y] for y in np.flatnonzero(scheme.on_top)) == 1)
                continue
            under[parent] += [node, *under[node]]
            for name, row, other in (
                ("children", 0, parent),
                ("siblings", self.kinds[node], self.previous_siblings[node]),
            ):
                if other >= 0:
                    pairs = np.array(self.pick_one(program, name, int(row)), object).reshape(size, size)
                    for y in range(size):
                        program.require(program.sum(pairs[y]) == labels[other][y])
                        program.require(program.sum(pairs[:, y]) == labels[node][y])
                    if name == "children":
                        program.require(program.sum(pairs[~scheme.fits]) == 0)
        for node in rows:
            counts = [
                program.sum(labels[d][FIRST_FIELD + f] for d in under[node]) for f in range(scheme.fields)
            ]
            self._formulate_node(program, node, labels[node], counts, len(under[node]) + 1)

    def _formulate_node(
        self, program: Program, node: int, label: list[Any], counts: list[Any], big_m: int
    ) -> None:
        """Constrain one node. `counts` has the number of each field under it; `big_m` disables a bound."""
        scheme, fields = self.scheme, range(self.scheme.fields)
        lacks, has = (
            [program.choice(self.part("fields", node, 2 * f + bit)) for f in fields] for bit in (0, 1)
        )
        for f in fields:
            program.require(lacks[f] + has[f] == label[RECORD])
            program.require(has[f] <= counts[f])
            program.require(counts[f] <= has[f] + big_m * (1 - label[RECORD]))
        program.require(program.sum(has) >= label[RECORD])
        total = program.sum(counts)
        for f, y in product(fields, range(INSIDE, scheme.labels)):
            needs = scheme.entries[scheme.entries[:, 0] == y, 1].tolist()
            if y != scheme.region and not any(mask >> f & 1 for mask in needs):
                program.require(counts[f] <= big_m * (1 - label[y]))
            if f == 0:
                program.require(total >= min((mask.bit_count() for mask in needs), default=big_m) * label[y])
