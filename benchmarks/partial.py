"""Train the parser on partial trees, comparing random words with whole sentences, for docs/experiments.md."""

import random
from statistics import fmean

from common import IMAGES, QUICK, ewt
from recording import record
from seeds import FOLDER, SEEDS, difference, half_width, interval, run_all

import nlpstruct
from nlpstruct.task import Run, task_class

SHARES = (50, 100) if QUICK else (25, 50, 100)
UNITS = {"words": "Words at random", "sentences": "Whole sentences"}
SENTENCES, EPOCHS = (20, 1) if QUICK else (1000, 8)
TAGGED = FOLDER / "tagged"


def write_predicted_tags() -> None:
    """Write train and test with predicted tags. Each half of train is tagged by the other half's model."""
    TAGGED.mkdir(parents=True, exist_ok=True)
    train = nlpstruct.read(ewt("train"))
    halves = train[: len(train) // 2], train[len(train) // 2 :]
    taggers = [nlpstruct.train(["tagging"], half, margin=1.5, epochs=5, batch=4) for half in halves[::-1]]
    tagged = [s for tagger, half in zip(taggers, halves, strict=True) for s in tagger.annotate(half)]
    nlpstruct.write(tagged, TAGGED / "train.conllu")
    nlpstruct.write(
        nlpstruct.load("en-fast", "tagging").annotate(nlpstruct.read(ewt("test"))), TAGGED / "test.conllu"
    )


def train_on_partial_trees(unit: str, share: int, seed: int) -> float:
    """Return the test LAS after training on a share of the heads with their labels."""
    rng = random.Random(seed)
    train = rng.sample(nlpstruct.read(TAGGED / "train.conllu"), SENTENCES)
    budget = sum(map(len, train)) * share // 100
    if unit == "words":
        words = [(sentence, i) for sentence in train for i in range(len(sentence))]
        for sentence, i in rng.sample(words, len(words) - budget):
            sentence.heads[i] = sentence.deprels[i] = None
    else:
        for sentence in rng.sample(train, len(train)):
            if budget <= 0:
                task_class("parsing").erase(sentence, Run())
            budget -= len(sentence)
    model = nlpstruct.train(
        ["parsing"], train, margin=1.5, epochs=EPOCHS, batch=4, keep=["tagging"], seed=seed
    )
    test = nlpstruct.read(TAGGED / "test.conllu")
    return float(
        nlpstruct.evaluate(model, test, tasks=["parsing"], keep=["tagging"]).scores["parsing"]["las"]
    )


def main() -> None:
    from matplotlib.figure import Figure

    if QUICK or not (TAGGED / "test.conllu").exists():
        write_predicted_tags()
    # With all heads annotated, the two ways of choosing are the same run.
    points = [(unit, share) for unit in UNITS for share in SHARES if (unit, share) != ("sentences", 100)]
    jobs = [(*point, seed) for point in points for seed in range(SEEDS)]
    results = dict(zip(jobs, run_all(train_on_partial_trees, jobs), strict=True))
    words, sentences = curves = [
        [
            [results[unit if share < 100 else "words", share, seed] for seed in range(SEEDS)]
            for share in SHARES
        ]
        for unit in UNITS
    ]
    table = [["Heads annotated", *UNITS.values(), "Words − sentences", "Words − all heads"]]
    for share, own, other in zip(SHARES, words, sentences, strict=True):
        leads = [difference(own, other), difference(own, words[-1])] if share < 100 else ["", ""]
        table.append([f"{share}%", interval(own), interval(other), *leads])
    record("partial", {"scores": table}, [[*job, round(score, 2)] for job, score in results.items()])
    figure = Figure((5, 3.2), layout="constrained")
    axes = figure.subplots()
    for label, curve in zip(UNITS.values(), curves, strict=True):
        axes.errorbar(SHARES, list(map(fmean, curve)), list(map(half_width, curve)), marker="o", label=label)
    axes.set(xlabel="heads annotated (%)", ylabel="LAS, EWT test")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(IMAGES / "partial.png", dpi=90)
