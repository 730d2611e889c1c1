"""Rejoining the words that typesetting has cut: at the end of a line, or by a zero-width space."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from nlpstruct.spelling import normalise

from .layout import LINE_END
from .passage import Passage

_CUT = re.compile(rf"[-\xad\u2010¬][ \t]*{LINE_END}[ \t]*|[\u200b\ufeff]+")
_LETTERS = "A-Za-zÀ-ÖØ-öø-ɏﬀ-ﬆ\xad"
_BEFORE = re.compile(rf"[{_LETTERS}]+\Z")
_AFTER = re.compile(rf"[{_LETTERS}]+")
_LONGEST_PART = 40
_INFLECTIONS = ("", "s", "es", "d", "ed", "ing", "ly")


class Hyphenation:
    """Tells a cut word ("depart-/ment") from two words ("well-/known") by the tagger's vocabulary."""

    def __init__(self, state: Mapping[str, Any]) -> None:
        self._state = state

    @cached_property
    def _vocabulary(self) -> frozenset[str]:
        lemmas = (self._state["lemmas"] or {}).get("seen", {}).values()
        return frozenset([*self._state["usual"], *"\t".join(lemmas).lower().split("\t")])

    def rejoin(self, passage: Passage) -> Passage:
        """Return the passage with each cut word as one token, whose text includes the cut."""
        return passage.joined(self.continuations(passage))

    def continuations(self, passage: Passage) -> set[int]:
        """Return the tokens that continue a cut word."""
        continuations: set[int] = set()
        if passage.text.isprintable():
            return continuations
        for cut in _CUT.finditer(passage.text):
            before = _BEFORE.search(passage.text, max(cut.start() - _LONGEST_PART, 0), cut.start())
            after = _AFTER.match(passage.text, cut.end())
            if before and after and (cut[0][0] == "\xad" or self._is_one_word(before[0], after[0])):
                starts = passage.char_offsets[0]
                continuations.update(range(*starts.searchsorted([cut.start(), cut.end() + 1]).tolist()))
        return continuations - {0}

    def _is_one_word(self, before: str, after: str) -> bool:
        if after[0].isupper() and not (before + after).isupper():
            return False
        if self._is_known(before + after):
            return True
        if after in ("and", "or", "to"):  # As in "pre- and post-war".
            return False
        return not (self._is_known(before) and self._is_known(after))

    def _is_known(self, word: str) -> bool:
        word = normalise(word).lower()
        stems = [word.removesuffix(ending) for ending in _INFLECTIONS if len(word) > len(ending) + 2]
        if word.endswith("ing"):
            stems.append(word.removesuffix("ing") + "e")
        return not self._vocabulary.isdisjoint([word, *stems])
