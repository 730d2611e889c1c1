"""Train and score the parser on two treebanks that are unlike English, with the same features.

Usage: python benchmarks/treebanks.py
"""

from common import WORK, evaluate, print_row, run

from nlpstruct.corpora.catalogue import corpora_folder

TREEBANKS = {"hu": "ud-hungarian-szeged/hu_szeged", "vi": "ud-vietnamese-vtb/vi_vtb"}
SCORES = {"tagging": ("tokens", "sentences", "upos", "feats", "lemmas"), "parsing": ("uas", "las")}

if __name__ == "__main__":
    WORK.mkdir(exist_ok=True)
    print_row("treebank", "decoder", "given", *(key for keys in SCORES.values() for key in keys))
    for language, stem in TREEBANKS.items():
        train, dev, test = (
            corpora_folder() / f"{stem}-ud-{split}.conllu" for split in ("train", "dev", "test")
        )
        model = WORK / f"{language}.model"
        for decoder in ("cle", "eisner"):
            flags = ("--lang", language, "--decoder", decoder, "--margin", 1.5)
            run("train", "parsing", "--train", train, "--dev", dev, *flags, "-o", model)
            for given, raw in {"tokens": [], "text": ["--raw"]}.items():
                scores = evaluate(test, "-m", model, *raw)
                print_row(
                    language, decoder, given, *(scores[t][key] for t, keys in SCORES.items() for key in keys)
                )
