"""Running an experiment over several seeds, and saying what the runs show."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from statistics import fmean, stdev
from typing import Any

from common import QUICK, WORK
from scipy.stats import t

from nlpstruct.files import atomic_text_file

FOLDER = WORK / "experiments"
SEEDS = 2 if QUICK else 5
JOBS = int(os.environ.get("JOBS", 1 if QUICK else 2))


def run_all(function: Callable[..., Any], jobs: Sequence[tuple[Any, ...]]) -> list[Any]:
    """Return `function(*job)` for each job. Results are kept in `FOLDER`, so an experiment can resume."""
    if JOBS == 1:
        return [_saved_or_run(function, job) for job in jobs]
    with ProcessPoolExecutor(JOBS, get_context("spawn")) as pool:
        return list(pool.map(partial(_saved_or_run, function), jobs))


def _saved_or_run(function: Callable[..., Any], job: tuple[Any, ...]) -> Any:
    if QUICK:
        return function(*job)
    path = FOLDER / function.__name__ / f"{hashlib.sha256(repr(job).encode()).hexdigest()[:16]}.json"
    if not path.exists():
        result = function(*job)
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_text_file(path) as file:
            json.dump(result, file)
    return json.loads(path.read_bytes())


def half_width(values: Sequence[float]) -> float:
    """Return half the width of Student's 95% interval for the mean."""
    return float(t.ppf(0.975, len(values) - 1) * stdev(values) / len(values) ** 0.5)


def interval(values: Sequence[float], digits: int = 1) -> str:
    return f"{fmean(values):.{digits}f} ± {half_width(values):.{digits}f}"


def difference(first: Sequence[float], second: Sequence[float], digits: int = 1) -> str:
    """Return the interval of first - second, paired by seed. It is bold if it does not include 0."""
    values = [a - b for a, b in zip(first, second, strict=True)]
    text = f"{fmean(values):+.{digits}f} ± {half_width(values):.{digits}f}"
    return f"**{text}**" if abs(fmean(values)) > half_width(values) else text
