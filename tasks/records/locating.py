"""Finding on a page the records that were given as values alone."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .page import Page
from .tree import Shape, Tree
from .values import Field, finder

Candidates = dict[int, list[int]]
"""For the number of each field, the nodes that it may be, in order."""


@dataclass
class Place:
    """Where a record is.

    Attributes:
        nodes: those that may be the record: the lowest that holds its values, and then its ancestors.
        fields: the places of each value under the last of those.
        unknown: the fields that were given, but not found here.
        sure: false if the same values stand in more places than they were given.
    """

    nodes: list[int]
    fields: Candidates
    unknown: set[int]
    sure: bool


@dataclass
class Located:
    places: list[Place] = field(default_factory=list)
    complaints: list[str] = field(default_factory=list)


@dataclass
class _Given:
    """Equal records: their `numbers` in the file, their values' candidates and the nodes that hold those."""

    numbers: list[int]
    values: dict[int, str]
    candidates: Candidates
    holders: list[int] = field(default_factory=list)


def locate(page: Page, fields: Sequence[Field], shape: Shape) -> Located:
    key = Located, page.digest(), repr(fields), shape
    if key not in page.memory:
        page.memory[key] = _locate(page, fields, shape)
    located: Located = page.memory[key]
    return located


def _locate(page: Page, fields: Sequence[Field], shape: Shape) -> Located:
    tree, result, given = page.tree(shape), Located(), _given(page, fields, shape)

    def complain(record: _Given, number: int, cause: str) -> None:
        value = record.values[number]
        shown = value if len(value) <= 60 else value[:59] + "…"
        result.complaints.append(
            f"record {record.numbers[0]}: the {fields[number]['name']} {shown!r} {cause}"
        )

    for record in given:
        for number in record.values.keys() - record.candidates.keys():
            complain(record, number, "is not on the page")
        record.holders = _holders(tree, record.candidates)
    anchors = sorted({record.holders[0] for record in given if len(record.holders) == 1})
    taken = np.zeros(len(tree), np.bool_)  # Nodes within a record, or over one.
    found: list[tuple[_Given, int, bool]] = []
    # The records with one place go first, and the fuller before those whose values they may include.
    for record in sorted(given, key=lambda r: (len(r.holders) > len(r.numbers), -len(r.candidates))):
        holders = _free(tree, record.holders, anchors, taken)
        if not holders and len(record.candidates) > 2:
            rests = {n: {k: v for k, v in record.candidates.items() if k != n} for n in record.candidates}
            tries = {n: _free(tree, _holders(tree, rest), anchors, taken) for n, rest in rests.items()}
            if stray := sorted((len(nodes), tree.sizes[nodes[0]], n) for n, nodes in tries.items() if nodes):
                number = stray[0][2]
                complain(record, number, "is on the page, but not beside the record's other values")
                record.candidates, holders = rests[number], tries[number]
        if not holders and record.candidates:
            complain(
                record, min(record.candidates), "and the record's other values share no element of their own"
            )
        for holder in holders:
            found.append((record, holder, len(holders) <= len(record.numbers)))
            taken[holder : tree.ends[holder]] = True
            taken[_ancestors(tree, holder)] = True
    result.places = _places(tree, found)
    for (record, _, _), place in zip(found, result.places, strict=True):
        owners: dict[int, int] = {}
        for number, nodes in list(place.fields.items()):
            if len(nodes) == 1 and owners.setdefault(nodes[0], number) != number:
                complain(
                    record,
                    number,
                    f"is in one text with the {fields[owners[nodes[0]]]['name']}, which takes it",
                )
                del place.fields[number]
    return result


def _given(page: Page, fields: Sequence[Field], shape: Shape) -> list[_Given]:
    numbers = defaultdict(list)
    for number, row in enumerate(page.records or (), 1):
        numbers[tuple((i, row[f["name"]]) for i, f in enumerate(fields) if f["name"] in row)].append(number)
    given = [_Given(copies, dict(values), {}) for values, copies in numbers.items()]
    for number, one in enumerate(fields):
        having = [record for record in given if number in record.values]
        found = finder(page, shape).candidates([record.values[number] for record in having], one)
        for record, nodes in zip(having, found, strict=True):
            if nodes:
                record.candidates[number] = nodes
    return given


def _ancestors(tree: Tree, node: int) -> list[int]:
    found = []
    while (node := int(tree.parents[node])) >= 0:
        found.append(node)
    return found


def _under(tree: Tree, top: int, nodes: list[int]) -> list[int]:
    return nodes[bisect_right(nodes, top) : bisect_right(nodes, tree.ends[top] - 1)]


def _holders(tree: Tree, candidates: Candidates) -> list[int]:
    """The lowest nodes that have a candidate for each field under them."""
    holders = set()
    for node in min(candidates.values(), key=len, default=[]):
        holding = (a for a in _ancestors(tree, node) if all(_under(tree, a, c) for c in candidates.values()))
        holders.add(next(holding, 0))
    ordered = sorted(holders)
    return [node for node in ordered if not _under(tree, node, ordered)]


def _free(tree: Tree, holders: list[int], anchors: list[int], taken: np.ndarray) -> list[int]:
    """Those that hold no other record, and are not far larger than the smallest such."""
    free = [node for node in holders if not taken[node] and not _under(tree, node, anchors)]
    return [node for node in free if tree.sizes[node] <= 3 * tree.sizes[free].min() + 10]


def _places(tree: Tree, found: list[tuple[_Given, int, bool]]) -> list[Place]:
    held = Counter(node for _, holder, _ in found for node in _ancestors(tree, holder))
    places = []
    for record, holder, sure in found:
        most = 4 * tree.sizes[holder] + 30
        nodes = [holder, *(a for a in _ancestors(tree, holder) if held[a] == 1 and tree.sizes[a] <= most)]
        fields = {number: _under(tree, nodes[-1], c) for number, c in record.candidates.items()}
        places.append(Place(nodes, fields, record.values.keys() - fields.keys(), sure))
    return places
