"""The tutorial's commands run, and print what the page shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BASH_PRELUDE = 'set -euo pipefail; nlpstruct() { "$PYTHON" -m nlpstruct "$@"; }\n'
COMPARE_ROW = re.compile(r"% [\d.]+ ([\d,]+) [\d,]+$", re.M)
"""The end of a row of `compare`. Its seconds depend on the machine, and its bytes on zlib's version."""


def normalise(output):
    """Collapse the spacing, and drop the figures that vary between machines."""
    lines = "\n".join(" ".join(line.split()) for line in output.strip().splitlines())
    return COMPARE_ROW.sub(r"% \1", lines)


def run(language, code, folder):
    """Run a code block, and return its output and messages as a terminal would show them."""
    if language == "python":
        command = [sys.executable, "-c", code]
    else:
        # The corpora are already there, and a test downloads nothing.
        command = ["bash", "-c", BASH_PRELUDE + re.sub(r"(?m)^nlpstruct corpus fetch .*", "", code)]
    environment = os.environ | {"PYTHON": sys.executable, "PYTHONUNBUFFERED": "1", "COLUMNS": "80"}
    process = subprocess.run(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert process.returncode == 0, f"{code}\n{process.stdout}"
    return process.stdout


def follow(title, folder):
    """Run a part's blocks in order. A text block quotes the latest output, with `...` for omitted lines."""
    (folder / "examples").symlink_to(ROOT / "examples")
    steps = (ROOT / "docs" / "tutorial.md").read_text("utf-8").split(f"## {title}")[1].partition("\n## ")[0]
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", steps, re.M | re.S)
    assert any(language == "text" for language, _ in blocks)
    output, differences = "", []
    for language, block in blocks:
        if language != "text":
            output = run(language, block, folder)
            continue
        excerpts = (re.escape(normalise(excerpt)) for excerpt in block.split("...\n"))
        if not re.search(".*".join(excerpts), normalise(output), re.S):
            differences.append(f"The page shows:\n{block}\nbut the output is:\n{output}")
    assert not differences, "\n".join(differences)


@pytest.mark.slow
def test_the_tagging_tutorial(tmp_path):
    follow("From text", tmp_path)


@pytest.mark.slow
def test_the_events_tutorial(tmp_path):
    follow("From a spreadsheet", tmp_path)
    assert (tmp_path / "by-year.png").read_bytes().startswith(b"\x89PNG")


def test_the_training_tutorial(corpora, tmp_path):
    follow("From a treebank", tmp_path)


@pytest.mark.parametrize("page", ["estimators.md", pytest.param("decoders.md", marks=pytest.mark.slow)])
def test_the_guides_to_estimators_and_decoders(page, tmp_path, monkeypatch, capsys):
    if page == "decoders.md":
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs" / page).read_text("utf-8")
    names = {}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S):
        if language == "python":
            exec(block, names)
        else:
            assert normalise(capsys.readouterr().out) == normalise(block)
    assert names
