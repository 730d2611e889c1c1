"""The metrics that tasks declare: their scores, with intervals, per-label tables and confusions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from nlpstruct.document import Sentence, Span
from nlpstruct.metrics import spans, words
from nlpstruct.metrics.counts import Counts, Items, confusions, count_by_label, count_matches, summarise
from nlpstruct.metrics.resampling import confidence_interval, paired_test

Corpus = Sequence[Any]
"""Sentences, unless a task has examples of another kind."""


class Metric(ABC):
    """Scores that follow from counts for each gold sentence, so that sentences can be resampled.

    Only `RoleMetric` has a use for `spurious`, which is explained at `score_roles`.
    """

    @abstractmethod
    def counts(self, gold: Corpus, system: Corpus, spurious: bool = True) -> dict[str, Counts]:
        """Return, under each score's name, the correct, gold and system items of each gold sentence."""

    @abstractmethod
    def scores(self, gold: Corpus, system: Corpus, spurious: bool = True) -> dict[str, Any]:
        """Return the scores, with the per-label table and the confusions."""

    def report(self, gold: Corpus, system: Corpus, spurious: bool = True, seed: int = 0) -> dict[str, Any]:
        """Return the scores and their confidence intervals, as `score --json` prints them."""
        scores = self.scores(gold, system, spurious)
        intervals = {
            name: confidence_interval(counts, seed=seed)
            for name, counts in self.counts(gold, system, spurious).items()
            if scores.get(name) is not None
        }
        return scores | {"intervals": intervals}

    def details(self, gold: Corpus, system: Corpus) -> dict[str, float]:
        """Return further scores for the tables of `compare`."""
        return {}

    def can_score(self, gold: Corpus) -> bool:
        """Return whether the corpus has any annotation to score against."""
        counts = self.counts(gold, gold)
        return any(counts[name][:, 1].any() for name in counts.keys() - {"tokens", "sentences"})


class TaggingMetric(Metric):
    """Tokens, sentences, tags, features and lemmas, as the CoNLL 2018 shared task scores them."""

    def counts(self, gold: Corpus, system: Corpus, spurious: bool = True) -> dict[str, Counts]:
        return {name: part for name, part in words.count_tagging(gold, system).items() if part is not None}

    def scores(self, gold: Corpus, system: Corpus, spurious: bool = True) -> dict[str, Any]:
        scores: dict[str, Any] = words.score_tagging(gold, system)
        for column in ("upos", "xpos"):
            if scores[column] is not None:
                scores |= _by_label(len(gold), words.tag_items(gold, system, column), f"{column}_")
        return scores


class AttachmentMetric(Metric):
    """UAS and LAS."""

    def counts(self, gold: Corpus, system: Corpus, spurious: bool = True) -> dict[str, Counts]:
        return words.count_parsing(gold, system)

    def scores(self, gold: Corpus, system: Corpus, spurious: bool = True) -> dict[str, Any]:
        scores = words.score_parsing(gold, system)
        if not any(any(sentence.deprels) for sentence in gold):
            return {"uas": scores["uas"], "las": None}
        return scores | _by_label(len(gold), words.relation_items(gold, system))


class SpanMetric(Metric):
    """Precision, recall and F1 over one layer of `Sentence.spans`."""

    def __init__(self, layer: str) -> None:
        self.layer = layer

    def spans_of(self, sentence: Sentence) -> list[Span] | None:
        return sentence.spans.get(self.layer)

    def items(self, gold: Corpus, system: Corpus) -> Items:
        return spans.span_items(gold, system, self.layer)

    def counts(self, gold: Corpus, system: Corpus, spurious: bool = True) -> dict[str, Counts]:
        return {"f1": count_matches(len(gold), *self.items(gold, system))}

    def scores(self, gold: Corpus, system: Corpus, spurious: bool = True) -> dict[str, Any]:
        items = self.items(gold, system)
        return summarise(count_matches(len(gold), *items)) | _by_label(len(gold), items)


class ChunkMetric(SpanMetric):
    """Precision, recall and F1 over the chunks, as conlleval counts them."""

    def __init__(self) -> None:
        super().__init__("chunks")

    def spans_of(self, sentence: Sentence) -> list[Span] | None:
        return sentence.chunks

    def items(self, gold: Corpus, system: Corpus) -> Items:
        return spans.chunk_items(gold, system)


class RoleMetric(Metric):
    """Arguments as srl-eval.pl or eval09.pl counts them, and predicates and rolesets."""

    def counts(self, gold: Corpus, system: Corpus, spurious: bool = True) -> dict[str, Counts]:
        roles = spans.role_items(gold, system, spurious=spurious)
        parts = {"f1": roles.arguments, "predicates": roles.predicates, "rolesets": roles.rolesets}
        counts = {name: count_matches(len(gold), *items) for name, items in parts.items()}
        if roles.senses is not None:
            counts["senses"] = count_matches(len(gold), *roles.senses)
            counts["labelled_f1"] = counts["f1"] + counts["senses"]
        return counts

    def scores(self, gold: Corpus, system: Corpus, spurious: bool = True) -> dict[str, Any]:
        roles = spans.role_items(gold, system, spurious=spurious)
        convention = "end-to-end" if spurious else "srl-eval.pl"
        return spans.score_roles(gold, system, spurious=spurious) | {
            "confusions": confusions(*roles.arguments),
            "convention": convention if roles.senses is None else "eval09.pl",
            "propositions": len(roles.predicates.gold),
            "perfect_propositions_percent": spans.percent_perfect(roles, spurious=spurious),
        }


def _by_label(sentence_count: int, items: Items, prefix: str = "") -> dict[str, Any]:
    labels = {label: summarise(counts) for label, counts in count_by_label(sentence_count, *items).items()}
    return {f"{prefix}labels": labels, f"{prefix}confusions": confusions(*items)}


def compare_systems(first: dict[str, Counts], second: dict[str, Counts], *, seed: int = 0) -> dict[str, Any]:
    """Return both systems' values and their paired test, for each score that has counts on both sides."""
    return {
        name: {
            "system": summarise(first[name])["f1"],
            "other": summarise(second[name])["f1"],
            **paired_test(first[name], second[name], seed=seed)._asdict(),
        }
        for name in first
        if name in second and first[name][:, 1].any()
    }
