"""Penn Treebank trees without their words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from nlpstruct.formats.columns.brackets import Bracket


@dataclass(slots=True)
class Tree:
    """A phrase over the words `start` to `end` (exclusive), or one word, labelled with its tag."""

    label: str
    start: int
    end: int
    children: list[Tree] = field(default_factory=list)

    @property
    def is_word(self) -> bool:
        return not self.children

    def nodes(self) -> Iterator[Tree]:
        """Yield this node and its descendants, in preorder."""
        yield self
        for child in self.children:
            yield from child.nodes()


def build_tree(tags: Sequence[str], brackets: Sequence[Bracket]) -> Tree:
    """Build the tree that a column of brackets describes, under an unlabelled root."""
    stack = [Tree("", 0, len(tags))]
    unopened = list(reversed(brackets))
    for i, tag in enumerate(tags):
        while stack[-1].end <= i:
            stack.pop()
        while unopened and unopened[-1].start == i:
            bracket = unopened.pop()
            phrase = Tree(bracket.label, i, bracket.end)
            stack[-1].children.append(phrase)
            stack.append(phrase)
        stack[-1].children.append(Tree(tag, i, i + 1))
    return stack[0]
