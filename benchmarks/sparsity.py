"""Test the Laplace prior on a CoNLL-2000 chunker, with weights pruned or irrelevant features added."""

from collections.abc import Sequence
from multiprocessing import get_context

import numpy as np
from common import IMAGES, print_row

import nlpstruct
from nlpstruct import Sentence
from nlpstruct.comparison.data import prepare
from nlpstruct.corpora.catalogue import corpora_folder
from nlpstruct.learning import Settings
from nlpstruct.predictor import Predictor
from nlpstruct.scoring import Block, Items, Problem, code
from nlpstruct.scoring.linear.clusters import Clusters
from nlpstruct.task import Run
from nlpstruct.tasks.chunking.task import Brackets
from nlpstruct.training.fitting import fit_step

SENTENCES = 2000
PRUNED = (0, 0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995)
NOISE = (0, 30, 100, 200)
NOISE_VALUES = 100


class NoisyBrackets(Brackets):
    """A chunker that gives each word `count` random attributes, each with its own template."""

    def __init__(self, types: Sequence[str], count: int) -> None:
        super().__init__(types, Clusters({}))
        self._names = [f"noise{n}" for n in range(count)]

    def blocks(self) -> dict[str, Block]:
        blocks = super().blocks()
        for name in ("open", "close"):
            blocks[name] = blocks[name].with_templates(blocks[name].templates.groups | {"noise": self._names})
        return blocks

    def build_problem(self, examples: Sequence[Sentence], run: Run) -> Problem:
        problem = super().build_problem(examples, run)
        words = problem.items["open"]
        noise = [
            np.random.default_rng(code(s.text)).integers(NOISE_VALUES, size=(len(self._names), len(s)))
            for s in examples
        ]
        noisy = Items(words.table, (*words.fields, *self._names), np.vstack([words.values, np.hstack(noise)]))
        problem.items = {**problem.items, "open": noisy, "close": noisy}
        return problem


def curve(job: tuple[str, int]) -> list[tuple[int, float]]:
    """Return the number of weights kept and the test F1, for each pruned share."""
    trainer, noise = job
    train, test = (
        nlpstruct.read(corpora_folder() / "conll2000" / f"{split}.txt") for split in ("train", "test")
    )
    data = prepare("chunking", train, None, test, "en-fast")
    subset = data.subset(SENTENCES, seed=0)
    step = NoisyBrackets(data.new_task(subset).state["types"], noise)
    predictor = Predictor(step)
    scorer = fit_step(predictor, subset, data.dev, Settings(trainer), local_only=True).scorer
    points = []
    shares = [0] if noise else PRUNED
    for share in shares:
        predictor.scorer = pruned = scorer.pruned(share)
        system = [sentence.copy() for sentence in data.test]
        for sentence in system:
            step.erase(sentence)
        predictor.predict(system, Run())
        points.append((int(np.count_nonzero(pruned.weights)), step.measure(data.test, system)))
    return points


def main() -> None:
    from matplotlib.figure import Figure

    jobs = [(trainer, noise) for noise in NOISE for trainer in ("m3n", "maxendnet")]
    with get_context("spawn").Pool(2) as pool:
        curves = dict(zip(jobs, pool.map(curve, jobs, chunksize=1), strict=True))
    figure = Figure((9, 3.4), layout="constrained")
    left, right = figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)
    for trainer in ("m3n", "maxendnet"):
        noisy = [curves[trainer, noise][0][1] for noise in NOISE]
        left.plot(*zip(*curves[trainer, 0], strict=True), "o-", label=trainer)
        right.plot(NOISE, noisy, "o-")
        print_row(
            trainer, "weights kept: F1", *(f"{kept:,}: {score:.2f}" for kept, score in curves[trainer, 0])
        )
        print_row(
            trainer,
            "noise templates: F1",
            *(f"{n}: {score:.2f}" for n, score in zip(NOISE, noisy, strict=True)),
        )
    left.set(xscale="log", xlabel="weights kept", ylabel="chunking F1")
    right.set(xlabel="irrelevant features on each word")
    left.legend()
    figure.savefig(IMAGES / "sparsity.png", dpi=90)
