"""The experiments on hidden states in chains and chunkers."""

from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

import pandas as pd
import plots
from common import IMAGES, QUICK, conll2000
from comparing import TOLERANCE, compare, corpus_flags, measurements, select
from recording import record
from seeds import SEEDS, difference, interval, run_all

import nlpstruct
from nlpstruct import Sentence
from nlpstruct.estimators import SequenceLabeler
from nlpstruct.learning.settings import CONVERGING_EPOCHS, Settings
from nlpstruct.training.comparison.data import Data, prepare
from nlpstruct.training.fitting import dev_measure, fit_step

LATENT = {"crf": "partially observed CRF", "m3n": "latent structural SVM", "pomen": "PoMEN"}
FEW_SENTENCES, FEWER_SENTENCES = (8, 8) if QUICK else (500, 300)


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
    _draw_chains(rows)
    record("hidden-chains", {"accuracy": table}, measurements(rows, rows.columns))


def _draw_chains(rows: Any) -> None:
    figure, panels = plots.panels(2, "accuracy (%)")
    for axes, (problem, runs) in zip(panels, rows.groupby("problem", sort=False), strict=True):
        curves = {
            method: [select(own, "accuracy", hidden=states) for states in (1, 4)]
            for method, own in runs.groupby("method", sort=False)
        }
        plots.curves(axes, ["no states", "4 states"], curves, title=problem, xmargin=0.2)
    panels[0].legend(fontsize="small")
    figure.savefig(IMAGES / "hidden-chains.png")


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


@cache
def _chunks() -> Data:
    train, test = (nlpstruct.read(conll2000(split)) for split in ("train", "test"))
    return prepare("chunking", train, None, test, "en-fast")


def _window_features(sentence: Sentence) -> list[dict[str, Any]]:
    words, tags = (["^", *column, "$"] for column in (map(str.lower, sentence.words), sentence.xpos))
    return [
        {"bias": 1.0, "suffix": sentence.words[i][-3:]}
        | {f"word{n}": words[i + n] for n in range(3)}
        | {f"tag{n}": tags[i + n] for n in range(3)}
        for i in range(len(sentence))
    ]


def pomen_without_dev(model: str, converges: bool, states: int, seed: int) -> float:
    """Train PoMEN with its default C and no dev data, and return its score on the test file."""
    data, tolerance = _chunks(), TOLERANCE if converges else None
    train = data.subset(FEWER_SENTENCES, seed)
    if model == "`SequenceLabeler`":
        labeler = SequenceLabeler(trainer="pomen", hidden=states, tolerance=tolerance, seed=seed)
        labeler.set_params(epochs=2 if QUICK else None)
        (x, y), test = (
            (list(map(_window_features, part)), [s.chunk_tags for s in part]) for part in (train, data.test)
        )
        return 100 * labeler.fit(x, y).score(*test)
    settings = Settings("pomen", seed=seed, hidden=states, tolerance=tolerance)
    if converges or QUICK:
        settings = replace(settings, epochs=2 if QUICK else CONVERGING_EPOCHS)
    predictor = data.new_task(train, rich=True).main_predictor
    outcome = fit_step(predictor, train, (), settings, features=["spelling"] if "spelling" in model else [])
    measure = dev_measure(predictor, data.test, inference=True)
    assert measure is not None
    return measure(outcome.scorer.quantised())


def pomen_defaults() -> None:
    table, kept = [["Model", "Trained", "No states", "2 states", "2 states − none"]], []
    models = ("chunker, all features", "chunker, spelling", "`SequenceLabeler`")
    for model, converges in product(models, (False, True)):
        without, within = (
            run_all(pomen_without_dev, [(model, converges, states, seed) for seed in range(SEEDS)])
            for states in (1, 2)
        )
        trained = "to convergence" if converges else "for the default epochs"
        table.append([model, trained, interval(without), interval(within), difference(within, without)])
        kept.append([model, trained, without, within])
    record("pomen-defaults", {"scores": table}, kept)
