"""Mentions as brackets on words, which is how both CorefUD and CoNLL-2012 write them."""

import re
from collections.abc import Callable, Iterator, Sequence

from nlpstruct.document import Mention

_BRACKET = re.compile(r"\((?P<opens>[^()|]+)(?P<alone>\))?|(?P<closes>[^()|]+)\)")


def in_order(mentions: Sequence[Mention]) -> list[Mention]:
    """Sort mentions by their first word, and each before those that it contains."""
    return sorted(mentions, key=lambda mention: (mention.start, -mention.end))


def read(cells: Sequence[str]) -> Iterator[tuple[int, int, list[str]]]:
    """Yield the start, the end and the hyphen-separated fields of each pair of brackets, such as `(7`, `7)`.

    A bracket whose partner is not in the sentence is passed over.
    """
    unclosed: dict[str, list[tuple[int, list[str]]]] = {}
    for word, cell in enumerate(cells):
        for bracket in _BRACKET.finditer(cell):
            name = bracket["closes"]
            if bracket["opens"]:
                fields = bracket["opens"].split("-")
                unclosed.setdefault(fields[0], []).append((word, fields))
                name = fields[0] if bracket["alone"] else None
            if name and unclosed.get(name):
                start, fields = unclosed[name].pop()
                yield start, word + 1, fields


def write(
    size: int, mentions: Sequence[Mention], name: Callable[[Mention], str], fields: Callable[[Mention], str]
) -> list[list[str]]:
    """Return each word's brackets. `fields` gives what follows a mention's name in its opening bracket."""
    opening, alone, closing = ([list[str]() for _ in range(size)] for _ in range(3))
    for mention in in_order(mentions):
        if mention.end - mention.start == 1:
            alone[mention.start].append(f"({name(mention)}{fields(mention)})")
        else:
            opening[mention.start].append(f"({name(mention)}{fields(mention)}")
            closing[mention.end - 1].insert(0, f"{name(mention)})")
    return [
        [*alone[word], *closing[word], *opening[word]] if closing[word] else [*opening[word], *alone[word]]
        for word in range(size)
    ]
