"""The mentions that a dependency tree offers: its personal pronouns and noun phrases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from nlpstruct.document import ROOT, Mention, Sentence
from nlpstruct.semantics.pronouns import THIRD_PERSON, subject_form
from nlpstruct.semantics.quotations import SPEECH_VERBS, quoted_words

_PARTS_OF_OTHERS = frozenset({"flat", "fixed", "goeswith", "nummod", "expl", "nmod:desc", "reparandum"})
_OUTSIDE_PHRASE = frozenset({
    "case", "cc", "conj", "appos", "parataxis", "nsubj", "csubj", "cop", "aux", "mark", "advcl", "obl",
    "discourse", "vocative", "expl", "dislocated", "orphan", "list", "dep", "advmod",
})  # fmt: skip
_NO_NOUNS = frozenset({
    "who", "whom", "whose", "which", "what", "that", "this", "these", "those", "whatever", "whoever", "there",
})  # fmt: skip
_DEFINITE = frozenset(["the", "this", "that", "these", "those"])


@dataclass(slots=True)
class Candidate:
    """A possible mention.

    Attributes:
        head: its highest word.
        word: the word whose vector stands for it: the head, or the conjunction of a coordination.
        kind: a pronoun's subject form, or name, definite, indefinite or coordination.
        governor: the word that it depends on, or for a conjunct the one that the first conjunct does.
        relation: its relation to that word.
        is_speaker: whether it is the subject of a verb of speech.
    """

    start: int
    end: int
    head: int
    word: int
    kind: str
    governor: int
    relation: str
    is_plural: bool
    is_quoted: bool
    is_speaker: bool

    @property
    def is_pronoun(self) -> bool:
        return self.kind not in ("name", "definite", "indefinite", "coordination")


class Tree:
    """A sentence's tree, with each word's dependents, depth and extent."""

    def __init__(self, sentence: Sentence) -> None:
        self.sentence = sentence
        self.heads = [ROOT if head is None else head for head in sentence.heads]
        self.relations = [(label or "").partition(":")[0] for label in sentence.deprels]
        self.children: list[list[int]] = [[] for _ in self.heads]
        order: list[int] = []
        for word, head in enumerate(self.heads):
            (order if head == ROOT else self.children[head]).append(word)
        self.depths = [0] * len(sentence)
        for word in order:  # The list grows, so that heads come before their dependents.
            order += self.children[word]
            for child in self.children[word]:
                self.depths[child] = self.depths[word] + 1
        self.first, self.last = list(range(len(sentence))), list(range(len(sentence)))
        for word in reversed(order):
            if (head := self.heads[word]) != ROOT:
                self.first[head] = min(self.first[head], self.first[word])
                self.last[head] = max(self.last[head], self.last[word])

    def dependents(self, word: int, relation: str) -> list[int]:
        return [child for child in self.children[word] if self.relations[child] == relation]

    def highest(self, start: int, end: int) -> int:
        return min(range(start, end), key=lambda word: (self.relations[word] == "punct", self.depths[word]))

    def phrase(self, head: int, outside: frozenset[str] = _OUTSIDE_PHRASE) -> tuple[int, int]:
        """Return the extent of a head's phrase, which stops at a dependent with one of those relations."""
        start, end = head, head + 1
        for child in reversed([child for child in self.children[head] if child < head]):
            if self.relations[child] in outside:
                break
            if self.relations[child] != "punct":
                start = min(start, self.first[child])
        for child in (child for child in self.children[head] if child > head):
            if self.relations[child] in outside and self.sentence.xpos[child] != "POS":
                break
            if self.relations[child] != "punct":
                end = max(end, self.last[child] + 1)
        while end - 1 > head and self.sentence.words[end - 1] in (",", ".", ";", ":", "-", "--", "—"):
            end -= 1
        return start, end

    def short_phrase(self, candidate: Candidate) -> tuple[int, int]:
        """Return the extent of a noun phrase without its relative clauses and its possessive ending."""
        start, end = candidate.start, candidate.end
        clauses = [w for w in range(candidate.word + 1, end) if self.relations[w] in ("acl", "parataxis")]
        end = min([end, *(max(self.first[word], candidate.word + 1) for word in clauses)])
        while end - 1 > candidate.word and self.sentence.xpos[end - 1] in ("POS", ",", "-LRB-", ":"):
            end -= 1
        return start, end


def find_candidates(tree: Tree) -> list[Candidate]:
    """Return the candidates in the order in which they choose their antecedents."""
    found = list(_candidates(tree))
    by_head = {candidate.head: candidate for candidate in found}
    return sorted(found, key=lambda candidate: _turn(tree, candidate, by_head))


