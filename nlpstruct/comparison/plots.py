"""A comparison's scores against the training size, and against the feature set."""

import logging
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from nlpstruct.comparison.grid import Row
from nlpstruct.comparison.summary import grouped, mean, spread
from nlpstruct.runtime.files import atomic_path
from nlpstruct.task import task_class

logger = logging.getLogger(__name__)
_COLUMNS = 3


def draw(rows: Sequence[Row], folder: Path) -> list[Path]:
    """Write the plots that the rows allow, and return their paths."""
    curves, features = folder / "learning-curves.png", folder / "features.png"
    # A plot of an earlier grid would contradict the new results.
    for path in (curves, features):
        path.unlink(missing_ok=True)
    if find_spec("matplotlib") is None:
        logger.warning("no plots without Matplotlib: pip install matplotlib, and run this again")
        return []
    sets = grouped(rows, "features")
    _plot({f"features: {name}": part for name, part in sets.items()}, "size", curves)
    if len(sets) == 1:
        return [curves]
    _plot(
        {f"{n:,} {task_class(rows[0].task).units[0]}": part for n, part in grouped(rows, "size").items()},
        "features",
        features,
    )
    return [curves, features]


def _plot(panels: dict[str, list[Row]], across: str, path: Path) -> None:
    """In each panel a line for each method, with bars of one standard deviation."""
    from matplotlib.figure import Figure

    width, height = min(len(panels), _COLUMNS), -(-len(panels) // _COLUMNS)
    figure = Figure((4 * width + 1.5, 3.4 * height), layout="constrained")
    for number, (title, rows) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(height, width, number, sharey=figure.axes[0] if figure.axes else None)
        for method, runs in grouped(rows, "title").items():
            points = grouped(runs, across)
            scores, bars = [mean(p) for p in points.values()], [spread(p) or 0 for p in points.values()]
            style = "o--" if runs[0].method in ("lo", "l+i") else "o-"
            axes.errorbar(list(points), scores, bars, fmt=style, markersize=3, capsize=2, label=method)
        axes.set(title=title, ylabel=f"{rows[0].task}, {rows[0].metric}")
        axes.grid(alpha=0.3)
        if across == "size":
            sizes = list(grouped(rows, "size"))
            axes.set(xscale="log", xlabel=f"training {task_class(rows[0].task).units[0]}")
            axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
            axes.minorticks_off()
        else:
            axes.set_xlabel("feature set")
            axes.tick_params("x", labelrotation=20)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right upper")
    with atomic_path(path) as temporary:
        figure.savefig(temporary, format="png", dpi=90)
