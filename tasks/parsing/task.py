"""The parsing task: first the arcs, then their labels."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Reals, owners_of
from nlpstruct.batching import batches
from nlpstruct.document import ROOT, Sentence
from nlpstruct.errors import InputError
from nlpstruct.label_rules import names_for
from nlpstruct.metrics import score_parsing
from nlpstruct.metrics.confidence import Judged, judge_arcs
from nlpstruct.scoring import Block, Problem
from nlpstruct.step import Given, Labelled
from nlpstruct.structures import Choice, Limit, Tree
from nlpstruct.task import Run, Step, Task, fill
from nlpstruct.whole import given_whole, whole_spans

from . import constraints, description, features
from .given import Attachments, given_heads, given_labels, whole_bias

LONGEST_SENTENCE = 3000


class Arcs(Step[Sentence]):
    name = "arcs"
    metric = "UAS"
    scope = "under one head"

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
        tree = constraints.tree_class(run.options.get("decoder") or self._decoder)(
            items.table.offsets, incoming, heads
        )
        problem = Problem(tree, {"arcs": items}, notes=heads)
        problem.bias = whole_bias(examples, tree, run) if run.whole else None
        if (given != description.OPEN).any() or any(any(sentence.deprels) for sentence in examples):
            dependents = owners_of(incoming)
            wanted = given[dependents]
            # A label without a head still says whether the word is the root.
            labels = np.array([label or "" for sentence in examples for label in sentence.deprels])
            fits = (labels == "")[dependents] | ((labels == self._root_label)[dependents] == (heads == ROOT))
            problem.compatible = np.where(wanted == description.OPEN, fits, heads == wanted)
        return problem

    def write(self, examples: Sequence[Sentence], problem: Problem, parts: Indices) -> None:
        fill([sentence.heads for sentence in examples], problem.notes[np.sort(parts)].tolist())
        for sentence in examples:
            sentence.confidences = None

    def limits(
        self, examples: Sequence[Sentence], problem: Problem, parts: Indices, run: Run
    ) -> Iterator[tuple[int, Limit]]:
        rules, tree = run.rules.get(self, ()), problem.structure
        if isinstance(tree, Tree) and (rules or run.whole):
            chosen, offsets = problem.notes[np.sort(parts)].tolist(), tree.offsets.tolist()
            for number, (sentence, first, end) in enumerate(
                zip(examples, offsets, offsets[1:], strict=False)
            ):
                arcs = Attachments(sentence, tree.incoming[first : end + 1], tree.heads, chosen[first:end])
                yield from ((number, limit) for limit in (*arcs.split_spans(run), *arcs.broken_rules(rules)))

    def givens(self, example: Sentence, run: Run) -> Iterator[Given]:
        yield from (*given_heads(example), *given_labels(example), *given_whole(example, run))

    def weigh(
        self, examples: Sequence[Sentence], problem: Problem, parts: Indices, chances: Reals, run: Run
    ) -> None:
        """The head's probability, which `Labels` completes."""
        values, offsets = chances[np.sort(parts)].tolist(), problem.structure.offsets.tolist()
        for sentence, first, end in zip(examples, offsets, offsets[1:], strict=False):
            sentence.confidences = values[first:end]

    def erase(self, example: Sentence) -> None:
        Parsing.erase(example, Run())

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        return score_parsing(gold, system)["uas"]


