"""Lemmas, by the edit that training words with the same tags and the longest common ending took."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from operator import attrgetter
from typing import Any

from nlpstruct.document import Sentence
from nlpstruct.scoring.words import Memo, flat, plain
from nlpstruct.task import fill

Edit = tuple[bool, int, str]
"""Whether to lower the case, how many letters to cut from the end, and what to add."""

_NO_EDIT: Edit = (False, 0, "")
_LONGEST_ENDING = 6


def _edit(word: str, lemma: str) -> Edit:
    def after(lower: bool) -> Edit:
        form = word.lower() if lower else word
        kept = max(n for n in range(len(form) + 1) if lemma.startswith(form[:n]))
        return lower, len(form) - kept, lemma[kept:]

    return min(after(word[:1].islower() or lemma.islower()), after(False), after(True), key=lambda e: e[1])


def _endings(word: str, upos: str | None, xpos: str | None) -> list[str]:
    """The keys of a word's endings, from the shortest on."""
    tags, lower = f"{upos}\t{xpos}\t", word.lower()
    return [tags, *[tags + lower[-length:] for length in range(1, min(len(lower), _LONGEST_ENDING) + 1)]]


def survey(
    sentences: Sequence[Sentence],
    vocabulary: Collection[str] = (),
    verbs: Collection[str] = (),
    irregular: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Keep only the endings that overrule a shorter one, and the words that overrule their ending.

    `rivals` lists the commonest cuts for each pair of tags, for a word whose lemma would be neither
    among those `seen` with its UPOS nor in `vocabulary`. `verbs` are further lemmas, and `irregular` gives
    those of words that the data may lack, by the key of `words`.
    """
    seen: dict[tuple[str, str | None, str | None], Counter[str]] = defaultdict(Counter)
    for s in sentences:
        for word, upos, xpos, lemma in zip(s.words, s.upos, s.xpos, s.lemmas, strict=True):
            if lemma is not None:
                seen[plain(word), upos, xpos][lemma] += 1
    if not seen:
        return {"lemmas": None}
    lemmas = {tagged: counts.most_common(1)[0][0] for tagged, counts in seen.items()}
    votes: dict[str, Counter[Edit]] = defaultdict(Counter)
    for tagged, lemma in lemmas.items():
        edit = _edit(tagged[0], lemma)
        for length, key in enumerate(_endings(*tagged)):
            if edit[1] <= length:
                votes[key][edit] += 1
    rivals: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for (form, upos, xpos), lemma in lemmas.items():
        if form.islower() and (edit := _edit(form, lemma))[1]:
            rivals[f"{upos}\t{xpos}\t"][
                form[-edit[1] :] if not _doubles(form, edit) else "=" + form[1 - edit[1] :], edit[2]
            ] += 1
    common = {tags: [cut for cut, n in cuts.most_common(6) if n >= 10] for tags, cuts in rivals.items()}
    state: dict[str, Any] = {
        "endings": {},
        "words": {},
        "rivals": {tags: cuts for tags, cuts in common.items() if cuts},
    }
    state["seen"] = {
        upos: "\t".join(
            sorted(
                {lemma for tagged, lemma in lemmas.items() if tagged[1] == upos}.union(
                    verbs if upos == "VERB" else ()
                )
            )
        )
        for upos in sorted({tags.partition("\t")[0] for tags in state["rivals"]})
    }
    pairs = {f"{upos}\t{xpos}" for _, upos, xpos in lemmas}
    state["words"] = {
        key: lemma for key, lemma in (irregular or {}).items() if key.rpartition("\t")[0] in pairs
    }
    lemmatiser = Lemmatiser(state, vocabulary)
    for key in sorted(votes, key=len):
        upos, xpos, ending = key.split("\t", 2)
        edit, count = votes[key].most_common(1)[0]
        shorter = lemmatiser.edit_for(ending, upos, xpos)
        if count > max(votes[key][shorter], bool(ending)):  # One irregular word makes no rule.
            lemmatiser.endings[key] = edit
            lemmatiser.admit(key)
    for (form, *tags), lemma in sorted(lemmas.items(), key=lambda entry: entry[0][0] != entry[0][0].lower()):
        if lemmatiser.find((form, tags[0], tags[1])) != lemma:
            lemmatiser.words[f"{tags[0]}\t{tags[1]}\t{form}"] = lemma
    return {"lemmas": state}


def _doubles(form: str, edit: Edit) -> bool:
    """Whether the edit cuts a doubled letter ("stopp-ed"), which a rival spells as "="."""
    return len(form) > edit[1] > 1 and form[-edit[1]] == form[-edit[1] - 1]


class Lemmatiser:
    def __init__(self, state: dict[str, Any], vocabulary: Collection[str] = ()) -> None:
        self.endings: dict[str, Edit] = state["endings"]
        self.words: dict[str, str] = state["words"]
        self._rivals: dict[str, list[tuple[str, str]]] = state.get("rivals", {})
        self._seen = {upos: frozenset(seen.split("\t")) for upos, seen in state.get("seen", {}).items()}
        self._vocabulary = vocabulary
        self._longest: dict[str, int] = {}
        for key in self.endings:
            self.admit(key)
        self._found = Memo(self.find)

    def admit(self, key: str) -> None:
        """Note the longest ending for a pair of tags and a last letter, to spare looking up longer ones."""
        tags, _, ending = key.rpartition("\t")
        last = f"{tags}\t{ending[-1:]}"
        self._longest[last] = max(self._longest.get(last, 0), len(ending))

    def edit_for(self, word: str, upos: str | None, xpos: str | None) -> Edit:
        tags, lower, known = f"{upos}\t{xpos}\t", word.lower(), self.endings.get
        length = self._longest.get(tags + lower[-1:], 0)
        while length:
            if edit := known(tags + lower[-length:]):
                return edit
            length -= 1
        return known(tags, _NO_EDIT)

    def find(self, tagged: tuple[str, str | None, str | None]) -> str:
        word, upos, xpos = tagged
        if not word.isascii():
            word = plain(word)
        tags = f"{upos}\t{xpos}\t"
        if lemma := self.words.get(tags + word) or self.words.get(tags + word.lower()):
            return lemma
        lower, cut, ending = self.edit_for(word, upos, xpos)
        form = word.lower() if lower else word
        if not (cut or ending):
            return form
        lemma = (form[: len(form) - cut] + ending).strip() or word
        # Lemmas of the training data count for more than the vocabulary, which may hold mere pieces of words.
        if cut and tags in self._rivals:
            for known in (self._seen.get(upos or "", ()), self._vocabulary):
                if lemma in known:
                    break
                for old, new in self._rivals[tags]:
                    stem = form[: -len(old)]
                    if stem + new in known and stem + old.replace("=", stem[-1:]) == form and len(stem) > 2:
                        return stem + new
        return lemma

    def annotate(self, sentences: Sequence[Sentence]) -> None:
        columns = (flat(map(attrgetter(name), sentences)) for name in ("words", "upos", "xpos"))
        fill([s.lemmas for s in sentences], list(map(self._found.__getitem__, zip(*columns, strict=True))))
