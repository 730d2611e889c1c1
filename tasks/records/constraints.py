"""What a labelling must obey, and what the given values say about it.

- Records do not nest.
- A field lies inside a record, and a record has at most one of each field.
- A text field is a node with text, an image field an image, and a link field a link.

`Hierarchy` holds the first two. Only values are given, so the inner nodes are hidden, or labelled by rules:

- A record lies between the lowest node that holds its values and the highest that holds no other record.
  It is the one whose tag and class most of the page's records can have, and of those the highest.
- A node with a record under it is a region.
- A node within a record is the block of the one field under it, a block of several, or neither.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nlpstruct.arrays import Codes, Mask
from nlpstruct.structures.hierarchy import FIRST_FIELD, OUTSIDE, RECORD, Scheme

from .locating import Place
from .tree import Tree
from .values import Field, kinds_for

INNER = ("hidden", "records", "regions", "all")
"""The inner nodes that the rules label: none, the records, the regions too, or the blocks as well."""


class Masks(NamedTuple):
    """Over the first two arrays of a `Hierarchy`."""

    labels: Mask
    fields: Mask


def scheme_for(fields: int, inner: str) -> Scheme:
    return Scheme(fields, above=inner in INNER[2:], blocks=inner == "all")


def allowed(tree: Tree, fields: Sequence[Field], scheme: Scheme, largest: int) -> Mask:
    """For each node, its labels. No record has more than `largest` nodes."""
    labels = np.ones((len(tree), scheme.labels), np.bool_)
    labels[tree.sizes > largest] = np.isin(np.arange(scheme.labels), (OUTSIDE, scheme.region))
    has_text = np.fromiter(map(bool, tree.texts), np.bool_, len(tree))
    for number, field in enumerate(fields):
        fits = np.isin(tree.kinds, kinds_for(field["source"]))
        labels[:, FIRST_FIELD + number] &= fits & has_text if field["source"] == "text" else fits
    return labels


def by_rule(places: Sequence[Place], kinds: Codes) -> list[Place]:
    """The places, each with one node for its record."""
    counts = Counter(kind for place in places for kind in set(kinds[place.nodes].tolist()))
    return [
        replace(place, nodes=[max(reversed(place.nodes), key=lambda node: counts[kinds[node]])])
        for place in places
    ]


def compatible(tree: Tree, places: Sequence[Place], scheme: Scheme) -> Masks:
    """What agrees with the places. Where they leave a choice, so does this."""
    labels = np.zeros((len(tree), scheme.labels), np.bool_)
    masks = Masks(labels, np.ones((len(tree), 2 * scheme.fields), np.bool_))
    labels[:, OUTSIDE] = True
    for place in sorted(places, key=lambda place: place.sure):
        node = place.nodes[0]
        while (node := tree.parents[node]) >= 0:
            labels[node, OUTSIDE] = not place.sure
            labels[node, scheme.region] = True
    for place in places:
        _admit(tree, place, scheme, masks)
    return masks


def _admit(tree: Tree, place: Place, scheme: Scheme, masks: Masks) -> None:
    labels, lowest, top = masks.labels, place.nodes[0], place.nodes[-1]
    if place.sure:
        labels[lowest : tree.ends[lowest]] = False
    labels[place.nodes, RECORD] = True
    unknown = sum(1 << number for number in place.unknown)
    for node in range(top + 1, tree.ends[top]):
        may = must = 0
        for number, candidates in place.fields.items():
            beneath = [node < candidate < tree.ends[node] for candidate in candidates]
            may |= any(beneath) << number
            must |= all(beneath) << number
        free = (may | unknown) & ~must
        for extra in (bits for bits in range(free + 1) if not bits & ~free):
            labels[node, scheme.inside(must | extra)] = True
    for number in range(scheme.fields):
        if number in place.unknown:
            labels[top + 1 : tree.ends[top], FIRST_FIELD + number] = True
            continue
        candidates = [node for node in place.fields.get(number, ()) if top < node < tree.ends[top]]
        masks.fields[place.nodes, 2 * number + (not candidates)] = False
        labels[candidates, FIRST_FIELD + number] = True
    for number, candidates in place.fields.items():
        if place.sure and len(candidates) == 1:
            labels[candidates[0]] = np.arange(scheme.labels) == FIRST_FIELD + number
