"""Each word's head, from the scores of single arcs."""

from collections.abc import Iterator, Sequence

import numpy as np

from nlpstruct.arrays import Indices, Mask, Reals, owners_of
from nlpstruct.document import ROOT, Sentence
from nlpstruct.errors import InputError
from nlpstruct.metrics import score_parsing
from nlpstruct.scoring import Block, Head, Problem
from nlpstruct.scoring.linear.clusters import Clusters
from nlpstruct.scoring.probabilities import Calibration
from nlpstruct.scoring.words import kept_tags
from nlpstruct.step import Given, Run, Step
from nlpstruct.structures import Limit, Tree
from nlpstruct.task import fill
from nlpstruct.whole import given_whole

from . import constraints, description, features
from .given import Attachments, constrained_words, given_heads, given_labels, whole_span_penalties

MAX_PARSED_WORDS = 3000


class Arcs(Step[Sentence]):
    """Predict each word's head. `Problem.notes` holds the given heads."""

    name = "arcs"
    metric = "UAS"
    scope = "under one head"

    def __init__(self, decoder: str, root_label: str, clusters: Clusters) -> None:
        self._decoder = decoder
        self._root_label = root_label
        self._clusters = clusters

    def blocks(self) -> dict[str, Block]:
        return {"arcs": Block(self._clusters.usable(features.ARCS), 1, bits=23)}

    def heads(self) -> dict[str, Head]:
        return {"arcs": Head(["dep", "head"], ["distance"], 96, 160)}

    def build_problem(self, examples: Sequence[Sentence], run: Run) -> Problem:
        return self.build_pruned_problem(examples, run, None, run.options.get("decoder") or self._decoder)

    def problem_for_heads(self, examples: Sequence[Sentence], run: Run) -> Problem:
        if constrained_words(examples, run).any() or max(map(len, examples), default=0) > description.WINDOW:
            return self.build_problem(examples, run)
        items, incoming, heads = description.all_arcs(examples)
        decoder = run.options.get("decoder") or self._decoder
        tree = constraints.tree_class(decoder)(items.table.offsets, incoming, heads)
        given = np.full(len(items.table), description.NO_HEAD)
        return Problem(tree, {"arcs": items}, notes=given, given_tags=kept_tags(examples, run.keep))

    def unpruned_problem(self, example: Sentence, problem: Problem, run: Run) -> Problem | None:
        """Retry with crossing arcs allowed, unless the user asked for projective trees."""
        crossing = self._decoder == "eisner" and not run.options.get("decoder")
        return self.build_pruned_problem([example], run, None, "cle") if crossing else None

    def build_pruned_problem(
        self, examples: Sequence[Sentence], run: Run, plausible: Mask | None, decoder: str
    ) -> Problem:
        """Build a problem over the `plausible` arc types. Annotated sentences are not pruned."""
        for sentence in examples:
            if len(sentence) > MAX_PARSED_WORDS:
                cause = f"this sentence has {len(sentence):,} words; the parser takes {MAX_PARSED_WORDS:,}"
                raise InputError(cause, sentence.source, sentence.line)
        given = description.given_heads(examples)
        constrained = constrained_words(examples, run)
        items, incoming, heads = description.candidate_arcs(
            examples, given, self._clusters, plausible, constrained
        )
        tree = constraints.tree_class(decoder)(items.table.offsets, incoming, heads)
        problem = Problem(tree, {"arcs": items}, notes=given, given_tags=kept_tags(examples, run.keep))
        problem.bias = whole_span_penalties(examples, tree, run) if run.whole else None
        if constrained.any():
            dependents = owners_of(incoming)
            given_head = given[dependents]
            # A label without a head still says whether the word is the root.
            labels = np.array([label or "" for sentence in examples for label in sentence.deprels])
            fits = (labels == "")[dependents] | ((labels == self._root_label)[dependents] == (heads == ROOT))
            problem.compatible = np.where(given_head == description.NO_HEAD, fits, heads == given_head)
        return problem

    def write(self, examples: Sequence[Sentence], problem: Problem, parts: Indices) -> None:
        tree = tree_of(problem)
        fill([sentence.heads for sentence in examples], tree.heads[tree.arcs_in(parts)].tolist())
        for sentence in examples:
            sentence.confidences = None

    def limits(
        self, examples: Sequence[Sentence], problem: Problem, parts: Indices, run: Run
    ) -> Iterator[tuple[int, Limit]]:
        rules, tree = run.rules.get(self, ()), tree_of(problem)
        if rules or run.whole:
            chosen, offsets = tree.heads[tree.arcs_in(parts)].tolist(), tree.offsets.tolist()
            for number, (sentence, first, end) in enumerate(
                zip(examples, offsets, offsets[1:], strict=False)
            ):
                arcs = Attachments(sentence, tree.incoming[first : end + 1], tree.heads, chosen[first:end])
                yield from ((number, limit) for limit in (*arcs.split_spans(run), *arcs.broken_rules(rules)))

    def given_annotation(self, example: Sentence, run: Run) -> Iterator[Given]:
        yield from (*given_heads(example), *given_labels(example), *given_whole(example, run))

    def set_confidences(
        self,
        examples: Sequence[Sentence],
        problem: Problem,
        parts: Indices,
        marginals: Reals,
        calibration: Calibration,
        run: Run,
    ) -> None:
        """Store each head's marginal for `Labels` to complete. Only a given head gets exactly 1."""
        heads = np.minimum(marginals[tree_of(problem).arcs_in(parts)], 1 - 1e-9)
        values = np.where(problem.notes == description.NO_HEAD, heads, 1).tolist()
        offsets = problem.structure.offsets.tolist()
        for sentence, first, end in zip(examples, offsets, offsets[1:], strict=False):
            sentence.confidences = values[first:end]

    def erase(self, example: Sentence) -> None:
        erase_tree(example)

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        return score_parsing(gold, system)["uas"]


def tree_of(problem: Problem) -> Tree:
    assert isinstance(problem.structure, Tree)
    return problem.structure


def erase_tree(sentence: Sentence) -> None:
    sentence.heads = [None] * len(sentence)
    sentence.deprels = [None] * len(sentence)
    sentence.confidences = None
