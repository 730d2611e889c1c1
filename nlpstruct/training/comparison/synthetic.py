"""LO, L+I and IBT on synthetic data, after Punyakanok, Roth, Yih and Zimak (2005)."""

from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np

from nlpstruct.arrays import Mask
from nlpstruct.errors import UsageError
from nlpstruct.files import atomic_path, atomic_text_file
from nlpstruct.formats.tables.cells import row_writer
from nlpstruct.inference.workers import SERIAL, ExecutorFactory, starmap
from nlpstruct.learning import Settings, fit
from nlpstruct.scoring import Scorer
from nlpstruct.scoring.linear.dense import DenseScorer
from nlpstruct.training.comparison.bounds import DELTA, global_bound, local_bound, min_informative_size
from nlpstruct.training.comparison.synthetic_data import POSITIONS, Concept, Sample

SETTINGS = ((0.0, 100), (0.15, 300), (1.0, 100))
"""The share κ of examples whose local labels are illegal, and the number of dimensions."""
SEEDS = 3
SIZES = (100, 300, 1000, 3000, 10000)

_METHODS = {"LO": ("local", False), "L+I": ("local", True), "IBT": ("ibt", True)}
"""Each method's trainer, and whether it predicts under the constraints."""
_DEV, _TEST = 1000, 4000
_EPOCHS, _PATIENCE = 10, 2


class Result(NamedTuple):
    """A row of results.csv: one method's errors on the test sample, and the bounds.

    `hidden_error` is the share of labels that the concept's own functions get wrong without the constraints.
    The best local classifiers do at least as well, so it stands in for ε_opt in the local bound.
    """

    kappa: float
    dimensions: int
    size: int
    seed: int
    method: str
    epochs: int
    output_error: float
    label_error: float
    hidden_error: float
    local_bound: float
    global_bound: float


def run(
    output: Path,
    seeds: int = SEEDS,
    sizes: list[int] | None = None,
    executor_factory: ExecutorFactory = SERIAL,
) -> list[str]:
    """Run the experiment, write results.csv and the plots into `output`, and return the lines to print."""
    sizes = sorted(set(sizes or SIZES))
    if min(seeds, *sizes) < 1:
        raise UsageError("seeds and training sizes must be at least 1")
    output.mkdir(parents=True, exist_ok=True)
    trials = [(kappa, d, seed, sizes) for kappa, d in SETTINGS for seed in range(seeds)]
    curves = starmap(learning_curve, trials, executor_factory)
    results = [result for curve in curves for result in curve]
    with atomic_text_file(output / "results.csv") as file:
        rows = [[round(v, 6) if isinstance(v, float) else v for v in result] for result in results]
        write_row = row_writer(file, "\n")
        for row in (Result._fields, *rows):
            write_row(row)
    lines = _report(results, seeds)
    if find_spec("matplotlib") is None:
        return [*lines, f"Wrote results.csv to {output}. For plots: pip install matplotlib"]
    _plot(results, output / "synthetic.png", with_bounds=False)
    _plot(results, output / "synthetic-bounds.png", with_bounds=True)
    return [*lines, f"Wrote results.csv, synthetic.png and synthetic-bounds.png to {output}"]


def learning_curve(kappa: float, dimensions: int, seed: int, sizes: Sequence[int]) -> list[Result]:
    """Train every method at every size, on one concept and with the same examples in the same order."""
    concept_random, *generators = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(4))
    concept = Concept(dimensions, concept_random)
    train, dev, test = (
        concept.sample(count, kappa, random)
        for count, random in zip((max(sizes), _DEV, _TEST), generators, strict=True)
    )
    optimal_error = float((concept.local_labels(test.vectors) != test.labels).mean())
    results = []
    for size in sizes:
        outcomes = {
            trainer: fit(
                DenseScorer(POSITIONS, 2, dimensions),
                train.training_problems(size),
                Settings(trainer, epochs=_EPOCHS, patience=_PATIENCE, margin=0.0, seed=seed),
                # Local training must not use the constraints, even for early stopping.
                partial(_accuracy, dev, trainer == "ibt"),
            )
            for trainer in ("local", "ibt")
        }
        bounds = local_bound(size, dimensions, optimal_error), global_bound(size, dimensions, POSITIONS)
        for method, (trainer, inference) in _METHODS.items():
            outcome = outcomes[trainer]
            wrong = _label_errors(test, inference, outcome.scorer)
            errors = float(wrong.any(1).mean()), float(wrong.mean()), optimal_error
            results.append(Result(kappa, dimensions, size, seed, method, outcome.epochs, *errors, *bounds))
    return results


