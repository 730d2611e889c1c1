"""One loaded model, shared between threads."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import numpy as np
import pytest

import nlpstruct
from nlpstruct.model import Model
from nlpstruct.scoring import words
from nlpstruct.structures import Chain

MODELS = Path(__file__).parents[1] / "model"
THREADS = 4


@pytest.fixture
def together():
    """Maps a function over threads that start at once and take turns often."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)

    def run(function):
        barrier = Barrier(THREADS)
        with ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(lambda number: (barrier.wait(), function(number))[1], range(THREADS)))

    yield run
    sys.setswitchinterval(interval)


@pytest.mark.parametrize(
    "name",
    ["en-standard", "en-fast", MODELS / "format1-linear.model", MODELS / "format1-encoder.model"],
    ids=["en-standard", "en-fast", "linear", "encoder"],
)
def test_threads_get_what_a_serial_run_gets(name, toy, together, monkeypatch):
    monkeypatch.setattr(words, "_KEY_LENGTH", 0.002)  # The memos start afresh all the time.

    def analyse(nlp, number):
        texts = [f"{s.text} Word{number}x{i} zorbed it (twice)." for i, s in enumerate(toy(12, number))]
        sentences = [s for text in texts for s in nlp(text).sentences]
        return [
            (s.words, s.lemmas, s.xpos, s.feats, s.heads, s.confidences, s.chunks, s.frames)
            for s in sentences
        ]

    shared, alone = (nlpstruct.load(name, confidence=True) for _ in range(2))
    assert together(lambda number: analyse(shared, number)) == [analyse(alone, n) for n in range(THREADS)]
    assert gc.isenabled()


def test_a_task_is_unpacked_once(together):
    """Rules are keyed by a task's steps, so a second copy would ignore them."""
    model = Model.open(MODELS / "format1-encoder.model")
    tasks = together(lambda _: model.task("parsing"))
    assert all(task is tasks[0] for task in tasks)


def test_threads_share_the_solver(together):
    chain = Chain(np.arange(0, 31, 5), 3)
    scores = np.random.default_rng(0).normal(size=(THREADS, chain.size)).astype(np.float32)
    found = together(lambda number: sorted(chain.best_by_ilp(scores[number])))
    assert found == [sorted(chain.best(row)) for row in scores]
