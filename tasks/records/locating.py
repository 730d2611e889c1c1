"""Aligning annotated records, which give only their values, with the nodes of a page."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .page import Page
from .tree import Tree, TreeOptions
from .values import Field, finder

Candidates = dict[int, list[int]]
"""Maps each field's index to the nodes that may hold its value, in document order."""


@dataclass
class Place:
    """The location of one record.

    Attributes:
        nodes: the candidates for the record's node: the lowest that holds its values, and then its ancestors.
        fields: the candidates for each value, under the highest of those nodes.
        unknown: the fields that were annotated, but not found here.
        sure: false if the same values occur more often on the page than in the annotation.
    """

    nodes: list[int]
    fields: Candidates
    unknown: set[int]
    unambiguous: bool


@dataclass
class Located:
    """The records that were found, and a warning for each value that was not."""

    places: list[Place] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass
class _GoldRecord:
    """Identical records. `numbers` are their positions in the file, and `holders` their candidate nodes."""

    numbers: list[int]
    values: dict[int, str]
    candidates: Candidates
    holders: list[int] = field(default_factory=list)


def locate(page: Page, fields: Sequence[Field], shape: TreeOptions) -> Located:
    """Find the annotated records of a page in its tree. The result is cached on the page."""
    key = Located, page.digest(), repr(fields), shape
    if key not in page.cache:
        page.cache[key] = _locate(page, fields, shape)
    located: Located = page.cache[key]
    return located


def _locate(page: Page, fields: Sequence[Field], shape: TreeOptions) -> Located:
    tree = page.tree(shape)
    records = _gold_records(page, fields, shape)
    result = Located()

    def warn(record: _GoldRecord, number: int, cause: str) -> None:
        value = record.values[number]
        shown = value if len(value) <= 60 else value[:59] + "…"
        result.warnings.append(f"record {record.numbers[0]}: the {fields[number]['name']} {shown!r} {cause}")

    for record in records:
        for number in record.values.keys() - record.candidates.keys():
            warn(record, number, "is not on the page")
        record.holders = _holders(tree, record.candidates)
    anchors = sorted({record.holders[0] for record in records if len(record.holders) == 1})
    taken = np.zeros(len(tree), np.bool_)  # Nodes inside or above a located record.
    matches: list[tuple[_GoldRecord, int, bool]] = []
    # Unambiguous records go first. Those with more fields go next, as they may include the values of others.
    for record in sorted(records, key=lambda r: (len(r.holders) > len(r.numbers), -len(r.candidates))):
        holders = _unclaimed(tree, record.holders, anchors, taken)
        if not holders and len(record.candidates) > 2:
            # Try again without each field in turn.
            without = {n: {k: v for k, v in record.candidates.items() if k != n} for n in record.candidates}
            attempts = {
                n: _unclaimed(tree, _holders(tree, rest), anchors, taken) for n, rest in without.items()
            }
            if options := sorted(
                (len(nodes), tree.sizes[nodes[0]], n) for n, nodes in attempts.items() if nodes
            ):
                number = options[0][2]
                warn(record, number, "is on the page, but not beside the record's other values")
                record.candidates, holders = without[number], attempts[number]
        if not holders and record.candidates:
            warn(record, min(record.candidates), "is not in an element that holds this record alone")
        for holder in holders:
            matches.append((record, holder, len(holders) <= len(record.numbers)))
            taken[holder : tree.ends[holder]] = True
            taken[_ancestors(tree, holder)] = True
    result.places = _places(tree, matches)
    for (record, _, _), place in zip(matches, result.places, strict=True):
        owners: dict[int, int] = {}
        for number, nodes in list(place.fields.items()):
            if len(nodes) == 1 and owners.setdefault(nodes[0], number) != number:
                other = fields[owners[nodes[0]]]["name"]
                warn(record, number, f"shares a text node with the {other}, so it is ignored")
                del place.fields[number]
    return result


def _gold_records(page: Page, fields: Sequence[Field], shape: TreeOptions) -> list[_GoldRecord]:
    numbers = defaultdict(list)
    for number, row in enumerate(page.records or (), 1):
        numbers[tuple((i, row[f["name"]]) for i, f in enumerate(fields) if f["name"] in row)].append(number)
    records = [_GoldRecord(copies, dict(values), {}) for values, copies in numbers.items()]
    for number, spec in enumerate(fields):
        with_field = [record for record in records if number in record.values]
        candidates = finder(page, shape).candidates([record.values[number] for record in with_field], spec)
        for record, nodes in zip(with_field, candidates, strict=True):
            if nodes:
                record.candidates[number] = nodes
    return records


def _ancestors(tree: Tree, node: int) -> list[int]:
    ancestors = []
    while (node := int(tree.parents[node])) >= 0:
        ancestors.append(node)
    return ancestors


def _descendants_among(tree: Tree, top: int, nodes: list[int]) -> list[int]:
    return nodes[bisect_right(nodes, top) : bisect_right(nodes, tree.ends[top] - 1)]


def _holders(tree: Tree, candidates: Candidates) -> list[int]:
    """Return the lowest nodes that have a candidate for each field under them."""
    holders = set()
    for node in min(candidates.values(), key=len, default=[]):
        holding = (
            a
            for a in _ancestors(tree, node)
            if all(_descendants_among(tree, a, c) for c in candidates.values())
        )
        holders.add(next(holding, 0))
    ordered = sorted(holders)
    return [node for node in ordered if not _descendants_among(tree, node, ordered)]


def _unclaimed(tree: Tree, holders: list[int], anchors: list[int], taken: np.ndarray) -> list[int]:
    """Keep the holders that contain no other record, and are not far larger than the smallest of those."""
    free = [node for node in holders if not taken[node] and not _descendants_among(tree, node, anchors)]
    return [node for node in free if tree.sizes[node] <= 3 * tree.sizes[free].min() + 10]


def _places(tree: Tree, matches: list[tuple[_GoldRecord, int, bool]]) -> list[Place]:
    record_counts = Counter(node for _, holder, _ in matches for node in _ancestors(tree, holder))
    places = []
    for record, holder, sure in matches:
        max_size = 4 * tree.sizes[holder] + 30
        nodes = [
            holder,
            *(a for a in _ancestors(tree, holder) if record_counts[a] == 1 and tree.sizes[a] <= max_size),
        ]
        fields = {number: _descendants_among(tree, nodes[-1], c) for number, c in record.candidates.items()}
        places.append(Place(nodes, fields, record.values.keys() - fields.keys(), sure))
    return places
