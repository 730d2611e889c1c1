"""Collect the results of one part of the speed benchmarks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from recording import Table, record


@dataclass
class Results:
    """Rows of the main table, notes on the run, further tables by name, and a function to draw each plot."""

    rows: list[tuple[str, str, str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tables: dict[str, Table] = field(default_factory=dict)
    plots: dict[str, Callable[[Path], None]] = field(default_factory=dict)

    def add(self, measure: str, ours: float, style: str) -> None:
        self.rows.append((measure, format(ours, style), "", ""))

    def add_with_peer(
        self, measure: str, ours: float, theirs: float, peer: str, style: str, ratio: str = ""
    ) -> None:
        self.rows.append((measure, format(ours, style), f"{theirs:{style}} ({peer})", ratio))

    def compare(self, measure: str, ours: float, theirs: float, peer: str) -> None:
        self.add_with_peer(measure, ours, theirs, peer, ",.0f", f"{ours / theirs:.2f}×")

    def compare_times(self, measure: str, ours: float, theirs: float, peer: str) -> None:
        self.add_with_peer(measure, ours, theirs, peer, ".2f", f"{theirs / ours:.2f}×")

    def save(self, name: str, images: Path) -> None:
        main = {"main": [("Measure", "nlpstruct", "Peer", "Ratio"), *self.rows]} if self.rows else {}
        record(name, {**main, **self.tables}, self.notes)
        for file, draw in self.plots.items():
            draw(images / file)
