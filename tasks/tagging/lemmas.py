"""Lemmas, by the edit that training words with the same tags and the longest common ending took."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from nlpstruct.document import Sentence
from nlpstruct.scoring.words import Memo, plain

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


def survey(sentences: Sequence[Sentence]) -> dict[str, Any]:
    """Keep only the endings that overrule a shorter one, and the words that overrule their ending."""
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
    lemmatiser = Lemmatiser({"endings": {}, "words": {}})
    for key in sorted(votes, key=len):
        upos, xpos, ending = key.split("\t", 2)
        edit, count = votes[key].most_common(1)[0]
        shorter = lemmatiser.edit_for(ending, upos, xpos)
        if count > max(votes[key][shorter], bool(ending)):  # One irregular word makes no rule.
            lemmatiser.endings[key] = edit
    for (form, *tags), lemma in sorted(lemmas.items(), key=lambda entry: entry[0][0] != entry[0][0].lower()):
        if lemmatiser.find((form, tags[0], tags[1])) != lemma:
            lemmatiser.words[f"{tags[0]}\t{tags[1]}\t{form}"] = lemma
    return {"lemmas": {"endings": lemmatiser.endings, "words": lemmatiser.words}}


class Lemmatiser:
    def __init__(self, state: dict[str, Any]) -> None:
        self.endings: dict[str, Edit] = state["endings"]
        self.words: dict[str, str] = state["words"]
        self._found = Memo(self.find)

    def edit_for(self, word: str, upos: str | None, xpos: str | None) -> Edit:
        edit = _NO_EDIT
        for key in _endings(word, upos, xpos):
            edit = self.endings.get(key, edit)
        return edit

    def find(self, tagged: tuple[str, str | None, str | None]) -> str:
        word, upos, xpos = plain(tagged[0]), tagged[1], tagged[2]
        for form in (word, word.lower()):
            if lemma := self.words.get(f"{upos}\t{xpos}\t{form}"):
                return lemma
        lower, cut, ending = self.edit_for(word, upos, xpos)
        form = word.lower() if lower else word
        return (form[: len(form) - cut] + ending).strip() or word

    def annotate(self, sentence: Sentence) -> None:
        words = zip(sentence.words, sentence.upos, sentence.xpos, strict=True)
        found = self._found
        sentence.lemmas = [lemma or found[word] for lemma, word in zip(sentence.lemmas, words, strict=True)]
