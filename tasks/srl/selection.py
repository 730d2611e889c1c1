"""Selecting predicates by word or by word class, as the user asks."""

from collections.abc import Collection

from nlpstruct.document import Frame, Sentence
from nlpstruct.roles import AUXILIARIES

from .lexicon import key

CLASSES = ("verbs", "nouns", "adjectives", "auxiliaries")
_BY_UPOS: dict[str | None, str] = {"NOUN": "nouns", "PROPN": "nouns", "ADJ": "adjectives"}


def class_of(frame: Frame) -> str:
    if frame.roleset in AUXILIARIES:
        return "auxiliaries"
    return _BY_UPOS.get(frame.sentence.upos[frame.predicate], "verbs")


def mark_named(sentence: Sentence, names: Collection[str]) -> None:
    """Make a predicate of each word that has one of `names` as its form or its lemma."""
    wanted = set(map(key, names))
    words = enumerate(zip(sentence.words, sentence.lemmas, strict=True))
    chosen = [i for i, (word, lemma) in words if key(word) in wanted or key(lemma or word) in wanted]
    sentence.frames = [Frame(sentence, i, (i,), None) for i in chosen]
    sentence.partial_roles = True
