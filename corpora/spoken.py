"""Two small UD treebanks that complement EWT: questions and commands (Atis), and speech (ESLSpok)."""

from pathlib import Path

from nlpstruct import formats
from nlpstruct.editing import subsentence
from nlpstruct.output import write_corpus

from . import held_out
from .catalogue import check_build_paths


def build(name: str, corpora: Path, output: Path) -> list[str]:
    """Write NAME.conllu and NAME-dev.conllu, with tags and trees.

    Features and lemmas become unknown, since ESLSpok has none and those of Atis differ from EWT's.
    """
    sources = {split: f"ud-english-{name}/en_{name}-ud-{split}.conllu.gz" for split in ("train", "dev")}
    check_build_paths(corpora, (*sources.values(), *held_out.SOURCES), output)
    excluded = held_out.HeldOut(corpora)
    lines = []
    for split, file in {"train": f"{name}.conllu", "dev": f"{name}-dev.conllu"}.items():
        treebank = formats.read(corpora / sources[split])
        sentences = [subsentence(s, [True] * len(s)) for s in treebank if s.words not in excluded]
        for sentence in sentences:
            sentence.lemmas, sentence.feats = [None] * len(sentence), [None] * len(sentence)
        lines.append(write_corpus(sentences, output / file))
    return lines
