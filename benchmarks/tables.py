"""Rewrite the tables in the docs from benchmarks/results.

Usage: python benchmarks/tables.py

A table follows a line `<!-- results: NAME/TABLE -->`, and comes from NAME.json.
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks" / "results"
MARKER = re.compile(r"^(<!-- results: ([\w-]+)/([\w-]+) -->\n)(?:\|.*\n)*", re.MULTILINE)


def pages() -> list[Path]:
    return [
        ROOT / "README.md",
        *sorted(ROOT.glob("docs/*.md")),
        *sorted(ROOT.glob("nlpstruct/pretrained/*.md")),
    ]


def markdown(rows: Sequence[Sequence[str]]) -> str:
    header, *body = ("| " + " | ".join(row) + " |" for row in rows)
    return "\n".join([header, "|" + "---|" * len(rows[0]), *body])


def with_current_tables(text: str) -> str:
    def table(match: re.Match[str]) -> str:
        tables = json.loads((RESULTS / f"{match[2]}.json").read_text(encoding="utf-8"))["tables"]
        return f"{match[1]}{markdown(tables[match[3]])}\n"

    return MARKER.sub(table, text)


if __name__ == "__main__":
    for page in pages():
        page.write_text(with_current_tables(page.read_text(encoding="utf-8")), encoding="utf-8")
