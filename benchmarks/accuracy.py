"""Scores on the test splits: the bundled models on EWT, and chunkers trained on CoNLL-2000.

Usage: python benchmarks/accuracy.py [ewt] [ewt-accurate] [ewt-large] [conll2000] [conll2000-encoder]

ewt-large scores the model that `make model-large` builds, and runs only if it is named.
"""

import sys
from collections.abc import Sequence
from functools import partial

from common import ENCODER, WORK, corpora, evaluate, ewt, print_row, run

_EWT_COLUMNS = {
    "tagging": ("tokens", "sentences", "upos", "xpos", "feats", "lemmas"),
    "parsing": ("uas", "las"),
    "chunking": ("f1",),
    "srl": ("f1", "ceiling"),
}
_EWT_CONDITIONS = {
    "tokens": [],
    "text and paragraphs": ["--raw"],
    "tokens, predicate words": ["--gold-predicates", "--tasks", "srl"],
    "tokens, predicates with rolesets": ["--keep", "predicates", "--tasks", "srl"],
    "tokens, tags, trees, predicate words": [
        "--gold-predicates",
        "--keep",
        "tagging,parsing",
        "--tasks",
        "srl",
    ],
}
_CHUNKERS = (
    "--trainer local",
    "--trainer ibt",
    "--margin 1.5",
    "--trainer maxendnet --batch 4 --clusters en-fast",
)


def on_ewt(name: str, conditions: int | None = None) -> None:
    """Under so many of the conditions, by default all."""
    print_row("given", *(f"{task} {key}" for task, keys in _EWT_COLUMNS.items() for key in keys))
    for given, flags in list(_EWT_CONDITIONS.items())[:conditions]:
        scores = evaluate(ewt("test"), "-m", name, *flags)
        print_row(
            given, *(scores.get(task, {}).get(key, "") for task, keys in _EWT_COLUMNS.items() for key in keys)
        )


def conll2000(chunkers: Sequence[str]) -> None:
    """The corpus has no dev split, so the last tenth of train decides the number of epochs."""
    folder = corpora() / "conll2000"
    sentences = (folder / "train.txt").read_text(encoding="utf-8").strip().split("\n\n")
    cut = len(sentences) * 9 // 10
    WORK.mkdir(exist_ok=True)
    train, dev, model = (WORK / f"conll2000.{ending}" for ending in ("train", "dev", "model"))
    train.write_text("\n\n".join(sentences[:cut]) + "\n", encoding="utf-8")
    dev.write_text("\n\n".join(sentences[cut:]) + "\n", encoding="utf-8")
    print_row("flags", "inference", "F1", "illegal sentences")
    for flags in chunkers:
        run(
            "train",
            "chunking",
            "--train",
            train,
            "--dev",
            dev,
            "--keep",
            "tagging",
            *flags.split(),
            "-o",
            model,
        )
        for without in (["--no-inference"], []) if "local" in flags else ([],):
            scores = evaluate(folder / "test.txt", "-m", model, "--keep", "tagging", *without)["chunking"]
            print_row(flags, "no" if without else "yes", f"{scores['f1']:.2f}", scores.get("illegal", 0))


if __name__ == "__main__":
    benchmarks = {
        "ewt": partial(on_ewt, "en-fast"),
        "ewt-accurate": partial(on_ewt, "en-accurate"),
        "conll2000": partial(conll2000, _CHUNKERS),
        "conll2000-encoder": partial(conll2000, [f"--encoder {ENCODER} --epochs 6"]),
    }
    names = sys.argv[1:] or list(benchmarks)
    benchmarks["ewt-large"] = partial(on_ewt, str(WORK / "en-large.model"), 2)
    for name in names:
        benchmarks[name]()
