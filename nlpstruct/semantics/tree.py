"""Walking a sentence's Universal Dependencies tree."""

from nlpstruct.document import ROOT, Sentence
from nlpstruct.runtime.spelling import normalise
from nlpstruct.semantics import clear_style


class Tree:
    """Words are positions in the sentence. Without a tree, no word has a parent or children."""

    def __init__(self, sentence: Sentence) -> None:
        self.sentence = sentence
        self.forms = [normalise(word).lower() for word in sentence.words]
        self._heads, self._relations = sentence.heads, sentence.deprels
        if clear_style.is_clear_style(self._relations):
            self._heads, self._relations = clear_style.to_universal(self._heads, self._relations, self.forms)
        self._children: list[list[int]] = [[] for _ in sentence.words]
        for word in range(len(sentence)):
            if (parent := self.parent(word)) is not None:
                self._children[parent].append(word)

    def parent(self, word: int) -> int | None:
        head = self._heads[word]
        return None if head == ROOT else head

    def has_relation(self, word: int, *relations: str) -> bool:
        """Return whether a word has one of the relations. `nsubj` also stands for `nsubj:pass`."""
        relation = self._relations[word] or ""
        return relation in relations or relation.partition(":")[0] in relations

    def children(self, word: int, *relations: str) -> list[int]:
        """Return a word's dependents from left to right: all, or those with one of the relations."""
        return [c for c in self._children[word] if not relations or self.has_relation(c, *relations)]

    def child_forms(self, word: int, *relations: str) -> set[str]:
        return {self.forms[child] for child in self.children(word, *relations)}

    def extent(self, word: int) -> tuple[int, int]:
        """Return the start and the exclusive end of a word's subtree."""
        subtree = [word]
        for member in subtree:
            subtree += self._children[member]
        return min(subtree), max(subtree) + 1

    def dominates(self, ancestor: int, word: int) -> bool:
        parent = self.parent(word)
        while parent is not None and parent != ancestor:
            parent = self.parent(parent)
        return parent is not None

    def lemma(self, word: int) -> str:
        return self.sentence.lemmas[word] or self.forms[word]
