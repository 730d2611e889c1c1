"""Walking a sentence's Universal Dependencies tree."""

from collections.abc import Iterator, Sequence

from nlpstruct.document import ROOT, Sentence
from nlpstruct.spelling import normalise

Heads = list[int | None]
Relations = list[str | None]

_RENAMED: dict[str | None, str] = {
    "nsubjpass": "nsubj:pass",
    "csubjpass": "csubj:pass",
    "auxpass": "aux:pass",
    "dobj": "obj",
    "dative": "iobj",
    "relcl": "acl:relcl",
    "neg": "advmod",
    "poss": "nmod:poss",
    "preconj": "cc:preconj",
}
_DISTINCTIVE = frozenset({*_RENAMED, "prep", "pobj", "pcomp", "attr", "acomp"})


class Tree:
    """Words are positions in the sentence. Without a tree, no word has a parent or children."""

    def __init__(self, sentence: Sentence) -> None:
        self.sentence = sentence
        self.forms = [normalise(word).lower() for word in sentence.words]
        self._heads, self._relations = sentence.heads, sentence.deprels
        if is_clear_style(self._relations):
            self._heads, self._relations = to_universal(self._heads, self._relations, self.forms)
        self._kinds = [(relation or "").partition(":")[0] for relation in self._relations]
        self._children: list[list[int]] = [[] for _ in sentence.words]
        for word in range(len(sentence)):
            if (parent := self.parent(word)) is not None:
                self._children[parent].append(word)

    def parent(self, word: int) -> int | None:
        head = self._heads[word]
        return None if head == ROOT else head

    def ancestors(self, word: int) -> Iterator[int]:
        """Yield the word's parent, that one's parent, and so on."""
        parent = self.parent(word)
        while parent is not None:
            yield parent
            parent = self.parent(parent)

    def relation(self, word: int) -> str:
        return self._relations[word] or ""

    def tag(self, word: int) -> str:
        return self.sentence.xpos[word] or ""

    def has_relation(self, word: int, *relations: str) -> bool:
        """Return whether a word has one of the relations. `nsubj` also stands for `nsubj:pass`."""
        return self._kinds[word] in relations or self._relations[word] in relations

    def children(self, word: int, *relations: str) -> list[int]:
        """Return a word's dependents from left to right: all, or those with one of the relations."""
        children = self._children[word]
        if not (relations and children):
            return children.copy()
        return [c for c in children if self._kinds[c] in relations or self._relations[c] in relations]

    def child_forms(self, word: int, *relations: str) -> set[str]:
        return {self.forms[child] for child in self.children(word, *relations)}

    def extent(self, word: int) -> tuple[int, int]:
        """Return the start and the exclusive end of a word's subtree."""
        subtree = [word]
        for member in subtree:
            subtree += self._children[member]
        return min(subtree), max(subtree) + 1

    def dominates(self, ancestor: int, word: int) -> bool:
        return ancestor in self.ancestors(word)

    def lemma(self, word: int) -> str:
        return self.sentence.lemmas[word] or self.forms[word]


def is_clear_style(relations: Sequence[str | None]) -> bool:
    return not _DISTINCTIVE.isdisjoint(relations)


def to_universal(heads: Heads, relations: Relations, forms: Sequence[str]) -> tuple[Heads, Relations]:
    """Put prepositions under their objects, and all conjuncts under the first."""
    heads, relations = list(heads), [_RENAMED.get(relation, relation) for relation in relations]
    for word, relation in enumerate(list(relations)):
        head = heads[word]
        if head is None or head == ROOT:
            continue
        if relation in ("pobj", "pcomp") and relations[head] not in ("case", "mark"):
            heads[word], heads[head] = heads[head], word
            relations[word], relations[head] = ("obl", "case") if relation == "pobj" else ("advcl", "mark")
        elif relation == "aux" and forms[word] == "to":
            relations[word] = "mark"
        elif relation == "cc":
            conjuncts = (c for c in range(word, len(heads)) if heads[c] == head and relations[c] == "conj")
            heads[word] = next(conjuncts, head)
        elif relation == "conj" and relations[head] == "conj":
            heads[word] = heads[head]
    return heads, relations
