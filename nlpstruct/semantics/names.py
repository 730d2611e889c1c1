"""The variants of a name, and a memory of the names in a document."""

import re
import unicodedata
from collections import OrderedDict
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

_Value = TypeVar("_Value")

TITLES = {
    **dict.fromkeys(["mr", "sir", "lord", "king", "prince", "uncle", "master"], "he"),
    **dict.fromkeys(["mrs", "ms", "miss", "lady", "queen", "princess", "aunt", "madame", "dame"], "she"),
    **dict.fromkeys(["dr", "prof", "professor", "president", "senator", "sen", "gov", "rev"], ""),
    **dict.fromkeys(["captain", "colonel", "general"], ""),
}
JOINED_COUNTRIES = frozenset({
    ("trinidad", "tobago"), ("bosnia", "herzegovina"), ("antigua", "barbuda"), ("kitts", "nevis"),
    ("tome", "principe"), ("turks", "caicos"), ("wallis", "futuna"),
})  # fmt: skip
"""The words on both sides of the "and" in a country's name."""
_LEGAL_FORMS = frozenset({
    "inc", "incorporated", "corp", "corporation", "co", "company", "ltd", "limited", "plc", "llc", "ag",
    "group",
})  # fmt: skip
_SMALL_WORDS = frozenset(["the", "of", "for", "and", "on", "in", "s"])
_LETTERS_WITH_STROKES = str.maketrans("øłđı", "oldi")
_MOST_KEYS = 5000


class Name(NamedTuple):
    """`words` are in lower case, without accents, titles or punctuation. `label` is empty if unknown."""

    words: tuple[str, ...]
    label: str
    gender: str = ""
    is_acronym: bool = False

    @classmethod
    def of(cls, text: str, label: str, word_before: str = "") -> "Name":
        words = plain_words(text)
        gender = ""
        if label.startswith("PER"):
            label, gender = "PER", TITLES.get("".join(plain_words(word_before)), "")
            while len(words) > 1 and words[0] in TITLES:
                gender = TITLES[words.pop(0)] or gender
        else:
            words = [word for word in words if word not in _SMALL_WORDS] or words
            while len(words) > 1 and words[-1] in _LEGAL_FORMS:
                words.pop()
        return cls(tuple(words) or (text,), label, gender, len(words) == 1 and text.isupper())

    @property
    def initials(self) -> str:
        return "".join(word[0] for word in self.words)

    def is_variant_of(self, other: "Name") -> bool:
        """Return whether the two are the same name, or one is a usual short form of the other."""
        if self._conflicts_with(other):
            return False
        short, full = sorted((self, other), key=lambda name: len(name.words))
        if short.words == full.words:
            return True
        if full.label == "PER":
            has_surname = "of" not in full.words  # As "Catherine of Aragon" has not.
            shares_an_end = short.words[0] == full.words[0] or (
                has_surname and short.words[-1] == full.words[-1]
            )
            return shares_an_end and _is_subsequence(short.words, full.words)
        return short.is_acronym and len(full.words) > 1 and short.words[0] == full.initials

    def may_stand_for(self, other: "Name") -> bool:
        """Return whether the context may decide that the two are one, as with "the Department"."""
        short, full = sorted((self.words, other.words), key=len)
        return self.is_variant_of(other) or (_is_subsequence(short, full) and not self._conflicts_with(other))

    def _conflicts_with(self, other: "Name") -> bool:
        labels = {self.label, other.label} - {""}
        return len({self.gender, other.gender} - {""}) > 1 or ("PER" in labels and len(labels) > 1)


def plain_words(text: str) -> list[str]:
    """Return a name's words in lower case, without accents and punctuation."""
    letters = unicodedata.normalize("NFKD", text.casefold().translate(_LETTERS_WITH_STROKES))
    return re.findall(r"\w+", "".join(c for c in letters if c != "." and not unicodedata.combining(c)))


def _is_subsequence(short: Sequence[str], full: Sequence[str]) -> bool:
    remaining = iter(full)
    return all(word in remaining for word in short)


class NameIndex(Generic[_Value]):
    """Finds what was stored under a name that may be a variant of another. It forgets the oldest."""

    _MOST_VALUES = 8

    def __init__(self) -> None:
        self._values: OrderedDict[str, list[_Value]] = OrderedDict()

    def add(self, name: Name, value: _Value) -> None:
        for key in self._keys(name):
            others = [other for other in self._values.pop(key, ()) if other is not value]
            self._values[key] = [value, *others][: self._MOST_VALUES]
        while len(self._values) > _MOST_KEYS:
            self._values.popitem(last=False)

    def find(self, name: Name) -> list[_Value]:
        return list(dict.fromkeys(value for key in self._keys(name) for value in self._values.get(key, ())))

    @staticmethod
    def _keys(name: Name) -> list[str]:
        initials = [name.initials] if len(name.words) > 1 else []
        return list(dict.fromkeys([" ".join(name.words), name.words[0], name.words[-1], *initials]))
