"""Compare local with global training on an encoder, for docs/experiments.md."""

import random
from statistics import fmean
from typing import Any

from common import ENCODER, QUICK, ewt
from recording import record
from seeds import SEEDS, difference, interval, run_all

import nlpstruct

SENTENCES, EPOCHS = (10, 1) if QUICK else (1000, 5)
SCORED = {
    "chunking": ("chunks, F1", "f1", []),
    "parsing": ("arcs, UAS", "uas", []),
    "srl": ("roles, F1", "f1", ["tagging", "parsing", "predicates"]),
}
"""For each task, its title, the name of its score and the gold layers that it is given."""


def train_on_an_encoder(local: bool, seed: int) -> dict[str, Any]:
    """Train all tasks jointly. Without dev data, every run has the same examples and number of updates."""
    sample = random.Random(seed).sample(nlpstruct.read(ewt("train")), SENTENCES)
    options: dict[str, Any] = {"trainer": "local", "scores": "softmax"} if local else {"trainer": "crf"}
    options |= {"encoder": "small" if QUICK else ENCODER, "epochs": EPOCHS}
    nlp = nlpstruct.train("chunking,srl", sample, keep="tagging,parsing", seed=seed, **options)
    # Only the encoder's heads are compared, by their most probable output.
    predicates, arguments = nlp.model.task("srl").predictors
    for predictor in (predicates, arguments):
        vars(predictor.scorer)["linear"] = None
    vars(arguments.step)["threshold"] = None
    gold, result = nlpstruct.read(ewt("test"))[::2], {"local": local, "seed": seed}
    for task, (_, key, keep) in SCORED.items():
        result[task] = nlpstruct.evaluate(nlp, gold, tasks=[task], keep=keep).scores[task][key]
        if local:
            alone = nlpstruct.evaluate(nlp, gold, tasks=[task], keep=keep, inference=False).scores[task]
            result |= {f"{task} alone": alone[key], f"{task} kappa": alone["illegal"] / alone["outputs"]}
    return result


def main() -> None:
    runs = run_all(train_on_an_encoder, [(local, seed) for seed in range(SEEDS) for local in (True, False)])
    local, joint = runs[::2], runs[1::2]
    table = [["Task", "κ", "LO", "L+I", "CRF", "L+I − LO", "CRF − L+I"]]
    for task, (title, _, _) in SCORED.items():
        lo = [run[f"{task} alone"] for run in local]
        li, crf = ([run[task] for run in own] for own in (local, joint))
        kappa = f"{fmean(run[f'{task} kappa'] for run in local):.2f}"
        table.append([title, kappa, *map(interval, (lo, li, crf)), difference(li, lo), difference(crf, li)])
    record("encoder", {"scores": table}, runs)
