"""Run the experiments of docs/experiments.md. Each writes benchmarks/results/PART.json, and some a plot.

Usage: python benchmarks/experiments.py [--quick] [PART ...]

Finished runs are kept in build/experiments, so delete that after changing the engine. $JOBS is the number of
processes.
"""

import shutil
from statistics import fmean
from typing import Any

import curves
import encoders
import hidden_states
import laplace
import pandas as pd
import partial
import priors
from common import IMAGES, QUICK, conll2000, run_parts
from comparing import TOLERANCE, compare, corpus_flags, measurements, noun_phrases, select
from recording import record
from seeds import FOLDER, difference, half_width, interval
from timing import timed, use_one_core

import nlpstruct
from nlpstruct.learning.settings import CONVERGING_EPOCHS, Settings
from nlpstruct.training.comparison.bounds import global_bound, local_bound, min_informative_size
from nlpstruct.training.comparison.data import prepare
from nlpstruct.training.comparison.synthetic_data import POSITIONS
from nlpstruct.training.fitting import fit_step

TRAINERS = ("ibt", "crf", "m3n", "maxendnet")
TASKS = {"tagging": "tags, accuracy", "chunking": "chunks, F1", "parsing": "arcs, UAS", "srl": "roles, F1"}
FEATURE_SETS = {
    "chunking": ("all", "words,spelling", "words", "spelling"),
    "srl": ("all", "path,position", "borders,position", "position"),
    "parsing": ("all", "tags,neighbours", "words", "tags"),
}
"""Each task's feature sets, from the richest to the poorest."""
SENTENCES = 8 if QUICK else 1000


def synthetic() -> None:
    sizes = (10, 20) if QUICK else (100, 300, 1000, 3000, 10000)
    rows = compare("synthetic", "synthetic", "--sizes", ",".join(map(str, sizes)))
    rows["score"] = 100 * rows.output_error
    errors = [["κ, d", "Examples", "LO", "L+I", "IBT", "L+I − LO", "IBT − L+I"]]
    bounds = [
        [
            "κ",
            "Local bound",
            "LO's error per label",
            "Below 1 from",
            "Global bound",
            "IBT's error",
            "Below 1 from",
        ]
    ]
    for (kappa, d), runs in rows.groupby(["kappa", "dimensions"]):
        for size in sizes[::2]:
            lo, li, ibt = columns = [
                select(runs, method=method, size=size) for method in ("LO", "L+I", "IBT")
            ]
            errors.append(
                [
                    f"{kappa:g}, {d}",
                    f"{size:,}",
                    *map(interval, columns),
                    difference(li, lo),
                    difference(ibt, li),
                ]
            )
        bounds.append([f"{kappa:g}", *_bound_cells(runs[runs["size"] == sizes[-1]], d)])
    kept = measurements(rows, ["kappa", "size", "seed", "method", "output_error", "label_error"])
    record("synthetic", {"errors": errors, "bounds": bounds}, kept)
    for plot in (FOLDER / "synthetic").glob("*.png"):
        shutil.copy(plot, IMAGES)


def _bound_cells(runs: Any, d: int) -> list[str]:
    return [
        f"{runs.local_bound.mean():.2f}",
        f"{fmean(select(runs, 'label_error', method='LO')):.3f}",
        f"{round(min_informative_size(lambda m: local_bound(m, d, runs.hidden_error.mean())), -3):,}",
        f"{runs.global_bound.mean():.2f}",
        f"{fmean(select(runs, 'output_error', method='IBT')):.3f}",
        f"{round(min_informative_size(lambda m: global_bound(m, d, POSITIONS)), -3):,}",
    ]


def features() -> None:
    from matplotlib.figure import Figure

    table = [["Task", "Feature groups", "κ", "LO", "L+I", "IBT", "L+I − LO", "IBT − L+I"]]
    figure, results = Figure((6.5, 3.6), layout="constrained"), []
    axes = figure.subplots()
    for task, sets in FEATURE_SETS.items():
        files, title = corpus_flags(task), TASKS[task]
        if task == "chunking":
            files, title = (
                ["--train", noun_phrases("train"), "--test", noun_phrases("test")],
                "noun phrases, F1",
            )
        grid = "--methods=lo,l+i,ibt", f"--sizes={SENTENCES}", *(f"--features={name}" for name in sets)
        results.append(rows := compare(f"features-{task}", task, *files, *grid))
        points = []
        for name in sets:
            lo, li, ibt = columns = [select(rows, method=m, features=name) for m in ("lo", "l+i", "ibt")]
            kappa = f"{fmean(select(rows, 'kappa', features=name)):.2f}"
            differences = difference(li, lo), difference(ibt, li)
            table.append([title, name.replace(",", ", "), kappa, *map(interval, columns), *differences])
            leads = [a - b for a, b in zip(ibt, li, strict=True)]
            points.append((fmean(lo), fmean(leads), half_width(leads)))
        alone, gains, widths = zip(*sorted(points), strict=True)
        axes.errorbar(alone, gains, widths, marker="o", capsize=3, label=title)
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.set(xlabel="score of the local decisions alone; features are removed to the left")
    axes.set(ylabel="gain from training with inference")
    axes.legend()
    figure.savefig(IMAGES / "features.png", dpi=100)
    kept = measurements(pd.concat(results), ["task", "features", "method", "seed", "score", "kappa"])
    record("features", {"scores": table}, kept)


def trainers() -> None:
    scores = [["Step", "`ibt`", *(f"`{name}` − `ibt`" for name in TRAINERS[1:]), "`maxendnet` − `m3n`"]]
    results = []
    for task, title in TASKS.items():
        flags = ["--methods", ",".join(f"{name}+rich" for name in TRAINERS), "--sizes", SENTENCES]
        if task == "parsing":
            flags += ["--order", 1]
        results.append(rows := compare(f"trainers-{task}", task, *corpus_flags(task), *flags))
        ibt, *others = (select(rows, method=f"{name}+rich") for name in TRAINERS)
        leads = (difference(other, ibt, 2) for other in others)
        scores.append([title, interval(ibt, 2), *leads, difference(others[-1], others[-2], 2)])
    kept = measurements(pd.concat(results), ["task", "method", "seed", "score", "dev_score", "epochs", "gap"])
    record("trainers", {"scores": scores}, kept)


def convergence_time() -> None:
    """Time M3N on all of CoNLL-2000's training file, from the sentences to the weights, on one core."""
    use_one_core()
    train = nlpstruct.read(conll2000("train"))
    data = prepare("chunking", train, train[:1], train[:1], "en-fast")
    settings = Settings("m3n", CONVERGING_EPOCHS, tolerance=TOLERANCE)
    seconds, outcome = timed(
        lambda: fit_step(data.new_task(data.train).main_predictor, data.train, (), settings)
    )
    row = [f"{len(train):,}", outcome.epochs, f"{outcome.gap:.1%}", f"{seconds / 60:.1f}"]
    record("convergence-time", {"time": [["Sentences", "Epochs", "Duality gap", "Minutes"], row]})


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    run_parts(
        {
            "synthetic": synthetic,
            "features": features,
            "sizes": curves.sizes,
            "feature-counts": curves.feature_counts,
            "trainers": trainers,
            "priors": priors.main,
            "laplace": laplace.main,
            "hidden-chains": hidden_states.hidden_chains,
            "hidden-chunking": hidden_states.hidden_chunking,
            "pomen-defaults": hidden_states.pomen_defaults,
            "convergence": hidden_states.convergence,
            "partial": partial.main,
            "encoder": encoders.main,
            "convergence-time": convergence_time,
        }
    )