def _label_errors(sample: Sample, inference: bool, scorer: Scorer) -> Mask:
    problem = sample.unlabelled_batch()
    structure = problem.structure
    parts = (structure.best if inference else structure.best_locally)(scorer.score(problem))
    wrong: Mask = structure.labels(parts, "labels").reshape(sample.labels.shape) != sample.labels
    return wrong


def _accuracy(sample: Sample, inference: bool, scorer: Scorer) -> float:
    return 100 * (1 - float(_label_errors(sample, inference, scorer).mean()))


def _curve(results: Sequence[Result], method: str, error: str) -> dict[int, tuple[float, float]]:
    """Return, for each size, the mean and standard deviation of an error over the seeds."""
    values: dict[int, list[float]] = {}
    for result in results:
        if result.method == method:
            values.setdefault(result.size, []).append(getattr(result, error))
    return {size: (fmean(v), stdev(v) if len(v) > 1 else 0.0) for size, v in values.items()}


def _bounds(results: Sequence[Result]) -> dict[str, partial[float]]:
    """Return the bounds of one setting as functions of the size, keyed by the error that each bounds."""
    d = results[0].dimensions
    optimal_error = fmean(result.hidden_error for result in results)
    return {
        "output_error": partial(global_bound, d=d, c=POSITIONS),
        "label_error": partial(local_bound, d=d, optimal_error=optimal_error),
    }


def _report(results: Sequence[Result], seeds: int) -> list[str]:
    lines = [
        f"Test error in percent: mean ± standard deviation over the seeds ({seeds}).",
        f"The bounds are in percent too, at δ = {DELTA}; inf means fewer examples than weights.",
        "",
    ]
    for kappa, d in SETTINGS:
        runs = [result for result in results if result.kappa == kappa]
        for (error, bound), unit, bound_name in zip(
            _bounds(runs).items(), ("whole outputs", "single labels"), ("global", "local"), strict=True
        ):
            curves = [_curve(runs, method, error) for method in _METHODS]
            lines.append(f"κ = {kappa:g}, d = {d}: {unit}")
            lines.append("".join(f"{title:>14}" for title in ("examples", *_METHODS, f"{bound_name} bound")))
            for size in curves[0]:
                cells = [f"{100 * curve[size][0]:.1f} ± {100 * curve[size][1]:.1f}" for curve in curves]
                lines.append("".join(f"{cell:>14}" for cell in (size, *cells, f"{100 * bound(size):.0f}")))
            lines += [
                f"The {bound_name} bound exceeds 100% below {min_informative_size(bound):,} examples.",
                "",
            ]
    return lines


def _plot(results: Sequence[Result], path: Path, with_bounds: bool) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 5.6), layout="constrained")
    grid: Any = figure.subplots(2, len(SETTINGS), sharex=True, sharey="row")
    for column, (kappa, d) in zip(grid.T, SETTINGS, strict=True):
        runs = [result for result in results if result.kappa == kappa]
        for axes, (error, bound), bound_name in zip(
            column, _bounds(runs).items(), ("global", "local"), strict=True
        ):
            for method, marker in zip(_METHODS, "os^", strict=True):
                curve = _curve(runs, method, error)
                means, spreads = zip(*curve.values(), strict=True)
                axes.errorbar(list(curve), means, spreads, marker=marker, ms=4, capsize=2, label=method)
            if with_bounds:
                sizes = np.geomspace(d, 1e7, 80).astype(int).tolist()
                axes.plot(sizes, [bound(size) for size in sizes], "k--", label=f"{bound_name} bound")
                axes.axhline(1, color="grey", linewidth=0.8)
                axes.set_yscale("log")
            axes.set_xscale("log")
            axes.grid(alpha=0.25)
        column[0].set_title(f"κ = {kappa:g}, d = {d}")
        column[1].set_xlabel("training examples")
    for axes, unit in zip(grid[:, 0], ("whole outputs", "single labels"), strict=True):
        axes.set_ylabel(f"test error, {unit}")
        axes.legend(fontsize="small")
    with atomic_path(path) as temporary:
        figure.savefig(temporary, format="png", dpi=80)
