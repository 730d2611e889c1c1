"""The task of finding names."""

from collections.abc import Sequence
from typing import Any, NotRequired

from typing_extensions import TypedDict

from nlpstruct.document import Sentence
from nlpstruct.options import TaskOptions
from nlpstruct.scoring import Table, word_table
from nlpstruct.scoring.linear.clusters import Clusters, state_from
from nlpstruct.span_step import SpanStep
from nlpstruct.task import LabelSet, SpanTask

from . import features


class NameBrackets(SpanStep):
    def __init__(self, layer: str, labels: Sequence[str], clusters: Clusters) -> None:
        super().__init__(layer, labels, clusters.usable(features.WORDS), features.SPANS)
        self._clusters = clusters

    def table(self, sentences: Sequence[Sentence]) -> Table:
        return self._clusters.extend(word_table(sentences, "tag"), sentences)


class _State(TypedDict):
    labels: LabelSet
    clusters: NotRequired[dict[str, str]]


class Names(SpanTask):
    name = "ner"
    layer = "entities"
    requires = ("tagging",)
    schema = _State

    def __init__(self, state: dict[str, Any]) -> None:
        super().__init__(state)
        self.steps = [NameBrackets(self.layer, state["labels"], Clusters(state))]

    @classmethod
    def build_state(cls, examples: Sequence[Sentence], options: TaskOptions) -> dict[str, Any]:
        return super().build_state(examples, options) | state_from(options)

    @classmethod
    def merge_states(cls, old: dict[str, Any], new: dict[str, Any], options: TaskOptions) -> dict[str, Any]:
        return old | super().merge_states(old, new, options)
