"""Parse a column of heads, and check it for range and cycles."""

from collections.abc import Sequence

from nlpstruct.document import ROOT
from nlpstruct.errors import InputError


def read_heads(column: Sequence[str], lines: list[int], name: str) -> list[int | None]:
    """Convert HEAD fields, which count from 1, to heads that count from 0. `lines` locates errors."""
    size = len(column)
    heads: list[int | None] = []
    for value in column:
        if value.isdecimal() and len(value) < 10 and (head := int(value)) <= size:
            heads.append(head - 1)
        elif value == "_":
            heads.append(None)
        else:
            cause = f"{value} is out of range" if value.isdecimal() else f"{value!r} is not a word's ID"
            raise InputError(f"HEAD: {cause}; expected 0 to {size}, or _", name, lines[len(heads)])
    if cycle := find_cycle(heads):
        path = " -> ".join(str(word + 1) for word in [*cycle, cycle[0]])
        raise InputError(f"HEAD: the heads form a cycle, {path}", name, lines[cycle[0]])
    return heads


def find_cycle(heads: list[int | None]) -> list[int]:
    """Return the words of a cycle, or an empty list. This takes linear time."""
    reached_from = [-1] * len(heads)
    for start in range(len(heads)):
        word: int | None = start
        while word is not None and word != ROOT and reached_from[word] < 0:
            reached_from[word] = start
            word = heads[word]
        if word is not None and word != ROOT and reached_from[word] == start:
            cycle = [word]
            while (head := heads[cycle[-1]]) is not None and head != word:
                cycle.append(head)
            return cycle
    return []
