"""A lemmatiser that learns suffix rules.

A word gets the edit of the training words that have its tags and share the longest suffix with it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from operator import attrgetter
from typing import Any

from nlpstruct.document import Sentence
from nlpstruct.scoring.words import Memo, flatten
from nlpstruct.spelling import normalise
from nlpstruct.task import fill

Edit = tuple[bool, int, str]
"""Whether to lower-case the word, how many letters to cut from its end, and what to append."""

_TaggedWord = tuple[str, str | None, str | None]
"""A word form, its UPOS and its XPOS."""

_NO_EDIT: Edit = (False, 0, "")
_MAX_SUFFIX = 6


def _edit(word: str, lemma: str) -> Edit:
    """Return the edit that turns the word into its lemma with the shortest cut."""

    def edit_with(lower: bool) -> Edit:
        form = word.lower() if lower else word
        kept = max(n for n in range(len(form) + 1) if lemma.startswith(form[:n]))
        return lower, len(form) - kept, lemma[kept:]

    return min(
        edit_with(word[:1].islower() or lemma.islower()),
        edit_with(False),
        edit_with(True),
        key=lambda e: e[1],
    )


def _suffix_keys(word: str, upos: str | None, xpos: str | None) -> list[str]:
    """Return the lookup keys of a word's suffixes, shortest first."""
    tags = f"{upos}\t{xpos}\t"
    lower = word.lower()
    return [tags, *[tags + lower[-length:] for length in range(1, min(len(lower), _MAX_SUFFIX) + 1)]]


