"""Measure how `nlpstruct tag` scales with the size of its input, with --jobs, and on a Dask cluster.

Usage: python benchmarks/tagging_scale.py [--quick] [size] [jobs] [cluster] [longest]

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
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from string import ascii_lowercase
from tempfile import TemporaryDirectory
from typing import NamedTuple

from common import COMMAND, QUICK, megabytes_of, run_parts
from recording import record
from texts import write_long_text
from timing import CACHE, in_new_process

WORDS, ROUNDS, LONGEST = (300, 1, 50) if QUICK else (1_000_000, 3, 1000)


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
        [*COMMAND, "tag", str(path), "-m", model, "--tasks", "chunking,srl", *map(str, options)],
        stdout=subprocess.PIPE,
    ) as process:
        assert isinstance(process.stdout, io.BufferedReader)
        digest = hashlib.file_digest(process.stdout, "sha1").hexdigest()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("tagging failed")
    megabytes = megabytes_of(usage)
    return Measurement(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes, digest)


def size() -> None:
    table: list[list[object]] = [
        ["Text", "Peak MB, 1 million words", "10 million", "Ratio", "Ratio of processor time"]
    ]
    for kind in list(TEXTS)[1 if QUICK else 0 :]:
        small, large = (tag(text(kind, words)[0]) for words in (WORDS, 10 * WORDS))
        ratios = large.megabytes / small.megabytes, large.processor_seconds / small.processor_seconds
        table.append([kind, round(small.megabytes), round(large.megabytes), f"{ratios[0]:.2f}", ratios[1]])
    record("tagging-size", {"memory": table})


def against_one_job(name: str, title: str, *options: object) -> None:
    path, _ = text("prose", WORDS)
    rounds = [(tag(path), tag(path, *options)) for _ in range(ROUNDS)]
    if len({run.digest for pair in rounds for run in pair}) > 1:
        sys.exit("the outputs differ")
    ratio = median(serial.seconds / parallel.seconds for serial, parallel in rounds)
    header = "A million words, median of three rounds", "Speed, as a ratio to one job"
    record(name, {"speed": [header, [title, f"{ratio:.2f}"]]})


@contextmanager
def two_workers() -> Iterator[str]:
    """Start a Dask cluster on the loopback interface, as in docs/tagging.md, and yield its address."""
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
        against_one_job(
            "tagging-cluster",
            "two Dask workers, on the same two cores as the scheduler and the command",
            "--scheduler",
            address,
        )


def longest() -> None:
    path = CACHE / "longest.txt"
    path.write_text(" ".join(text("prose", 3000)[0].read_text("utf-8").split()[:LONGEST]), "utf-8")
    table: list[list[object]] = [
        ["One pre-tokenised sentence of 1,000 words", "Seconds", "With `--confidence`", "Peak MB"]
    ]
    for model in ("en-fast", "en-accurate")[: 1 if QUICK else None]:
        # The first run may compile.
        _, plain, confident = (
            tag(path, "--from", "tokens", *flags, model=model)
            for flags in (["--confidence"], [], ["--confidence"])
        )
        table.append(
            [f"`{model}`", plain.seconds, confident.seconds, round(max(plain.megabytes, confident.megabytes))]
        )
    record("tagging-longest", {"costs": table})


if __name__ == "__main__":
    tag(text("prose", 3000)[0])  # This fills the cache of compiled kernels.
    jobs = partial(against_one_job, "tagging-jobs", "`--jobs 2`", "--jobs", 2)
    run_parts({"size": size, "jobs": jobs, "cluster": cluster, "longest": longest})
