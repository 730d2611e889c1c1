"""Train the bundled models further on a few sentences of Atis.

Usage: python benchmarks/adaptation.py [--quick] [models] [picking]
"""

import random
from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from time import perf_counter

from common import QUICK, WORK, evaluate, ewt, run, run_parts, sized
from recording import record

import nlpstruct
from nlpstruct import Sentence
from nlpstruct.corpora.catalogue import corpora_folder

_SENTENCES, _PICKED, _SEEDS = (5, 3, 1) if QUICK else (200, 100, 3)
_MODELS = ("en-standard",) if QUICK else ("en-fast", "en-standard", "en-accurate", "en-large")
_EPOCHS = 1 if QUICK else None


def _atis(split: str) -> Path:
    return sized(corpora_folder() / "ud-english-atis" / f"en_atis-ud-{split}.conllu.gz")


def models() -> None:
    data, adapted = WORK / "atis-sample.conllu", WORK / "adapted.model"
    nlpstruct.write(random.Random(0).sample(nlpstruct.read(_atis("train")), _SENTENCES), data)
    table: list[list[object]] = [["Model", "Seconds", "LAS on Atis", "LAS on EWT", "Roles F1 on EWT"]]
    for model in _MODELS:
        start = perf_counter()
        run(
            "train",
            "parsing",
            "--init",
            model,
            "--train",
            data,
            "-o",
            adapted,
            *(["--epochs", 1] if QUICK else []),
        )
        seconds, scores = perf_counter() - start, []
        for own in (model, adapted):
            on_atis = evaluate(_atis("test"), "-m", own, "--tasks", "parsing")
            on_ewt = evaluate(ewt("dev"), "-m", own, "--tasks", "parsing,srl")
            scores.append([on_atis["parsing"]["las"], on_ewt["parsing"]["las"], on_ewt["srl"]["f1"]])
        changes = (f"{before:.1f} → {after:.1f}" for before, after in zip(*scores, strict=True))
        table.append([f"`{model}`", f"{seconds:.0f}", *changes])
    record("adaptation", {"scores": table})


def picking() -> None:
    pool, test, path = nlpstruct.read(_atis("train")), nlpstruct.read(_atis("test")), WORK / "picked.conllu"
    run("tag", _atis("train"), "--tasks", "parsing", "--uncertain", _PICKED, "-o", path)
    ids = {sentence.id for sentence in nlpstruct.read(path)}
    picked = [sentence for sentence in pool if sentence.id in ids]
    words = sum(map(len, picked))

    def las(sentences: Sequence[Sentence], seed: int) -> float:
        nlp = nlpstruct.train("parsing", sentences, init="en-standard", epochs=_EPOCHS, seed=seed)
        return float(nlpstruct.evaluate(nlp, test, tasks="parsing").scores["parsing"]["las"])

    shuffled = [random.Random(seed).sample(pool, len(pool)) for seed in range(_SEEDS)]
    choices = {
        "the least sure": [picked] * _SEEDS,
        "random, as many sentences": [order[:_PICKED] for order in shuffled],
        "random, as many words": [
            order[: bisect(list(accumulate(map(len, order))), words)] for order in shuffled
        ],
    }
    table: list[list[object]] = [["Corrected", "Sentences", "Words", f"LAS on Atis, mean of {_SEEDS} seeds"]]
    for name, samples in choices.items():
        sizes = fmean(map(len, samples)), fmean(sum(map(len, sample)) for sample in samples)
        table.append([name, *(f"{size:,.0f}" for size in sizes), fmean(map(las, samples, range(_SEEDS)))])
    record("picking", {"scores": table})


if __name__ == "__main__":
    run_parts({"models": models, "picking": picking})
