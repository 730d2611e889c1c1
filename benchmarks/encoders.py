"""Compare local with global training on an encoder, for docs/experiments.md."""

import random
from itertools import product
from statistics import fmean
from typing import Any

from common import ENCODER, QUICK, ewt
from recording import record
from seeds import SEEDS, difference, interval, run_all

import nlpstruct

SENTENCES, EPOCHS = (10, 1) if QUICK else (1000, 5)
PAIRS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "margin": ({"trainer": "local"}, {"trainer": "ibt"}),
    "likelihood": ({"trainer": "local", "scores": "softmax"}, {"trainer": "crf"}),
}
SCORED = {
    "chunking": ("chunks, F1", "f1", []),
    "parsing": ("arcs, UAS", "uas", []),
    "srl": ("roles, F1", "f1", ["tagging", "parsing", "predicates"]),
}
"""For each task, its title, the name of its score and the gold layers that it is given."""


def train_on_an_encoder(objective: str, local: bool, seed: int) -> dict[str, Any]:
    """Train all tasks jointly. Without dev data, every run has the same examples and number of updates."""
    sample = random.Random(seed).sample(nlpstruct.read(ewt("train")), SENTENCES)
    options = PAIRS[objective][not local].copy()
    options |= {"encoder": "small" if QUICK else ENCODER, "epochs": EPOCHS}
    nlp = nlpstruct.train("chunking,srl", sample, keep="tagging,parsing", seed=seed, **options)
    # Only the encoder's heads are compared, by their best output, since the hinge loss gives no marginals.
    predicates, arguments = nlp.model.task("srl").predictors
    for predictor in (predicates, arguments):
        vars(predictor.scorer)["linear"] = None
    vars(arguments.step)["threshold"] = None
    gold, result = nlpstruct.read(ewt("test")), {"objective": objective, "local": local, "seed": seed}
    for task, (_, key, keep) in SCORED.items():
        result[task] = nlpstruct.evaluate(nlp, gold, tasks=[task], keep=keep).scores[task][key]
        if local:
            alone = nlpstruct.evaluate(nlp, gold, tasks=[task], keep=keep, inference=False).scores[task]
            result |= {f"{task} alone": alone[key], f"{task} kappa": alone["illegal"] / alone["outputs"]}
    return result


def main() -> None:
    jobs = [
        (objective, local, seed) for seed in range(SEEDS) for objective in PAIRS for local in (True, False)
    ]
    runs = run_all(train_on_an_encoder, jobs)
    table = [
        ["Objective", "Task", "κ", "LO", "L+I", "Trained with inference", "L+I − LO", "Trained with − L+I"]
    ]
    for objective, task in product(PAIRS, SCORED):
        local, joint = (
            [r for r in runs if (r["objective"], r["local"]) == (objective, own)] for own in (True, False)
        )
        lo, li, trained = (
            [r[f"{task} alone"] for r in local],
            [r[task] for r in local],
            [r[task] for r in joint],
        )
        kappa = f"{fmean(run[f'{task} kappa'] for run in local):.2f}"
        scores = *map(interval, (lo, li, trained)), difference(li, lo), difference(trained, li)
        table.append([objective, SCORED[task][0], kappa, *scores])
    record("encoder", {"scores": table}, runs)
