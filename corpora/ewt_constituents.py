"""The English Web Treebank as CoNLL-2012 files: UD's words, and PropBank's tags, Penn trees and roles."""

from pathlib import Path

from nlpstruct import formats
from nlpstruct.document import Sentence
from nlpstruct.output import write_corpus

from .catalogue import check_build_paths
from .ewt import SKELETONS, TREEBANK, SplitReport, aligned
from .propbank import read_skeletons


def build(corpora: Path, output: Path) -> list[str]:
    """Write the sentences of each split that PropBank covers, as SPLIT.conll2012 in the folder `output`."""
    check_build_paths(corpora, (*TREEBANK.values(), SKELETONS), output)
    skeletons = read_skeletons(corpora / SKELETONS)
    splits: dict[str, list[Sentence]] = {}
    for split, name in TREEBANK.items():
        splits[split] = []
        for original, skeleton in aligned(list(formats.read(corpora / name)), skeletons, SplitReport()):
            sentence = Sentence(original.words)
            sentence.document, sentence.new_document = f"ewt-{split}", original.new_document
            sentence.xpos, sentence.constituency = list(skeleton.tags), skeleton.constituency()
            sentence.frames = skeleton.frames(sentence)
            splits[split].append(sentence)
    return [write_corpus(splits[split], output / f"{split}.conll2012", "conll2012") for split in splits]
