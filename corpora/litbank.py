"""LitBank's excerpts of novels, with their mentions of people, places, vehicles and organisations."""

from pathlib import Path, PurePosixPath

from nlpstruct.document import Mention, Sentence
from nlpstruct.formats.mention_brackets import in_order
from nlpstruct.output import write_corpus

from .archives import read_members
from .catalogue import check_build_paths

_ARCHIVE = "litbank/litbank.tar.gz"
_KINDS = {"PER": "person", "ORG": "organization", "VEH": "object"} | dict.fromkeys(
    ("LOC", "GPE", "FAC"), "place"
)


def build(corpora: Path, output: Path) -> list[str]:
    """Write litbank-SPLIT.conllu. Of every ten excerpts in the order of their names, two are held out."""
    check_build_paths(corpora, [_ARCHIVE], output)
    files = {name: content.decode() for name, content in read_members(corpora / _ARCHIVE, "")}
    splits: dict[str, list[Sentence]] = {"train": [], "dev": [], "test": []}
    annotations = sorted(name for name in files if name.startswith("coref/") and name.endswith(".ann"))
    for number, name in enumerate(annotations):
        text = files[name.removesuffix(".ann") + ".txt"]
        sentences = _document(PurePosixPath(name).stem.removesuffix("_brat"), text, files[name])
        splits[{8: "dev", 9: "test"}.get(number % 10, "train")] += sentences
    return [
        write_corpus(sentences, output / f"litbank-{split}.conllu") for split, sentences in splits.items()
    ]


def _document(name: str, text: str, annotation: str) -> list[Sentence]:
    lines = text.rstrip("\n").split("\n")
    sentences = [Sentence(line.split(" "), id=f"{name}-{number}") for number, line in enumerate(lines, 1)]
    rows = [line.split("\t") for line in annotation.splitlines()]
    things = {row[1]: row[2] for row in rows if row[0] == "COREF"}
    for relation, attribute, bearer in (row for row in rows if row[0] in ("APPOS", "COP")):
        things.setdefault(attribute, things.get(bearer, relation + bearer))  # GUM links these too.
    chains: dict[str, int] = {}
    mentions: list[list[Mention]] = [[] for _ in sentences]
    for _, key, first, start, last, end, _, kind, _ in (row for row in rows if row[0] == "MENTION"):
        if first == last:
            chain = chains.setdefault(things.get(key, key), len(chains) + 1)
            mention = Mention(sentences[int(first)], int(start), int(end) + 1, _KINDS[kind], chain=chain)
            mentions[int(first)].append(mention)
    for sentence, own in zip(sentences, mentions, strict=True):
        sentence.document, sentence.mentions, sentence.partial_mentions = name, in_order(own), True
    sentences[0].new_document = True
    return sentences
