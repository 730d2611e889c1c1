"""The constraints on a labelling of a page, and the labellings that are compatible with the given values.

- Records do not nest.
- A field lies inside a record, and a record has at most one of each field.
- A text field is a node with text, an image field an image, and a link field a link.

`Hierarchy` enforces the first two. Only values are annotated, so the labels of inner nodes are either latent
or set by these rules:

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
"""Which inner nodes the rules label: none, records, records and regions, or those and the blocks."""


class Masks(NamedTuple):
    """Masks over the label scores and the field scores of a `Hierarchy`."""

    labels: Mask
    fields: Mask


def scheme_for(fields: int, inner: str) -> Scheme:
    return Scheme(fields, above=inner in INNER[2:], blocks=inner == "all")


def allowed(tree: Tree, fields: Sequence[Field], scheme: Scheme, largest: int) -> Mask:
    """Return a (nodes, labels) mask of the allowed labels. No record has more than `largest` nodes."""
    labels = np.ones((len(tree), scheme.labels), np.bool_)
    labels[tree.sizes > largest] = np.isin(np.arange(scheme.labels), (OUTSIDE, scheme.region))
    has_text = np.fromiter(map(bool, tree.texts), np.bool_, len(tree))
    for number, field in enumerate(fields):
        fits = np.isin(tree.kinds, kinds_for(field["source"]))
        if field["source"] == "text":
            fits &= has_text
        labels[:, FIRST_FIELD + number] &= fits
    return labels


def choose_record_nodes(places: Sequence[Place], kinds: Codes) -> list[Place]:
    """Narrow each place to the single record node that the rule above chooses."""
    counts = Counter(kind for place in places for kind in set(kinds[place.nodes].tolist()))
    return [
        replace(place, nodes=[max(reversed(place.nodes), key=lambda node: counts[kinds[node]])])
        for place in places
    ]


def compatible(tree: Tree, places: Sequence[Place], scheme: Scheme) -> Masks:
    """Return the masks of all labellings that agree with the located records."""
    labels = np.zeros((len(tree), scheme.labels), np.bool_)
    masks = Masks(labels, np.ones((len(tree), 2 * scheme.fields), np.bool_))
    labels[:, OUTSIDE] = True
    for place in sorted(places, key=lambda place: place.unambiguous):
        node = place.nodes[0]
        while (node := tree.parents[node]) >= 0:
            labels[node, OUTSIDE] = not place.unambiguous
            labels[node, scheme.region] = True
    for place in places:
        _allow_record(tree, place, scheme, masks)
    return masks


def _allow_record(tree: Tree, place: Place, scheme: Scheme, masks: Masks) -> None:
    """Update the masks to allow one record, its fields and the blocks between them."""
    labels = masks.labels
    lowest, top = place.nodes[0], place.nodes[-1]
    if place.unambiguous:
        labels[lowest : tree.ends[lowest]] = False
    labels[place.nodes, RECORD] = True
    unknown = sum(1 << number for number in place.unknown)
    for node in range(top + 1, tree.ends[top]):
        may = must = 0  # Bit sets of the fields that may and must lie under this node.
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
        if place.unambiguous and len(candidates) == 1:
            labels[candidates[0]] = np.arange(scheme.labels) == FIRST_FIELD + number
