"""Score the bundled models on EWT's test split, and train and score chunkers on CoNLL-2000.

Usage: python benchmarks/accuracy.py [ewt] [ewt-fast] [ewt-accurate] [conll2000] [conll2000-encoder]

Two more parts run only if they are named. ewt-large scores the model that `make model-large` builds.
conll2000-large fine-tunes RoBERTa, and is slow on a processor without bfloat16.
"""

import sys
from collections.abc import Sequence
from functools import partial

from common import ENCODER, WORK, evaluate, ewt, print_row, run

from nlpstruct.corpora.catalogue import corpora_folder

_EWT_COLUMNS = {
    "tagging": ("tokens", "sentences", "upos", "xpos", "feats", "lemmas"),
    "parsing": ("uas", "las"),
    "chunking": ("f1",),
    "srl": ("f1", "ceiling"),
}
_EWT_CONDITIONS = {
    "tokens": "",
    "text and paragraphs": "--raw",
    "tokens, predicate words": "--gold-predicates --tasks srl",
    "tokens, predicates with rolesets": "--keep predicates --tasks srl",
    "tokens, tags, trees, predicate words": "--gold-predicates --keep tagging,parsing --tasks srl",
}
_CHUNKERS = (
    "--trainer local",
    "--trainer ibt",
    "--margin 1.5",
    "--trainer maxendnet --batch 4 --clusters en-fast",
)
_LARGE_CHUNKER = "--encoder FacebookAI/roberta-base --learning-rate 1e-4 --epochs 3 --frozen-layers 3"


def on_ewt(name: str, conditions: int | None = None) -> None:
    """Score a model under the first `conditions` conditions, or by default under all of them."""
    print_row("given", *(f"{task} {key}" for task, keys in _EWT_COLUMNS.items() for key in keys))
    for given, flags in list(_EWT_CONDITIONS.items())[:conditions]:
        scores = evaluate(ewt("test"), "-m", name, *flags.split())
        print_row(
            given, *(scores.get(task, {}).get(key, "") for task, keys in _EWT_COLUMNS.items() for key in keys)
        )


def conll2000(chunkers: Sequence[str]) -> None:
    """Train and score each chunker. There is no dev split, so the last tenth of train selects the epoch."""
    folder = corpora_folder() / "conll2000"
    sentences = (folder / "train.txt").read_text(encoding="utf-8").strip().split("\n\n")
    cut = len(sentences) * 9 // 10
    WORK.mkdir(exist_ok=True)
    train, dev, model = (WORK / f"conll2000.{ending}" for ending in ("train", "dev", "model"))
    train.write_text("\n\n".join(sentences[:cut]) + "\n", encoding="utf-8")
    dev.write_text("\n\n".join(sentences[cut:]) + "\n", encoding="utf-8")
    files = "--train", train, "--dev", dev, "-o", model

    def print_scores(flags: str, inference: bool) -> None:
        options = [] if inference else ["--no-inference"]
        scores = evaluate(folder / "test.txt", "-m", model, "--keep", "tagging", *options)["chunking"]
        print_row(flags, "yes" if inference else "no", f"{scores['f1']:.2f}", scores.get("illegal", 0))

    print_row("flags", "inference", "F1", "illegal sentences")
    for flags in chunkers:
        run("train", "chunking", *files, "--keep", "tagging", *flags.split())
        print_scores(flags, inference=True)
        if "local" in flags:
            print_scores(flags, inference=False)


if __name__ == "__main__":
    benchmarks = {
        "ewt": partial(on_ewt, "en-standard"),
        "ewt-fast": partial(on_ewt, "en-fast"),
        "ewt-accurate": partial(on_ewt, "en-accurate"),
        "conll2000": partial(conll2000, _CHUNKERS),
        "conll2000-encoder": partial(conll2000, [f"--encoder {ENCODER} --epochs 6"]),
    }
    names = sys.argv[1:] or list(benchmarks)
    benchmarks["ewt-large"] = partial(on_ewt, str(WORK / "en-large.model"), 2)
    benchmarks["conll2000-large"] = partial(conll2000, [_LARGE_CHUNKER])
    for name in names:
        benchmarks[name]()
