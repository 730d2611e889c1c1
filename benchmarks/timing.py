"""Take timings on one core, in fresh processes, as medians over alternating rounds."""

import gc
import os
import resource
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from statistics import median
from typing import TypeVar

from common import WORK, megabytes_of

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
    def minor_rounds(self) -> int:
        """The number of rounds for all timings but the main one."""
        return (self.rounds + 1) // 2

    @property
    def long_rounds(self) -> int:
        """The number of rounds for timings that are long enough to average out the noise."""
        return max(1, self.rounds // 5)


def use_one_core() -> None:
    """Restrict this process and its children to one core."""
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in _THREADS})
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def in_new_process(job: Callable[[], Result]) -> Result:
    """Run a job in a new interpreter."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job).result()


def alternate(title: str, jobs: Mapping[Key, tuple[Callable[[], Figures], int]]) -> dict[Key, Figures]:
    """Return each job's medians over its rounds. Jobs take turns, so that drift affects all equally."""
    measured: dict[Key, list[Figures]] = {name: [] for name in jobs}
    for number in range(max(rounds for _, rounds in jobs.values())):
        for name, (job, rounds) in jobs.items():
            if number < rounds:
                print(f"{title}: {name}, round {number + 1} of {rounds}", file=sys.stderr)
                measured[name].append(in_new_process(job))
    return {
        name: {key: median(run[key] for run in runs) for key in runs[0]} for name, runs in measured.items()
    }


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    """Return the wall-clock seconds and the result. The garbage left by loading is collected first."""
    gc.collect()
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def peak_megabytes(who: int = resource.RUSAGE_SELF) -> float:
    """Return the peak memory. A child inherits its parent's peak, so do large jobs in a new process."""
    return megabytes_of(resource.getrusage(who))
