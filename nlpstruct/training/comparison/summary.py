"""A comparison's rows as a CSV file, and as tables and plots over the seeds."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields
from importlib.util import find_spec
from math import comb
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np

from nlpstruct.files import atomic_path, atomic_text_file
from nlpstruct.formats.tables.cells import row_writer
from nlpstruct.metrics import paired_test
from nlpstruct.task import task_class
from nlpstruct.training.comparison.grid import Row

_SIGNIFICANCE_LEVEL = 0.05

logger = logging.getLogger(__name__)
_COLUMNS = 3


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


def draw(rows: Sequence[Row], folder: Path) -> list[Path]:
    """Write the learning curves, and a plot of the feature sets if there are several. Return the paths."""
    curves, features = folder / "learning-curves.png", folder / "features.png"
    # A plot of an earlier grid would contradict the new results.
    for path in (curves, features):
        path.unlink(missing_ok=True)
    if find_spec("matplotlib") is None:
        logger.warning("no plots without Matplotlib: pip install matplotlib, and run this again")
        return []
    by_features = group_by(rows, "features")
    _plot({f"features: {name}": part for name, part in by_features.items()}, "size", curves)
    if len(by_features) == 1:
        return [curves]
    unit = task_class(rows[0].task).units[0]
    _plot({f"{n:,} {unit}": part for n, part in group_by(rows, "size").items()}, "features", features)
    return [curves, features]


def _plot(panels: dict[str, list[Row]], x_field: str, path: Path) -> None:
    """Draw a line for each method in each panel, with error bars of one standard deviation."""
    from matplotlib.figure import Figure

    width, height = min(len(panels), _COLUMNS), -(-len(panels) // _COLUMNS)
    figure = Figure((4 * width + 1.5, 3.4 * height), layout="constrained")
    for number, (title, rows) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(height, width, number, sharey=figure.axes[0] if figure.axes else None)
        for method, runs in group_by(rows, "title").items():
            points = group_by(runs, x_field)
            scores = [mean(p) for p in points.values()]
            bars = [standard_deviation(p) or 0 for p in points.values()]
            style = "o--" if runs[0].method in ("lo", "l+i") else "o-"
            axes.errorbar(list(points), scores, bars, fmt=style, markersize=3, capsize=2, label=method)
        axes.set(title=title, ylabel=f"{rows[0].task}, {rows[0].metric}")
        axes.grid(alpha=0.3)
        if x_field == "size":
            sizes = list(group_by(rows, "size"))
            axes.set(xscale="log", xlabel=f"training {task_class(rows[0].task).units[0]}")
            axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
            axes.minorticks_off()
        else:
            axes.set_xlabel("feature set")
            axes.tick_params("x", labelrotation=20)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right upper")
    with atomic_path(path) as temporary:
        figure.savefig(temporary, format="png", dpi=90)
