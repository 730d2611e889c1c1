"""Text from MASC, model-labelled by `en-accurate`, as extra training data."""

import re
from collections.abc import Iterator
from pathlib import Path

from nlpstruct import formats
from nlpstruct.errors import InputError
from nlpstruct.inference.pipeline import load
from nlpstruct.training.distillation.labels import label_parts

from .archives import read_members
from .catalogue import check_build_paths
from .ewt import TREEBANK

_ARCHIVE = "masc/masc-tagged.tar.gz"
# Email is left out as it comes from Enron, like EWT's. So are speech, tweets, spam, scripts and science.
_GENRES = {
    *("blog", "essays", "ficlets", "fiction", "govt-docs"),
    *("jokes", "journal", "letters", "newspaper", "travel-guides"),
}
_MIN_WORDS, _MAX_WORDS = 4, 50


def build(corpora: Path, output: Path) -> list[str]:
    """Write masc.conllu into a folder. No sentence of EWT's dev or test split is in it."""
    held_out = TREEBANK["dev"], TREEBANK["test"]
    check_build_paths(corpora, (_ARCHIVE, *held_out), output)
    excluded = {tuple(sentence.words) for name in held_out for sentence in formats.read(corpora / name)}
    teacher = load("en-accurate")
    sentences = teacher.split("\n\n".join(paragraphs(corpora / _ARCHIVE)))
    usable = [s for s in sentences if _MIN_WORDS <= len(s) <= _MAX_WORDS and tuple(s.words) not in excluded]
    # Keeping four of every five blocks of 20 sentences gives about as many words as the treebank has.
    chosen = [sentence for number, sentence in enumerate(usable) if number // 20 % 5 != 0]
    [summary] = label_parts(teacher, [(output / "masc.conllu", chosen)])
    return [f"{summary}, model-labelled by en-accurate"]


def paragraphs(archive: Path) -> Iterator[str]:
    """Yield the paragraphs of the chosen genres, except the Wall Street Journal, which CoNLL-2000 uses."""
    files = dict(read_members(archive, ".txt"))
    if "categories.txt" not in files:
        raise InputError("the archive has no categories.txt; fetch it again", str(archive))
    for name, genre in map(str.split, files["categories.txt"].decode().splitlines()):
        if genre in _GENRES and "wsj" not in name and name in files:
            yield from map(_detokenise, re.split(r"\n\s*\n", files[name].decode()))


def _detokenise(tagged: str) -> str:
    """Turn `word_TAG` pairs into plain text, reattaching punctuation, clitics and hyphens."""
    text = " ".join(pair.rpartition("_")[0] for pair in tagged.split())
    text = re.sub(r'" (.*?) "', r'"\1"', text)
    text = re.sub(r" (?=[,.;:?!%)\]”]|n['’]t\b|['’](?:s|m|d|re|ve|ll)\b)|(?<=[($\[“]) ", "", text)
    return re.sub(r"(?<=\w) - (?=\w)", "-", text)
