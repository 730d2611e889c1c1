"""A comparison's rows as a CSV file, and as tables over the seeds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields
from math import comb
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np

from nlpstruct.comparison.grid import Row
from nlpstruct.formats.tables.cells import row_writer
from nlpstruct.metrics import paired_test
from nlpstruct.runtime.files import atomic_text_file

_SIGNIFICANCE_LEVEL = 0.05


def write_csv(rows: Sequence[Row], path: Path) -> None:
    names = [field.name for field in fields(Row) if field.name not in ("counts", "details", "gap")]
    with atomic_text_file(path) as stream:
        write_row = row_writer(stream, "\n")
        write_row([*names, *rows[0].details, "gap"])
        for row in rows:
            values = [*(getattr(row, name) for name in names), *row.details.values(), row.gap]
            write_row(f"{value:.6g}" if isinstance(value, float) else value for value in values)


def group_by(rows: Iterable[Row], name: str) -> dict[Any, list[Row]]:
    """Group rows by the value of a field, keeping their order."""
    groups = defaultdict(list)
    for row in rows:
        groups[getattr(row, name)].append(row)
    return dict(groups)


def mean(rows: Sequence[Row], name: str = "score") -> float:
    return fmean(getattr(row, name) for row in rows)


def standard_deviation(rows: Sequence[Row]) -> float | None:
    """Return the standard deviation of the score over the seeds, or None if there is only one."""
    return stdev(row.score for row in rows) if len(rows) > 1 else None


def method_table(rows: Sequence[Row]) -> list[list[object]]:
    """Return a header and a line for each method, given the rows of one size and feature set."""
    lines: list[list[object]] = [
        ["method", "score", "±", *rows[0].details, "illegal", "seconds", "weights", "bytes"]
    ]
    for method, runs in group_by(rows, "title").items():
        illegal = f"{mean(runs, 'illegal'):.1%}"
        sizes = (round(mean(runs, n)) for n in ("weights", "bytes"))
        details = (fmean(run.details[name] for run in runs) for name in rows[0].details)
        lines.append(
            [method, mean(runs), standard_deviation(runs), *details, illegal, mean(runs, "seconds"), *sizes]
        )
    return lines


def describe_lead(rows: Sequence[Row]) -> str | None:
    """Say whether the best method significantly beats the runner-up, for one size and feature set."""
    ranked = sorted(group_by(rows, "title").values(), key=mean, reverse=True)
    if len(ranked) < 2:
        return None
    best, second = ranked[:2]
    if mean(best) == mean(second):
        return f"{best[0].title} and {second[0].title} tie"
    lead = f"{best[0].title} leads {second[0].title} by {mean(best) - mean(second):.2f}"
    if best[0].counts is None:
        return f"{lead}; this task has no significance test"
    # The seeds share their test sentences, so each sentence's counts are summed before permuting.
    first, other = (np.array([row.counts for row in runs]).sum(axis=0) for runs in (best, second))
    test = paired_test(first, other)
    # The scores chose this pair, and could have chosen any other, so Bonferroni's correction counts them all.
    pairs = comb(len(ranked), 2)
    p = min(pairs * test.p, 1.0)
    verdict = "significant" if p < _SIGNIFICANCE_LEVEL and test.difference > 0 else "not significant"
    correction = f", corrected for {pairs} pairs" if pairs > 1 else ""
    return f"{lead}: {verdict} (p = {p:.2g}{correction})"
