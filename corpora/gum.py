"""GUM's openly licensed documents, with their trees and mentions, and names that rules derive from those."""

from pathlib import Path

from nlpstruct import formats
from nlpstruct.document import Sentence
from nlpstruct.formats.conllu.reader import METADATA
from nlpstruct.formats.conllu.text import NO_SPACE
from nlpstruct.output import write_corpus

from .archives import read_members
from .catalogue import check_build_paths
from .gum_documents import SPLITS
from .mention_names import add_names

_ARCHIVE = "gum-open/gum-open.tar.gz"


def build(corpora: Path, output: Path) -> list[str]:
    """Write gum-train.conllu and gum-dev.conllu."""
    check_build_paths(corpora, [_ARCHIVE], output)
    splits: dict[str, list[Sentence]] = {"train": [], "dev": []}
    for name, content in sorted(read_members(corpora / _ARCHIVE, ".conllu")):
        if name in SPLITS:
            splits[SPLITS[name]] += map(_plain, formats.parse(formats.Source(name, content.decode())))
    add_names([*splits["train"], *splits["dev"]])
    return [write_corpus(sentences, output / f"gum-{split}.conllu") for split, sentences in splits.items()]


def _plain(sentence: Sentence) -> Sentence:
    """Drop GUM's other layers, such as discourse relations and summaries."""
    sentence.comments = [comment for comment in sentence.comments if METADATA.match(comment)]
    sentence.misc = [NO_SPACE if NO_SPACE in field else "_" for field in sentence.misc or ()]
    sentence.extra_rows = [(place, row) for place, row in sentence.extra_rows if "-" in row[0]]
    sentence.meta, sentence.deps = {}, None
    for mention in sentence.mentions or ():
        mention.head_word = mention.head.i if mention.head else None
    return sentence
