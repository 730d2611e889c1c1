"""Run the experiments of docs/experiments.md. Each writes benchmarks/results/PART.json, and some a plot.

Usage: python benchmarks/experiments.py [--quick] [PART ...]

Finished runs are kept in build/experiments, so delete that after changing the engine. $JOBS is the number of
processes.
"""

import shutil
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

import encoders
import laplace
import pandas as pd
import partial
from common import IMAGES, QUICK, conll2000, ewt, run, run_parts
from recording import record
from seeds import FOLDER, JOBS, SEEDS, difference, half_width, interval
from timing import timed, use_one_core

import nlpstruct
from nlpstruct.comparison.bounds import global_bound, local_bound, min_informative_size
from nlpstruct.comparison.data import prepare
from nlpstruct.comparison.synthetic_data import POSITIONS
from nlpstruct.learning.settings import CONVERGING_EPOCHS, Settings
from nlpstruct.training.fitting import fit_step

TRAINERS = ("ibt", "crf", "m3n", "maxendnet")
TASKS = {"tagging": "tags, accuracy", "chunking": "chunks, F1", "parsing": "arcs, UAS", "srl": "roles, F1"}
FEATURE_SETS = {
    "chunking": ("all", "words,spelling", "words", "spelling"),
    "srl": ("all", "path,position", "borders,position", "position"),
    "parsing": ("all", "tags,neighbours", "words", "tags"),
}
"""Each task's feature sets, from the richest to the poorest."""
LATENT = {"crf": "partially observed CRF", "m3n": "latent structural SVM", "pomen": "PoMEN"}
SENTENCES, FEW_SENTENCES = (8, 8) if QUICK else (1000, 500)
TOLERANCE = 0.5 if QUICK else 0.05


def compare(name: str, task: str, *flags: object) -> Any:
    """Run `nlpstruct compare`, and return its rows as a DataFrame."""
    limits = ["--epochs", 1] if QUICK else []
    run("compare", task, *flags, *limits, "--seeds", SEEDS, "--jobs", JOBS, "-o", FOLDER / name)
    return pd.read_csv(FOLDER / name / "results.csv")


def select(rows: Any, column: str = "score", **conditions: object) -> list[float]:
    """Return a column of the rows that meet the conditions, in the order of their seeds."""
    for name, value in conditions.items():
        rows = rows[rows[name] == value]
    return list(rows.sort_values("seed")[column])


def measurements(rows: Any, columns: Sequence[str]) -> list[list[Any]]:
    return [list(columns), *rows[list(columns)].astype(object).fillna("").to_numpy().tolist()]


def corpus_flags(task: str) -> list[object]:
    if task == "chunking":
        return ["--train", conll2000("train"), "--test", conll2000("test")]
    return ["--train", ewt("train"), "--dev", ewt("dev"), "--test", ewt("test")]


def noun_phrases(split: str) -> Path:
    sentences = nlpstruct.read(conll2000(split))
    for sentence in sentences:
        sentence.chunks = [chunk for chunk in sentence.chunks or () if chunk.label == "NP"]
    path = FOLDER / f"np-{split}.conll2000"
    nlpstruct.write(sentences, path)
    return path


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
    times, results = [["Step", *(f"`{name}`" for name in TRAINERS[1:])]], []
    for task, title in TASKS.items():
        flags = ["--methods", ",".join(f"{name}+rich" for name in TRAINERS), "--sizes", SENTENCES]
        if task == "parsing":
            flags += ["--order", 1]
        results.append(rows := compare(f"trainers-{task}", task, *corpus_flags(task), *flags))
        ibt, *others = (select(rows, method=f"{name}+rich") for name in TRAINERS)
        leads = (difference(other, ibt, 2) for other in others)
        scores.append([title, interval(ibt, 2), *leads, difference(others[-1], others[-2], 2)])
        seconds = (rows.seconds / rows.epochs).groupby(rows.method).mean()
        times.append(
            [title, *(f"{seconds[f'{name}+rich'] / seconds['ibt+rich']:.1f}" for name in TRAINERS[1:])]
        )
    kept = measurements(pd.concat(results), ["task", "method", "seed", "score", "dev_score", "epochs", "gap"])
    record("trainers", {"scores": scores, "times": times}, kept)


