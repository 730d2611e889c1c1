"""The docs show the recorded results, and the scripts that record them still run."""

import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import spacy

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
TABLES = runpy.run_path(str(BENCHMARKS / "tables.py"))
COMMANDS = [
    "speed.py",
    "experiments.py",
    "records.py",
    "tagging_scale.py",
    "accuracy.py ewt constituents conll2000",
    "adaptation.py",
    "annotation.py",
    "confidence.py",
    "estimators.py",
    "events.py",
    "large_model.py",
    "layers.py",
    "plain_sentences.py",
    "server.py",
    "training_scale.py",
    "treebanks.py portuguese portuguese-roles english-roles tag-sets",
    "versions.py",
]


def test_the_tables_in_the_docs_are_the_recorded_ones():
    shown = set()
    for page in TABLES["pages"]():
        text = page.read_text("utf-8")
        assert text == TABLES["with_current_tables"](text), f"{page.name}: run benchmarks/tables.py"
        shown |= {name for match in TABLES["MARKER"].finditer(text) for name in match[2].split()}
    recorded = {path.stem: json.loads(path.read_text("utf-8")) for path in TABLES["RESULTS"].glob("*.json")}
    assert shown == {f"{name}/{table}" for name, result in recorded.items() for table in result["tables"]}
    assert all(result[key] for result in recorded.values() for key in ("command", "machine", "commit"))


@pytest.mark.parametrize(
    ("model", "result"),
    [
        ("en-standard", "ewt"),
        ("en-fast", "ewt-fast"),
        ("en-accurate", "ewt-accurate"),
        ("en-large", "ewt-large"),
    ],
)
def test_the_readme_repeats_the_recorded_figures(model, result):
    readme = (BENCHMARKS.parent / "README.md").read_text("utf-8")
    cells = re.search(rf"^\| \[`{model}`.*", readme, re.MULTILINE)[0].replace("*", "").split(" | ")
    scores = dict(zip(*TABLES["recorded_table"](f"{result}/scores")[:2], strict=True))
    plain = TABLES["recorded_table"](f"plain-{model}/scores")[-1][-1]
    speed = next(row for row in TABLES["recorded_table"]("speed-raw/main") if f"`{model}`" in row[0])[-1]
    assert cells[1:6] == [scores["UPOS"], scores["LAS"], scores["Roles F1"], f"{plain}%", speed]


def test_every_script_has_a_tiny_run():
    scripts = {path.name for path in BENCHMARKS.glob("*.py") if "__main__" in path.read_text("utf-8")}
    assert scripts == {"tables.py", *(command.split()[0] for command in COMMANDS)}


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
def test_a_script_runs_at_a_tiny_size(command, corpora, tmp_path):
    for module in ("torch", "ufal.udpipe", "ufal.chu_liu_edmonds"):
        pytest.importorskip(module)
    spacy.blank("en").to_disk(tmp_path / "spacy")
    script, *parts = command.split()
    run = subprocess.run(
        [sys.executable, BENCHMARKS / script, "--quick", *parts],
        capture_output=True,
        text=True,
        env=os.environ | {"QUICK_FOLDER": str(tmp_path), "SPACY_MODEL": str(tmp_path / "spacy")},
    )
    if "HF_HUB_OFFLINE forbids" in run.stderr:
        pytest.skip("the encoder of en-large has not been downloaded")
    assert run.returncode == 0, run.stderr
    if script == "versions.py":  # It prints its table, and records nothing.
        assert re.search(r"`en-fast` \|.*\d×", run.stdout)
        return
    results = [json.loads(path.read_text("utf-8")) for path in (tmp_path / "results").iterdir()]
    assert results and all(len(rows) > 1 for result in results for rows in result["tables"].values())
