"""Train on treebanks and role corpora of other languages with the defaults, and score from raw text.

Usage: python benchmarks/treebanks.py [--quick] [PART ...]

Each treebank is a part. The part `portuguese-roles` uses the parser of the part `portuguese`.
"""

from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from common import QUICK, WORK, evaluate, measure_training, run_parts, sized
from recording import record

import nlpstruct
from nlpstruct.corpora.catalogue import corpora_folder
from nlpstruct.metrics.alignment import Alignment


class Treebank(NamedTuple):
    title: str
    stem: str
    udpipe: str
    """UDPipe 1's published words F1 and LAS on UD 2.5."""


TREEBANKS = {
    "portuguese": Treebank("Portuguese Bosque", "ud-portuguese-bosque/pt_bosque", "99.5 / 81.9"),
    "french": Treebank("French Sequoia", "ud-french-sequoia/fr_sequoia", "99.1 / 82.1"),
    "japanese": Treebank("Japanese GSD", "ud-japanese-gsd/ja_gsd", "90.6 / 73.7"),
    "vietnamese": Treebank("Vietnamese VTB", "ud-vietnamese-vtb/vi_vtb", "85.4 / 40.6"),
    "hungarian": Treebank("Hungarian Szeged", "ud-hungarian-szeged/hu_szeged", "99.8 / 67.2"),
}
PROPOSITIONS = corpora_folder() / "universal-propositions"
ROLES_HEADER = ["Corpus and model", "Given", "Arguments F1", "Senses F1", "Both"]
train = partial(measure_training, OMP_NUM_THREADS="1")


def split(language: str, name: str) -> Path:
    return sized(next(corpora_folder().glob(f"{TREEBANKS[language].stem}-ud-{name}.*")))


def from_raw_text(language: str, encoder: bool = False) -> None:
    name = f"{language}-encoder" if encoder else language
    model, flags = WORK / f"{name}.model", ["--encoder", "small"] if encoder else []
    seconds, _ = train(
        "parsing", "--train", split(language, "train"), "--dev", split(language, "dev"), *flags, "-o", model
    )
    nlp = nlpstruct.load(model)
    result = nlpstruct.evaluate(nlp, nlpstruct.read(split(language, "test")), raw=True)
    aligned = Alignment(result.gold, result.system)
    correct = sum(word is not None for word in aligned.gold_word)
    words = 200 * correct / (len(aligned.gold.words) + len(aligned.system.words))
    tags, treebank = result.scores["tagging"], TREEBANKS[language]
    row = {
        "Treebank": treebank.title + (", `--encoder small`" if encoder else ""),
        "Tokeniser": "learned" if "tokeniser" in nlp.model.task("tagging").state else "rules",
        "Words": f"{words:.2f}",
        "Sentences": tags["sentences"],
        "UPOS": tags["upos"],
        "Lemmas": tags["lemmas"],
        "LAS": f"**{result.scores['parsing']['las']:.1f}**",
        "UDPipe 1: words / LAS": treebank.udpipe,
        "Minutes to train": seconds / 60,
    }
    record(f"treebank-{name}", {"scores": [list(row), list(row.values())]})


def role_rows(title: str, *arguments: object) -> list[list[object]]:
    rows: list[list[object]] = []
    for given, flags in {"words": [], "words and predicates": ["--gold-predicates"]}.items():
        scores = evaluate(*arguments, "--tasks", "srl", *flags)["srl"]
        rows.append([title, given, scores["f1"], scores["senses"]["f1"], scores["labelled_f1"]])
    return rows


def english_roles() -> None:
    test = sized(PROPOSITIONS / "1.0-english-ewt" / "en_ewt-up-test.conllu.gz")
    rows = []
    for model in ["en-fast"] if QUICK else ["en-standard", "en-fast", "en-accurate"]:
        rows += role_rows(f"English 1.0, `{model}`", test, "-m", model)
    record("head-roles-english", {"scores": [ROLES_HEADER, *rows]})


def portuguese_roles() -> None:
    train_file, dev, test = (
        sized(PROPOSITIONS / "2.0-portuguese-bosque" / f"pt_bosque-up-{name}.conllup.gz")
        for name in ("train", "dev", "test")
    )
    words, model = ("--words", corpora_folder() / "ud-portuguese-bosque"), WORK / "portuguese-roles.model"
    parser = ("--base", WORK / "portuguese.model", "--copy", "parsing")
    train("srl", "--train", train_file, "--dev", dev, *words, *parser, "-o", model)
    rows = role_rows("Portuguese 2.0, trained on it", test, *words, "-m", model)
    record("head-roles-portuguese", {"scores": [ROLES_HEADER, *rows]})


def tag_sets() -> None:
    """Train on Hungarian as it is, without XPOS, and with its features copied into XPOS."""
    table: list[list[object]] = [["XPOS", "Tag pairs", "Seconds", "Peak MB", "UPOS", "Features", "LAS"]]
    for title in ("none", "the features"):
        files = {}
        for name in ("train", "dev", "test"):
            sentences = nlpstruct.read(split("hungarian", name))
            for sentence in sentences:
                if title != "none":
                    sentence.xpos = [feats or "None" for feats in sentence.feats]
            if name == "train":
                pairs = {pair for s in sentences for pair in zip(s.upos, s.xpos, strict=True)}
            files[name] = WORK / f"hu_tags-ud-{name}.conllu"
            nlpstruct.write(sentences, files[name])
        model = WORK / "tag-set.model"
        # A short run first, so that neither row includes compiling the kernels.
        train("parsing", "--train", files["dev"], "--epochs", 1, "-o", model)
        runs = []
        for seed in range(1 if QUICK else 3):
            costs = train(
                "parsing", "--train", files["train"], "--dev", files["dev"], "--seed", seed, "-o", model
            )
            scores = evaluate(files["test"], "-m", model)
            tags = scores["tagging"]
            runs.append((*costs, tags["upos"], tags["feats"], scores["parsing"]["las"]))
        seconds, memory, *accuracy = map(fmean, zip(*runs, strict=True))
        table.append([title, len(pairs), round(seconds), round(memory), *accuracy])
    record("tag-sets", {"costs": table})


if __name__ == "__main__":
    encoders = {f"{language}-encoder": partial(from_raw_text, language, True) for language in TREEBANKS}
    run_parts(
        {language: partial(from_raw_text, language) for language in TREEBANKS}
        | {"english-roles": english_roles, "portuguese-roles": portuguese_roles, "tag-sets": tag_sets}
        | encoders,
        by_name_only=list(encoders),
    )
