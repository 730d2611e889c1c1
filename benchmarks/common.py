"""What the benchmarks share: the corpora, a work folder and the installed command."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from nlpstruct.corpora.catalogue import corpora_folder

WORK = Path(__file__).parents[1] / "build"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
COMMAND = [sys.executable, "-m", "nlpstruct"]


def corpora() -> Path:
    return corpora_folder()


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
        run("corpus", "build", "ewt", "--corpora", corpora(), "-o", path.parent)
    return path


def built(name: str) -> Path:
    """The file that `corpus build NAME` writes beside EWT's."""
    path = WORK / "ewt" / f"{name}.conllu"
    if not path.exists():
        run("corpus", "build", name, "--corpora", corpora(), "-o", path.parent)
    return path


def markdown_row(*cells: object) -> str:
    return "| " + " | ".join(f"{c:.1f}" if isinstance(c, float) else str(c) for c in cells) + " |"


def print_row(*cells: object) -> None:
    print(markdown_row(*cells), flush=True)
