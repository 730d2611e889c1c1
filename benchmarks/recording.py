"""Recording a benchmark's results as benchmarks/results/NAME.json, from which the docs' tables are made."""

import json
import os
import platform
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from common import QUICK, ROOT, WORK
from tables import RESULTS, markdown

Table = Iterable[Sequence[object]]
"""A header and then the rows, with each cell as the docs show it. A float is shown with one decimal."""


def record(name: str, tables: Mapping[str, Table], measurements: Any = None) -> None:
    """Print the tables, and save them with the measurements behind them. A quick run saves in `WORK`."""
    cells = {title: [list(map(_cell, row)) for row in table] for title, table in tables.items()}
    script = Path(sys.argv[0]).name
    contents = {
        "command": " ".join(["python", f"benchmarks/{script}", *sys.argv[1:]]),
        "machine": f"{_processor()}, {os.cpu_count()} cores, Python {platform.python_version()}",
        "commit": _COMMIT,
        "tables": cells,
        "measurements": measurements,
    }
    folder = WORK / "results" if QUICK else RESULTS
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.json").write_text(_one_line_a_row(contents) + "\n", encoding="utf-8")
    for title, rows in cells.items():
        print(f"{name}/{title}\n\n{markdown(rows)}\n", flush=True)


def _cell(value: object) -> str:
    return f"{value:.1f}" if isinstance(value, float) else str(value)


def _one_line_a_row(value: Any, indent: str = "") -> str:
    """Return JSON in which only the containers of containers are spread over several lines."""
    inner = indent + " "
    if isinstance(value, dict) and any(isinstance(item, dict | list) for item in value.values()):
        lines = [f"{inner}{json.dumps(key)}: {_one_line_a_row(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        return (
            "[\n"
            + ",\n".join(inner + json.dumps(item, ensure_ascii=False) for item in value)
            + f"\n{indent}]"
        )
    return json.dumps(value, ensure_ascii=False)


def _processor() -> str:
    path = Path("/proc/cpuinfo")
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def _git(*arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True).stdout.strip()


def _commit() -> str:
    """Name the commit, and mark it if any code has changed since. Earlier results and plots do not count."""
    changed = _git("status", "--porcelain", "--", "*.py", "*.model")
    return (_git("rev-parse", "--short", "HEAD") or "unknown") + ("-dirty" if changed else "")


# A run may take hours, during which the checkout moves on.
_COMMIT = _commit()
