"""Measure on dev data how much each further annotated corpus helps when it is added to EWT.

The models are linear, because an encoder would take hours for each row.

Usage: python benchmarks/annotation.py [--quick] [roles] [trees]
"""

from collections import Counter
from collections.abc import Callable
from typing import Any

from common import ROOT, built_corpus, ewt, run_parts
from recording import record

import nlpstruct
from nlpstruct.metrics import score_roles

OPTIONS: dict[str, Any] = {"epochs": 4, "batch": 8, "margin": 1.5}
RARE = 5
"""A roleset is rare if EWT's train split has it fewer times than this."""


def with_rolesets(
    sentences: list[nlpstruct.Sentence], wanted: Callable[[str | None], bool]
) -> list[nlpstruct.Sentence]:
    copies = [sentence.copy() for sentence in sentences]
    for sentence in copies:
        if sentence.frames is not None:
            sentence.frames = [frame for frame in sentence.frames if wanted(frame.roleset)]
    return copies


def roles() -> None:
    """Score roles with gold tokens, predicates and rolesets, and with predicted tags and trees."""
    train, dev = (nlpstruct.read(ewt(split)) for split in ("train", "dev"))
    counts = Counter(frame.roleset for sentence in train for frame in sentence.frames or ())
    rare = with_rolesets(dev, lambda roleset: counts[roleset] < RARE)
    rolesets = ROOT / "build" / "ewt" / "rolesets.json"
    table: list[list[object]] = [
        ["Added", "Roles F1", "F1 on rolesets that occur fewer than five times in EWT's training split"]
    ]
    for name in ("", "masc-roles", "frame-examples"):
        added = nlpstruct.read(built_corpus(name)) if name else []
        nlp = nlpstruct.train("srl", train + added, copy="parsing", rolesets=rolesets, **OPTIONS)
        outputs = ((gold, list(nlp.annotate(gold, keep=["predicates"]))) for gold in (dev, rare))
        table.append([f"`{name}`" if name else "nothing", *(score_roles(*pair)["f1"] for pair in outputs)])
    record("annotation-roles", {"scores": table})


def trees() -> None:
    """Score trees with gold tokens and predicted tags."""
    names, train = ("atis", "eslspok"), nlpstruct.read(ewt("train"))
    devs = [ewt("dev"), *(built_corpus(name, "-dev") for name in names)]
    table = [["Added", "LAS on EWT", "On Atis", "On ESLSpok"]]
    for name in ("", *names):
        added = nlpstruct.read(built_corpus(name)) if name else []
        nlp = nlpstruct.train("parsing", train + added, keep="tagging", **OPTIONS)
        results = (nlpstruct.evaluate(nlp, nlpstruct.read(dev), tasks=["parsing"]) for dev in devs)
        table.append(
            [f"`{name}`" if name else "nothing", *(result.scores["parsing"]["las"] for result in results)]
        )
    record("annotation-trees", {"scores": table})


if __name__ == "__main__":
    run_parts({"roles": roles, "trees": trees})
