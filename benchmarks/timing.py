"""How the speed benchmarks take a timing: one core, fresh processes, alternating rounds and medians."""

import gc
import os
import resource
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import TypeVar

from common import WORK

Key = TypeVar("Key")
Result = TypeVar("Result")
Figures = dict[str, float]

CACHE = WORK / "bench"
_THREADS = ("OMP", "OPENBLAS", "BLIS", "MKL", "NUMBA")


@dataclass(frozen=True)
class Plan:
    """The size of a run. A quick one only shows that everything works."""

    quick: bool
    rounds: int

    @property
    def some_rounds(self) -> int:
        """For the timings beside the headline."""
        return (self.rounds + 1) // 2

    @property
    def long_rounds(self) -> int:
        """For those so long that they even out the noise themselves."""
        return max(1, self.rounds // 5)

    @property
    def folder(self) -> Path:
        return CACHE / "quick" if self.quick else CACHE


def use_one_core() -> None:
    """For this process and all that it starts."""
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in _THREADS})
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def fresh(job: Callable[[], Result]) -> Result:
    """Run a job in a new interpreter."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job).result()


def alternate(title: str, jobs: Mapping[Key, tuple[Callable[[], Figures], int]]) -> dict[Key, Figures]:
    """Each job's medians over its number of rounds. Jobs take turns, so that drift touches all alike."""
    found: dict[Key, list[Figures]] = {name: [] for name in jobs}
    for number in range(max(rounds for _, rounds in jobs.values())):
        for name, (job, rounds) in jobs.items():
            if number < rounds:
                print(f"{title}: {name}, round {number + 1} of {rounds}", file=sys.stderr)
                found[name].append(fresh(job))
    return {name: {key: median(one[key] for one in runs) for key in runs[0]} for name, runs in found.items()}


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    """Wall seconds and the result. A collection comes first, so that no system pays for its loading."""
    gc.collect()
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def peak_megabytes(who: int = resource.RUSAGE_SELF) -> float:
    """A process inherits its parent's peak, so whatever is large has to be done in a `fresh` one."""
    return resource.getrusage(who).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
