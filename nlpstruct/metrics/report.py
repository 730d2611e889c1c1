"""A task's scores in full: with intervals, a table of labels and the confusions between them."""

from collections.abc import Sequence
from typing import Any

from nlpstruct.document import Sentence
from nlpstruct.metrics import spans, words
from nlpstruct.metrics.counts import Counts, Items, confusions, count_by_label, count_matches, summarise
from nlpstruct.metrics.resampling import confidence_interval, paired_test

TASKS = ("tagging", "chunking", "parsing", "srl")
"""The tasks with scores of their own. Any other name stands for that layer of `Sentence.spans`."""


def span_items(task: str, gold: Sequence[Sentence], system: Sequence[Sentence]) -> Items:
    """The chunks, or the spans of a named layer."""
    return spans.chunk_items(gold, system) if task == "chunking" else spans.span_items(gold, system, task)


def has_layer(task: str, sentences: Sequence[Sentence]) -> bool:
    """Whether there is anything to score against."""
    return any(
        counts[:, 1].any()
        for name, counts in sentence_counts(task, sentences, sentences).items()
        if name not in ("tokens", "sentences")
    )


def sentence_counts(
    task: str, gold: Sequence[Sentence], system: Sequence[Sentence], *, spurious: bool = True
) -> dict[str, Counts]:
    """The counts per gold sentence behind each of a task's scores, under the score's name."""
    if task == "tagging":
        return {name: part for name, part in words.count_tagging(gold, system).items() if part is not None}
    if task == "parsing":
        return words.count_parsing(gold, system)
    if task != "srl":
        return {"f1": count_matches(len(gold), *span_items(task, gold, system))}
    roles = spans.role_items(gold, system, spurious=spurious)
    parts = {"f1": roles.arguments, "predicates": roles.predicates, "rolesets": roles.rolesets}
    return {name: count_matches(len(gold), *items) for name, items in parts.items()}


def full_scores(
    task: str, gold: Sequence[Sentence], system: Sequence[Sentence], *, spurious: bool = True, seed: int = 0
) -> dict[str, Any]:
    """What `score --json` prints. `spurious` is as for `score_roles`."""

    def by_label(items: Items, prefix: str = "") -> dict[str, Any]:
        labels = {label: summarise(part) for label, part in count_by_label(len(gold), *items).items()}
        return {f"{prefix}labels": labels, f"{prefix}confusions": confusions(*items)}

    counts = sentence_counts(task, gold, system, spurious=spurious)
    scores: dict[str, Any]
    if task == "tagging":
        scores = words.score_tagging(gold, system)
        for column in ("upos", "xpos"):
            if column in counts:
                scores |= by_label(words.tag_items(gold, system, column), f"{column}_")
    elif task == "parsing":
        scores = words.score_parsing(gold, system) | by_label(words.relation_items(gold, system))
        if not any(any(sentence.deprels) for sentence in gold):
            scores = {"uas": scores["uas"], "las": None}
            del counts["las"]
    elif task != "srl":
        scores = summarise(counts["f1"]) | by_label(span_items(task, gold, system))
    else:
        roles = spans.role_items(gold, system, spurious=spurious)
        scores = spans.score_roles(gold, system, spurious=spurious) | {
            "confusions": confusions(*roles.arguments),
            "convention": "end-to-end" if spurious else "srl-eval.pl",
            "propositions": len(roles.predicates.gold),
            "perfect_propositions_percent": spans.percent_perfect(roles, spurious=spurious),
        }
    return scores | {"intervals": {name: confidence_interval(c, seed=seed) for name, c in counts.items()}}


def compare_systems(first: dict[str, Counts], second: dict[str, Counts], *, seed: int = 0) -> dict[str, Any]:
    """For each score that both have in `sentence_counts`: `system`, `other`, and the paired test."""
    return {
        name: {
            "system": summarise(first[name])["f1"],
            "other": summarise(second[name])["f1"],
            **paired_test(first[name], second[name], seed=seed)._asdict(),
        }
        for name in first
        if name in second and first[name][:, 1].any()
    }
