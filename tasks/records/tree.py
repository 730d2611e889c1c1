"""A page as the tree that is labelled. Its leaves are texts, images and, if they are wanted, links.

Elements with no leaf under them are left out, and a chain of only children is one node.
"""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nlpstruct.arrays import Indices
from nlpstruct.errors import InputError

from .saved import DEEPEST, library, too_deep

MOST_NODES = 100_000
TEXT, IMAGE, LINK, BLOCK = range(4)
IMAGE_SOURCES = ("src", "data-src", "data-original", "data-lazy-src", "data-lazy")
_LONGEST_VALUE, _MOST_PIECES = 10_000, 100
_UNSEEN = frozenset(
    ["-comment", "script", "style", "template", "svg", "select", "textarea", "iframe", "noscript", "title"]
)
_INVISIBLE = re.compile("[\ufeff\u200b\xad]")

Element = tuple[str, dict[str, str | None]]
"""A tag and its attributes."""


class Shape(NamedTuple):
    """Whether links are leaves, and whether each node gets a parent, to be a record of one field."""

    links: bool = False
    wrapped: bool = False


@dataclass(slots=True)
class _Node:
    """`elements` go from the innermost outwards. The node's text is the pieces from `start` to `end`."""

    kind: int
    start: int
    end: int
    elements: list[Element] = field(default_factory=list)
    children: list["_Node"] | None = None


@dataclass
class Tree:
    """Nodes in preorder, so that those under node i are i + 1 to `ends[i]`.

    `texts` has the text of each node that is short enough to be a value, and otherwise "".
    """

    parents: Indices
    ends: Indices
    kinds: Indices
    elements: list[list[Element]]
    texts: list[str]

    def __len__(self) -> int:
        return len(self.parents)

    @cached_property
    def sizes(self) -> Indices:
        return self.ends - np.arange(len(self))

    def value(self, node: int, source: str) -> str:
        """A node's text, or an attribute of its image or link."""
        if source == "text":
            return self.texts[node]
        attributes = self.elements[node][0][1]
        return next(filter(None, map(attributes.get, (source, *IMAGE_SOURCES))), "").strip()

    def under(self, node: int) -> "Tree":
        end = self.ends[node]
        parents = np.maximum(self.parents[node:end] - node, -1)
        return Tree(
            parents,
            self.ends[node:end] - node,
            self.kinds[node:end],
            self.elements[node:end],
            self.texts[node:end],
        )


def tidy(text: str) -> str:
    return " ".join((text if text.isascii() else _INVISIBLE.sub("", text)).split())


def tree_of(markup: str, name: str, shape: Shape) -> Tree:
    document = library("selectolax.lexbor").LexborHTMLParser(markup)
    pieces: list[str] = []
    root = _simplified(document.body or document.root, pieces, shape, name)
    nodes: list[_Node] = []
    parents, waiting = [], [(root, -1)]
    while waiting:
        node, parent = waiting.pop()
        parents.append(parent)
        waiting += [(child, len(nodes)) for child in reversed(node.children or ())]
        nodes.append(node)
    ends = list(range(1, len(nodes) + 1))
    for number in range(len(nodes) - 1, 0, -1):
        ends[parents[number]] = max(ends[parents[number]], ends[number])
    joined = ("".join(pieces[n.start : n.end]) if n.end - n.start <= _MOST_PIECES else "" for n in nodes)
    texts = [text if len(text) <= _LONGEST_VALUE else "" for text in map(tidy, joined)]
    kinds = np.array([node.kind for node in nodes], np.int64)
    return Tree(np.array(parents), np.array(ends), kinds, [node.elements for node in nodes], texts)


def _simplified(top: Any, pieces: list[str], shape: Shape, name: str) -> _Node:
    """A walk without recursion, which fills `pieces` with the page's text."""
    stack: list[tuple[Any, int, list[_Node]]] = []
    children: list[_Node] = []
    element, leaves = top.first_child, 0
    while element is not None or stack:
        if element is None:
            element, start, siblings = stack.pop()
            if children:
                siblings.append(
                    _joined(children, (element.tag, element.attributes), start, len(pieces), shape)
                )
            children = siblings
        elif (tag := element.tag) == "-text":
            pieces.append(text := element.text_content)
            if not text.isspace() and (text.isascii() or tidy(text)):
                children.append(_Node(TEXT, len(pieces) - 1, len(pieces)))
                leaves += 1
        elif tag == "img":
            if any(map((attributes := element.attributes).get, IMAGE_SOURCES)):
                children.append(_Node(IMAGE, 0, 0, [(tag, attributes)]))
                leaves += 1
        elif tag == "br":
            pieces.append(" ")
        elif tag not in _UNSEEN:
            stack.append((element, len(pieces), children))
            children = []
            if len(stack) > DEEPEST:
                raise too_deep(name)
            if shape.links and tag == "a" and (address := element.attributes.get("href")):
                children.append(_Node(LINK, 0, 0, [("#link", {"href": address})]))
                leaves += 1
            element = element.first_child
            continue
        if leaves > MOST_NODES:
            raise InputError(f"this page has more texts and images than the limit of {MOST_NODES:,}", name)
        element = element.next
    return _Node(BLOCK, 0, len(pieces), [("body", {})], _arranged(children, shape))


def _joined(children: list[_Node], element: Element, start: int, end: int, shape: Shape) -> _Node:
    if len(children) > 1:
        return _Node(BLOCK, start, end, [element], _arranged(children, shape))
    children[0].elements.append(element)
    return children[0]


def _arranged(children: list[_Node], shape: Shape) -> list[_Node]:
    children = _grouped(children) if len(children) > 3 else children
    if shape.wrapped:
        return [_Node(BLOCK, child.start, child.end, child.elements[-1:], [child]) for child in children]
    return children


def _grouped(children: list[_Node]) -> list[_Node]:
    """Where records are runs of siblings, as of <dt> and <dd>, each run gets a node.

    A run starts with the first kind of element that recurs, if two of that kind never stand side by side.
    """
    kinds = [
        (c.elements[-1][0], (c.elements[-1][1].get("class") or "").split()[:1]) if c.elements else None
        for c in children
    ]
    lead = next((kind for kind in kinds[:5] if kind and kinds.count(kind) > 1), None)
    starts = [i for i, kind in enumerate(kinds) if lead and kind == lead]
    runs = list(zip(starts, [*starts[1:], len(children)], strict=False))
    if not runs or min(end - start for start, end in runs) < 2:
        return children
    longest = max(end - start for start, end in runs[:-1])
    runs[-1] = starts[-1], min(len(children), starts[-1] + longest)
    groups = [
        _Node(
            BLOCK,
            min((c.start for c in run if c.end), default=0),
            max(c.end for c in run),
            [("#run", {})],
            run,
        )
        for run in (children[start:end] for start, end in runs)
    ]
    return [*children[: starts[0]], *groups, *children[runs[-1][1] :]]
