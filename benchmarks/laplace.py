"""Does the Laplace prior help? MaxEnDNet against M3N, and against its own schedule without the prior.

Besides the prior, MaxEnDNet differs from M3N in annealing Σ from 1 towards 1/λ, and in restarting its average
in each epoch. The control does both, but leaves μ² out of the update of Σ.

The L1 baseline is M3N with the penalty Σ|w|. On the chains that is a linear program over all outputs. For
the chunker it is solved by iteratively reweighted M3N, with Σ ← |w|.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import plots
from common import IMAGES, QUICK, conll2000
from exact_margins import margin_rows, solve_l1
from recording import record
from seeds import SEEDS, difference, interval, run_all

import nlpstruct
from nlpstruct.arrays import Scores
from nlpstruct.decoders import viterbi
from nlpstruct.learning import Settings, fit
from nlpstruct.learning.dual import MaxEnDNet
from nlpstruct.scoring import LinearScorer, Problem, Scorer, Trainable
from nlpstruct.scoring.linear.sparse import SparseProblem, SparseRows, SparseScorer, WeightTable
from nlpstruct.structures import Chain
from nlpstruct.task import Run
from nlpstruct.training.comparison.bounds import kl_divergence, margin_error
from nlpstruct.training.comparison.data import Data, prepare
from nlpstruct.training.fitting import dev_measure

METHODS = ("M3N", "control", "L1", "MaxEnDNet")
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


class _ReweightedM3N(MaxEnDNet):
    def _second_moments(self, mean: Scores) -> Scores:
        """A shrinking share of the last variance lets a weight that is 0 in one epoch return in the next."""
        return np.add(mean**2, (self.variances / 4) ** 2 + np.float32(1e-12))


@dataclass(frozen=True)
class _L1(Settings):
    def optimiser(self, scorer: Trainable, problems: Sequence[Problem], rate: float = 0.0) -> MaxEnDNet:
        return _ReweightedM3N(scorer, problems, self.effective_c, 1.0, self.seed)


class _Grid(NamedTuple):
    """The values that dev data chooses from.

    Attributes:
        costs: M3N's C, and the control's C/λ, since its variances all end at 1/λ.
        scaled_costs: MaxEnDNet's C/√λ, since its penalty on a large weight is √λ·|w|.
    """

    costs: Sequence[float]
    lambdas: Sequence[float]
    scaled_costs: Sequence[float]
    l1_costs: Sequence[float]

    def candidates(self, method: str, epochs: int, seed: int) -> list[Settings]:
        if method == "M3N":
            grid = [Settings("m3n", epochs, seed=seed, c=c) for c in self.costs]
        elif method == "control":
            pairs = product((4.0, 16384.0), self.costs)
            grid = [_Control("maxendnet", epochs, seed=seed, c=c * lam, laplace=lam) for lam, c in pairs]
        elif method == "L1":
            grid = [_L1("m3n", epochs, seed=seed, c=c) for c in self.l1_costs]
        else:
            pairs = product(self.lambdas, self.scaled_costs)
            grid = [Settings("maxendnet", epochs, seed=seed, c=c * lam**0.5, laplace=lam) for lam, c in pairs]
        return grid[:1] if QUICK else grid


def _powers(base: float, first: int, last: int) -> list[float]:
    return [float(base) ** exponent for exponent in range(first, last + 1)]


_CHUNKING_GRID = _Grid(_powers(4, -3, 4), [1 / 64, 1 / 4, 4, 64, 1024], _powers(4, -3, 1), _powers(4, -2, 2))
_CHAIN_GRID = _Grid(_powers(4, -8, -1), [4 * 16**n for n in range(8)], _powers(2, -10, -3), _powers(2, -7, 0))


def _tune(
    initial: Any, problems: Sequence[Problem], candidates: list[Settings], dev: Callable[[Scorer], float]
) -> tuple[Any, dict[str, Any]]:
    """Return the scorer that is best on dev, with its settings and the inputs of the PAC-Bayes bound."""
    grid: list[tuple[float, float, float]] = []
    for settings in candidates:
        if isinstance(settings, _L1) and isinstance(initial, SparseScorer):
            scorer = initial.with_weights(solve_l1(margin_rows(initial, problems), settings.effective_c))
        else:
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


def chain_data(
    relevant: int, seed: int
) -> tuple[SparseScorer, list[SparseProblem], SparseProblem, SparseProblem]:
    """Return an untrained scorer, and training, dev and test chains.

    Their binary labels depend on the first few of many Gaussian features, and on noise.
    """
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
    return initial, problems, dev, test


def chain_run(relevant: int, method: str, seed: int) -> dict[str, Any]:
    initial, problems, dev, test = chain_data(relevant, seed)
    candidates = _CHAIN_GRID.candidates(method, CHAIN_EPOCHS, seed)
    scorer, result = _tune(initial, problems, candidates, partial(_accuracy, dev))
    return {"relevant": relevant, "method": method, "seed": seed, "score": _accuracy(test, scorer), **result}


def _scores(runs: list[dict[str, Any]], method: str) -> list[float]:
    return [run["score"] for run in runs if run["method"] == method]


def _best_on_average(runs: list[dict[str, Any]]) -> tuple[float, float, bool]:
    """Return the λ and C with the best mean dev score, and whether both lie inside the values tried."""
    grids = np.array([run["dev grid"] for run in runs])
    lambdas, costs = grids[0, :, 1], grids[0, :, 2]
    best = grids[:, :, 0].mean(0).argmax()
    own_costs = costs[lambdas == lambdas[best]]
    inside = own_costs.min() < costs[best] < own_costs.max()
    if runs[0]["method"] == "MaxEnDNet":
        inside &= lambdas.min() < lambdas[best] < lambdas.max()
    return lambdas[best], costs[best], inside


def _selection_row(data: str, runs: list[dict[str, Any]], method: str) -> list[str]:
    own = [run for run in runs if run["method"] == method]
    laplace, c, inside = _best_on_average(own)
    row = [data, method, f"{c:,.3g}", "", "yes" if inside else "no", "", "", ""]
    if method == "MaxEnDNet":
        row[3], row[5] = f"{laplace:,.10g}", f"{fmean(run['freed'] for run in own):.0%}"
    if method != "L1":
        row[6:] = (
            f"{fmean(run['margin error'] for run in own):.2f}",
            f"{fmean(run['kl'] for run in own):,.1f}",
        )
    return row


def _draw(by_relevant: dict[int, list[dict[str, Any]]]) -> None:
    figure, (left, right) = plots.panels(2, "accuracy (%)")
    scores = {method: [_scores(runs, method) for runs in by_relevant.values()] for method in METHODS}
    plots.curves(
        left, list(map(str, by_relevant)), scores, xlabel=f"relevant features among {FEATURES}", title="test"
    )
    profiles = {}
    for count, runs in by_relevant.items():
        grids = np.array([run["dev grid"] for run in runs if run["method"] == "MaxEnDNet"])
        lambdas = np.unique(grids[0, :, 1])
        by_cost = [grids[:, grids[0, :, 1] == laplace, 0] for laplace in lambdas]
        profiles[f"{count} relevant"] = [own[:, own.mean(0).argmax()].tolist() for own in by_cost]
    plots.curves(
        right, lambdas.tolist(), profiles, xscale="log", xlabel="λ, with its best C", title="MaxEnDNet on dev"
    )
    left.legend()
    right.legend()
    figure.savefig(IMAGES / "laplace.png")


def _score_row(name: str, columns: list[list[float]], digits: int) -> list[str]:
    *others, ours = columns
    return [name, *(interval(c, digits) for c in columns), *(difference(ours, c, digits) for c in others)]


def main() -> None:
    chains = run_all(chain_run, list(product(RELEVANT, METHODS, range(2 * SEEDS))))
    chunks = run_all(chunking_run, list(product(METHODS, range(SEEDS))))
    by_relevant = {count: [run for run in chains if run["relevant"] == count] for count in RELEVANT}
    settings = {f"chains, {count} relevant": runs for count, runs in by_relevant.items()}
    scores = [["Data", *METHODS, *(f"MaxEnDNet − {method}" for method in METHODS[:-1])]]
    scores += [_score_row(name, [_scores(runs, m) for m in METHODS], 1) for name, runs in settings.items()]
    scores.append(_score_row("chunking", [_scores(chunks, method) for method in METHODS], 2))
    for place, share in enumerate(KEPT):
        columns = [[run["pruned"][place] for run in chunks if run["method"] == m] for m in METHODS]
        scores.append(_score_row(f"chunking, {share:.0%} of the weights kept", columns, 2))
    selection = [
        ["Data", "Method", "C", "λ", "Inside the grid", "Variances 5% above 1/λ", "Margin error", "KL"]
    ]
    for name, runs in (*list(settings.items())[:2], ("chunking", chunks)):
        selection += [_selection_row(name, runs, method) for method in ("M3N", "L1", "MaxEnDNet")]
    _draw(by_relevant)
    for run in (*chains, *chunks):
        del run["dev grid"]
    record("laplace", {"scores": scores, "selection": selection}, {"chains": chains, "chunking": chunks})
