"""Lay out a dependency tree with one word per line, so that the sentence reads from top to bottom."""

from collections.abc import Sequence
from typing import NamedTuple

from nlpstruct.document import ROOT


class Branch(NamedTuple):
    """A word's line. `marks` has a character for each level below the root: `┌├└` or `│` or a space."""

    word: int
    depth: int
    marks: str


def branches(heads: Sequence[int | None], levels: int) -> list[Branch]:
    """Return a line for each word, between its left and right dependents, with at most `levels` marks.

    That is the order of the sentence unless arcs cross. A word without a head stands as a root.
    """
    children: list[list[int]] = [[] for _ in heads]
    roots: list[int] = []
    for word, head in enumerate(heads):
        (roots if head is None or head == ROOT else children[head]).append(word)

    lines = []
    # An entry is a word to expand, with the marks for the lines above and below it, or a finished line.
    stack: list[tuple[Branch, tuple[str, str] | None]] = [(Branch(r, 0, ""), ("", "")) for r in roots[::-1]]
    while stack:
        branch, around = stack.pop()
        if around is None:
            lines.append(branch)
            continue
        word, dependents = branch.word, children[branch.word]
        for child in sorted([*dependents, word], reverse=True):
            if child == word:
                stack.append((branch, None))
                continue
            outer = around[1] if child > word else around[0]
            # The marks for the child's own line, for the lines above it, and for those below it.
            marks = (
                "┌ │" if child == dependents[0] < word else "└│ " if child == dependents[-1] > word else "├││"
            )
            current, over, under = (outer[: levels - 1] + mark for mark in marks)
            stack.append((Branch(child, branch.depth + 1, current), (over, under)))
    drawn = {line.word for line in lines}
    return lines + [Branch(word, 0, "") for word in range(len(heads)) if word not in drawn]
