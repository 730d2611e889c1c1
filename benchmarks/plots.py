"""The plots of the benchmarks and the experiments."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from seeds import half_width


def _axes(xlabel: str, ylabel: str) -> Any:
    from matplotlib.figure import Figure

    axes = Figure((7, 4.2), dpi=130, layout="constrained").add_subplot(xlabel=xlabel, ylabel=ylabel)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def panels(count: int, ylabel: str) -> tuple[Any, list[Any]]:
    """Return a figure, and its axes in one row."""
    from matplotlib.figure import Figure

    figure = Figure((1 + 4 * count, 3.4), dpi=90, layout="constrained")
    row = list(figure.subplots(1, count, squeeze=False)[0])
    row[0].set_ylabel(ylabel)
    return figure, row


def curves(
    axes: Any, x: Sequence[Any], runs: Mapping[str, Sequence[Sequence[float]]], **settings: Any
) -> None:
    """Draw each method's mean over the seeds at each x, with its 95% interval. `settings` are the axes'."""
    for name, scores in runs.items():
        axes.errorbar(
            x, list(map(fmean, scores)), list(map(half_width, scores)), marker="o", capsize=3, label=name
        )
    axes.set(**settings)


def accuracy_against_speed(
    ours: Mapping[str, tuple[float, float]], udpipe: tuple[float, float], spacy: float, path: Path
) -> None:
    """Plot each system's speed and LAS. spaCy has only a speed, since its labels are not UD's."""
    axes = _axes("Words a second on one core, from raw text", "LAS on EWT, from raw text")
    for (name, point), marker in zip(ours.items(), "os^D", strict=False):
        axes.plot(*point, marker, color="C0", markersize=8, label=name)
    axes.plot(*udpipe, "o", color="C2", fillstyle="none", markersize=8, label="UDPipe 1 (LAS as published)")
    axes.axvline(spacy, color="C1", linestyle="--", label="spaCy en_core_web_sm (no comparable LAS)")
    speeds, scores = zip(*ours.values(), udpipe, strict=True)
    axes.set_xlim(0, 1.1 * max(*speeds, spacy))
    axes.set_ylim(min(scores) - 3, max(scores) + 2)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.figure.legend(loc="outside lower center", ncols=2, frameon=False)
    axes.figure.savefig(path)
