"""The step that labels a page's nodes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Mask, offsets_of
from nlpstruct.metrics.records import score_records
from nlpstruct.scoring import Block, Head, Items, Problem, Table
from nlpstruct.structures.hierarchy import FIRST_FIELD, RECORD, Hierarchy
from nlpstruct.task import Run, Step

from . import constraints, features
from .constraints import Masks
from .description import describe
from .locating import Place, locate
from .page import Page, Record, all_records
from .tree import Tree, TreeOptions
from .values import Field, value_of

_EXCERPT_NODES = 60
_NO_TABLE = Table(np.zeros(1, np.int64), (), np.zeros((0, 0), np.uint32))


@dataclass
class Excerpt:
    """A tree of some of a page's nodes, with their descriptions and masks."""

    parents: Indices
    names: tuple[str, ...]
    values: Any
    allowed: Mask
    compatible: Masks | None

    def of(self, nodes: Indices) -> "Excerpt":
        """Return the excerpt of these nodes, which are a root and complete subtrees under it."""
        parents = np.searchsorted(nodes, self.parents[nodes])
        parents[0] = -1
        known = self.compatible and Masks(*(mask[nodes] for mask in self.compatible))
        return Excerpt(parents, self.names, self.values[:, nodes], self.allowed[nodes], known)


class Labelling(Step[Any]):
    name = "nodes"
    metric = "mean F1"
    cross_validated = False
    refined = "labels"

    def __init__(self, state: dict[str, Any]) -> None:
        self._fields: list[Field] = state["fields"]
        self._inner, self._largest = state["inner"], state["largest"]
        self.shape = tree_options(self._fields, state["wrapped"])
        self._scheme = constraints.scheme_for(len(self._fields), self._inner)

    def blocks(self) -> dict[str, Block]:
        scheme = self._scheme
        # Labels share weights where they agree on lying within a record, or outside all.
        facets = [
            [str(label), "out" if scheme.on_top[label] and label != RECORD else "in"]
            for label in range(scheme.labels)
        ]
        return {
            "labels": Block(features.NODES, facets, bits=20),
            "fields": Block(features.FIELDS, 2 * scheme.fields, bits=14),
            "children": Block(features.PAIRS, scheme.labels**2, bits=1),
            "siblings": Block(features.SIBLINGS, scheme.labels**2, bits=16),
        }

    def heads(self) -> dict[str, Head]:
        return {}

    def split_examples(self, examples: Sequence[Page]) -> list[Excerpt]:
        """Split pages into excerpts that cut no record, so that a page gives many updates per epoch."""
        excerpts: list[Excerpt] = []
        for page in examples:
            whole, tops = self._page_excerpt(page), [place.nodes[-1] for place in self._places(page)]
            excerpts += map(whole.of, _excerpts(page.tree(self.shape), set(tops)))
        return excerpts

    def build_problem(self, examples: Sequence[Page | Excerpt], run: Run) -> Problem:
        parts = [
            self._page_excerpt(example) if isinstance(example, Page) else example for example in examples
        ]
        offsets = offsets_of(len(part.parents) for part in parts)
        parents = [
            np.where(p.parents < 0, -1, p.parents + first) for p, first in zip(parts, offsets, strict=False)
        ]
        nodes = Items(_NO_TABLE, parts[0].names, np.concatenate([part.values for part in parts], axis=1))
        alike = nodes.values[nodes.fields.index("alike")]
        structure = Hierarchy(offsets, np.concatenate(parents), self._scheme, alike, 2)
        pairs = {
            "children": Items.single(_NO_TABLE),
            "siblings": Items.of(_NO_TABLE, {"alike": np.arange(2)}),
        }
        problem = Problem(structure, {"labels": nodes, "fields": nodes, **pairs})
        problem.allowed = np.ones(structure.size, np.bool_)
        labels = structure.view(problem.allowed, "labels")
        labels[:] = np.concatenate([part.allowed for part in parts])
        if all(known := [part.compatible for part in parts]):
            problem.compatible = np.ones(structure.size, np.bool_)
            for name, masks in zip(Masks._fields, zip(*filter(None, known), strict=True), strict=True):
                structure.view(problem.compatible, name)[:] = np.concatenate(masks)
        return problem

    def write(self, examples: Sequence[Page], problem: Problem, parts: Indices) -> None:
        labels, offsets = problem.structure.labels(parts, "labels"), problem.structure.offsets
        for page, first, end in zip(examples, offsets, offsets[1:], strict=False):
            page.records = list(self._records(page.tree(self.shape), labels[first:end]))

    def erase(self, example: Page) -> None:
        example.records = None

    def measure(self, gold: Sequence[Page], system: Sequence[Page]) -> float:
        return float(score_records(all_records(gold), all_records(system))["mean_f1"])

    def _records(self, tree: Tree, labels: Indices) -> Iterator[Record]:
        """Yield the records. Unconstrained output may repeat a field, which then starts a new record."""
        numbers = labels - FIRST_FIELD
        values: dict[int, str] = {}
        chosen = np.flatnonzero((labels == RECORD) | ((numbers >= 0) & (numbers < len(self._fields))))
        for node, number in [*zip(chosen.tolist(), numbers[chosen].tolist(), strict=True), (0, -1)]:
            if values and (number < 0 or number in values):
                yield {self._fields[number]["name"]: values[number] for number in sorted(values)}
                values = {}
            if number >= 0:
                values[number] = value_of(tree, node, self._fields[number])

    def _node_features(self, page: Page) -> tuple[tuple[str, ...], Any]:
        if (key := (Excerpt, self.shape)) not in page.cache:
            nodes = Items.of(_NO_TABLE, describe(page.tree(self.shape)))
            page.cache[key] = nodes.fields, nodes.values
        described: tuple[tuple[str, ...], Any] = page.cache[key]
        return described

    def _places(self, page: Page) -> list[Place]:
        places, (names, values) = locate(page, self._fields, self.shape).places, self._node_features(page)
        return (
            places
            if self._inner == "hidden"
            else constraints.choose_record_nodes(places, values[names.index("outer")])
        )

    def _page_excerpt(self, page: Page) -> Excerpt:
        tree = page.tree(self.shape)
        allowed = constraints.allowed(tree, self._fields, self._scheme, self._largest)
        known = (
            None if page.records is None else constraints.compatible(tree, self._places(page), self._scheme)
        )
        return Excerpt(tree.parents, *self._node_features(page), allowed, known)


def tree_options(fields: Sequence[Field], wrapped: bool) -> TreeOptions:
    return TreeOptions(any(field["source"] == "href" for field in fields), wrapped)


def _excerpts(tree: Tree, records: set[int]) -> Iterator[Indices]:
    """Yield each large node with runs of its small children. Large children are split in turn."""
    queue = [0]
    if 0 in records or len(tree) <= _EXCERPT_NODES:
        yield np.arange(len(tree))
        return
    for top in queue:
        child, nodes = top + 1, [top]
        while child < tree.ends[top]:
            if tree.sizes[child] > _EXCERPT_NODES and child not in records:
                queue.append(child)
            else:
                nodes += range(child, tree.ends[child])
            child = int(tree.ends[child])
            if len(nodes) > (_EXCERPT_NODES if child < tree.ends[top] else 1):
                yield np.array(nodes)
                nodes = [top]
