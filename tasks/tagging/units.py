"""The units of text that the learned tokeniser joins into tokens.

A unit is a web address, a number, a punctuation mark or a run of letters. In a script that the treebank
writes without spaces between its words, each letter is a unit.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from nlpstruct.document import Sentence
from nlpstruct.scoring.words import Memo, flatten
from nlpstruct.spelling import normalise

from .surface import surface_tokens
from .tokeniser import chunks, merge_graphemes

_ADDRESS = re.compile(
    r"((?:https?://|www\.)[!-~]*[A-Za-z0-9/]|(?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]+@[A-Za-z0-9.-]+\.[A-Za-z]+)"
)
_SYMBOL, _MARK, _DIGIT = "symbol", "mark", "digit"
_UNSPACED_SHARE, _UNSPACED_COUNT = 0.01, 20
"""A script counts as unspaced if so many of the places between two of its letters are token boundaries."""


def _script(character: str) -> str:
    if character.isdigit():
        return _DIGIT
    if character.isalpha():
        return unicodedata.name(character, "letter").partition(" ")[0]
    return _MARK if unicodedata.category(character) in ("Mn", "Mc", "Me", "Cf") else _SYMBOL


script = Memo(_script).__getitem__
"""The script of a letter, such as LATIN, CJK or THAI, or else the kind of character."""


def is_address(text: str) -> bool:
    """Return whether the text is a web or email address."""
    return "." in text and _ADDRESS.fullmatch(text) is not None


def build_state(sentences: Sequence[Sentence]) -> dict[str, Any]:
    """Return the `unspaced` scripts, and the `cuts` at which the treebank splits other runs of letters."""
    pairs: Counter[str] = Counter()
    boundaries: Counter[str] = Counter()
    splits = []
    for sentence in sentences:
        scripts = list(map(script, sentence.text))
        pairs.update(left for left, right in pairwise(scripts) if left == right)
        starts = [token.start for token in surface_tokens(sentence)[1:]]
        if inner := [start for start in starts if scripts[start - 1] == scripts[start] != _SYMBOL]:
            boundaries.update(scripts[start] for start in inner)
            splits.append((sentence.text, inner))
    unspaced = [
        name
        for name, count in sorted(boundaries.items())
        if name != _DIGIT and count >= max(_UNSPACED_SHARE * pairs[name], _UNSPACED_COUNT)
    ]
    cuts: dict[str, set[int]] = defaultdict(set)
    for text, inner in splits:
        start = 0
        for run in _runs(text, unspaced):
            cuts[run.lower()].update(cut - start for cut in inner if start < cut < start + len(run))
            start += len(run)
    return {"unspaced": unspaced, "cuts": {run: sorted(places) for run, places in cuts.items() if places}}


def _runs(text: str, unspaced: Collection[str]) -> Iterator[str]:
    """Yield the runs of one script. A combining mark stays with the character before it."""
    start, current = 0, _SYMBOL
    for position, name in enumerate(map(script, text)):
        if name == _MARK:
            continue
        if position and (name != current or name == _SYMBOL or name in unspaced):
            yield text[start:position]
            start = position
        current = name
    yield text[start:]


class Units:
    def __init__(self, state: Mapping[str, Any]) -> None:
        self._unspaced = frozenset(state["unspaced"])
        self._cuts: Mapping[str, Sequence[int]] = state["cuts"]
        self._cache = Memo(self._split)

    def __call__(self, text: str) -> list[str]:
        """Return the units. Together they cover all of the text except its white space."""
        return flatten(map(self._cache.__getitem__, chunks(text)))

    def _split(self, chunk: str) -> tuple[str, ...]:
        units = []
        for number, part in enumerate(_ADDRESS.split(chunk)):
            if number % 2:
                units.append(part)
            elif part:
                for run in _runs(part, self._unspaced):
                    cuts = [cut for cut in self._cuts.get(run.lower(), ()) if cut < len(run)]
                    units += [run[start:end] for start, end in pairwise(sorted({0, *cuts, len(run)}))]
        return tuple(units) if chunk.isascii() else merge_graphemes(tuple(units))


key = Memo[str, str](lambda unit: normalise(unit).lower()).__getitem__
"""The spelling under which a lexicon lists a unit."""
