"""Measure calibration, joint decoding and the options' cost, for docs/confidence.md and docs/constraints.md.

Usage: python benchmarks/confidence.py
"""

import time
from statistics import median
from typing import Any

from common import IMAGES, ewt, print_row
from matplotlib.figure import Figure

import nlpstruct
from nlpstruct.metrics import paired_test
from nlpstruct.metrics.confidence import judge_trees, precision_curve, summarise_confidence
from nlpstruct.metrics.report import RoleMetric

ROUNDS = 5
OPTIONS: dict[str, dict[str, Any]] = {
    "none": {},
    "--joint": {"joint": True},
    "--confidence": {"confidence": True},
    "one subject a verb": {"constraints": {"parsing": {"at_most": {"nsubj|csubj": 1}}}},
}


def calibration() -> None:
    gold, nlp = nlpstruct.read(ewt("test")), nlpstruct.load(confidence=True)
    system = list(nlp.annotate(gold))
    figure = Figure((5, 3.2), layout="constrained")
    axes = figure.subplots()
    print_row("decision", "count", "calibration error", "precision with 50% kept", "80%", "90%", "100%")
    decisions = {"whole trees": judge_trees(gold, system)}
    for task in map(nlp.model.task, nlp.tasks):
        decisions |= {kind: judged for kind, (_, judged) in task.judge_confidences(gold, system).items()}
    for kind, judged in decisions.items():
        row, curve = summarise_confidence(judged), precision_curve(judged)
        print_row(kind, f"{row['count']:,}", f"{row['calibration_error']:.3f}", *row["precision"].values())
        axes.plot(
            range(5, 101), [curve[len(curve) * share // 100 - 1] for share in range(5, 101)], label=kind
        )
    axes.set(xlabel="most confident decisions kept (%)", ylabel="precision (%), EWT test")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(IMAGES / "confidence.png", dpi=90)


def joint() -> None:
    print_row("split", "roles F1", "with --joint", "p")
    for split in ("dev", "test"):
        gold = nlpstruct.read(ewt(split))
        results = [
            nlpstruct.evaluate(nlpstruct.load(joint=flag), gold, tasks=["srl"]) for flag in (False, True)
        ]
        test = paired_test(*(RoleMetric().counts(gold, result.system)["f1"] for result in results))
        print_row(split, *(f"{result.scores['srl']['f1']:.2f}" for result in results), f"{test.p:.2f}")


def costs() -> None:
    texts = [sentence.text for sentence in nlpstruct.read(ewt("dev"))]
    pipelines = {name: nlpstruct.load(**options) for name, options in OPTIONS.items()}
    seconds: dict[str, list[float]] = {name: [] for name in pipelines}
    for _ in range(ROUNDS + 1):
        for name, nlp in pipelines.items():
            started = time.perf_counter()
            sum(1 for _ in nlp.pipe(texts))
            seconds[name].append(time.perf_counter() - started)
    print_row("option", "time, as a ratio to none")
    for name, times in seconds.items():
        print_row(name, f"{median(times[1:]) / median(seconds['none'][1:]):.2f}")


if __name__ == "__main__":
    calibration()
    joint()
    costs()
