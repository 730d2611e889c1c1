"""A linear scorer over hashed features."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import groupby
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nlpstruct.arrays import Codes, Indices, Scores, offsets_of
from nlpstruct.errors import reporting_damage
from nlpstruct.scoring.items import Items, Problem
from nlpstruct.scoring.linear.hashing import (
    LANES,
    RUN,
    gather_attributes,
    list_weights,
    score_items,
    score_quantised,
    score_single,
    sum_duplicates,
)
from nlpstruct.scoring.linear.templates import Templates

_SET_BITS = 32
_SPARE_FACETS = 1 << 14


class Block:
    """How one array of a structure is scored.

    Args:
        templates: named groups of feature templates.
        labels: the number of columns in the array, or each column's facets. A label scores the sum of
            its facets, so labels with a facet in common learn from each other's examples.
        bits: features share 2**bits slots.
        columns: the facets whose weights come first, in this order.
    """

    def __init__(
        self,
        templates: Mapping[str, Sequence[str]],
        labels: int | Sequence[Sequence[Hashable]],
        bits: int,
        columns: Sequence[Hashable] = (),
    ) -> None:
        if not 1 <= bits <= 28:
            raise ValueError("a block takes from 1 to 28 bits")
        self.templates = Templates(templates)
        self.bits = bits
        self._labels = labels
        facets = [[label] for label in range(labels)] if isinstance(labels, int) else labels
        self._first_columns = list(columns)
        if len(set(columns)) < len(columns):
            raise ValueError("a block's columns must be distinct")
        numbers = {facet: number for number, facet in enumerate(columns)}
        flat = [numbers.setdefault(facet, len(numbers)) for label in facets for facet in label]
        self.columns = list(numbers)
        self.most_features = len(self.templates) + _SET_BITS * self.templates.set_count
        self.most_weights = self.most_features * max(map(len, facets))
        self.facets: tuple[Indices, Codes] = (offsets_of(map(len, facets)), np.array(flat, np.uint32))
        self.labels = len(facets)
        self.width = max(len(numbers), 1)
        if max(self.width, len(flat) // 16) > _SPARE_FACETS + 4 * self.labels:
            raise ValueError("a block has too many facets for its labels")
        self.size = (1 << bits) + self.width

    def description(self) -> dict[str, Any]:
        """Return the constructor's arguments, for a model file."""
        order = {"columns": self._first_columns} if self._first_columns else {}
        return {"templates": self.templates.groups, "labels": self._labels, "bits": self.bits, **order}

    def with_templates(self, templates: Mapping[str, Sequence[str]]) -> "Block":
        return Block(templates, self._labels, self.bits, self._first_columns)

    def features(self, items: Items) -> tuple[Any, Any, Any]:
        """Return the kernels' first arguments. Their scratch space is new, so threads can share a block."""
        compiled = self.templates.compiled_for(items)
        scratch = np.empty((len(compiled.atoms), RUN), np.uint32), np.empty(RUN, np.uint32)
        attributes = np.empty((len(compiled.columns), len(items.table) + 1), np.uint32)
        gather_attributes(items.table.codes, items.table.owners, compiled.columns, attributes)
        features = (attributes, items.values, *compiled[1:], self.bits, *scratch)
        capacity = RUN * max(self.most_features, 1)
        return features, np.empty(capacity, np.uint32), np.empty(capacity, np.uint32)


