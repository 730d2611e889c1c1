"""Does the Laplace prior help? MaxEnDNet against M3N, and against its own schedule without the prior.

Besides the prior, MaxEnDNet differs from M3N in annealing Σ from 1 towards 1/λ, and in restarting its average
in each epoch. The control does both, but leaves μ² out of the update of Σ.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from statistics import fmean, median_low
from typing import Any, NamedTuple

import numpy as np
from common import IMAGES, QUICK, conll2000
from recording import record
from seeds import SEEDS, difference, half_width, interval, run_all

import nlpstruct
from nlpstruct.arrays import Scores
from nlpstruct.comparison.bounds import kl_divergence, margin_error
from nlpstruct.comparison.data import Data, prepare
from nlpstruct.decoders import viterbi
from nlpstruct.learning import Settings, fit
from nlpstruct.learning.dual import MaxEnDNet
from nlpstruct.scoring import LinearScorer, Problem, Scorer, Trainable
from nlpstruct.scoring.linear.sparse import SparseProblem, SparseRows, SparseScorer, WeightTable
from nlpstruct.structures import Chain
from nlpstruct.task import Run
from nlpstruct.training.fitting import dev_measure

METHODS = ("M3N", "control", "MaxEnDNet")
SENTENCES, CHUNKING_EPOCHS = (10, 2) if QUICK else (500, 12)
KEPT = (0.1, 0.01)
FEATURES, RELEVANT, LENGTH = 200, (5, 20, 200), 8
CHAINS, CHAIN_EPOCHS = (5, 2) if QUICK else (25, 25)


class _AnnealedM3N(MaxEnDNet):
    def _second_moments(self, mean: Scores) -> Scores:
        return self.variances


@dataclass(frozen=True)
class _Control(Settings):
    def optimiser(self, scorer: Trainable, problems: Sequence[Problem], rate: float = 0.0) -> MaxEnDNet:
        return _AnnealedM3N(scorer, problems, self.effective_c, self.laplace, self.seed)


class _Grid(NamedTuple):
    """The values that dev data chooses from.

    Attributes:
        costs: M3N's C, and the control's C/λ, since its variances all end at 1/λ.
        scaled_costs: MaxEnDNet's C/√λ, since its penalty on a large weight is √λ·|w|.
    """

    costs: Sequence[float]
    lambdas: Sequence[float]
    scaled_costs: Sequence[float]

    def candidates(self, method: str, epochs: int, seed: int) -> list[Settings]:
        if method == "M3N":
            grid = [Settings("m3n", epochs, seed=seed, c=c) for c in self.costs]
        elif method == "control":
            pairs = product((self.lambdas[0], self.lambdas[-1]), self.costs)
            grid = [_Control("maxendnet", epochs, seed=seed, c=c * lam, laplace=lam) for lam, c in pairs]
        else:
            pairs = product(self.lambdas, self.scaled_costs)
            grid = [Settings("maxendnet", epochs, seed=seed, c=c * lam**0.5, laplace=lam) for lam, c in pairs]
        return grid[:1] if QUICK else grid


_CHUNKING_GRID = _Grid((0.05, 0.2, 0.8, 3.2), (4, 64, 1024, 16384), (0.1, 0.4, 1.6))
_CHAIN_GRID = _Grid(
    (0.0002, 0.0008, 0.003, 0.0125, 0.05), (4, 64, 1024, 16384, 262144), (0.0016, 0.006, 0.025, 0.1)
)


def _tune(
    initial: Any, problems: Sequence[Problem], candidates: list[Settings], dev: Callable[[Scorer], float]
) -> tuple[Any, dict[str, Any]]:
    """Return the scorer that is best on dev, with its settings and the inputs of the PAC-Bayes bound."""
    grid: list[tuple[float, float, float]] = []
    for settings in candidates:
        scorer = fit(initial, problems, settings).scorer
        grid.append((round(dev(scorer), 3), settings.laplace, settings.effective_c))
        if grid[-1] == max(grid):
            best, chosen = scorer, settings
    weights = best.weights[best.weights != 0].astype(np.float64)
    has_prior = chosen.trainer == "maxendnet" and not isinstance(chosen, _Control)
    # The variance settles where λ·Σ² = Σ + μ².
    variances = (1 + np.sqrt(1 + 4 * chosen.laplace * weights**2)) / 2
    return best, {
        "c": chosen.effective_c,
        "lambda": None if chosen.trainer == "m3n" else chosen.laplace,
        "freed": float(np.mean(variances > 1.05)) if has_prior else None,
        "margin error": margin_error(best, problems, 0.5),
        "kl": kl_divergence(best.weights, chosen.laplace if has_prior else None),
        "dev grid": grid,
    }


@cache
def _chunking_data() -> Data:
    return prepare(
        "chunking", nlpstruct.read(conll2000("train")), None, nlpstruct.read(conll2000("test")), "en-fast"
    )


def chunking_run(method: str, seed: int) -> dict[str, Any]:
    data = _chunking_data()
    subset = data.subset(SENTENCES, seed)
    predictor = data.new_task(subset).main_predictor
    problems = [predictor.build_problem([sentence], Run()) for sentence in subset]
    initial = LinearScorer({name: predictor.step.blocks()[name] for name in problems[0].structure.local})
    dev, test = (dev_measure(predictor, split, inference=True) for split in (data.dev, data.test))
    assert dev is not None and test is not None
    scorer, result = _tune(initial, problems, _CHUNKING_GRID.candidates(method, CHUNKING_EPOCHS, seed), dev)
    pruned = [test(scorer.pruned(1 - share)) for share in KEPT]
    return {"method": method, "seed": seed, "score": test(scorer), "pruned": pruned, **result}


def _chains(vectors: Any, labels: Any) -> SparseProblem:
    rows = len(vectors) * LENGTH
    columns = np.tile(np.arange(FEATURES, dtype=np.int32), rows)
    compatible = np.concatenate([np.eye(2)[labels].ravel(), np.ones(4)]) > 0
    features = SparseRows(FEATURES * np.arange(rows + 1), columns, vectors.ravel())
    return SparseProblem(Chain(np.arange(0, rows + 1, LENGTH), 2), {}, None, compatible, rows=features)


def _accuracy(problem: SparseProblem, scorer: Scorer) -> float:
    parts = problem.structure.best(scorer.score(problem))
    assert problem.compatible is not None
    return 100 * float(problem.compatible[parts[parts < problem.structure.starts["transitions"]]].mean())


def chain_run(relevant: int, method: str, seed: int) -> dict[str, Any]:
    """Train on binary chains whose labels depend on the first few of many Gaussian features, and on noise."""
    random = np.random.default_rng([relevant, seed])
    direction = random.standard_normal(relevant)
    direction *= 3 / np.linalg.norm(direction)

    def sample(count: int) -> tuple[Any, Any]:
        vectors = random.standard_normal((count, LENGTH, FEATURES), np.float32)
        leads = vectors[..., :relevant] @ direction + random.logistic(size=(count, LENGTH))
        return vectors, viterbi(np.stack([np.zeros_like(leads), leads], axis=2), np.eye(2))

    dev, test = _chains(*sample(4 * CHAINS)), _chains(*sample(40 * CHAINS))
    problems = [_chains(*sample(1)) for _ in range(CHAINS)]
    initial = SparseScorer({"labels": WeightTable(FEATURES, 2), "transitions": WeightTable(None, 4)}, 1.0)
    candidates = _CHAIN_GRID.candidates(method, CHAIN_EPOCHS, seed)
    scorer, result = _tune(initial, problems, candidates, partial(_accuracy, dev))
    del result["dev grid"]
    return {"relevant": relevant, "method": method, "seed": seed, "score": _accuracy(test, scorer), **result}


def _scores(runs: list[dict[str, Any]], method: str) -> list[float]:
    return [run["score"] for run in runs if run["method"] == method]


def _selection_row(data: str, runs: list[dict[str, Any]], method: str) -> list[str]:
    own = [run for run in runs if run["method"] == method]
    laplace, c = median_low((run["lambda"] or 0, run["c"]) for run in own)
    freed = "" if own[0]["freed"] is None else f"{fmean(run['freed'] for run in own):.0%}"
    inputs = f"{fmean(run['margin error'] for run in own):.2f}", f"{fmean(run['kl'] for run in own):,.1f}"
    return [data, method, f"{c:.3g}", f"{laplace:,.0f}" if laplace else "", freed, *inputs]


def _draw(by_relevant: dict[int, list[dict[str, Any]]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((5, 3.2), layout="constrained")
    axes = figure.subplots()
    for method in METHODS:
        scores = [_scores(runs, method) for runs in by_relevant.values()]
        means, widths = list(map(fmean, scores)), list(map(half_width, scores))
        axes.errorbar(list(map(str, by_relevant)), means, widths, marker="o", capsize=3, label=method)
    axes.set(xlabel=f"relevant features among {FEATURES}", ylabel="accuracy (%)")
    axes.legend()
    figure.savefig(IMAGES / "laplace.png", dpi=90)


def main() -> None:
    chains = run_all(chain_run, list(product(RELEVANT, METHODS, range(2 * SEEDS))))
    chunks = run_all(chunking_run, list(product(METHODS, range(SEEDS))))
    by_relevant = {count: [run for run in chains if run["relevant"] == count] for count in RELEVANT}
    settings = {f"chains, {count} relevant": runs for count, runs in by_relevant.items()} | {
        "chunking": chunks
    }
    scores = [["Data", *METHODS, "MaxEnDNet − M3N", "MaxEnDNet − control"]]
    for name, runs in settings.items():
        m3n, control, ours = columns = [_scores(runs, method) for method in METHODS]
        digits = 2 if name == "chunking" else 1
        leads = (difference(ours, other, digits) for other in (m3n, control))
        scores.append([name, *(interval(column, digits) for column in columns), *leads])
    for place, share in enumerate(KEPT):
        m3n, control, ours = columns = [
            [r["pruned"][place] for r in chunks if r["method"] == m] for m in METHODS
        ]
        leads = (difference(ours, other, 2) for other in (m3n, control))
        scores.append(
            [f"chunking, {share:.0%} of the weights kept", *(interval(c, 2) for c in columns), *leads]
        )
    selection = [["Data", "Method", "C", "λ", "Variances 5% above 1/λ", "Margin error", "KL"]]
    for name, method in product((f"chains, {RELEVANT[0]} relevant", "chunking"), ("M3N", "MaxEnDNet")):
        selection.append(_selection_row(name, settings[name], method))
    record("laplace", {"scores": scores, "selection": selection}, {"chains": chains, "chunking": chunks})
    _draw(by_relevant)
