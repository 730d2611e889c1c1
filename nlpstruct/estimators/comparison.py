"""Comparing the trainers on one estimator and data set."""

import time
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from sklearn.base import clone
from sklearn.utils import resample
from sklearn.utils.parallel import Parallel, delayed

from nlpstruct.errors import UsageError
from nlpstruct.estimators.base import StructuredEstimator
from nlpstruct.estimators.training import default_c
from nlpstruct.learning import Settings
from nlpstruct.options import parse_names
from nlpstruct.training.comparison.methods import (
    DEFAULT_METHODS,
    TUNING_FACTORS,
    Point,
    grid_points,
    runs_for,
    trainer_of,
)

Metric = Callable[[Any, Any], float]


def compare(
    estimator: StructuredEstimator,
    X: Any,
    y: Any,
    X_test: Any,
    y_test: Any,
    *,
    X_dev: Any = None,
    y_dev: Any = None,
    methods: Sequence[str] | str = DEFAULT_METHODS,
    sizes: Sequence[int | None] = (None,),
    seeds: int = 3,
    tune: bool = False,
    metric: Metric | None = None,
    n_jobs: int | None = None,
) -> list[dict[str, Any]]:
    """Train a copy of the estimator with each method, and return a row for each method, size and seed.

    A row has `method`, `size`, `seed`, `score` (from 0 to 1), `illegal`, `kappa`, `dev_score`, `epochs`, `c`
    and `seconds`, as for the command `compare`.

    Args:
        estimator: the estimator, whose other parameters all methods share.
        X: the training examples.
        y: their outputs.
        X_test: the test examples, which select nothing.
        y_test: their outputs.
        X_dev: the examples that select the epoch and, with `tune`, c.
        y_dev: their outputs.
        methods: any of lo, l+i, ibt, crf, m3n, maxendnet and pomen. They all score only what a local trainer
            can learn. With +rich, as in crf+rich, a `SequenceLabeler` also has its transitions.
        sizes: the numbers of training examples, with None for all. For each seed the subsets are nested.
        seeds: the number of random seeds.
        tune: whether to try several values of c.
        metric: a function of the gold and the predicted outputs. By default it is the estimator's `score`.
        n_jobs: the number of processes, as in scikit-learn.
    """
    names = parse_names(methods.lower() if isinstance(methods, str) else [name.lower() for name in methods])
    if tune and X_dev is None:
        raise UsageError("tune needs X_dev and y_dev")
    available = X.shape[0] if hasattr(X, "shape") else len(X)
    points = grid_points(names, sizes, available, seeds)
    if not points or points[0].size < 1:
        raise UsageError("compare needs at least one method, one seed and one example of each size")
    runs, data = runs_for(points), ((X, y), (X_dev, y_dev), (X_test, y_test))
    outcomes = Parallel(n_jobs)(delayed(_run)(estimator, run, *data, tune, metric) for run in runs)
    results = dict(zip(runs, outcomes, strict=True))
    return [{"method": p.method, "size": p.size, "seed": p.seed, **p.result(results)} for p in points]


def _run(
    estimator: StructuredEstimator,
    run: Point,
    train: tuple[Any, Any],
    dev: tuple[Any, Any],
    test: tuple[Any, Any],
    tune: bool,
    metric: Metric | None,
) -> dict[str, dict[str, Any]]:
    """Train one model, and return its results with inference, and if it is local also without."""
    trainer, size, seed = trainer_of(run.method), run.size, run.seed
    changes: dict[str, Any] = {"trainer": trainer, "seed": seed, "inference": True}
    if "transitions" in estimator.get_params():
        changes["transitions"] = run.method.endswith("+rich")
        if trainer == "local":
            changes["hidden"] = 1
    template = clone(estimator).set_params(**changes)
    settings = Settings(trainer, c=template.c, prior=template.prior, scores=template.scores)
    costs: list[float | None] = [None]
    if settings.family != "perceptron":
        costs = [
            (template.c or default_c(settings)) * factor for factor in (TUNING_FACTORS if tune else (1,))
        ]
    subset = resample(*train, replace=False, n_samples=size, random_state=seed)
    started = time.process_time()
    model = max((clone(template).set_params(c=c).fit(*subset, *dev) for c in costs), key=_dev_score)
    seconds = (time.process_time() - started) / len(costs)
    results = {}
    for inference in (True, False) if trainer == "local" else (True,):
        predicted = model.set_params(inference=inference).predict(test[0])
        results["joint" if inference else "alone"] = {
            "score": model.score(*test) if metric is None else metric(test[1], predicted),
            "illegal": 1 - fmean(model.is_legal(test[0], predicted)),
            "dev_score": model.dev_score_,
            "epochs": model.n_iter_,
            "c": model.c,
            "seconds": seconds,
        }
    return results


def _dev_score(model: StructuredEstimator) -> float:
    return model.dev_score_ or 0.0