class Labels(Step[Sentence]):
    name = "labels"
    metric = "accuracy"
    scope = Arcs.scope

    def __init__(self, labels: Sequence[str], root_label: str, arcs: Arcs) -> None:
        self.columns = [names_for(label) for label in labels]
        self._labels = labels
        self._arcs = arcs
        self._numbers: dict[str | None, int] = {label: number for number, label in enumerate(labels)}
        self._root_label = root_label

    def blocks(self) -> dict[str, Block]:
        facets = [list(dict.fromkeys([label.partition(":")[0], label])) for label in self._labels]
        return {"options": Block(features.LABELS, facets, bits=21)}

    def lessons(self, examples: Sequence[Sentence]) -> list[Sentence]:
        """Labels are learned in whole trees, so the parser fills in the heads that are not given."""
        labelled = [s.copy() if None in s.heads else s for s in examples if any(s.deprels)]
        for batch in batches([sentence for sentence in labelled if None in sentence.heads], len):
            problem = self._arcs.pose(batch, Run())
            # Annotation that no legal tree agrees with must not stop training, so it only counts for much.
            scores = self._arcs.scorer.score(problem) + np.float32(1e6) * np.asarray(problem.compatible)
            self._arcs.write(batch, problem, problem.structure.best(scores))
        return labelled

    def pose(self, examples: Sequence[Sentence], run: Run) -> Problem:
        items = description.attached_words(examples)
        problem = Problem(Choice(np.arange(len(items) + 1), len(self._labels)), {"options": items})
        if any(any(sentence.deprels) for sentence in examples):
            given = np.array([[self._number(label)] for s in examples for label in s.deprels])
            compatible = (given < 0) | (given == np.arange(len(self._labels)))
            problem.compatible = compatible.ravel()
        return problem

    def _number(self, label: str | None) -> int:
        """A subtype that the model lacks is scored, and counted by rules, as its main relation."""
        return self._numbers.get(label, self._numbers.get(label and label.partition(":")[0], -1))

    def labelled(self, examples: Sequence[Sentence], problem: Problem) -> Labelled:
        """The scope is the head. Words whose given label the model lacks are out of the rules' reach."""
        items = problem.items["options"]
        foreign = [label is not None and self._number(label) < 0 for s in examples for label in s.deprels]
        return Labelled("options", np.where(foreign, -1, items.values[0]), items.table.owners)

    def givens(self, example: Sentence, run: Run) -> Iterator[Given]:
        return given_labels(example)

    def weigh(
        self, examples: Sequence[Sentence], problem: Problem, parts: Indices, chances: Reals, run: Run
    ) -> None:
        items = problem.items["options"]
        heads = np.array([p for s in examples for p in s.confidences or [1.0] * len(s)])
        labels = np.where(items.values[0] < 0, 1, chances[np.sort(parts)])
        values, offsets = self.curve(heads * labels).tolist(), items.table.offsets.tolist()
        for sentence, first, end in zip(examples, offsets, offsets[1:], strict=False):
            sentence.confidences = values[first:end]

    def write(self, examples: Sequence[Sentence], problem: Problem, parts: Indices) -> None:
        labels = [self._labels[label] for label in (np.sort(parts) % len(self._labels)).tolist()]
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
        arcs = Arcs(state["decoder"], state["root"])
        self.steps = [arcs, Labels(state["labels"], state["root"], arcs)]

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
        return any(head is not None for head in example.heads) or any(example.deprels)

    @staticmethod
    def erase(example: Sentence, run: Run) -> None:
        example.heads, example.deprels = [None] * len(example), [None] * len(example)
        example.confidences = None

    @staticmethod
    def score(gold: Sequence[Sentence], system: Sequence[Sentence]) -> dict[str, Any]:
        return score_parsing(gold, system)

    @staticmethod
    def violations(example: Sentence) -> Iterator[str]:
        return constraints.violations(example)

    contradictions = violations

    def labels(self) -> dict[str, list[str]]:
        return {"relations": [self.state["root"], *self.state["labels"]]}

    def judge(
        self, gold: Sequence[Sentence], system: Sequence[Sentence]
    ) -> dict[str, tuple[Step[Any], Judged]]:
        return {"arcs": (self.steps[1], judge_arcs(gold, system))}

    def before(self, examples: Sequence[Sentence], run: Run) -> Sequence[Sentence]:
        """A tree that is all given is decoded only to hold it against the whole spans."""
        for sentence in examples if run.confidence else ():
            sentence.confidences = None
        return [sentence for sentence in examples if None in sentence.heads or whole_spans(sentence, run)]

    def after(self, examples: Sequence[Sentence], run: Run) -> None:
        labels = self.steps[1]
        checked = bool(run.rules.get(labels) or run.confidence)
        labels.predict([sentence for sentence in examples if checked or None in sentence.deprels], run)
