"""The chunking task."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NotRequired, TypedDict

import numpy as np

from nlpstruct.arrays import Codes, Indices, Mask, Reals
from nlpstruct.document import Sentence, Span
from nlpstruct.metrics import ChunkMetric, Metric, score_chunking
from nlpstruct.metrics.confidence import Judged, judge_spans
from nlpstruct.runtime.compiling import kernel
from nlpstruct.scoring import Block, Head, Items, Problem, Table, word_table
from nlpstruct.scoring.linear.clusters import Clusters, state_from
from nlpstruct.scoring.probabilities import Calibration
from nlpstruct.scoring.words import kept_tags
from nlpstruct.step import Given
from nlpstruct.structures import Segmentation
from nlpstruct.task import LabelSet, Run, Step, Task
from nlpstruct.whole import given_whole, joined_words, whole_spans

from . import constraints, features, given

_WORD_ARRAYS = ("open", "close", "inside")


class Brackets(Step[Sentence]):
    name = "brackets"
    metric = "F1"
    refined = "inside"

    def __init__(self, types: Sequence[str], clusters: Clusters) -> None:
        self._clusters = clusters
        self._types = ("", *types)
        self.columns = [(), *((name,) for name in types)]

    def blocks(self) -> dict[str, Block]:
        # All chunk types share the weights of the facet "any".
        facets = [[""], *([f"type {name}", "any"] for name in self._types[1:])]
        pairs = [[f"{left}>{right}"] for left in self._types for right in self._types]
        return {
            **{name: Block(self._clusters.usable(features.WORDS), facets, bits=20) for name in _WORD_ARRAYS},
            "spans": Block(features.SPANS, [[name] for name in self._types], bits=20),
            "transitions": Block(features.TRANSITIONS, pairs, bits=1),
        }

    def widths(self) -> dict[str, int]:
        return dict.fromkeys((*_WORD_ARRAYS, "spans"), len(self._types)) | {
            "transitions": len(self._types) ** 2
        }

    def heads(self) -> dict[str, Head]:
        words = dict.fromkeys(_WORD_ARRAYS, Head(["here"], width=96))
        return words | {"spans": Head(["first", "last"], ["width"], 32, 32), "transitions": Head()}

    def build_problem(self, examples: Sequence[Sentence], run: Run) -> Problem:
        table = self._clusters.extend(word_table(examples, "upos", "tag"), examples)
        structure = constraints.brackets(table.offsets, len(self._types))
        items = dict.fromkeys(_WORD_ARRAYS, Items.of(table, {"here": np.arange(len(table))}))
        items |= {"spans": _span_items(table), "transitions": Items.single(table)}
        joined = joined_words(examples, run)
        known = joined is not None or any(map(Chunking.is_annotated, examples))
        compatible = self._compatible(examples, structure, joined) if known else None
        tags = kept_tags(examples, run.keep)
        return Problem(structure, items, compatible=compatible, notes=structure, given_tags=tags)

    def _compatible(
        self, sentences: Sequence[Sentence], structure: Segmentation, joined: Mask | None
    ) -> Mask:
        mask = np.ones(structure.size, np.bool_)
        opens, closes, inside = (structure.view(mask, name) for name in _WORD_ARRAYS)
        opens[:], closes[:], inside[:] = given.masks(sentences, self._types).transpose(1, 0, 2)
        if joined is not None:
            opens[joined[:-1], 1:] = closes[joined[1:], 1:] = False
        return mask

    def given_annotation(self, example: Sentence, run: Run) -> Iterator[Given]:
        yield from given.given_tags(example)
        yield from given_whole(example, run)

    def write(self, examples: Sequence[Sentence], problem: Problem, parts: Indices) -> None:
        structure: Segmentation = problem.notes
        types = self._types
        for sentence, segments in zip(examples, structure.segments(parts), strict=True):
            if sentence.chunks is None:
                sentence.chunks = [Span(sentence, start, end, types[k]) for start, end, k in segments]
                tags, sentence.partial_chunks = sentence.partial_chunks, None
                if tags:  # A given type may be one that the model lacks.
                    for chunk in sentence.chunks:
                        known = (tag[2:] for tag in tags[chunk.start : chunk.end] if tag)
                        chunk.label = next(known, chunk.label)

    def set_confidences(
        self,
        examples: Sequence[Sentence],
        problem: Problem,
        parts: Indices,
        marginals: Reals,
        calibration: Calibration,
        run: Run,
    ) -> None:
        structure: Segmentation = problem.notes
        (starts, types), (ends, closing) = (
            structure.cells(np.sort(parts), name) for name in ("open", "close")
        )
        starts, ends, types = starts[types > 0], ends[closing > 0], types[types > 0]
        widths = np.minimum(ends - starts, constraints.WIDTHS - 1)
        opened, closed = (
            structure.view(marginals, "open")[starts, types],
            structure.view(marginals, "close")[ends, types],
        )
        # Long chunks that open at one word share a span part, so their end needs its own marginal.
        whole = np.minimum(
            structure.view(marginals, "spans")[starts * constraints.WIDTHS + widths, types], closed
        )
        confidences = calibration.curve(np.where((opened == 1) & (whole > 1 - 1e-6), 1, whole)).tolist()
        for chunk, confidence in zip(
            (c for s in examples for c in s.chunks or ()), confidences, strict=False
        ):
            chunk.confidence = confidence

    def erase(self, example: Sentence) -> None:
        example.chunks = example.partial_chunks = None

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        return float(score_chunking(gold, system)["f1"])


def _span_items(table: Table) -> Items:
    """Return the spans of 1 to WIDTHS words that start at each word, with a hash of their tags."""
    values = np.empty((4, len(table) * constraints.WIDTHS), np.int32)
    _describe_spans(table.offsets, table["tag"], constraints.WIDTHS, values)
    return Items(table, ("first", "last", "width", "tags"), values)


@kernel
def _describe_spans(offsets: Indices, tags: Codes, widths: int, values: Any) -> None:
    for sentence in range(len(offsets) - 1):
        for first in range(offsets[sentence], offsets[sentence + 1]):
            joined = np.int64(0)
            for width in range(widths):
                row, last = np.uint64(first * widths + width), min(first + width, offsets[sentence + 1] - 1)
                joined += np.int64(tags[last]) * (2 * width + 1)
                values[0, row], values[1, row] = first, last if width + 1 < widths else -1
                values[2, row], values[3, row] = width, joined


class _State(TypedDict):
    types: LabelSet
    clusters: NotRequired[dict[str, str]]


class Chunking(Task[Sentence]):
    name = "chunking"
    requires = ("tagging",)
    run_order = 1
    schema = _State

    def __init__(self, state: dict[str, Any]) -> None:
        super().__init__(state)
        self.steps = [Brackets(state["types"], Clusters(state))]

    @classmethod
    def build_state(cls, examples: Sequence[Sentence], options: Mapping[str, Any]) -> dict[str, Any]:
        types = {chunk.label for sentence in examples for chunk in sentence.chunks or ()}
        types |= {
            tag[2:] for sentence in examples for tag in sentence.partial_chunks or () if tag and tag != "O"
        }
        return {"types": sorted(types)} | state_from(options)

    @classmethod
    def merge_states(
        cls, old: dict[str, Any], new: dict[str, Any], options: Mapping[str, Any]
    ) -> dict[str, Any]:
        return old | {"types": sorted({*old["types"], *new["types"]})}

    @staticmethod
    def is_annotated(example: Sentence) -> bool:
        return example.chunks is not None or any(example.partial_chunks or ())

    @staticmethod
    def erase(example: Sentence, run: Run) -> None:
        example.chunks = example.partial_chunks = None

    @classmethod
    def evaluation_metric(cls) -> Metric:
        return ChunkMetric()

    @staticmethod
    def violations(example: Sentence) -> Iterator[str]:
        return constraints.violations(example)

    contradictions = violations

    def labels(self) -> dict[str, list[str]]:
        return {"chunks": self.state["types"]}

    def judge_confidences(
        self, gold: Sequence[Sentence], system: Sequence[Sentence]
    ) -> dict[str, tuple[Step[Any], Judged]]:
        pairs = zip(gold, system, strict=True)
        return {"chunks": (self.main_step, [d for g, s in pairs for d in judge_spans(g.chunks, s.chunks)])}

    def before_main_step(self, examples: Sequence[Sentence], run: Run) -> Sequence[Sentence]:
        """Decode fully chunked sentences only to check them against the rules and the whole spans."""
        if run.confidence:
            for chunk in (chunk for s in examples for chunk in s.chunks or ()):
                chunk.confidence = 1.0
        return [
            s for s in examples if s.chunks is None or run.rules.get(self.main_step) or whole_spans(s, run)
        ]
