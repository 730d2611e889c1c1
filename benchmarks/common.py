"""The corpora, work folder and command runner that all benchmarks share."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from nlpstruct.corpora.catalogue import corpora_folder

WORK = Path(__file__).parents[1] / "build"
IMAGES = Path(__file__).parents[1] / "docs" / "images"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
COMMAND = [sys.executable, "-m", "nlpstruct"]


def run(*arguments: object) -> str:
    print("$ nlpstruct", *arguments, file=sys.stderr)
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def evaluate(*arguments: object) -> dict[str, Any]:
    scores: dict[str, Any] = json.loads(run("evaluate", *arguments, "--json"))
    return scores


def ewt(split: str) -> Path:
    path = WORK / "ewt" / f"{split}.conllu"
    if not path.exists():
        run("corpus", "build", "ewt", "--corpora", corpora_folder(), "-o", path.parent)
    return path


def built_corpus(name: str) -> Path:
    """Return the file that `corpus build NAME` writes, and build it if it is missing."""
    path = WORK / "ewt" / f"{name}.conllu"
    if not path.exists():
        run("corpus", "build", name, "--corpora", corpora_folder(), "-o", path.parent)
    return path


def markdown_row(*cells: object) -> str:
    return "| " + " | ".join(f"{c:.1f}" if isinstance(c, float) else str(c) for c in cells) + " |"


def print_row(*cells: object) -> None:
    print(markdown_row(*cells), flush=True)
