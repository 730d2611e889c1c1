"""EWT with the names of Universal NER, beside its other layers."""

import re
from pathlib import Path

from nlpstruct import formats
from nlpstruct.formats.schemes import spans_from_tags
from nlpstruct.output import write_corpus

from . import ewt
from .catalogue import check_build_paths

_FILES = {
    "train": "uner-english-ewt/en_ewt-ud-train.2022.iob2.gz",
    "dev": "uner-english-ewt/en_ewt-ud-dev.iob2.gz",
    "test": "uner-english-ewt/en_ewt-ud-test.iob2.gz",
}
_LABELS = ("PER", "ORG", "LOC")
"""The training file also has the types OTH and O, which the other two do not mark."""


def build(corpora: Path, output: Path) -> list[str]:
    """Write uner-SPLIT.conllu. The names of a sentence whose words differ in the two sources are unknown."""
    check_build_paths(corpora, (*ewt.TREEBANK.values(), ewt.SKELETONS, *_FILES.values()), output)
    tagged = {split: _read_tags(corpora / name) for split, name in _FILES.items()}
    lines = []
    for split, sentences in ewt.read_splits(corpora)[0].items():
        for sentence in sentences:
            rows = tagged[split].get(sentence.id or "", [])
            if [word for word, _ in rows] == sentence.words:
                tags = [(i, tag) for i, (_, tag) in enumerate(rows) if tag[2:] in _LABELS]
                sentence.spans["entities"] = spans_from_tags(sentence, tags)
        names = [sentence.spans["entities"] for sentence in sentences if sentence.spans]
        summary = write_corpus(sentences, output / f"uner-{split}.conllu")
        lines.append(f"{summary}, {sum(map(len, names)):,} names in {len(names):,} sentences")
    return lines


def _read_tags(path: Path) -> dict[str, list[tuple[str, str]]]:
    """Return the words and tags of each sentence, by its id."""
    sentences = {}
    for block in formats.open_source(path).text.split("\n\n"):
        if name := re.search(r"(?m)^# sent_id = (\S+)", block):
            sentences[name[1]] = re.findall(r"(?m)^\d+\t([^\t]+)\t(\S+)", block)
    return sentences
