"""Word-cluster features, which let a model generalise from a word to similar ones."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from nlpstruct.document import Sentence
from nlpstruct.options import TaskOptions
from nlpstruct.scoring.items import Table
from nlpstruct.scoring.words import Coder, code, pack_codes, words_of
from nlpstruct.spelling import normalise

GROUP = "clusters"
"""The group of templates that a step has only if it has clusters."""
_COARSE, _FINE = 6, 10


def state_from(options: TaskOptions) -> dict[str, Any]:
    """Return the task state for the option `clusters`, which maps each bit path to its tab-joined words."""
    return {"clusters": options.clusters} if options.clusters else {}


def vocabulary(state: Mapping[str, Any]) -> frozenset[str]:
    return frozenset(word for words in state.get("clusters", {}).values() for word in words.split("\t"))


class Clusters:
    """Gives words the attributes `cluster` and `subcluster`: the first 6 and 10 bits of their paths."""

    def __init__(self, state: Mapping[str, Any]) -> None:
        self._coder = _coder(tuple(state["clusters"].items())) if state.get("clusters") else None

    def extend(self, table: Table, sentences: Sequence[Sentence]) -> Table:
        if self._coder is None:
            return table
        codes = self._coder(words_of(sentences))
        return table.extended(cluster=codes[:, 0], subcluster=codes[:, 1])

    def usable(self, templates: Mapping[str, Sequence[str]]) -> dict[str, Sequence[str]]:
        """Return the templates, without the cluster group if there are no clusters."""
        return {group: listed for group, listed in templates.items() if self._coder or group != GROUP}


@lru_cache(maxsize=2)
def _coder(paths: tuple[tuple[str, str], ...]) -> Coder[str]:
    """Return a coder of words' clusters. It is cached because a model's tasks have the same clusters."""
    rows: dict[str, bytes] = {}
    for path, words in paths:
        rows |= dict.fromkeys(words.split("\t"), pack_codes(code(path[:_COARSE]), code(path[:_FINE])))

    def lookup(word: str) -> bytes:
        if word not in rows:
            word = normalise(word)
        return rows.get(word) or rows.get(word.lower()) or rows.get(word.title(), bytes(8))

    return Coder(lookup, 2)
