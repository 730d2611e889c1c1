"""The simplified DOM tree that the task labels. Its leaves are texts, images and, optionally, links.

Elements with no leaf under them are left out, and an only child is merged with its parent.
"""

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from nlpstruct.arrays import Indices
from nlpstruct.errors import InputError

from .saved import MAX_DEPTH, parse, too_deep

MAX_NODES = 100_000
TEXT, IMAGE, LINK, BLOCK = range(4)
IMAGE_SOURCES = ("src", "data-src", "data-original", "data-lazy-src", "data-lazy")
_MAX_VALUE_LENGTH, _MAX_PIECES = 10_000, 100
_SKIPPED_TAGS = frozenset(
    ["-comment", "script", "style", "template", "svg", "select", "textarea", "iframe", "noscript", "title"]
)
_INVISIBLE = re.compile("[\ufeff\u200b\xad]")

Element = tuple[str, dict[str, Any]]
"""A tag and its attributes. The added attribute `#place` counts its earlier siblings, even empty ones."""


class TreeOptions(NamedTuple):
    """Options for building a tree.

    `links` makes links leaves. `wrapped` gives each node an extra parent, which can be a record of one field.
    """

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
        """Return a node's text, or an attribute of its image or link."""
        if source == "text":
            return self.texts[node]
        attributes = self.elements[node][0][1]
        return next(filter(None, map(attributes.get, (source, *IMAGE_SOURCES))), "").strip()

    def under(self, node: int) -> "Tree":
        """Return the subtree of a node."""
        end = self.ends[node]
        parents = np.maximum(self.parents[node:end] - node, -1)
        return Tree(
            parents,
            self.ends[node:end] - node,
            self.kinds[node:end],
            self.elements[node:end],
            self.texts[node:end],
        )


def normalise_text(text: str) -> str:
    """Collapse white space, and remove invisible characters."""
    return " ".join((text if text.isascii() else _INVISIBLE.sub("", text)).split())


def tree_of(markup: str, name: str, shape: TreeOptions) -> Tree:
    """Parse a page. `name` is for error messages."""
    document = parse(markup)
    pieces: list[str] = []
    root = _build_nodes(document.body or document.root, pieces, shape, name)
    nodes: list[_Node] = []
    parents, stack = [], [(root, -1)]
    while stack:
        node, parent = stack.pop()
        parents.append(parent)
        stack += [(child, len(nodes)) for child in reversed(node.children or ())]
        nodes.append(node)
    ends = list(range(1, len(nodes) + 1))
    for number in range(len(nodes) - 1, 0, -1):
        ends[parents[number]] = max(ends[parents[number]], ends[number])
    joined = ("".join(pieces[n.start : n.end]) if n.end - n.start <= _MAX_PIECES else "" for n in nodes)
    texts = [text if len(text) <= _MAX_VALUE_LENGTH else "" for text in map(normalise_text, joined)]
    kinds = np.array([node.kind for node in nodes], np.int64)
    return Tree(np.array(parents), np.array(ends), kinds, [node.elements for node in nodes], texts)


def _build_nodes(top: Any, pieces: list[str], shape: TreeOptions, name: str) -> _Node:
    """Build the nodes under a DOM element without recursion, appending the page's text to `pieces`."""
    stack: list[tuple[Any, int, list[_Node], int]] = []
    children: list[_Node] = []
    element, leaves, place = top.first_child, 0, 0
    while element is not None or stack:
        if element is None:
            element, start, siblings, place = stack.pop()
            if children:
                attributes = element.attributes
                attributes["#place"] = place
                siblings.append(_parent_node(children, (element.tag, attributes), start, len(pieces), shape))
            children, place = siblings, place + 1
        elif (tag := element.tag) == "-text":
            text = element.text_content
            pieces.append(text)
            if not text.isspace() and (text.isascii() or normalise_text(text)):
                children.append(_Node(TEXT, len(pieces) - 1, len(pieces)))
                leaves += 1
        elif tag == "img":
            attributes = element.attributes
            if any(map(attributes.get, IMAGE_SOURCES)):
                children.append(_Node(IMAGE, 0, 0, [(tag, attributes)]))
                leaves += 1
        elif tag == "br":
            pieces.append(" ")
        elif tag not in _SKIPPED_TAGS:
            stack.append((element, len(pieces), children, place))
            children, place = [], 0
            if len(stack) > MAX_DEPTH:
                raise too_deep(name)
            if shape.links and tag == "a" and (address := element.attributes.get("href")):
                children.append(_Node(LINK, 0, 0, [("#link", {"href": address})]))
                leaves += 1
            element = element.first_child
            continue
        if leaves > MAX_NODES:
            raise InputError(f"this page has more texts and images than the limit of {MAX_NODES:,}", name)
        element = element.next
    return _Node(BLOCK, 0, len(pieces), [("body", {})], _arrange_children(children, shape))


def _parent_node(children: list[_Node], element: Element, start: int, end: int, shape: TreeOptions) -> _Node:
    if len(children) > 1:
        return _Node(BLOCK, start, end, [element], _arrange_children(children, shape))
    children[0].elements.append(element)
    return children[0]


def _arrange_children(children: list[_Node], shape: TreeOptions) -> list[_Node]:
    if len(children) > 3:
        children = _group_runs(children)
    if shape.wrapped:
        return [_Node(BLOCK, child.start, child.end, child.elements[-1:], [child]) for child in children]
    return children


def _group_runs(children: list[_Node]) -> list[_Node]:
    """Give a parent node to each repeated run of siblings, such as <dt> and <dd>, since it may be a record.

    A run starts with the first kind of element that recurs, provided that two of them are never adjacent.
    Elements that differ only in their descendants must also recur at regular intervals.
    """
    runs = _find_runs([_signature(child.elements[-1:]) for child in children])
    if not runs:
        inner = (
            [*child.elements, *(e for c in (child.children or ())[:3] for e in c.elements)]
            for child in children[:40]
        )
        runs = _find_runs(list(map(_signature, inner)))
        step = runs[0][1] - runs[0][0] if runs else 0
        min_runs = 3 if len(children) > 5 else 2
        if len(runs) < min_runs or any(end - start != step for start, end in runs[:-1]):
            return children
        runs = [(start, start + step) for start in range(runs[0][0], len(children) - step + 1, step)]
    groups = []
    for start, end in runs:
        run = children[start:end]
        text_start = min((child.start for child in run if child.end), default=0)
        groups.append(_Node(BLOCK, text_start, max(child.end for child in run), [("#run", {})], run))
    return [*children[: runs[0][0]], *groups, *children[runs[-1][1] :]]


def _signature(elements: list[Element]) -> list[tuple[str, str]]:
    return [(tag, (attributes.get("class") or "").strip().partition(" ")[0]) for tag, attributes in elements]


def _find_runs(kinds: list[Any]) -> list[tuple[int, int]]:
    lead = next((kind for kind in kinds[:5] if kind and kinds.count(kind) > 1), None)
    starts = [i for i, kind in enumerate(kinds) if kind == lead]
    steps = [after - start for start, after in pairwise(starts)]
    if min(steps, default=0) < 2 or starts[-1] == len(kinds) - 1:
        return []
    return [*pairwise(starts), (starts[-1], min(len(kinds), starts[-1] + max(steps)))]
