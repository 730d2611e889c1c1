"""Imports run one way."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BASICS = {"arrays", "compiling", "errors"}
ALLOWED = {
    "nlpstruct/structures": BASICS,
    "nlpstruct/scoring": BASICS | {"structures", "document", "extras"},
    "nlpstruct/learning": BASICS | {"structures", "scoring"},
    "nlpstruct/neural": BASICS
    | {"scoring", "learning", "document", "task", "files", "packing", "encoder_options"},
    "nlpstruct/comparison": BASICS
    | {"structures", "scoring", "learning", "fitting", "metrics", "formats"}
    | {"batching", "document", "files", "model", "task", "workers"},
    "nlpstruct/formats": {"document", "errors", "roles"},
    "nlpstruct/metrics": {"document", "errors", "roles"},
    **{
        f"tasks/{task}": BASICS
        | {"structures", "scoring", "metrics", "document", "roles", "task", "batching"}
        | {"step", "whole", "label_rules", "formats", "schema", "extras"}
        for task in ("tagging", "chunking", "parsing", "srl", "records")
    },
}


def imports(path, package):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("folder", ALLOWED)
def test_a_layer_imports_only_those_below_it(folder):
    package = "nlpstruct." + folder.removeprefix("nlpstruct/").replace("/", ".")
    names = {name for path in (ROOT / folder).glob("*.py") for name in imports(path, package)}
    used = {
        name.split(".")[1] for name in names if name.startswith("nlpstruct.") and not name.startswith(package)
    }
    assert used
    assert used <= ALLOWED[folder]


def test_the_command_line_starts_without_the_heavy_libraries():
    code = "import sys, nlpstruct.cli; print(*{'numpy', 'numba', 'spacy', 'pulp'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""


def test_making_a_spacy_language_does_not_start_the_engine():
    code = (
        "import sys, spacy; spacy.blank('en');"
        "print(*{'numba', 'nlpstruct.formats', 'nlpstruct.integrations.spacy'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert run.stdout.split() == [b"nlpstruct.integrations.spacy"]
