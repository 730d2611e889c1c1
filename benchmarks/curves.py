"""LO, L+I and IBT on real data: noun phrases by training size, and roles by the number of features."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import product

import numpy as np
import plots
from common import IMAGES, QUICK, ewt_constituents
from comparing import compare, measurements, noun_phrases, select
from recording import record
from seeds import SEEDS, difference, interval, run_all

import nlpstruct
from nlpstruct import Sentence
from nlpstruct.arrays import Indices, Scores, offsets_of
from nlpstruct.learning import Settings, fit
from nlpstruct.scoring import Head, Problem, Scorer
from nlpstruct.scoring.linear.sparse import SparseProblem, SparseRows, SparseScorer, WeightTable
from nlpstruct.task import Run
from nlpstruct.tasks.srl.features import CONSTITUENTS
from nlpstruct.training.comparison.data import Data, prepare
from nlpstruct.training.fitting import dev_measure

METHODS = {"lo": "LO", "l+i": "L+I", "ibt": "IBT"}
SIZES = "4,8" if QUICK else "30,100,300,1000,3000,all"
SENTENCES = 8 if QUICK else 3000
FEATURE_COUNTS = (30, 100) if QUICK else (30, 100, 300, 1000, 3000, 10_000, 30_000, 100_000)
_TEMPLATES = Head(features=[template for group in CONSTITUENTS.values() for template in group], bits=31)


def _cells(columns: Sequence[Sequence[float]]) -> list[str]:
    lo, li, ibt = columns
    return [*map(interval, columns), difference(li, lo), difference(ibt, li)]


def sizes() -> None:
    files = "--train", noun_phrases("train"), "--test", noun_phrases("test")
    grid = f"--methods={','.join(METHODS)}", f"--sizes={SIZES}", "--features=all", "--features=spelling"
    rows = compare("sizes-chunking", "chunking", *files, *grid)
    table = [["Features", "Sentences", *METHODS.values(), "L+I − LO", "IBT − L+I"]]
    figure, panels = plots.panels(2, "F1 on noun phrases")
    for axes, (features, runs) in zip(panels, rows.groupby("features"), strict=True):
        counts = sorted(set(runs["size"]))
        scores = {name: [select(runs, method=m, size=size) for size in counts] for m, name in METHODS.items()}
        plots.curves(
            axes, counts, scores, xscale="log", xlabel="training sentences", title=f"features: {features}"
        )
        for place in sorted({0, len(counts) // 2 - 1, len(counts) - 1}):
            table.append([features, f"{counts[place]:,}", *_cells([own[place] for own in scores.values()])])
    panels[0].legend()
    figure.savefig(IMAGES / "sizes.png")
    record("sizes", {"scores": table}, measurements(rows, ["features", "size", "method", "seed", "score"]))


@cache
def _roles() -> Data:
    train, dev, test = (nlpstruct.read(ewt_constituents(split)) for split in ("train", "dev", "test"))
    return prepare("srl", train, dev, test, "en-fast", {"candidates": "constituents"})


def _with_features(problem: Problem, kept: Indices) -> SparseProblem:
    """Describe each candidate by those of its features whose hashes are among the sorted `kept`."""
    hashes = _TEMPLATES.slots(problem.items["labels"])
    places = kept.searchsorted(hashes)
    found = kept.take(places, mode="clip") == hashes
    rows = SparseRows(
        offsets_of(found.sum(1).tolist()), places[found].astype(np.int32), np.ones(found.sum(), np.float32)
    )
    return SparseProblem(problem.structure, {}, problem.allowed, problem.compatible, rows=rows)


class _OnKeptFeatures:
    def __init__(self, scorer: Scorer, kept: Indices) -> None:
        self._scorer, self._kept = scorer, kept

    def score(self, problem: Problem) -> Scores:
        return self._scorer.score(_with_features(problem, self._kept))


def roles_run(seed: int) -> dict[str, list[float]]:
    """Return each method's test score with each number of the training data's commonest features."""
    data = _roles()
    train: list[Sentence] = data.subset(SENTENCES, seed)
    predictor = data.new_task(train).main_predictor
    problems = [predictor.build_problem([sentence], Run()) for sentence in train]
    hashes, counts = np.unique(
        np.vstack([_TEMPLATES.slots(p.items["labels"]) for p in problems]), return_counts=True
    )
    measures = {
        (name, inference): dev_measure(predictor, split, inference)
        for (name, split), inference in product({"dev": data.dev, "test": data.test}.items(), (False, True))
    }
    scores: dict[str, list[float]] = {name: [] for name in METHODS.values()} | {"seen": [len(hashes)]}
    for count in FEATURE_COUNTS:
        kept = np.sort(hashes[np.argsort(-counts, kind="stable")[:count]])

        def measure(split: str, inference: bool, scorer: Scorer, kept: Indices = kept) -> float:
            score = measures[split, inference]
            assert score is not None
            return score(_OnKeptFeatures(scorer, kept))

        initial = SparseScorer({"labels": WeightTable(len(kept), len(predictor.step.columns))}, 1.0)
        described = [_with_features(problem, kept) for problem in problems]
        for trainer, names in (("local", ("LO", "L+I")), ("ibt", ("IBT",))):
            settings = Settings(trainer, 1 if QUICK else Settings.epochs, seed=seed)
            scorer = fit(initial, described, settings, partial(measure, "dev", trainer == "ibt")).scorer
            for name in names:
                scores[name].append(measure("test", name != "LO", scorer))
    return scores


def feature_counts() -> None:
    runs = run_all(roles_run, [(seed,) for seed in range(SEEDS)])
    scores = {name: list(zip(*(run[name] for run in runs), strict=True)) for name in METHODS.values()}
    table = [["Features", *scores, "L+I − LO", "IBT − L+I"]]
    for place, count in enumerate(FEATURE_COUNTS):
        table.append([f"{count:,}", *_cells([own[place] for own in scores.values()])])
    figure, [axes] = plots.panels(1, "F1 on roles")
    plots.curves(axes, FEATURE_COUNTS, scores, xscale="log", xlabel="number of features")
    axes.legend()
    figure.savefig(IMAGES / "feature-counts.png")
    record("feature-counts", {"scores": table}, runs)
