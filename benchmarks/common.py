"""The corpora, work folder and command runner that all benchmarks share."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from resource import struct_rusage
from typing import Any

from nlpstruct.corpora.catalogue import corpora_folder
from nlpstruct.formats import open_source

QUICK = "--quick" in sys.argv
"""A quick run is tiny, and only shows that a script works. It writes to $QUICK_FOLDER, or build/quick."""
ROOT = Path(__file__).parents[1]
WORK = Path(os.environ.get("QUICK_FOLDER", ROOT / "build" / "quick")) if QUICK else ROOT / "build"
IMAGES = WORK if QUICK else ROOT / "docs" / "images"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_QUICK_SENTENCES = 30
COMMAND = [sys.executable, "-m", "nlpstruct"]


def run_parts(parts: Mapping[str, Callable[[], None]], by_name_only: Sequence[str] = ()) -> None:
    """Run the parts that the command line names, or else all but those of `by_name_only`."""
    names = [argument for argument in sys.argv[1:] if argument != "--quick"]
    if not set(names) <= parts.keys():
        sys.exit(f"usage: {sys.argv[0]} [--quick] [{'] ['.join(parts)}]")
    WORK.mkdir(parents=True, exist_ok=True)
    for name in names or [name for name in parts if name not in by_name_only]:
        parts[name]()


def run(*arguments: object) -> str:
    print("$ nlpstruct", *arguments, file=sys.stderr)
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def megabytes_of(usage: struct_rusage) -> float:
    """Return a process's peak memory in MB. macOS reports it in bytes, and Linux in units of 1,024."""
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def measure_training(*arguments: object, **environment: str) -> tuple[float, float]:
    """Run `nlpstruct train`, and return its processor seconds and its peak memory in MB."""
    print("$ nlpstruct train", *arguments, file=sys.stderr)
    process = subprocess.Popen([*COMMAND, "train", *map(str, arguments)], env=os.environ | environment)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"training failed with status {process.returncode}")
    return usage.ru_utime + usage.ru_stime, megabytes_of(usage)


def evaluate(*arguments: object) -> dict[str, Any]:
    scores: dict[str, Any] = json.loads(run("evaluate", *arguments, "--json"))
    return scores


def sized(path: Path) -> Path:
    """Return a corpus file, or in a quick run a copy of its first sentences."""
    if not QUICK:
        return path
    WORK.mkdir(parents=True, exist_ok=True)
    copy = WORK / path.parent.name / path.name.removesuffix(".gz")
    copy.parent.mkdir(exist_ok=True)
    sentences = open_source(path).text.split("\n\n", _QUICK_SENTENCES)[:-1]
    copy.write_text("\n\n".join(sentences) + "\n\n", encoding="utf-8")
    return copy


def conll2000(split: str) -> Path:
    return sized(corpora_folder() / "conll2000" / f"{split}.txt")


def ewt(split: str) -> Path:
    path = ROOT / "build" / "ewt" / f"{split}.conllu"
    if not path.exists():
        run("corpus", "build", "ewt", "--corpora", corpora_folder(), "-o", path.parent)
    return sized(path)


def built_corpus(name: str, suffix: str = "") -> Path:
    """Return a file that `corpus build NAME` writes, and build it if it is missing."""
    path = ROOT / "build" / "ewt" / f"{name}{suffix}.conllu"
    if not path.exists():
        run("corpus", "build", name, "--corpora", corpora_folder(), "-o", path.parent)
    return sized(path)


def ewt_constituents(split: str) -> Path:
    path = ROOT / "build" / "ewt" / f"{split}.conll2012"
    if not path.exists():
        run("corpus", "build", "ewt-constituents", "--corpora", corpora_folder(), "-o", path.parent)
    return sized(path)


def ewt_rolesets() -> Path:
    ewt("train")
    return ROOT / "build" / "ewt" / "rolesets.json"
