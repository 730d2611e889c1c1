"""Score the bundled models on EWT's test split, and train and score chunkers on CoNLL-2000.

Usage: python benchmarks/accuracy.py [--quick] [PART ...]

The parts are ewt, ewt-fast, ewt-accurate, ewt-large, names, names-fast, names-accurate, names-large,
constituents and conll2000.

One more part runs only if it is named: conll2000-large fine-tunes RoBERTa into build/conll2000-large.model,
unless that exists, and scores it.
"""

from functools import partial
from pathlib import Path

from common import (
    QUICK,
    WORK,
    built_corpus,
    conll2000,
    evaluate,
    ewt,
    ewt_constituents,
    ewt_rolesets,
    run,
    run_parts,
)
from recording import record

_EWT_COLUMNS = {
    "Tokens": ("tagging", "tokens"),
    "Sentences": ("tagging", "sentences"),
    "UPOS": ("tagging", "upos"),
    "XPOS": ("tagging", "xpos"),
    "Features": ("tagging", "feats"),
    "Lemmas": ("tagging", "lemmas"),
    "UAS": ("parsing", "uas"),
    "LAS": ("parsing", "las"),
    "Chunks F1": ("chunking", "f1"),
    "Roles F1": ("srl", "f1"),
    "Arguments among the candidates": ("srl", "ceiling"),
}
_EWT_CONDITIONS = {
    "tokens": "",
    "text and paragraphs": "--raw",
    "tokens, predicate words": "--gold-predicates --tasks srl",
    "tokens, predicates with their rolesets": "--keep predicates --tasks srl",
    "tokens, tags, trees, predicate words": "--gold-predicates --keep tagging,parsing --tasks srl",
}
_CHUNKERS = {
    "L+I": "--trainer local",
    "IBT": "--trainer ibt",
    "IBT with a margin": "--margin 1.5",
    "MaxEnDNet with word clusters": "--trainer maxendnet --batch 4 --clusters en-fast",
}
_LARGE_CHUNKER = "--encoder FacebookAI/roberta-base --learning-rate 1e-4 --epochs 3 --frozen-layers 3"
_CHUNKER_HEADER = ["Method", "Flags", "F1", "Sentences with inconsistent brackets"]


def on_ewt(name: str, model: object, conditions: int | None = None) -> None:
    """Score a model under the first `conditions` conditions, or by default under all of them."""
    table: list[list[object]] = [["Given", *_EWT_COLUMNS]]
    for given, flags in list(_EWT_CONDITIONS.items())[: 1 if QUICK else conditions]:
        scores = evaluate(ewt("test"), "-m", model, *flags.split())
        if "--raw" not in flags:
            scores.get("tagging", {}).update(tokens="", sentences="")
        table.append([given, *(scores.get(task, {}).get(key, "") for task, key in _EWT_COLUMNS.values())])
    record(name, {"scores": table})


def names_and_pronouns(name: str, model: str) -> None:
    """GUM's test split is not open, so its dev split stands here, although it set the threshold."""
    names = evaluate(built_corpus("uner", "-test"), "-m", model, "--tasks", "ner")["ner"]
    header, row = ["Model", "Names F1"], [f"`{model}`", names["f1"]]
    for title, corpus in {"LitBank": ("litbank", "-test"), "GUM": ("gum", "-dev")}.items():
        scores = evaluate(built_corpus(*corpus), "-m", model, "--tasks", "coref")["coref"]
        header += [f"{title}: pronouns, precision / recall", f"{title}: CoNLL by heads"]
        row += ["{precision:.1f} / {recall:.1f}".format(**scores["pronouns"]), scores["conll_by_heads"]]
    record(name, {"scores": [header, row]})


def on_constituents() -> None:
    """Label the constituents of EWT's gold Penn trees, with their tags."""
    train, dev, test = map(ewt_constituents, ("train", "dev", "test"))
    model, flags = WORK / "constituents.model", ("--candidates", "constituents", "--rolesets", ewt_rolesets())
    run("train", "srl", "--train", train, "--dev", dev, *flags, "-o", model)
    table: list[list[object]] = [["Also given", "Roles F1", "Arguments among the candidates"]]
    conditions = {
        "predicates with their rolesets": "--keep=predicates",
        "predicate words": "--gold-predicates",
    }
    for given, flag in (conditions | {"nothing": "--end-to-end"}).items():
        scores = evaluate(test, "-m", model, "--tasks", "srl", flag)["srl"]
        table.append([given, scores["f1"], scores["ceiling"]])
    record("constituents", {"scores": table})


def _train_chunker(flags: str, model: Path) -> None:
    """CoNLL-2000 has no dev split, so the last tenth of its training file selects the epoch."""
    sentences = conll2000("train").read_text(encoding="utf-8").strip().split("\n\n")
    cut = len(sentences) * 9 // 10
    train, dev = WORK / "conll2000.train", WORK / "conll2000.dev"
    train.write_text("\n\n".join(sentences[:cut]) + "\n", encoding="utf-8")
    dev.write_text("\n\n".join(sentences[cut:]) + "\n", encoding="utf-8")
    run("train", "chunking", "--train", train, "--dev", dev, "-o", model, "--keep", "tagging", *flags.split())


def _chunker_cells(model: Path, *options: str) -> list[str]:
    scores = evaluate(conll2000("test"), "-m", model, "--keep", "tagging", *options)["chunking"]
    return [f"{scores['f1']:.2f}", str(scores.get("illegal", 0))]


def linear_chunkers() -> None:
    table, model = [_CHUNKER_HEADER], WORK / "conll2000.model"
    for method, flags in list(_CHUNKERS.items())[: 1 if QUICK else None]:
        _train_chunker(flags, model)
        if method == "L+I":
            table.append(
                ["LO", f"`{flags}`, scored with `--no-inference`", *_chunker_cells(model, "--no-inference")]
            )
        table.append([method, f"`{flags}`", *_chunker_cells(model)])
    record("conll2000", {"scores": table})


def large_chunker() -> None:
    model = WORK / "conll2000-large.model"
    if not model.exists():
        _train_chunker(_LARGE_CHUNKER, model)
    row = ["A CRF on RoBERTa", f"`{_LARGE_CHUNKER}`", *_chunker_cells(model)]
    record("conll2000-large", {"scores": [_CHUNKER_HEADER, row]})


if __name__ == "__main__":
    run_parts(
        {
            "ewt": partial(on_ewt, "ewt", "en-standard"),
            "ewt-fast": partial(on_ewt, "ewt-fast", "en-fast"),
            "ewt-accurate": partial(on_ewt, "ewt-accurate", "en-accurate"),
            "ewt-large": partial(on_ewt, "ewt-large", "en-large"),
            "names": partial(names_and_pronouns, "names", "en-standard"),
            "names-fast": partial(names_and_pronouns, "names-fast", "en-fast"),
            "names-accurate": partial(names_and_pronouns, "names-accurate", "en-accurate"),
            "names-large": partial(names_and_pronouns, "names-large", "en-large"),
            "constituents": on_constituents,
            "conll2000": linear_chunkers,
            "conll2000-large": large_chunker,
        },
        by_name_only=("conll2000-large",),
    )
