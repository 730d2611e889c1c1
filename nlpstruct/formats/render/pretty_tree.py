"""A dependency tree drawn with a word to a line, so that the sentence still reads from top to bottom."""

from collections.abc import Sequence
from typing import NamedTuple

from nlpstruct.document import ROOT


class Branch(NamedTuple):
    """A word's line. `marks` has a character for each level below the root: `┌├└` or `│` or a space."""

    word: int
    depth: int
    marks: str


def branches(heads: Sequence[int | None], levels: int) -> list[Branch]:
    """Every word, between its left and its right dependents, with at most `levels` marks.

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
        word, below = branch.word, children[branch.word]
        for child in sorted([*below, word], reverse=True):
            if child == word:
                stack.append((branch, None))
                continue
            outer = around[child > word]
            marks = "┌ │" if child == below[0] < word else "└│ " if child == below[-1] > word else "├││"
            own, over, under = (outer[: levels - 1] + mark for mark in marks)
            stack.append((Branch(child, branch.depth + 1, own), (over, under)))
    drawn = {line.word for line in lines}
    return lines + [Branch(word, 0, "") for word in range(len(heads)) if word not in drawn]
