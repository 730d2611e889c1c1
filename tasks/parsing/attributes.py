"""The attributes of words that only some parsers have: clusters, inflection and postpositions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nlpstruct.document import Sentence
from nlpstruct.scoring import Table, code
from nlpstruct.scoring.linear.clusters import Clusters
from nlpstruct.scoring.words import Coder, flatten, pack_codes

_INFLECTION, _POSTPOSITIONS = "inflection", "postpositions"
_PARTICLES = [code(tag) for tag in ("ADP", "SCONJ", "PART", "AUX")]


def build_state(sentences: Sequence[Sentence]) -> dict[str, Any]:
    """Name the groups of templates that the language calls for.

    They are `inflection` if most nouns have a case or a gender, and `postpositions` if most adpositions
    follow their head.
    """
    nouns = inflected = adpositions = following = 0
    for sentence in sentences:
        for word, (upos, feats, head) in enumerate(
            zip(sentence.upos, sentence.feats, sentence.heads, strict=True)
        ):
            if upos == "NOUN":
                nouns += 1
                inflected += "Case=" in (feats or "") or "Gender=" in (feats or "")
            elif upos == "ADP" and head is not None:
                adpositions += 1
                following += head < word
    wanted = {_INFLECTION: 2 * inflected > nouns, _POSTPOSITIONS: 2 * following > adpositions}
    return {"groups": [group for group, is_wanted in wanted.items() if is_wanted]}


def _inflection_codes(feats: str | None) -> bytes:
    values = dict(feature.partition("=")[::2] for feature in (feats or "").split("|"))
    groups = (("Case", "VerbForm", "PronType"), ("Gender", "Number"), ("Number", "Person"))
    return pack_codes(*(code(" ".join(values.get(name, "") for name in group)) for group in groups))


_encode_inflection = Coder(_inflection_codes, 3)


class Attributes(Clusters):
    """Adds the attributes of the optional groups to those of the clusters. `features` explains them."""

    def __init__(self, state: Mapping[str, Any]) -> None:
        super().__init__(state)
        self._unused = {_INFLECTION, _POSTPOSITIONS} - set(state["groups"])

    def extend(self, table: Table, sentences: Sequence[Sentence]) -> Table:
        table = super().extend(table, sentences)
        if _INFLECTION not in self._unused:
            codes = _encode_inflection(flatten([sentence.feats for sentence in sentences]))
            table = table.extended(inflection=codes[:, 0], concord=codes[:, 1], person=codes[:, 2])
        if _POSTPOSITIONS not in self._unused:
            table = table.extended(**_postpositions(table))
        return table

    def usable(self, templates: Mapping[str, Sequence[str]]) -> dict[str, Sequence[str]]:
        return {group: own for group, own in super().usable(templates).items() if group not in self._unused}


def _postpositions(table: Table) -> dict[str, Any]:
    """Return each word's `ending`, the last of the particles after it, and the word `beyond` that one."""
    positions = np.arange(len(table))
    is_particle = np.isin(table["upos"], _PARTICLES)
    is_particle[table.offsets[:-1][np.diff(table.offsets) > 0]] = False
    others = np.append(np.flatnonzero(~is_particle), len(table))
    beyond = others[others.searchsorted(positions, "right")]
    is_inside = beyond < table.offsets[table.owners + 1]
    return {
        "ending": np.where(beyond > positions + 1, table["word"][beyond - 1], 0),
        "beyond": np.where(is_inside, table["upos"][np.minimum(beyond, len(table) - 1)], 0),
    }
