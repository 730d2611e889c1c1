"""Comparing latent-variable trainers on two synthetic chain problems that need hidden states."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np

from nlpstruct.arrays import Indices
from nlpstruct.files import atomic_text_file
from nlpstruct.formats.tables.cells import row_writer
from nlpstruct.inference.workers import SERIAL, ExecutorFactory, starmap
from nlpstruct.learning import Settings, fit
from nlpstruct.scoring import Block, Items, LinearScorer, Problem, Scorer, Table
from nlpstruct.scoring.hidden_states import blocks_with_states, problem_with_states
from nlpstruct.structures import Chain, Hidden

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
    """Inputs a and b and a label at each position, all (chains, positions). Label 0 is not scored."""

    a: Indices
    b: Indices
    labels: Indices

    @classmethod
    def generate(cls, problem: str, count: int, random: np.random.Generator) -> "Sample":
        """Draw `count` chains of a problem.

        In `xor`, the label says whether two bits differ, and no feature conjoins them. In `memory`, a is 0 to
        store the bit b, 1 to do nothing, and 2 to ask for the bit that was last stored.
        """
        a = random.integers(2 if problem == "xor" else 3, size=(count, _LENGTH))
        b = random.integers(2, size=(count, _LENGTH))
        if problem == "xor":
            return cls(a, b, 1 + (a ^ b))
        a[:, 0] = 0
        stored = np.maximum.accumulate(np.where(a == 0, np.arange(_LENGTH), 0), axis=1)
        # One feature holds both the command and the stored bit, so that the model lacks only memory.
        symbols = 2 * a + np.where(a == 0, b, 0)
        return cls(symbols, np.zeros_like(b), np.where(a == 2, 1 + np.take_along_axis(b, stored, 1), 0))

    def problem(self, states: int, chains: slice = slice(None)) -> Problem:
        a, b, labels = (column[chains].ravel() for column in self)
        table = Table(
            np.arange(0, len(a) + 1, _LENGTH), ("a", "b"), np.column_stack([a, b]).astype(np.uint32) + 10
        )
        items = {"labels": Items.of(table, {"here": np.arange(len(a))}), "transitions": Items.single(table)}
        compatible = np.concatenate([np.eye(_LABELS)[labels].ravel(), np.ones(_LABELS**2)]) > 0
        problem = Problem(Chain(table.offsets, _LABELS), items, compatible=compatible)
        return problem_with_states(problem, states) if states > 1 else problem

    def accuracy(self, settings: Settings, scorer: Scorer) -> float:
        """Return the percentage of scored positions that are labelled correctly."""
        problem, gold = self.problem(settings.hidden), self.labels.ravel()
        structure, scores = problem.structure, scorer.score(problem)
        if settings.averages_states and isinstance(structure, Hidden):
            scores = structure.averaged_scores(scores)
        predicted = structure.labels(structure.best(scores), "labels")
        return 100 * float((predicted == gold)[gold > 0].mean())


class Result(NamedTuple):
    """A row of results.csv. `c` and `epochs` are chosen on the dev sample."""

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
    dev, test, train = (Sample.generate(problem, count, random) for count in (_DEV, _TEST, size))
    scorer = LinearScorer(blocks_with_states(_BLOCKS, "labels", states) if states > 1 else _BLOCKS)
    settings = replace(_METHODS[method], epochs=_EPOCHS, patience=_EPOCHS, seed=seed, hidden=states)
    outcomes = {
        c: fit(
            scorer,
            [train.problem(states, slice(i, i + 1)) for i in range(size)],
            replace(settings, c=c),
            partial(dev.accuracy, settings),
        )
        for c in _COSTS
    }
    c = max(outcomes, key=lambda c: outcomes[c].dev_score or 0)
    best = outcomes[c]
    return Result(problem, method, states, size, seed, c, best.epochs, test.accuracy(settings, best.scorer))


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
        Settings(hidden=count)  # This validates the number.
    trials = list(product(PROBLEMS, _METHODS, states, sizes, range(seeds)))
    results = starmap(trial, trials, executor_factory)
    with atomic_text_file(output / "results.csv") as file:
        rows = [result._replace(accuracy=round(result.accuracy, 3)) for result in results]
        write_row = row_writer(file, "\n")
        for row in (Result._fields, *rows):
            write_row(row)
    lines = [f"Test accuracy (%): mean ± standard deviation of {seeds} seeds (how many reach 99)."]
    for problem, size in product(PROBLEMS, sizes):
        title = f"{problem}, {size:,} chains"
        lines += ["", title.ljust(20) + "".join(f"--hidden {k}".rjust(20) for k in states)]
        for method in _METHODS:
            cells = ([r.accuracy for r in results if r[:4] == (problem, method, k, size)] for k in states)
            lines.append(method.ljust(20) + "".join(f"{_format_cell(scores):>20}" for scores in cells))
    return [*lines, "", f"Wrote results.csv to {output}"]


def _format_cell(scores: list[float]) -> str:
    deviation = stdev(scores) if len(scores) > 1 else 0
    return f"{fmean(scores):.1f} ± {deviation:.1f} ({sum(s >= 99 for s in scores)})"
