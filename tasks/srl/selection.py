"""Selecting the predicates that the user names."""

import re
from collections.abc import Collection

from nlpstruct.document import Frame, Sentence

from .lexicon import key

_ROLESET = re.compile(r".+\.(?:\d+|lv)").fullmatch


class NamedPredicates:
    """Each of the `words` is always a predicate. `rolesets` and `phrases` filter what the model finds."""

    def __init__(self, names: Collection[str]) -> None:
        keys = {"_".join(map(key, name.split())) for name in names}
        self.rolesets = set(filter(_ROLESET, keys))
        self.phrases = {name for name in keys - self.rolesets if "_" in name}
        self.words = keys - self.rolesets

    def mark_words(self, sentence: Sentence) -> None:
        """Make a predicate of each word whose form or lemma is named."""
        chosen = [i for i in range(len(sentence)) if not self.words.isdisjoint(_keys(sentence, i))]
        sentence.frames = [Frame(sentence, i, (i,), None) for i in chosen]
        sentence.partial_roles = True

    def selects(self, frame: Frame) -> bool:
        sentence, roleset = frame.sentence, key(frame.roleset or "")
        own = _keys(sentence, frame.predicate)
        if roleset in self.rolesets or not self.words.isdisjoint(own):
            return True
        # A phrase continues with the particle, or with the next words, as in "depend on".
        particles = [sentence.words[i] for i in frame.predicate_tokens if i != frame.predicate]
        following = sentence.words[frame.predicate + 1 :]
        endings = ("_".join(map(key, words)) for words in (particles, following[:1], following[:2]))
        phrases = {f"{word}_{ending}" for ending in endings for word in own}
        return not self.phrases.isdisjoint({roleset.rpartition(".")[0], *phrases})


def _keys(sentence: Sentence, position: int) -> tuple[str, str]:
    word = sentence.words[position]
    return key(word), key(sentence.lemmas[position] or word)