def hidden_chains() -> None:
    rows = compare("hidden-chains", "synthetic", "--hidden", 4, "--sizes", 2 if QUICK else 100)
    table = [
        [
            "Method",
            "xor, no states",
            "xor, 4 states",
            "memory, no states",
            "memory, 4 states",
            "The same − `crf`",
        ]
    ]
    crf = select(rows, "accuracy", method="crf", problem="memory", hidden=4)
    for method, runs in rows.groupby("method", sort=False):
        columns = [
            select(runs, "accuracy", problem=p, hidden=k) for p, k in product(("xor", "memory"), (1, 4))
        ]
        table.append(
            [method, *map(interval, columns), "" if method == "crf" else difference(columns[-1], crf)]
        )
    record("hidden-chains", {"accuracy": table}, measurements(rows, rows.columns))


def _latent_chunkers(*flags: object) -> Any:
    methods = ",".join(f"{name}+rich" for name in LATENT)
    return compare(
        "latent",
        "chunking",
        *corpus_flags("chunking"),
        "--sizes",
        FEW_SENTENCES,
        "--methods",
        methods,
        *flags,
    )


def hidden_chunking() -> None:
    rows = _latent_chunkers("--hidden=1,2", "--features=all", "--features=spelling")
    table = [["Features", "Method", "No states", "2 states", "2 states − none", "With 2 states, − the CRF"]]
    for name, method in product(("all", "spelling"), LATENT):
        without, within = (select(rows, features=name, method=f"{method}+rich", hidden=k) for k in (1, 2))
        crf = select(rows, features=name, method="crf+rich", hidden=2)
        leads = difference(within, without), "" if method == "crf" else difference(within, crf)
        table.append([name, LATENT[method], interval(without), interval(within), *leads])
    kept = measurements(rows, ["features", "method", "hidden", "seed", "score", "gap"])
    record("hidden-chunking", {"scores": table}, kept)


def convergence() -> None:
    table = [
        [
            "Model",
            "Trainer",
            "Gap, stopped early",
            "Gap, converged",
            "Epochs",
            "F1, converged",
            "− stopped early",
            "− `crf`",
        ]
    ]
    results = []
    for name, states in (("all", 1), ("spelling", 2)):
        flags = f"--features={name}", f"--hidden={states}"
        early, late = _latent_chunkers(*flags), _latent_chunkers(*flags, "--tolerance", TOLERANCE)
        results.append(late)
        for trainer in ("m3n", "pomen"):
            before, after = (rows[rows.method == f"{trainer}+rich"] for rows in (early, late))
            model = "all features" if states == 1 else "spelling, 2 states"
            shown = "maxendnet" if (trainer, states) == ("pomen", 1) else trainer
            progress = f"{before.gap.mean():.0%}", f"{after.gap.mean():.1%}", f"{after.epochs.mean():.0f}"
            leads = (
                difference(select(after), other, 2)
                for other in (select(before), select(early, method="crf+rich"))
            )
            table.append([model, f"`{shown}`", *progress, interval(select(after), 2), *leads])
    kept = measurements(
        pd.concat(results), ["features", "method", "hidden", "seed", "score", "gap", "epochs"]
    )
    record("convergence", {"scores": table}, kept)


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
            "trainers": trainers,
            "laplace": laplace.main,
            "hidden-chains": hidden_chains,
            "hidden-chunking": hidden_chunking,
            "convergence": convergence,
            "partial": partial.main,
            "encoder": encoders.main,
            "convergence-time": convergence_time,
        }
    )
