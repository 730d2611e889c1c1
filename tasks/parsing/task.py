"""The parsing task: first the arcs, then their labels."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, owners_of
from nlpstruct.document import ROOT, Sentence
from nlpstruct.errors import InputError
from nlpstruct.metrics import score_parsing
from nlpstruct.scoring import Block, Problem
from nlpstruct.structures import Choice
from nlpstruct.task import Run, Step, Task, fill

from . import constraints, description, features

LONGEST_SENTENCE = 3000


class Arcs(Step[Sentence]):
    name = "arcs"
    metric = "UAS"

    def __init__(self, decoder: str, root_label: str) -> None:
        self._decoder = decoder
        self._root_label = root_label

    def blocks(self) -> dict[str, Block]:
        return {"arcs": Block(features.ARCS, 1, bits=23)}

    def pose(self, examples: Sequence[Sentence], run: Run) -> Problem:
        for sentence in examples:
            if len(sentence) > LONGEST_SENTENCE:
                cause = f"this sentence has {len(sentence):,} words; the parser takes {LONGEST_SENTENCE:,}"
                raise InputError(cause, sentence.source, sentence.line)
        given = description.given_heads(examples)
        items, incoming, heads = description.candidate_arcs(examples, given)
        tree = constraints.tree_class(run.options.get("decoder") or self._decoder)
        problem = Problem(tree(items.table.offsets, incoming, heads), {"arcs": items}, notes=heads)
        if (given != description.OPEN).any() or any(any(sentence.deprels) for sentence in examples):
            dependents = owners_of(incoming)
            wanted = given[dependents]
            # A label without a head still says whether the word is the root.
            labels = np.array([label or "" for sentence in examples for label in sentence.deprels])
            fits = (labels == "")[dependents] | ((labels == self._root_label)[dependents] == (heads == ROOT))
            problem.compatible = np.where(wanted == description.OPEN, fits, heads == wanted)
        return problem

    def write(self, examples: Sequence[Sentence], problem: Problem, parts: Indices) -> None:
        fill([sentence.heads for sentence in examples], problem.notes[parts].tolist())

    def erase(self, example: Sentence) -> None:
        example.heads, example.deprels = [None] * len(example), [None] * len(example)

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        return score_parsing(gold, system)["uas"]


class Labels(Step[Sentence]):
    name = "labels"
    metric = "accuracy"

    def __init__(self, labels: Sequence[str], root_label: str) -> None:
        self._labels = labels
        self._numbers: dict[str | None, int] = {label: number for number, label in enumerate(labels)}
        self._root_label = root_label

    def blocks(self) -> dict[str, Block]:
        facets = [list(dict.fromkeys([label.partition(":")[0], label])) for label in self._labels]
        return {"options": Block(features.LABELS, facets, bits=21)}

    def lessons(self, examples: Sequence[Sentence]) -> list[Sentence]:
        return [sentence for sentence in examples if None not in sentence.heads and any(sentence.deprels)]

    def pose(self, examples: Sequence[Sentence], run: Run) -> Problem:
        items = description.attached_words(examples)
        problem = Problem(Choice(np.arange(len(items) + 1), len(self._labels)), {"options": items})
        if any(any(sentence.deprels) for sentence in examples):
            given = np.array([[self._numbers.get(label, -1)] for s in examples for label in s.deprels])
            problem.compatible = ((given < 0) | (given == np.arange(len(self._labels)))).ravel()
        return problem

    def write(self, examples: Sequence[Sentence], problem: Problem, parts: Indices) -> None:
        labels = [self._labels[label] for label in (parts % len(self._labels)).tolist()]
        for root in np.flatnonzero(problem.items["options"].values[0] < 0).tolist():
            labels[root] = self._root_label
        fill([sentence.deprels for sentence in examples], labels)

    def erase(self, example: Sentence) -> None:
        example.deprels = [None] * len(example)

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        return score_parsing(gold, system)["las"]


class Parsing(Task[Sentence]):
    name = "parsing"
    requires = ("tagging",)

    def __init__(self, state: dict[str, Any]) -> None:
        super().__init__(state)
        self.steps = [Arcs(state["decoder"], state["root"]), Labels(state["labels"], state["root"])]

    @classmethod
    def check(cls, options: Mapping[str, Any], examples: Sequence[Sentence] = ()) -> None:
        constraints.tree_class(options.get("decoder") or "cle")

    @classmethod
    def survey(cls, examples: Sequence[Sentence], options: Mapping[str, Any]) -> dict[str, Any]:
        decoder = options.get("decoder") or "cle"
        arcs = [arc for s in examples for arc in zip(s.heads, s.deprels, strict=True) if arc[1]]
        roots = Counter(label for head, label in arcs if head == ROOT)
        root = roots.most_common(1)[0][0] if roots else "root"
        labels = sorted({label for head, label in arcs if label and head != ROOT and label != root})
        return {"decoder": decoder, "root": root, "labels": labels or ["dep"]}

    @classmethod
    def merge(cls, old: dict[str, Any], new: dict[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
        labels = sorted({*old["labels"], *new["labels"]} - {old["root"]})
        return old | {"labels": labels, "decoder": options.get("decoder") or old["decoder"]}

    @staticmethod
    def is_annotated(example: Sentence) -> bool:
        return any(head is not None for head in example.heads)

    @staticmethod
    def erase(example: Sentence, run: Run) -> None:
        example.heads, example.deprels = [None] * len(example), [None] * len(example)

    @staticmethod
    def score(gold: Sequence[Sentence], system: Sequence[Sentence]) -> dict[str, Any]:
        return score_parsing(gold, system)

    @staticmethod
    def violations(example: Sentence) -> Iterator[str]:
        return constraints.violations(example)

    def labels(self) -> dict[str, list[str]]:
        return {"relations": [self.state["root"], *self.state["labels"]]}

    def annotate(self, examples: Sequence[Sentence], run: Run) -> None:
        arcs, labels = self.steps
        arcs.predict([sentence for sentence in examples if None in sentence.heads], run)
        labels.predict([sentence for sentence in examples if None in sentence.deprels], run)
