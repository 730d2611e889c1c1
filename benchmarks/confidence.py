"""Measure calibration, joint decoding and the options' cost, for docs/constraints.md.

Usage: python benchmarks/confidence.py [--quick] [calibration] [joint] [costs]
"""

import time
from statistics import median
from typing import Any

from common import IMAGES, QUICK, ewt, run_parts
from matplotlib.figure import Figure
from recording import record

import nlpstruct
from nlpstruct.metrics import paired_test
from nlpstruct.metrics.confidence import judge_trees, precision_curve, summarise_confidence
from nlpstruct.metrics.report import RoleMetric

ROUNDS = 1 if QUICK else 5
OPTIONS: dict[str, dict[str, Any]] = {
    "none": {},
    "`--joint`": {"joint": True},
    "`--confidence`": {"confidence": True},
    "a rule that allows one subject per verb": {"constraints": {"parsing": {"at_most": {"nsubj|csubj": 1}}}},
}


def calibration() -> None:
    gold, nlp = nlpstruct.read(ewt("test")), nlpstruct.load(tasks="chunking,srl", confidence=True)
    system = list(nlp.annotate(gold))
    figure = Figure((5, 3.2), layout="constrained")
    axes = figure.subplots()
    table = [["Decision", "Calibration error", "Precision with the surest 50% kept", "80%", "90%", "All"]]
    decisions = {"whole trees": judge_trees(gold, system)}
    for task in map(nlp.model.task, nlp.tasks):
        decisions |= {kind: judged for kind, (_, judged) in task.judge_confidences(gold, system).items()}
    for kind, judged in decisions.items():
        row, curve = summarise_confidence(judged), precision_curve(judged)
        table.append([kind, f"{row['calibration_error']:.3f}", *row["precision"].values()])
        axes.plot(
            range(5, 101),
            [curve[max(0, len(curve) * share // 100 - 1)] for share in range(5, 101)],
            label=kind,
        )
    axes.set(xlabel="most confident decisions kept (%)", ylabel="precision (%), EWT test")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(IMAGES / "confidence.png", dpi=90)
    record("calibration", {"scores": table})


def joint() -> None:
    table = [["EWT", "Roles F1", "With `--joint`", "p"]]
    for split in ("dev", "test"):
        gold = nlpstruct.read(ewt(split))
        results = [
            nlpstruct.evaluate(nlpstruct.load(joint=flag), gold, tasks=["srl"]) for flag in (False, True)
        ]
        test = paired_test(*(RoleMetric().counts(gold, result.system)["f1"] for result in results))
        shown = "< 0.001" if test.p < 0.001 else f"{test.p:.3f}"
        table.append([split, *(f"{result.scores['srl']['f1']:.2f}" for result in results), shown])
    record("joint", {"scores": table})


def costs() -> None:
    texts = [sentence.text for sentence in nlpstruct.read(ewt("dev"))]
    pipelines = {name: nlpstruct.load(**options) for name, options in OPTIONS.items()}
    seconds: dict[str, list[float]] = {name: [] for name in pipelines}
    for _ in range(ROUNDS + 1):
        for name, nlp in pipelines.items():
            started = time.perf_counter()
            sum(1 for _ in nlp.pipe(texts))
            seconds[name].append(time.perf_counter() - started)
    plain = median(seconds.pop("none")[1:])
    rows = [[name, f"{median(times[1:]) / plain:.1f}"] for name, times in seconds.items()]
    record("option-costs", {"times": [["Option", "Time, as a ratio to none"], *rows]})


if __name__ == "__main__":
    run_parts({"calibration": calibration, "joint": joint, "costs": costs})
