"""Showing what a model has learned: its weights by name, and the reasons for one decision."""

from collections import defaultdict
from math import inf
from typing import Any, NamedTuple

import numpy as np

from nlpstruct.errors import Infeasible, UsageError
from nlpstruct.estimators.decoding import Batch
from nlpstruct.scoring.linear.sparse import SparseScorer


class Weight(NamedTuple):
    feature: str
    label: Any
    weight: float


class Contribution(NamedTuple):
    feature: str
    contribution: float


class Explanation(NamedTuple):
    """Why the best output has `label` in one place, rather than `alternative`.

    Attributes:
        alternative: the label there in the best output that differs there. None if no legal output does.
        margin: the difference between the scores of the two outputs.
        contributions: what each feature adds to the margin, largest in size first.
    """

    label: Any
    alternative: Any
    margin: float
    contributions: list[Contribution]


def list_weights(
    scorer: SparseScorer, features: list[str], columns: dict[str, list[Any]], label: Any, top: int | None
) -> list[Weight]:
    """Return the features' weights that are not 0, for one label or for all, largest in size first."""
    tables = [name for name, table in scorer.tables.items() if table.features]
    labels = [own for name in tables for own in columns[name]]
    table = np.hstack([scorer.view(name) for name in tables])
    if label is not None:
        if label not in labels:
            raise UsageError(f"unknown label {label!r}: choose from {', '.join(map(repr, labels))}")
        table, labels = table[:, [labels.index(label)]], [label]
    rows, chosen = np.nonzero(table)
    weights = table[rows, chosen]
    order = np.argsort(-np.abs(weights), kind="stable")[:top]
    entries = zip(rows[order].tolist(), chosen[order].tolist(), weights[order].tolist(), strict=True)
    return [Weight(features[row], labels[column], weight) for row, column, weight in entries]


def explain(
    batch: Batch, decision: int, scorer: SparseScorer, features: list[str], columns: dict[str, list[Any]]
) -> Explanation:
    """Split the best output's lead over the best that differs in one decision among the features."""
    best = batch.decoder.best(batch.scores)
    label = batch.labels(best)[0][decision]
    scores = batch.scores.copy()
    scores[batch.starts[decision] + batch.choices(best)[decision]] = -np.inf
    try:
        other = batch.decoder.best(scores)
    except Infeasible:
        return Explanation(label, None, inf, [])
    indices, amounts = scorer.gradient(batch.problem, *batch.difference(best, other))
    totals: dict[str, float] = defaultdict(float)
    for name, table in scorer.tables.items():
        for index, amount in zip(indices.tolist(), amounts.tolist(), strict=True):
            if 0 <= index - scorer.starts[name] < table.size:
                row, column = divmod(index - scorer.starts[name], table.columns)
                feature = features[row] if table.features else columns[name][column]
                totals[feature] += amount * float(scorer.weights[index])
    contributions = [Contribution(feature, total) for feature, total in totals.items() if total]
    contributions.sort(key=lambda item: -abs(item.contribution))
    return Explanation(label, batch.labels(other)[0][decision], sum(totals.values()), contributions)
