"""Text from MASC, model-labelled by `en-accurate`, for `en-fast` to learn from beside the treebank."""

import re
from collections.abc import Iterator
from pathlib import Path

from nlpstruct import formats
from nlpstruct.errors import InputError
from nlpstruct.inference.pipeline import load
from nlpstruct.runtime.files import writing

from .archives import archived
from .catalogue import require
from .ewt import TREEBANK

_ARCHIVE = "masc/masc-tagged.tar.gz"
# Not email, which like EWT's comes from Enron; nor speech, tweets, spam, scripts or science.
_GENRES = {
    *("blog", "essays", "ficlets", "fiction", "govt-docs"),
    *("jokes", "journal", "letters", "newspaper", "travel-guides"),
}
_SHORTEST, _LONGEST = 4, 50


def build(corpora: Path, output: Path) -> list[str]:
    """Write masc.conllu into a folder. No sentence of EWT's dev or test split is in it."""
    held_out = TREEBANK["dev"], TREEBANK["test"]
    require(corpora, (_ARCHIVE, *held_out), output)
    unseen = {tuple(sentence.words) for name in held_out for sentence in formats.read(corpora / name)}
    teacher = load("en-accurate")
    sentences = teacher.split("\n\n".join(paragraphs(corpora / _ARCHIVE)))
    usable = [s for s in sentences if _SHORTEST <= len(s) <= _LONGEST and tuple(s.words) not in unseen]
    # Four runs in five, which is about as many words as the treebank has.
    chosen = [sentence for number, sentence in enumerate(usable) if number // 20 % 5]
    output.mkdir(parents=True, exist_ok=True)
    with writing(output / "masc.conllu") as file:
        formats.write(teacher.annotate(chosen), file, "conllu")
    return [f"{len(chosen):,} sentences with {sum(map(len, chosen)):,} words, model-labelled by en-accurate"]


def paragraphs(archive: Path) -> Iterator[str]:
    """The Wall Street Journal is left out, since CoNLL-2000 is from it."""
    files = dict(archived(archive, ".txt"))
    if "categories.txt" not in files:
        raise InputError("the archive has no categories.txt; fetch it again", str(archive))
    for name, genre in map(str.split, files["categories.txt"].decode().splitlines()):
        if genre in _GENRES and "wsj" not in name and name in files:
            yield from map(_untagged, re.split(r"\n\s*\n", files[name].decode()))


def _untagged(tagged: str) -> str:
    """From `word_TAG` pairs to text, with punctuation, clitics and hyphens put back in place."""
    text = " ".join(pair.rpartition("_")[0] for pair in tagged.split())
    text = re.sub(r'" (.*?) "', r'"\1"', text)
    text = re.sub(r" (?=[,.;:?!%)\]”]|n['’]t\b|['’](?:s|m|d|re|ve|ll)\b)|(?<=[($\[“]) ", "", text)
    return re.sub(r"(?<=\w) - (?=\w)", "-", text)
