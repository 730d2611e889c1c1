"""The task of finding names."""

from collections.abc import Sequence
from typing import Any, NotRequired

import numpy as np
from typing_extensions import TypedDict

from nlpstruct.document import Sentence
from nlpstruct.options import TaskOptions
from nlpstruct.scoring import Problem, Table, word_table
from nlpstruct.scoring.linear.clusters import Clusters, state_from
from nlpstruct.span_step import WORD_ARRAYS, SpanStep
from nlpstruct.task import LabelSet, Run, SpanTask

from . import constraints, features


class NameBrackets(SpanStep):
    def __init__(self, layer: str, labels: Sequence[str], clusters: Clusters) -> None:
        super().__init__(layer, labels, clusters.usable(features.WORDS), features.SPANS)
        self._clusters = clusters

    def build_problem(self, examples: Sequence[Sentence], run: Run) -> Problem:
        problem = super().build_problem(examples, run)
        starts = zip(examples, problem.structure.offsets.tolist(), strict=False)
        joints = [
            first + word
            for sentence, first in starts
            if self.annotation(sentence) == (None, None)
            for word in constraints.joined_countries(sentence.words)
        ]
        if joints:
            problem.allowed = np.ones(problem.structure.size, np.bool_)
            opens, closes, inside = (problem.structure.view(problem.allowed, name) for name in WORD_ARRAYS)
            opens[joints, 1:] = closes[joints, 1:] = inside[joints, 0] = False
        return problem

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
