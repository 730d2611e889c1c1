"""The trainers for hidden variables, on two synthetic chains that cannot be learned without them."""

import csv
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np

from nlpstruct.arrays import Indices
from nlpstruct.learning import Settings, fit
from nlpstruct.runtime.files import atomic_text_file
from nlpstruct.runtime.workers import SERIAL, ExecutorFactory, starmap
from nlpstruct.scoring import Block, Items, LinearScorer, Problem, Scorer, Table
from nlpstruct.scoring.hidden_states import blocks_with_states, problem_with_states
from nlpstruct.structures import Chain

PROBLEMS = ("xor", "memory")
SIZE = 100
_LENGTH, _LABELS = 8, 3
_DEV, _TEST, _EPOCHS = 200, 1000, 20
_COSTS = (0.3, 3.0, 30.0)
_METHODS = {
    "crf": Settings("crf"),
    "m3n": Settings("m3n"),
    "pomen, gaussian": Settings("pomen", prior="gaussian"),
    "pomen, laplace": Settings("pomen"),
    "pomen, uniform p₀": Settings("pomen", prior="gaussian", state_prior="uniform"),
}
_BLOCKS = {
    "labels": Block({"inputs": ["bias", "here.a", "here.b"]}, _LABELS, 12),
    "transitions": Block({"transitions": ["bias"]}, _LABELS**2, 1),
}


class Sample(NamedTuple):
    """Chains of two inputs and a label at each position, all (chains, positions). Label 0 is "not asked"."""

    a: Indices
    b: Indices
    labels: Indices

    @classmethod
    def of(cls, problem: str, count: int, random: np.random.Generator) -> "Sample":
        """In `xor`, the label tells whether two bits differ, and no feature joins them.

        In `memory`, a is 0 to store the bit b, 1 for nothing, and 2 to ask for the latest stored bit.
        """
        a, b = (random.integers(top, size=(count, _LENGTH)) for top in (2 if problem == "xor" else 3, 2))
        if problem == "xor":
            return cls(a, b, 1 + (a ^ b))
        a[:, 0] = 0
        stored = np.maximum.accumulate(np.where(a == 0, np.arange(_LENGTH), 0), axis=1)
        # Each symbol is one feature, so that nothing but the memory is missing.
        return cls(
            2 * a + b * (a == 0), np.zeros_like(b), np.where(a == 2, 1 + np.take_along_axis(b, stored, 1), 0)
        )

    def problem(self, states: int, chains: slice = slice(None)) -> Problem:
        a, b, labels = (column[chains].ravel() for column in self)
        table = Table(
            np.arange(0, len(a) + 1, _LENGTH), ("a", "b"), np.column_stack([a, b]).astype(np.uint32) + 10
        )
        items = {"labels": Items.of(table, {"here": np.arange(len(a))}), "transitions": Items.single(table)}
        compatible = np.concatenate([np.eye(_LABELS)[labels].ravel(), np.ones(_LABELS**2)]) > 0
        problem = Problem(Chain(table.offsets, _LABELS), items, compatible=compatible)
        return problem_with_states(problem, states) if states > 1 else problem

    def accuracy(self, states: int, scorer: Scorer) -> float:
        """Over the positions that ask for something. The decoder sees no annotation."""
        problem, truth = self.problem(states), self.labels.ravel()
        found = problem.structure.labels(problem.structure.best(scorer.score(problem)), "labels")
        return 100 * float((found == truth)[truth > 0].mean())


class Result(NamedTuple):
    """A row of results.csv. The dev sample chose `c` and `epochs`."""

    problem: str
    method: str
    hidden: int
    size: int
    seed: int
    c: float
    epochs: int
    accuracy: float


def trial(problem: str, method: str, states: int, size: int, seed: int) -> Result:
    random = np.random.default_rng(seed)
    dev, test, train = (Sample.of(problem, count, random) for count in (_DEV, _TEST, size))
    scorer = LinearScorer(blocks_with_states(_BLOCKS, "labels", states) if states > 1 else _BLOCKS)
    outcomes = {
        c: fit(
            scorer,
            [train.problem(states, slice(i, i + 1)) for i in range(size)],
            replace(_METHODS[method], epochs=_EPOCHS, patience=_EPOCHS, seed=seed, c=c),
            partial(dev.accuracy, states),
        )
        for c in _COSTS
    }
    c = max(outcomes, key=lambda c: outcomes[c].dev_score or 0)
    return Result(
        problem, method, states, size, seed, c, outcomes[c].epochs, test.accuracy(states, outcomes[c].scorer)
    )


def run(
    output: Path,
    hidden: Sequence[int],
    seeds: int,
    sizes: Sequence[int],
    executor_factory: ExecutorFactory = SERIAL,
) -> list[str]:
    """Write results.csv, and return the lines to print. Each method also runs with one state."""
    states = sorted({1, *hidden})
    for count in states:
        Settings(hidden=count)
    trials = list(product(PROBLEMS, _METHODS, states, sizes, range(seeds)))
    results = starmap(trial, trials, executor_factory)
    with atomic_text_file(output / "results.csv") as file:
        rows = [result._replace(accuracy=round(result.accuracy, 3)) for result in results]
        csv.writer(file, lineterminator="\n").writerows([Result._fields, *rows])
    lines = [f"Test accuracy (%): mean ± standard deviation of {seeds} seeds (how many reach 99)."]
    for problem, size in product(PROBLEMS, sizes):
        lines += [
            "",
            f"{problem}, {size:,} chains".ljust(20) + "".join(f"{f'--hidden {k}':>20}" for k in states),
        ]
        for method in _METHODS:
            cells = ([r.accuracy for r in results if r[:4] == (problem, method, k, size)] for k in states)
            lines.append(method.ljust(20) + "".join(f"{_cell(scores):>20}" for scores in cells))
    return [*lines, "", f"Wrote results.csv to {output}"]


def _cell(scores: list[float]) -> str:
    spread = stdev(scores) if len(scores) > 1 else 0
    return f"{fmean(scores):.1f} ± {spread:.1f} ({sum(s >= 99 for s in scores)})"
