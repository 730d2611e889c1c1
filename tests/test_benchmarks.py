"""The docs show the recorded results, and the scripts that record them still run."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
TABLES = runpy.run_path(str(BENCHMARKS / "tables.py"))
LINEAR_EXPERIMENTS = (
    "synthetic features trainers laplace hidden-chains hidden-chunking convergence partial convergence-time"
)


def test_the_tables_in_the_docs_are_the_recorded_ones():
    shown = set()
    for page in TABLES["pages"]():
        text = page.read_text("utf-8")
        assert text == TABLES["with_current_tables"](text), f"{page.name}: run benchmarks/tables.py"
        shown |= {(match[2], match[3]) for match in TABLES["MARKER"].finditer(text)}
    recorded = {path.stem: json.loads(path.read_text("utf-8")) for path in TABLES["RESULTS"].glob("*.json")}
    assert shown == {(name, table) for name, result in recorded.items() for table in result["tables"]}
    assert all(result[key] for result in recorded.values() for key in ("command", "machine", "commit"))


@pytest.mark.parametrize("command", ["estimators.py crfsuite scale", f"experiments.py {LINEAR_EXPERIMENTS}"])
def test_a_script_runs_at_a_tiny_size(command, corpora):
    script, *parts = command.split()
    run = subprocess.run(
        [sys.executable, BENCHMARKS / script, "--quick", *parts], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert "|---|" in run.stdout
