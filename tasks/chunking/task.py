"""The chunking task."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Mask
from nlpstruct.document import Sentence, Span
from nlpstruct.metrics import score_chunking
from nlpstruct.scoring import Block, Items, Problem, Table, word_table
from nlpstruct.structures import Segmentation
from nlpstruct.task import Run, Step, Task

from . import constraints, features

_WORD_ARRAYS = ("open", "close", "inside")


class Brackets(Step[Sentence]):
    name = "brackets"
    metric = "F1"

    def __init__(self, types: Sequence[str]) -> None:
        self._types = ["", *types]

    def blocks(self) -> dict[str, Block]:
        # Every bracket also learns that a chunk of some type opens or closes here.
        facets = [[""], *([f"type {name}", "any"] for name in self._types[1:])]
        pairs = [[f"{one}>{other}"] for one in self._types for other in self._types]
        return {
            **{name: Block(features.WORDS, facets, bits=20) for name in _WORD_ARRAYS},
            "spans": Block(features.SPANS, [[name] for name in self._types], bits=20),
            "transitions": Block(features.TRANSITIONS, pairs, bits=1),
        }

    def pose(self, examples: Sequence[Sentence], run: Run) -> Problem:
        table = word_table(examples, "upos", "tag")
        structure = constraints.brackets(table.offsets, len(self._types))
        items = dict.fromkeys(_WORD_ARRAYS, Items.of(table, {"here": np.arange(len(table))}))
        items |= {"spans": _spans(table), "transitions": Items.single(table)}
        annotated = any(sentence.chunks is not None for sentence in examples)
        compatible = self._compatible(examples, structure) if annotated else None
        return Problem(structure, items, compatible=compatible, notes=structure)

    def _compatible(self, sentences: Sequence[Sentence], structure: Segmentation) -> Mask:
        mask = np.ones(structure.size, np.bool_)
        for sentence, first in zip(sentences, structure.offsets.tolist(), strict=False):
            if sentence.chunks is None:
                continue
            labels = np.zeros((3, len(sentence), 1), np.int64)
            for chunk in sentence.chunks:
                label = self._types.index(chunk.label)
                labels[0, chunk.start] = labels[1, chunk.end - 1] = labels[2, chunk.start : chunk.end] = label
            for name, column in zip(_WORD_ARRAYS, labels, strict=True):
                structure.view(mask, name)[first : first + len(sentence)] = column == np.arange(
                    len(self._types)
                )
        return mask

    def write(self, examples: Sequence[Sentence], problem: Problem, parts: Indices) -> None:
        structure: Segmentation = problem.notes
        for sentence, segments in zip(examples, structure.segments(parts), strict=True):
            sentence.chunks = [
                Span(sentence, start, end, self._types[label]) for start, end, label in segments
            ]

    def erase(self, example: Sentence) -> None:
        example.chunks = None

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        return float(score_chunking(gold, system)["f1"])


def _spans(table: Table) -> Items:
    """Each word's spans of 1 to WIDTHS words, with a code for their tags in order."""
    first = np.arange(len(table))[:, None]
    width = np.arange(constraints.WIDTHS)
    last = np.minimum(first + width, table.offsets[table.owners + 1, None] - 1)
    tags = np.cumsum(table["tag"][last] * (2 * width + 1), axis=1)
    last[:, -1] = -1
    fields = np.broadcast_arrays(first, last, width, tags)
    return Items(table, ("first", "last", "width", "tags"), np.array(fields).reshape(4, -1))


class Chunking(Task[Sentence]):
    name = "chunking"
    requires = ("tagging",)

    def __init__(self, state: dict[str, Any]) -> None:
        super().__init__(state)
        self.steps = [Brackets(state["types"])]

    @classmethod
    def survey(cls, examples: Sequence[Sentence], options: Mapping[str, Any]) -> dict[str, Any]:
        return {"types": sorted({chunk.label for sentence in examples for chunk in sentence.chunks or ()})}

    @classmethod
    def merge(cls, old: dict[str, Any], new: dict[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
        return {"types": sorted({*old["types"], *new["types"]})}

    @staticmethod
    def is_annotated(example: Sentence) -> bool:
        return example.chunks is not None

    @staticmethod
    def erase(example: Sentence, run: Run) -> None:
        example.chunks = None

    @staticmethod
    def score(gold: Sequence[Sentence], system: Sequence[Sentence]) -> dict[str, Any]:
        return score_chunking(gold, system)

    @staticmethod
    def violations(example: Sentence) -> Iterator[str]:
        return constraints.violations(example)

    def labels(self) -> dict[str, list[str]]:
        return {"chunks": self.state["types"]}

    def annotate(self, examples: Sequence[Sentence], run: Run) -> None:
        super().annotate([sentence for sentence in examples if sentence.chunks is None], run)