class LinearScorer:
    """Scores a part by the sum of its features' weights. One vector holds the weights of all blocks.

    A quantised scorer has int8 weights and `scales`, one for each block: the code c stands for scale·c·|c|.
    That is most precise near zero, where most weights lie, and keeps far more of them in the CPU cache.

    `source` names the model file that errors are reported against, if there is one.
    """

    source: str | None = None

    def __init__(
        self,
        blocks: Mapping[str, Block],
        weights: NDArray[Any] | None = None,
        scales: Mapping[str, float] | None = None,
    ) -> None:
        self.blocks = dict(blocks)
        self.scales = dict(scales or {})
        offsets = offsets_of(block.size for block in blocks.values()).tolist()
        self._ranges = dict(zip(blocks, map(slice, offsets, offsets[1:]), strict=True))
        self.weights = np.zeros(offsets[-1], np.float32) if weights is None else weights
        if self.weights.shape != (offsets[-1],) or self.weights.dtype != (np.int8 if scales else np.float32):
            raise ValueError(f"expected {offsets[-1]} weights: int8 with scales, or else float32")
        if scales and scales.keys() != blocks.keys():
            raise ValueError("expected a scale for each block")
        if scales:
            # Rows are read in whole vectors, so the last ones need padding after them.
            # The copy is also NumPy's own memory, which gets huge pages where the system has them.
            self.weights = np.pad(self.weights, (0, LANES))[:-LANES]

    @property
    def unit(self) -> float:
        return max(len(block.templates) for block in self.blocks.values())

    def with_weights(self, weights: Scores) -> Self:
        return type(self)(self.blocks, weights)

    def _float_weights(self, name: str) -> Scores:
        weights = self.weights[self._ranges[name]].astype(np.float32)
        if self.scales:
            weights *= self.scales[name] * np.abs(weights)
        return weights

    def relabelled(self, blocks: Mapping[str, Block]) -> "LinearScorer":
        """Return a trainable copy with the labels of `blocks`. Known facets keep their weights."""
        grown = {
            name: Block(old.templates.groups, blocks[name].description()["labels"], old.bits, old.columns)
            for name, old in self.blocks.items()
        }
        padded = [
            np.pad(self._float_weights(name), (0, grown[name].size - old.size))
            for name, old in self.blocks.items()
        ]
        return LinearScorer(grown, np.concatenate(padded))

    def pruned(self, share: float) -> "LinearScorer":
        """Return a copy in which the smallest `share` of the non-zero weights are set to zero."""
        weights = np.concatenate([self._float_weights(name) for name in self.blocks])
        used = np.flatnonzero(weights)
        weights[used[np.argsort(np.abs(weights[used]), kind="stable")[: int(share * len(used))]]] = 0
        return self.with_weights(weights)

    def quantised(self) -> "LinearScorer":
        if self.scales:
            return self
        codes, scales = np.zeros(len(self.weights), np.int8), {}
        for name, where in self._ranges.items():
            weights = self.weights[where]
            scales[name] = (float(np.abs(weights).max()) or 1.0) / 127**2
            codes[where] = np.copysign(np.rint(np.sqrt(np.abs(weights) / scales[name])), weights)
        return LinearScorer(self.blocks, codes, scales)

    def score(self, problem: Problem) -> Scores:
        """Return the score of every part. Arrays without a block score zero."""
        if self.source is not None:
            with reporting_damage(self.source):  # Templates can only be validated against a problem's items.
                for name, block in self.blocks.items():
                    block.templates.compiled_for(self._items(problem, name))
        scores = np.zeros(problem.structure.size, np.float32)
        groups = self._group_arrays(problem) if self.scales else [[name] for name in self.blocks]
        for names in groups:
            block = self.blocks[names[0]]
            items = self._items(problem, names[0])
            weights = self.weights[self._ranges[names[0]]]
            features = *block.features(items), np.empty(RUN, np.int64)
            start = problem.structure.starts[names[0]]
            shape = len(names), len(items), block.labels
            out = scores[start : start + prod(shape)].reshape(shape)
            if not self.scales:
                score_items(
                    *features, weights, *block.facets, np.empty((RUN, block.width), np.float32), out[0]
                )
            elif shape[0] == block.labels == len(block.facets[1]) == block.width == 1:
                score_single(
                    *features, weights, self.scales[names[0]], np.empty(RUN, np.int32), out.reshape(-1)
                )
            else:
                bases = np.array([self._ranges[name].start for name in names])
                scales = np.array([self.scales[name] for name in names], np.float32)
                rows = np.empty((RUN, block.width + -block.width % LANES), np.int32)
                transposed = np.empty((block.width + 1, RUN), np.int32)
                score_quantised(*features, self.weights, bases, scales, *block.facets, rows, transposed, out)
        return scores

    def _group_arrays(self, problem: Problem) -> list[list[str]]:
        """Group adjacent arrays that differ only in their weights, and so can share the hashing."""

        def signature(name: str) -> object:
            if name not in self.blocks:
                return None
            return id(self._items(problem, name)), self.blocks[name].description()

        return [list(names) for key, names in groupby(problem.structure.shapes, signature) if key]

    def gradient(self, problem: Problem, parts: Indices, amounts: Scores) -> tuple[Indices, Scores]:
        """Return Σ amounts[i]·features(parts[i]), as distinct indices into the weights and their values."""
        if len(parts) != len(amounts):
            raise ValueError("expected an amount for each part")
        capacity = len(parts) * max(block.most_weights for block in self.blocks.values())
        indices, values, count = np.empty(capacity, np.int64), np.empty(capacity, np.float32), 0
        for name, block in self.blocks.items():
            items = self._items(problem, name)
            inside = parts - problem.structure.starts[name]
            chosen = (inside >= 0) & (inside < len(items) * block.labels)
            rows, labels = np.divmod(inside[chosen], block.labels)
            if len(rows):
                features, slots, item_of = block.features(items)
                listing = *block.facets, self._ranges[name].start, indices[count:], values[count:]
                count += list_weights(features, slots, item_of, rows, labels, amounts[chosen], *listing)
        count = sum_duplicates(
            indices[:count], values[:count], np.full(2 << count.bit_length(), -1, np.int32)
        )
        return indices[:count], values[:count]

    def _items(self, problem: Problem, name: str) -> Items:
        items = problem.items[name]
        if problem.structure.shapes[name] != (len(items), self.blocks[name].labels):
            raise ValueError(f"the items and labels of {name!r} do not fit the structure's array")
        return items
