"""The chunking task."""

from collections.abc import Iterator, Sequence
from typing import Any, NotRequired

from typing_extensions import TypedDict

from nlpstruct.batching import where
from nlpstruct.document import Sentence, Span
from nlpstruct.metrics import ChunkMetric, Metric, score_chunking
from nlpstruct.metrics.confidence import Judged, judge_spans
from nlpstruct.options import TaskOptions
from nlpstruct.scoring import Table, word_table
from nlpstruct.scoring.linear.clusters import Clusters, state_from
from nlpstruct.span_step import SpanStep, Tags
from nlpstruct.task import LabelSet, Run, Step, Task
from nlpstruct.whole import whole_spans

from . import constraints, features


class Brackets(SpanStep):
    """The span step on a sentence's own attributes for chunks."""

    def __init__(self, types: Sequence[str], clusters: Clusters) -> None:
        super().__init__("chunks", types, clusters.usable(features.WORDS), features.SPANS)
        self._clusters = clusters

    def annotation(self, sentence: Sentence) -> tuple[list[Span] | None, Tags | None]:
        return sentence.chunks, sentence.partial_chunks

    def set_annotation(self, sentence: Sentence, spans: list[Span] | None, tags: Tags | None) -> None:
        sentence.chunks, sentence.partial_chunks = spans, tags

    def table(self, sentences: Sequence[Sentence]) -> Table:
        return self._clusters.extend(word_table(sentences, "upos", "tag"), sentences)

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        return float(score_chunking(gold, system)["f1"])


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
    def build_state(cls, examples: Sequence[Sentence], options: TaskOptions) -> dict[str, Any]:
        types = {chunk.label for sentence in examples for chunk in sentence.chunks or ()}
        types |= {
            tag[2:] for sentence in examples for tag in sentence.partial_chunks or () if tag and tag != "O"
        }
        return {"types": sorted(types)} | state_from(options)

    @classmethod
    def merge_states(cls, old: dict[str, Any], new: dict[str, Any], options: TaskOptions) -> dict[str, Any]:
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
        return where(
            examples, lambda s: s.chunks is None or run.rules.get(self.main_step) or whole_spans(s, run)
        )
