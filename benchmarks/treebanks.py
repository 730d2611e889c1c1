"""Train and score the parser on two treebanks that are unlike English, with the same features.

Usage: python benchmarks/treebanks.py [--quick]
"""

from common import QUICK, WORK, evaluate, run, sized
from recording import record

from nlpstruct.corpora.catalogue import corpora_folder

TREEBANKS = {
    "Hungarian": ("hu", "ud-hungarian-szeged/hu_szeged"),
    "Vietnamese": ("vi", "ud-vietnamese-vtb/vi_vtb"),
}
TAGGING = {
    "Tokens": "tokens",
    "Sentences": "sentences",
    "UPOS": "upos",
    "Features": "feats",
    "Lemmas": "lemmas",
}
DECODERS = ("cle", "eisner")


def main() -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    table = [["Treebank", "Given", *TAGGING, *(f"UAS / LAS, `{decoder}`" for decoder in DECODERS)]]
    for name, (language, stem) in list(TREEBANKS.items())[: 1 if QUICK else None]:
        train, dev, test = (
            sized(corpora_folder() / f"{stem}-ud-{split}.conllu") for split in ("train", "dev", "test")
        )
        models = [WORK / f"{language}-{decoder}.model" for decoder in DECODERS]
        for decoder, model in zip(DECODERS, models, strict=True):
            flags = ("--lang", language, "--decoder", decoder, "--margin", 1.5)
            run("train", "parsing", "--train", train, "--dev", dev, *flags, "-o", model)
        for given, raw in {"tokens": [], "text": ["--raw"]}.items():
            scores = [evaluate(test, "-m", model, *raw) for model in models]
            if not raw:
                scores[0]["tagging"].update(tokens="", sentences="")
            tags = (scores[0]["tagging"].get(key, "") for key in TAGGING.values())
            trees = ("{uas:.1f} / {las:.1f}".format(**own["parsing"]) for own in scores)
            table.append([name, given, *tags, *trees])
    record("treebanks", {"scores": table})


if __name__ == "__main__":
    main()
