"""Measure how `nlpstruct tag` scales with the size of its input, with --jobs, and on a Dask cluster.

Usage: python benchmarks/tagging_scale.py [PART ...]    (size, jobs, cluster, longest; default: all)

The model is en-fast. It needs two idle cores, and the texts are made once and kept in build/bench.
"""

import hashlib
import io
import json
import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from string import ascii_lowercase
from tempfile import TemporaryDirectory
from typing import NamedTuple

from common import COMMAND, print_row
from texts import write_long_text
from timing import CACHE, in_new_process

MILLION = 1_000_000
ROUNDS = 3


class Measurement(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float
    digest: str


def write_new_words(path: Path, size: int) -> int:
    """Write the long text on one line, respelling each word of two letters or more at random."""
    count, rng = write_long_text(path, size), random.Random(0)

    def respell(word: re.Match[str]) -> str:
        return word[0][:2] + "".join(rng.choices(ascii_lowercase, k=5)) + rng.choice(("", "", "", "é"))

    path.write_text(re.sub(r"[A-Za-z]{2,}", respell, " ".join(path.read_text("utf-8").split())), "utf-8")
    return count


TEXTS = {"prose": write_long_text, "new words on one line": write_new_words}


def text(kind: str, size: int) -> tuple[Path, int]:
    """Return a text's file and word count, and write the file if it is missing."""
    path = CACHE / f"{kind.replace(' ', '-')}-{size}.txt"
    count = path.with_suffix(".json")
    if not count.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        count.write_text(json.dumps(in_new_process(partial(TEXTS[kind], path, size))))
    return path, json.loads(count.read_text())


def tag(path: Path, *options: object, model: str = "en-fast") -> Measurement:
    """Measure the command from its start to its last byte of output. The memory excludes Dask's workers."""
    start = time.perf_counter()
    with subprocess.Popen(
        [*COMMAND, "tag", str(path), "-m", model, *map(str, options)], stdout=subprocess.PIPE
    ) as process:
        assert isinstance(process.stdout, io.BufferedReader)
        digest = hashlib.file_digest(process.stdout, "sha1").hexdigest()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("tagging failed")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Measurement(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes, digest)


def size() -> None:
    print_row("Text", "Peak MB, 1 million words", "10 million", "Ratio", "Ratio of processor time")
    for kind in reversed(TEXTS):
        small, large = (tag(text(kind, words)[0]) for words in (MILLION, 10 * MILLION))
        ratios = large.megabytes / small.megabytes, large.processor_seconds / small.processor_seconds
        print_row(kind, round(small.megabytes), round(large.megabytes), *(f"{r:.2f}" for r in ratios))


def against_one_job(title: str, *options: object) -> None:
    path, words = text("prose", MILLION)
    rounds = [(tag(path), tag(path, *options)) for _ in range(ROUNDS)]
    same = len({run.digest for pair in rounds for run in pair}) == 1
    ratio = median(serial.seconds / parallel.seconds for serial, parallel in rounds)
    speeds = (f"{words / median(pair[side].seconds for pair in rounds):,.0f}" for side in (0, 1))
    print_row("Run", "Words/s, one job", "Words/s", "Ratio", "Same bytes", "Processor seconds of the command")
    print_row(
        title, *speeds, f"{ratio:.2f}", same, median(parallel.processor_seconds for _, parallel in rounds)
    )


@contextmanager
def two_workers() -> Iterator[str]:
    """Start a Dask cluster on the loopback interface, as in docs/collections.md, and yield its address."""
    from distributed import Client

    environment = os.environ | {"MALLOC_TRIM_THRESHOLD_": "268435456", "MALLOC_MMAP_THRESHOLD_": "33554432"}
    with TemporaryDirectory() as folder:
        file = Path(folder, "scheduler.json")
        options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        processes = [
            subprocess.Popen(
                [sys.executable, "-m", "dask", *words.split(), *options, "--scheduler-file", file],
                stderr=subprocess.DEVNULL,
                env=environment,
            )
            for words in ("scheduler --port 0", "worker --nworkers 2 --nthreads 1")
        ]
        try:
            with Client(scheduler_file=file) as client:  # type: ignore[no-untyped-call]
                client.wait_for_workers(2)
                yield client.scheduler.address
        finally:
            for process in reversed(processes):
                process.terminate()
                process.wait()


def cluster() -> None:
    with two_workers() as address:
        against_one_job("two Dask workers", "--scheduler", address)


def longest() -> None:
    path = CACHE / "longest.txt"
    path.write_text(" ".join(text("prose", 3000)[0].read_text("utf-8").split()[:1000]), "utf-8")
    print_row("A sentence of 1,000 words", "Seconds", "Peak MB")
    for model, flags in product(("en-fast", "en-accurate"), ([], ["--confidence"])):
        # The first run may compile.
        _, run = (tag(path, "--from", "tokens", *flags, model=model) for _ in range(2))
        print_row(" ".join([model, *flags]), run.seconds, round(run.megabytes))


PARTS: dict[str, Callable[[], None]] = {
    "size": size,
    "jobs": partial(against_one_job, "--jobs 2", "--jobs", 2),
    "cluster": cluster,
    "longest": longest,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"unknown part {unknown.pop()!r}: choose from {', '.join(PARTS)}")
    tag(text("prose", 3000)[0])  # This fills the cache of compiled kernels.
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
