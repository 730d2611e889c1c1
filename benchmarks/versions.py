"""Compare the speed of this checkout with that of another installation, in one run on one core.

Usage: python benchmarks/versions.py [--quick] [PYTHON]

PYTHON is the interpreter that has the other version. The result is printed, and not recorded.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial

from common import QUICK
from peers import SYNTAX_AND_ROLES
from tables import markdown
from throughput import warm_up_and_text
from timing import Figures, Plan, alternate, timed, use_one_core

_PROGRAM = """
import json, sys, time, nlpstruct
nlp, (warm_up, texts, _) = nlpstruct.load(*sys.argv[1:]), json.load(sys.stdin)
sum(1 for _ in nlp.pipe(warm_up))
start = time.perf_counter()
sum(1 for _ in nlp.pipe(texts))
print(time.perf_counter() - start)
"""


def _run(python: str, model: str, data: str, **environment: str) -> Figures:
    command = [python, "-P", "-c", _PROGRAM, model, SYNTAX_AND_ROLES]
    whole, output = timed(
        lambda: subprocess.check_output(command, input=data, text=True, env=os.environ | environment)
    )
    return {"text": float(output), "process": whole}


def _first_run(python: str) -> Figures:
    with tempfile.TemporaryDirectory() as empty:
        return _run(
            python, "en-standard", json.dumps([[], ["Kim gave Lee a book."], 0]), NUMBA_CACHE_DIR=empty
        )


def main() -> None:
    use_one_core()
    other = next((argument for argument in sys.argv[1:] if argument != "--quick"), sys.executable)
    plan, pythons = Plan(QUICK, 1 if QUICK else 5), {"this": sys.executable, "other": other}
    data, rows = json.dumps(warm_up_and_text(plan)), {}
    for model in ("en-fast",) if QUICK else ("en-standard", "en-fast"):
        jobs = {name: (partial(_run, python, model, data), plan.rounds) for name, python in pythons.items()}
        rows[f"Chunks, trees and roles, `{model}`"] = [own["text"] for own in alternate(model, jobs).values()]
    if not QUICK:
        rows["The very first run"] = [_first_run(python)["process"] for python in pythons.values()]
    cells = [
        [title, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}×"]
        for title, (ours, theirs) in rows.items()
    ]
    print(markdown([["Seconds", "This version", "The other", "Speed"], *cells]))


if __name__ == "__main__":
    main()