def _candidates(tree: Tree) -> Iterator[Candidate]:
    sentence = tree.sentence
    quoted = quoted_words(sentence)
    for word in range(len(sentence)):
        if (kind := _kind(tree, word)) is None:
            continue
        first = tree.heads[word] if tree.relations[word] == "conj" and tree.heads[word] != ROOT else word
        governor, relation = tree.heads[first], tree.relations[first]
        if sentence.deprels[word] == "nmod:poss":
            relation = "poss"
        is_plural = kind in ("we", "they") or "Number=Plur" in (sentence.feats[word] or "")
        is_speaker = relation == "nsubj" and governor != ROOT and sentence.lemmas[governor] in SPEECH_VERBS
        start, end = (word, word + 1) if subject_form(sentence.words[word]) else tree.phrase(word)
        candidate = Candidate(
            start, end, word, word, kind, governor, relation, is_plural, quoted[word], is_speaker
        )
        yield candidate
        conjuncts = [c for c in tree.dependents(word, "conj") if c > word and not tree.dependents(c, "cop")]
        if conjuncts and _kind(tree, conjuncts[-1]) and (ands := tree.dependents(conjuncts[-1], "cc")):
            end = tree.phrase(conjuncts[-1])[1]
            if word < ands[0] < end:
                yield replace(candidate, end=end, word=ands[0], kind="coordination", is_plural=True)


def _kind(tree: Tree, word: int) -> str | None:
    sentence = tree.sentence
    upos, form = sentence.upos[word], sentence.words[word].lower()
    if upos not in ("NOUN", "PROPN", "PRON", "NUM"):
        return None
    if tree.relations[word] in _PARTS_OF_OTHERS or sentence.deprels[word] in _PARTS_OF_OTHERS:
        return None
    if upos == "PRON" and (pronoun := subject_form(form)):
        return pronoun
    if form in _NO_NOUNS and upos == "PRON":
        return None
    if tree.relations[word] == "compound":  # Only a name is a mention within a compound: "Oslo police".
        return "name" if upos == "PROPN" and sentence.upos[tree.heads[word]] != "PROPN" else None
    if upos == "PROPN":
        return "name"
    is_definite = any(
        sentence.words[child].lower() in _DEFINITE or sentence.deprels[child] == "nmod:poss"
        for child in tree.children[word]
    )
    return "definite" if is_definite else "indefinite"


def _turn(tree: Tree, candidate: Candidate, by_head: dict[int, Candidate]) -> tuple[int, int]:
    """A mention waits for a later one that may identify it, and otherwise has its turn at its first word."""
    if candidate.is_pronoun and candidate.kind not in THIRD_PERSON and candidate.is_quoted:
        return len(tree.heads), candidate.head  # "I left," said Kim.
    if candidate.is_pronoun:  # In her speech, Kim …
        word = candidate.head
        while (head := tree.heads[word]) != ROOT:
            subjects = [by_head[s] for s in tree.dependents(head, "nsubj") if s > word and s in by_head]
            if subjects and not subjects[0].is_pronoun and tree.relations[word] in ("obl", "advcl"):
                return subjects[0].head, candidate.head
            word = head
    elif candidate.kind != "name":  # The baker, Kim, …
        for name in tree.dependents(candidate.head, "appos"):
            if name in by_head and by_head[name].kind == "name":
                return name, candidate.head
    return candidate.start, -candidate.end


def match_mentions(tree: Tree, candidates: Sequence[Candidate]) -> dict[int, Mention]:
    """Return the annotated mention of each candidate that has one: the nearest of those with its head."""
    if not tree.sentence.mentions:
        return {}
    by_head: dict[int | None, list[int]] = {}
    for number, candidate in enumerate(candidates):
        by_head.setdefault(candidate.head, []).append(number)
    pairs = []
    for place, mention in enumerate(tree.sentence.mentions or ()):
        head = mention.head_word if mention.head_word in by_head else tree.highest(mention.start, mention.end)
        for number in by_head.get(head, ()):
            candidate = candidates[number]
            if candidate.word < mention.end:
                gap = abs(candidate.start - mention.start) + abs(candidate.end - mention.end)
                pairs.append((gap, number, place, mention))
    matched: dict[int, Mention] = {}
    taken = set()
    for _, number, place, mention in sorted(pairs, key=lambda pair: pair[:3]):
        if number not in matched and place not in taken:
            matched[number] = mention
            taken.add(place)
    return matched