def build_state(
    sentences: Sequence[Sentence],
    vocabulary: Collection[str] = (),
    verbs: Collection[str] = (),
    irregular: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Learn the lemmatiser's state, which has these keys.

    endings: the edit for each suffix, if it differs from that of a shorter suffix.
    words: the lemmas that the suffix rules get wrong, and the `irregular` ones, which have the same keys.
    seen: the known lemmas of each UPOS, including `verbs`.
    rivals: the commonest suffix replacements for each pair of tags. They are tried when a rule gives a lemma
        that is not in `seen` or in `vocabulary`.
    """
    seen: dict[_TaggedWord, Counter[str]] = defaultdict(Counter)
    for s in sentences:
        for word, upos, xpos, lemma in zip(s.words, s.upos, s.xpos, s.lemmas, strict=True):
            if lemma is not None:
                seen[normalise(word), upos, xpos][lemma] += 1
    if not seen:
        return {"lemmas": None}
    lemmas = {tagged: counts.most_common(1)[0][0] for tagged, counts in seen.items()}
    votes: dict[str, Counter[Edit]] = defaultdict(Counter)
    for tagged, lemma in lemmas.items():
        edit = _edit(tagged[0], lemma)
        for length, key in enumerate(_suffix_keys(*tagged)):
            if edit[1] <= length:
                votes[key][edit] += 1
    rivals = _common_replacements(lemmas)
    known = {}
    for upos in sorted({tags.partition("\t")[0] for tags in rivals}):
        names = {lemma for tagged, lemma in lemmas.items() if tagged[1] == upos}
        if upos == "VERB":
            names.update(verbs)
        known[upos] = "\t".join(sorted(names))
    pairs = {f"{upos}\t{xpos}" for _, upos, xpos in lemmas}
    words = {key: lemma for key, lemma in (irregular or {}).items() if key.rpartition("\t")[0] in pairs}
    state = {"endings": {}, "words": words, "rivals": rivals, "seen": known}
    lemmatiser = Lemmatiser(state, vocabulary)
    for key in sorted(votes, key=len):
        upos, xpos, ending = key.split("\t", 2)
        edit, count = votes[key].most_common(1)[0]
        shorter = lemmatiser.edit_for(ending, upos, xpos)
        if count > votes[key][shorter] and (count > 1 or not ending):  # A single word is no rule.
            lemmatiser.endings[key] = edit
            lemmatiser.index_suffix(key)
    # Lower-case forms go first, because `find` falls back on them for capitalised forms.
    for (form, *tags), lemma in sorted(lemmas.items(), key=lambda entry: entry[0][0] != entry[0][0].lower()):
        if lemmatiser.find((form, tags[0], tags[1])) != lemma:
            lemmatiser.words[f"{tags[0]}\t{tags[1]}\t{form}"] = lemma
    return {"lemmas": state}


def _common_replacements(lemmas: Mapping[_TaggedWord, str]) -> dict[str, list[tuple[str, str]]]:
    """Return the commonest (old suffix, new suffix) pairs for each pair of tags.

    "=" stands for a doubled letter, so "stopped" counts as ("=ed", "").
    """
    counts: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for (form, upos, xpos), lemma in lemmas.items():
        if form.islower():
            _, cut, new = _edit(form, lemma)
            if cut:
                doubled = len(form) > cut > 1 and form[-cut] == form[-cut - 1]
                old = "=" + form[1 - cut :] if doubled else form[-cut:]
                counts[f"{upos}\t{xpos}\t"][old, new] += 1
    common = {tags: [pair for pair, n in pairs.most_common(6) if n >= 10] for tags, pairs in counts.items()}
    return {tags: pairs for tags, pairs in common.items() if pairs}


class Lemmatiser:
    """Applies the state that `build_state` learnt."""

    def __init__(self, state: dict[str, Any], vocabulary: Collection[str] = ()) -> None:
        self.endings: dict[str, Edit] = state["endings"]
        self.words: dict[str, str] = state["words"]
        self._replacements: dict[str, list[tuple[str, str]]] = state["rivals"]
        self._known_lemmas = {upos: frozenset(seen.split("\t")) for upos, seen in state["seen"].items()}
        self._vocabulary = vocabulary
        self._longest: dict[str, int] = {}
        for key in self.endings:
            self.index_suffix(key)
        self._cache = Memo(self.find)

    def index_suffix(self, key: str) -> None:
        """Record the longest suffix for each pair of tags and last letter, where lookups then start."""
        tags, _, ending = key.rpartition("\t")
        last = f"{tags}\t{ending[-1:]}"
        self._longest[last] = max(self._longest.get(last, 0), len(ending))

    def edit_for(self, word: str, upos: str | None, xpos: str | None) -> Edit:
        """Return the edit of the longest known suffix."""
        tags = f"{upos}\t{xpos}\t"
        lower = word.lower()
        length = self._longest.get(tags + lower[-1:], 0)
        while length:
            if edit := self.endings.get(tags + lower[-length:]):
                return edit
            length -= 1
        return self.endings.get(tags, _NO_EDIT)

    def find(self, tagged: _TaggedWord) -> str:
        """Return the lemma of a word."""
        word, upos, xpos = tagged
        word = normalise(word)
        tags = f"{upos}\t{xpos}\t"
        if lemma := self.words.get(tags + word) or self.words.get(tags + word.lower()):
            return lemma
        prefix, hyphen, verb = word.rpartition("-")
        if upos == "VERB" and prefix.isalpha() and verb.isalpha():  # As in "co-sponsored".
            return prefix.lower() + hyphen + self.find((verb, upos, xpos))
        lower, cut, ending = self.edit_for(word, upos, xpos)
        form = word.lower() if lower else word
        if not (cut or ending):
            return form
        lemma = (form[: len(form) - cut] + ending).strip() or word
        # Prefer lemmas from the training data, because the vocabulary may contain word pieces.
        if cut and tags in self._replacements:
            for known in (self._known_lemmas.get(upos or "", ()), self._vocabulary):
                if lemma in known:
                    break
                for old, new in self._replacements[tags]:
                    stem = form[: -len(old)]
                    if stem + new in known and stem + old.replace("=", stem[-1:]) == form and len(stem) > 2:
                        return stem + new
        return lemma

    def annotate(self, sentences: Sequence[Sentence]) -> None:
        columns = (flatten(map(attrgetter(name), sentences)) for name in ("words", "upos", "xpos"))
        fill([s.lemmas for s in sentences], list(map(self._cache.__getitem__, zip(*columns, strict=True))))
