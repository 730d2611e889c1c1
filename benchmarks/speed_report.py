"""Collect the results of the speed benchmarks, and format them as Markdown."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from common import markdown_row
from timing import Figures


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(markdown_row(*row) for row in (header, ["---"] * len(header), *rows))


@dataclass
class Results:
    """The main table with its notes, further sections by title, and a function to draw each plot.

    Attributes:
        spacy: spaCy's figures on raw text, once a part has measured them.
    """

    rows: list[tuple[str, str, str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    sections: dict[str, str] = field(default_factory=dict)
    plots: dict[str, Callable[[Path], None]] = field(default_factory=dict)
    spacy: Figures | None = None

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

    def markdown(self) -> str:
        blocks = [table(("Measure", "nlpstruct", "Peer", "Ratio"), self.rows)] if self.rows else []
        blocks.append("\n".join(f"- {note}" for note in self.notes))
        blocks += [f"## {title}\n\n{text}" for title, text in self.sections.items()]
        return "\n\n".join(blocks) + "\n"
