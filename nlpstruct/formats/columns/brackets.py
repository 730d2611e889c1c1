"""The bracket columns of CoNLL-2005 and CoNLL-2012: `(ARG0*`, `*`, `*)`, and trees such as `(S(NP*)`."""

import re
from collections.abc import Sequence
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
