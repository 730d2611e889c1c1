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
        """This node and all below it."""
        yield self
        for child in self.children:
            yield from child.nodes()


def build_tree(tags: Sequence[str], brackets: Sequence[Bracket]) -> Tree:
    """The tree that a bracket column draws over tagged words, under an unlabelled root."""
    path = [Tree("", 0, len(tags))]
    waiting = list(reversed(brackets))
    for i, tag in enumerate(tags):
        while path[-1].end <= i:
            path.pop()
        while waiting and waiting[-1].start == i:
            bracket = waiting.pop()
            phrase = Tree(bracket.label, i, bracket.end)
            path[-1].children.append(phrase)
            path.append(phrase)
        path[-1].children.append(Tree(tag, i, i + 1))
    return path[0]
