"""Train the parser on partial trees, comparing random words with whole sentences, for docs/experiments.md."""

import random
from multiprocessing import get_context

from common import IMAGES, WORK, ewt, print_row
from matplotlib.figure import Figure

import nlpstruct
from nlpstruct.task import Run, task_class

SHARES = (10, 25, 50, 75, 100)
TAGGED = WORK / "experiments" / "tagged"


def write_predicted_tags() -> None:
    """Write the splits with predicted tags. Each half of train is tagged by a model trained on the other."""
    TAGGED.mkdir(parents=True, exist_ok=True)
    train = nlpstruct.read(ewt("train"))
    halves = train[: len(train) // 2], train[len(train) // 2 :]
    taggers = [nlpstruct.train(["tagging"], half, margin=1.5, epochs=5) for half in halves[::-1]]
    tagged = [s for tagger, half in zip(taggers, halves, strict=True) for s in tagger.annotate(half)]
    nlpstruct.write(tagged, TAGGED / "train.conllu")
    for split in ("dev", "test"):
        nlpstruct.write(
            nlpstruct.load("en-fast", "tagging").annotate(nlpstruct.read(ewt(split))),
            TAGGED / f"{split}.conllu",
        )


def train_and_score(job: tuple[str, int]) -> float:
    """Return the test LAS after training on a share of the heads with their labels."""
    unit, share = job
    train, dev, test = (nlpstruct.read(TAGGED / f"{split}.conllu") for split in ("train", "dev", "test"))
    rng, budget = random.Random(0), sum(map(len, train)) * share // 100
    if unit == "words":
        words = [(sentence, i) for sentence in train for i in range(len(sentence))]
        for sentence, i in rng.sample(words, len(words) - budget):
            sentence.heads[i] = sentence.deprels[i] = None
    else:
        for sentence in rng.sample(train, len(train)):
            if budget <= 0:
                task_class("parsing").erase(sentence, Run())
            budget -= len(sentence)
    model = nlpstruct.train(["parsing"], train, dev, margin=1.5, epochs=8, batch=4, keep=["tagging"])
    return float(
        nlpstruct.evaluate(model, test, tasks=["parsing"], keep=["tagging"]).scores["parsing"]["las"]
    )


def main() -> None:
    write_predicted_tags()
    jobs = [
        (unit, share)
        for share in SHARES
        for unit in ("words", "sentences")
        if (unit, share) != ("sentences", 100)
    ]
    with get_context("spawn").Pool(2) as pool:
        scores = dict(zip(jobs, pool.map(train_and_score, jobs, 1), strict=True))
    scores["sentences", 100] = scores["words", 100]
    figure = Figure((5, 3.2), layout="constrained")
    axes = figure.subplots()
    print_row("heads kept", *(f"{share}%" for share in SHARES))
    for unit, label in (("words", "words at random"), ("sentences", "whole sentences")):
        curve = [scores[unit, share] for share in SHARES]
        print_row(label, *curve)
        axes.plot(SHARES, curve, "o-", label=label)
    axes.set(xlabel="heads annotated (%)", ylabel="LAS, EWT test")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(IMAGES / "partial.png", dpi=90)
