"""Parsing from partly annotated trees, for docs/experiments.md: words at random against whole sentences."""

import random
from multiprocessing import get_context
from pathlib import Path

from common import WORK, ewt, print_row
from matplotlib.figure import Figure

import nlpstruct
from nlpstruct.task import Run, task_class

SHARES = (10, 25, 50, 75, 100)
TAGGED = WORK / "experiments" / "tagged"


def tag_once() -> None:
    """Give the trees predicted tags: each half of the training data from a tagger that learned the other."""
    TAGGED.mkdir(parents=True, exist_ok=True)
    train = nlpstruct.read(ewt("train"))
    halves = train[: len(train) // 2], train[len(train) // 2 :]
    taggers = [nlpstruct.train(["tagging"], half, margin=1.5, epochs=5) for half in halves[::-1]]
    tagged = [s for tagger, half in zip(taggers, halves, strict=True) for s in tagger.annotate(half)]
    nlpstruct.write(tagged, TAGGED / "train.conllu")
    for split in ("dev", "test"):
        nlpstruct.write(
            nlpstruct.load(tasks="tagging").annotate(nlpstruct.read(ewt(split))), TAGGED / f"{split}.conllu"
        )


def attachment(job: tuple[str, int]) -> float:
    """LAS on the test split, after training on a share of the heads with their labels."""
    unit, share = job
    train, dev, test = (nlpstruct.read(TAGGED / f"{split}.conllu") for split in ("train", "dev", "test"))
    chance, wanted = random.Random(0), sum(map(len, train)) * share // 100
    if unit == "words":
        words = [(sentence, i) for sentence in train for i in range(len(sentence))]
        for sentence, i in chance.sample(words, len(words) - wanted):
            sentence.heads[i] = sentence.deprels[i] = None
    else:
        for sentence in chance.sample(train, len(train)):
            if wanted <= 0:
                task_class("parsing").erase(sentence, Run())
            wanted -= len(sentence)
    model = nlpstruct.train(["parsing"], train, dev, margin=1.5, epochs=8, batch=4, keep=["tagging"])
    return float(
        nlpstruct.evaluate(model, test, tasks=["parsing"], keep=["tagging"]).scores["parsing"]["las"]
    )


def main(images: Path) -> None:
    tag_once()
    jobs = [
        (unit, share)
        for share in SHARES
        for unit in ("words", "sentences")
        if (unit, share) != ("sentences", 100)
    ]
    with get_context("spawn").Pool(2) as pool:
        scores = dict(zip(jobs, pool.map(attachment, jobs, 1), strict=True))
    scores["sentences", 100] = scores["words", 100]
    figure = Figure((5, 3.2), layout="constrained")
    axes = figure.subplots()
    print_row("heads kept", *(f"{share}%" for share in SHARES))
    for unit, label in (("words", "words at random"), ("sentences", "whole sentences")):
        print_row(label, *(curve := [scores[unit, share] for share in SHARES]))
        axes.plot(SHARES, curve, "o-", label=label)
    axes.set(xlabel="heads annotated (%)", ylabel="LAS, EWT test")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(images / "partial.png", dpi=90)
