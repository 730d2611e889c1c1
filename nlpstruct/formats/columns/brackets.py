"""The bracket columns of CoNLL-2005 and CoNLL-2012, which hold roles and Penn Treebank trees."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from nlpstruct.errors import InputError

_CELL = re.compile(r"((?:\([^()*\s]+)*)\*(\)*)")


class Bracket(NamedTuple):
    """The labelled rows `start` to `end` (exclusive), inside `depth` other brackets."""

    start: int
    end: int
    label: str
    depth: int


def read_brackets(cells: Sequence[str], source: str | None = None, line: int = 1) -> list[Bracket]:
    """Parse one column of one sentence into brackets, in the order in which they open.

    `line` is the line number of the first cell, for error messages.
    """
    brackets: list[Bracket] = []
    unclosed: list[int] = []
    for row, cell in enumerate(cells):
        if cell == "*":
            continue
        match = _CELL.fullmatch(cell)
        if not match:
            raise InputError(f"expected brackets such as (ARG0*, * or *), found {cell!r}", source, line + row)
        for label in match[1].split("(")[1:]:
            brackets.append(Bracket(row, row, label, len(unclosed)))
            unclosed.append(len(brackets) - 1)
        for _ in match[2]:
            if not unclosed:
                raise InputError(f"{cell!r} closes a bracket that is not open", source, line + row)
            index = unclosed.pop()
            brackets[index] = brackets[index]._replace(end=row + 1)
    if unclosed:
        bracket = brackets[unclosed[-1]]
        raise InputError(f"the bracket ({bracket.label} is never closed", source, line + bracket.start)
    return brackets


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
