"""Plots of a comparison's scores against the training size, and against the feature set."""

import logging
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from nlpstruct.comparison.grid import Row
from nlpstruct.comparison.summary import group_by, mean, standard_deviation
from nlpstruct.runtime.files import atomic_path
from nlpstruct.task import task_class

logger = logging.getLogger(__name__)
_COLUMNS = 3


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
