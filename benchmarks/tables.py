"""Rewrite the tables in the docs from benchmarks/results.

Usage: python benchmarks/tables.py

A table follows a line `<!-- results: NAME/TABLE -->`, and comes from NAME.json. If the line names several
tables, those with the same header are stacked, and the others add their new columns.
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks" / "results"
MARKER = re.compile(r"^(<!-- results: (.+) -->\n)(?:\|.*\n)*", re.MULTILINE)


def pages() -> list[Path]:
    return [
        ROOT / "README.md",
        *sorted(ROOT.glob("docs/*.md")),
        *sorted(ROOT.glob("nlpstruct/pretrained/*.md")),
    ]


def markdown(rows: Sequence[Sequence[str]]) -> str:
    header, *body = ("| " + " | ".join(row) + " |" for row in rows)
    return "\n".join([header, "|" + "---|" * len(rows[0]), *body])


def recorded_table(reference: str) -> list[list[str]]:
    name, title = reference.split("/")
    rows: list[list[str]] = json.loads((RESULTS / f"{name}.json").read_text(encoding="utf-8"))["tables"][
        title
    ]
    return rows


def joined(references: Sequence[str]) -> list[list[str]]:
    rows, *others = map(recorded_table, references)
    for other in others:
        if other[0] == rows[0]:
            rows += other[1:]
        else:
            new = [column for column, heading in enumerate(other[0]) if heading not in rows[0]]
            rows = [row + [more[column] for column in new] for row, more in zip(rows, other, strict=True)]
    return rows


def with_current_tables(text: str) -> str:
    return MARKER.sub(lambda match: f"{match[1]}{markdown(joined(match[2].split()))}\n", text)


if __name__ == "__main__":
    for page in pages():
        page.write_text(with_current_tables(page.read_text(encoding="utf-8")), encoding="utf-8")
