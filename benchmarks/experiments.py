"""Run the experiments of docs/experiments.md. Results go to build/experiments, and plots to docs/images.

Usage: python benchmarks/experiments.py [PART ...]

The parts are trainers, features, sparsity, synthetic, partial, hidden and encoder.
"""

import resource
import shutil
import sys
from multiprocessing import get_context
from pathlib import Path

import encoders
import partial
import sparsity
from common import IMAGES, WORK, ewt, print_row, run

import nlpstruct
from nlpstruct.comparison.data import prepare
from nlpstruct.corpora.catalogue import corpora_folder
from nlpstruct.learning import Settings
from nlpstruct.training.fitting import fit_step

FOLDER = WORK / "experiments"
TRAINERS = ("ibt", "crf", "m3n", "maxendnet")

# Each task's feature sets, from the richest to the poorest.
FEATURE_SETS = {
    "chunking": ("all", "words,spelling", "words", "spelling"),
    "srl": ("all", "path,position", "borders,position", "position"),
    "parsing": ("all", "tags,neighbours", "words", "tags"),
}


def train_in_full(job: tuple[str, str]) -> tuple[float, float, float | None, float]:
    """Return the dev score, seconds per epoch, duality gap and peak gigabytes of a default run."""
    task, trainer = job
    if task == "chunking":
        train, dev = nlpstruct.read(corpora_folder() / "conll2000" / "train.txt"), None
    else:
        train, dev = nlpstruct.read(ewt("train")), nlpstruct.read(ewt("dev"))
    data = prepare(task, train, dev, train[:1], "en-fast")
    outcome = fit_step(data.new_task(data.train).main_predictor, data.train, data.dev, Settings(trainer))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    return outcome.dev_score or 0.0, outcome.seconds, outcome.gap, peak


def trainers() -> None:
    ewt("train")
    jobs = [(task, trainer) for task in ("srl", "parsing", "chunking", "tagging") for trainer in TRAINERS]
    print_row("task", "trainer", "dev score", "seconds an epoch", "ratio to ibt", "duality gap", "peak GB")
    baseline = {}
    with get_context("spawn").Pool(2, maxtasksperchild=1) as pool:
        for (task, trainer), (score, seconds, gap, peak) in zip(
            jobs, pool.imap(train_in_full, jobs), strict=True
        ):
            ratio = seconds / baseline.setdefault(task, seconds)
            print_row(
                task, trainer, f"{score:.2f}", seconds, ratio, "" if gap is None else f"{gap:.0%}", peak
            )


def noun_phrases(split: str) -> Path:
    sentences = nlpstruct.read(corpora_folder() / "conll2000" / f"{split}.txt")
    for sentence in sentences:
        sentence.chunks = [chunk for chunk in sentence.chunks or () if chunk.label == "NP"]
    path = FOLDER / f"np-{split}.conll2000"
    nlpstruct.write(sentences, path)
    return path


def features() -> None:
    for task, sets in FEATURE_SETS.items():
        files: list[object] = ["--train", ewt("train"), "--dev", ewt("dev"), "--test", ewt("test")]
        if task == "chunking":
            files = ["--train", noun_phrases("train"), "--test", noun_phrases("test")]
        grid = ["--methods=lo,l+i,ibt", "--sizes=2000", "--seeds=2", *(f"--features={name}" for name in sets)]
        print(run("compare", task, *files, *grid, "-o", FOLDER / task), flush=True)
        shutil.copy(FOLDER / task / "features.png", IMAGES / f"features-{task}.png")


def synthetic() -> None:
    print(run("compare", "synthetic", "-o", FOLDER / "synthetic"))
    for plot in (FOLDER / "synthetic").glob("*.png"):
        shutil.copy(plot, IMAGES)


def hidden() -> None:
    print(run("compare", "synthetic", "--hidden", 4, "--seeds", 5, "-o", FOLDER / "hidden-synthetic"))
    folder = corpora_folder() / "conll2000"
    files = "--train", folder / "train.txt", "--test", folder / "test.txt"
    grid = "--hidden", "1,2", "--sizes", 1000, "--features", "all", "--features", "spelling", "--seeds", 2
    print(run("compare", "chunking", *files, *grid, "-o", FOLDER / "hidden-chunking"))


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    parts = {
        "trainers": trainers,
        "features": features,
        "sparsity": sparsity.main,
        "synthetic": synthetic,
        "partial": partial.main,
        "hidden": hidden,
        "encoder": encoders.main,
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
