"""Each arc's label, with the whole tree in view."""

from collections.abc import Iterator, Sequence

import numpy as np

from nlpstruct.arrays import Indices, Reals
from nlpstruct.batching import batches
from nlpstruct.document import Sentence
from nlpstruct.label_rules import names_for
from nlpstruct.metrics import score_parsing
from nlpstruct.predictor import Predictor
from nlpstruct.scoring import Block, Head, Problem
from nlpstruct.scoring.linear.clusters import Clusters
from nlpstruct.scoring.probabilities import Calibration
from nlpstruct.scoring.words import kept_tags
from nlpstruct.step import Given, RuleScopes, Run, Step
from nlpstruct.structures import Choice
from nlpstruct.task import fill

from . import description, features
from .arcs import Arcs
from .given import given_labels


class Labels(Step[Sentence]):
    name = "labels"
    metric = "accuracy"
    scope = Arcs.scope

    def __init__(
        self, labels: Sequence[str], root_label: str, arcs: Predictor[Sentence], clusters: Clusters
    ) -> None:
        self._clusters = clusters
        self.columns = [names_for(label) for label in labels]
        self._labels = labels
        self._arcs = arcs
        self._label_ids: dict[str | None, int] = {label: number for number, label in enumerate(labels)}
        self._root_label = root_label

    def blocks(self) -> dict[str, Block]:
        facets = [list(dict.fromkeys([label.partition(":")[0], label])) for label in self._labels]
        return {"options": Block(self._clusters.usable(features.LABELS), facets, bits=21)}

    def heads(self) -> dict[str, Head]:
        return {"options": Head(["dep", "head"], ["distance"], 256, 128)}

    def training_examples(self, examples: Sequence[Sentence]) -> list[Sentence]:
        """Labels are learned in whole trees, so the parser fills in the heads that are not given."""
        labelled = [s.copy() if None in s.heads else s for s in examples if any(s.deprels)]
        for batch in batches([sentence for sentence in labelled if None in sentence.heads], len):
            problem = self._arcs.build_problem(batch, Run())
            # A large bonus replaces a mask, so that infeasible annotation does not stop training.
            scores = self._arcs.scorer.score(problem) + np.float32(1e6) * np.asarray(problem.compatible)
            self._arcs.step.write(batch, problem, problem.structure.best(scores))
        return labelled

    def build_problem(self, examples: Sequence[Sentence], run: Run) -> Problem:
        items = description.label_items(examples, self._clusters)
        problem = Problem(Choice(np.arange(len(items) + 1), len(self._labels)), {"options": items})
        problem.given_tags = kept_tags(examples, run.keep)
        if any(any(sentence.deprels) for sentence in examples):
            given = np.array([[self._label_id(label)] for s in examples for label in s.deprels])
            compatible = (given < 0) | (given == np.arange(len(self._labels)))
            problem.compatible = compatible.ravel()
        return problem

    def _label_id(self, label: str | None) -> int:
        """Return the label's index, or that of its main relation if the subtype is unknown, or else -1."""
        return self._label_ids.get(label, self._label_ids.get(label and label.partition(":")[0], -1))

    def rule_scopes(self, examples: Sequence[Sentence], problem: Problem) -> RuleScopes:
        """Group the words by head. Rules ignore words whose given label the model lacks."""
        items = problem.items["options"]
        unknown = [label is not None and self._label_id(label) < 0 for s in examples for label in s.deprels]
        return RuleScopes("options", np.where(unknown, -1, items.values[0]), items.table.owners)

    def given_annotation(self, example: Sentence, run: Run) -> Iterator[Given]:
        return given_labels(example)

    def set_confidences(
        self,
        examples: Sequence[Sentence],
        problem: Problem,
        parts: Indices,
        marginals: Reals,
        calibration: Calibration,
        run: Run,
    ) -> None:
        items = problem.items["options"]
        heads = np.array([p for s in examples for p in s.confidences or [1.0] * len(s)])
        labels = np.where(items.values[0] < 0, 1, marginals[np.sort(parts)])
        values, offsets = calibration.curve(heads * labels).tolist(), items.table.offsets.tolist()
        for sentence, first, end in zip(examples, offsets, offsets[1:], strict=False):
            sentence.confidences = values[first:end]

    def write(self, examples: Sequence[Sentence], problem: Problem, parts: Indices) -> None:
        labels = np.array(self._labels, object)[np.sort(parts) % len(self._labels)].tolist()
        for root in np.flatnonzero(problem.items["options"].values[0] < 0).tolist():
            labels[root] = self._root_label
        fill([sentence.deprels for sentence in examples], labels)

    def erase(self, example: Sentence) -> None:
        example.deprels = [None] * len(example)

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        return score_parsing(gold, system)["las"]
