"""GAP's passages from Wikipedia, in each of which one pronoun means one of two names."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path

from nlpstruct import formats
from nlpstruct.document import Mention, Sentence
from nlpstruct.formats.mention_brackets import in_order
from nlpstruct.inference.pipeline import load
from nlpstruct.output import write_corpus
from nlpstruct.semantics.pronouns import subject_form

from .catalogue import check_build_paths

_FILES = {"train": "gap/gap-development.tsv.gz", "dev": "gap/gap-validation.tsv.gz"}


def build(corpora: Path, output: Path) -> list[str]:
    """Write gap-SPLIT.conllu, from the passages whose chains are known up to the pronoun.

    Those are the passages in which the pronoun is the first of its gender, and follows the name that it
    means. Each ends with the pronoun's sentence.
    """
    check_build_paths(corpora, list(_FILES.values()), output)
    splitter = load("en-fast", "tagging")
    lines = []
    for split, name in _FILES.items():
        text = io.StringIO(formats.open_source(corpora / name).text)
        rows = filter(_is_usable, csv.DictReader(text, delimiter="\t", quoting=csv.QUOTE_NONE))
        sentences = [s for row in rows for s in _annotated(row, splitter.split(row["Text"]))]
        lines.append(write_corpus(sentences, output / f"gap-{split}.conllu"))
    return lines


def _is_usable(row: Mapping[str, str]) -> bool:
    place = int(row["Pronoun-offset"])
    earlier = map(subject_form, re.findall(r"\w+", row["Text"][:place]))
    follows = any(row[f"{name}-coref"] == "TRUE" and int(row[f"{name}-offset"]) < place for name in "AB")
    are_distinct = set(row["A"].split()).isdisjoint(row["B"].split())
    return follows and are_distinct and subject_form(row["Pronoun"]) not in earlier


def _annotated(row: Mapping[str, str], sentences: list[Sentence]) -> Iterator[Sentence]:
    """Yield the sentences up to the pronoun's. Every run of a name's words is a mention of that name."""
    place, meant = int(row["Pronoun-offset"]), 1 if row["A-coref"] == "TRUE" else 2
    chains = {
        word: chain for chain, name in enumerate("AB", 1) for word in row[name].split() if word.istitle()
    }
    for number, sentence in enumerate((s for s in sentences if s.start_char <= place), 1):
        mentions = [
            Mention(sentence, t.i, t.i + 1, chain=meant) for t in sentence.tokens if t.start_char == place
        ]
        for chain, run in groupby(sentence.tokens, lambda token: chains.get(token.text)):
            if chain:
                words = [token.i for token in run]
                mentions.append(Mention(sentence, words[0], words[-1] + 1, chain=chain))
        sentence.mentions, sentence.partial_mentions = in_order(mentions), True
        sentence.source, sentence.document, sentence.id = None, row["ID"], f"{row['ID']}-{number}"
        yield sentence
