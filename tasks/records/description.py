"""The fields that the templates of `features.py` name, for all nodes of a tree at once."""

import re
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nlpstruct.arrays import Indices, Mask
from nlpstruct.scoring.words import code

from . import looks
from .tree import BLOCK, IMAGE, TEXT, Tree, tidy

Columns = dict[str, NDArray[Any]]

_PIECE = BLOCK + 1
_LARGEST_CARD = 250
_STEPS = np.array([1, 2, 3, 4, 6, 9, 14, 22, 35, 60, 100, 200, 500])
_NUMBER = re.compile(r"\d{1,5}")


def describe(tree: Tree) -> Columns:
    found = _columns(looks.Markup._fields, list(map(looks.markup, tree.elements)))
    found |= _columns(looks.Wording._fields, list(map(looks.wording, tree.texts)))
    found |= _inherited(tree, found)
    found |= _neighbours(tree, found)
    found |= _repetition(tree, found)
    found |= _cards(tree, found)
    return found | {
        "sort": _sorts(tree, found),
        "length": _rough(found["length"] // 2 + (found["length"] > 0)),
    }


def _sorts(tree: Tree, own: Columns) -> Indices:
    """A line with markup in it, such as a highlighted word, counts as one text that has pieces."""
    is_bare = (tree.kinds == TEXT) & (own["tag"] == code("#text"))
    has_bare = np.bincount(tree.parents[is_bare], minlength=len(tree)) > 0
    is_line = has_bare & (_counts(tree, tree.kinds == TEXT) == tree.sizes - 1)
    return np.where(is_line, TEXT, np.where(is_line[tree.parents] & (tree.parents >= 0), _PIECE, tree.kinds))


def _columns(names: tuple[str, ...], rows: list[Any]) -> Columns:
    return dict(
        zip(names, np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, len(names)).T, strict=True)
    )


def _rough(counts: Indices) -> Indices:
    return np.searchsorted(_STEPS, counts, "right")


def _counts(tree: Tree, marked: Mask) -> Indices:
    """How many marked nodes each subtree has."""
    before = np.concatenate([[0], np.cumsum(marked)])
    counts: Indices = before[tree.ends] - before[:-1]
    return counts


def _inherited(tree: Tree, own: Columns) -> Columns:
    """`path` goes by the tags from the root, and `trail` by first classes too. `address` is a link's."""
    rows = [(0, 0, 0, 0, 0, 0)] * (len(tree) + 1)
    columns = (own[name].tolist() for name in ("route", "kind", "tags", "hints"))
    for node, (parent, route, kind, tags, hints) in enumerate(
        zip(tree.parents.tolist(), *columns, strict=True)
    ):
        path, trail, within, far, address, column = rows[parent]
        if tags & looks.LINKED:
            address = code(next(a.get("href") or "" for tag, a in tree.elements[node] if tag == "a"))
        if tags & looks.CELL:
            column = 1 + next(a["#place"] for tag, a in tree.elements[node] if tag in ("td", "th"))
        path, trail = (path * 1000003 ^ route) & 0xFFFFFFFF, (trail * 1000003 ^ kind) & 0xFFFFFFFF
        rows[node] = path, trail, within | tags, far | hints, address, column
    found = _columns(("path", "trail", "within", "far_hints", "address", "column"), rows[:-1])
    parents = np.maximum(tree.parents, 0)
    return found | {
        "parent": own["kind"][parents],
        "grandparent": own["kind"][parents[parents]],
        "parent_tag": own["tag"][parents],
        "parent_name": own["last_name"][parents],
        "near_hints": own["hints"][parents] | own["hints"][parents[parents]],
        "parent_hints": own["own_hints"][parents],
        "parent_money": own["money"][parents],
    }


def _neighbours(tree: Tree, own: Columns) -> Columns:
    nodes = np.arange(len(tree))
    younger = np.where(tree.ends < tree.ends[tree.parents], tree.ends, -1)
    elder = np.full(len(tree) + 1, -1)
    elder[younger] = nodes
    elder = elder[:-1]
    leaves = np.where(tree.kinds != BLOCK, nodes, 0)
    before = np.concatenate([[0], np.maximum.accumulate(leaves)[:-1]])
    family = tree.parents << 32 | own["outer"]
    return {
        "elder": np.where(elder < 0, 0, own["outer"][elder]),
        "younger": np.where(younger < 0, 0, own["outer"][younger]),
        "alike": (elder >= 0) & (own["top"][elder] == own["top"]) & (own["outer"][elder] == own["outer"]),
        "twins": _rough(_group_sizes(family)),
        "turn": np.minimum(_ranks(family, nodes), 4),
        "place": np.array(
            [min(chain[-1][1].get("#place", -1), 30) if chain else -1 for chain in tree.elements]
        ),
        "edges": (elder < 0) + 2 * (younger < 0),
        "label": own["phrase"][before],
        "after": tree.kinds[before] + 4 * own["money"][before],
    }


def _group_sizes(keys: Indices) -> Indices:
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    return sizes[groups]


def _ranks(keys: Indices, values: Indices) -> Indices:
    """Each value's place, from 0, among those with its key."""
    order = np.lexsort((values, keys))
    ranks = np.empty(len(keys), np.int64)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return ranks


def _repetition(tree: Tree, own: Columns) -> Columns:
    """Nodes on the same path are copies of one part of the page's template. Data varies among them."""
    content, side, alt = own["text"].copy(), np.zeros(len(tree), np.int64), np.zeros(len(tree), np.int64)
    ending = np.zeros(len(tree), np.int64)
    for node in np.flatnonzero(tree.kinds == IMAGE).tolist():
        attributes, address = tree.elements[node][0][1], tree.value(node, "data-src")
        width = _NUMBER.match(attributes.get("width") or attributes.get("height") or "")
        content[node], side[node] = code(address), int(width[0]) // 8 + 1 if width else 0
        alt[node] = code(tidy(attributes.get("alt") or attributes.get("title") or ""))
        ending[node] = code(
            address[:5] if address.startswith("data:") else address.partition("?")[0][-4:].lower()
        )
    _, groups, copies = np.unique(own["path"] * 31 + own["inner"], return_inverse=True, return_counts=True)
    variety = np.bincount(groups, 1 / _group_sizes(groups << 32 | content))
    lengths = np.bincount(groups, own["length"]) / copies
    return {
        "group": groups,
        "copies": _rough(copies[groups]),
        "variety": np.where(
            copies > 1, np.minimum(5 * (variety - 1) / np.maximum(copies - 1, 1) + 0.9, 5), 6
        )[groups].astype(np.int64),
        "usual_length": _rough((lengths / 2).astype(np.int64))[groups],
        "usual_money": np.rint(np.bincount(groups, own["money"]) / copies).astype(np.int64)[groups],
        "side": _rough(side),
        "ending": ending,
        "alt": np.where(
            tree.kinds == IMAGE,
            np.sign(alt) * (1 + np.isin(alt, own["text"])),
            np.isin(own["text"], alt[alt != 0]),
        ),
    }


def _cards(tree: Tree, own: Columns) -> Columns:
    """A card is a lowest node of a group that often holds both an image and a price."""
    nodes, groups, is_image = np.arange(len(tree)), own["group"], tree.kinds == IMAGE
    is_price = own["money"] > 0
    is_price &= _counts(tree, is_price) == 1
    images, prices = _counts(tree, is_image), _counts(tree, is_price)
    copies = np.bincount(groups)
    shares = np.bincount(groups, (images > 0) & (prices > 0)) / copies
    is_card = (shares[groups] > 0.3) & (tree.sizes <= _LARGEST_CARD) & (tree.kinds == BLOCK)
    is_card &= _counts(tree, is_card) == 1
    cards = _counts(tree, is_card)
    latest = np.maximum.accumulate(np.where(is_card, nodes, 0))
    card = np.where(is_card[latest] & (nodes < tree.ends[latest]), latest, -1)
    weights = np.bincount(groups, is_card * np.sqrt(tree.sizes))
    weight = np.ceil(3 * weights / max(weights.max(), 1) - 1e-9).astype(np.int64)[groups]
    # What holds one card shares its standing.
    holder = np.where(card >= 0, card, np.where(cards == 1, latest[tree.ends - 1], -1))
    is_text = (tree.kinds == TEXT) | ((own["tags"] & looks.LINKED > 0) & (own["length"] > 0))

    def rank(marked: Mask, values: Indices) -> Indices:
        among = marked & (card >= 0)
        return np.where(among, 1 + np.minimum(_ranks(np.where(among, card, -1), values), 3), 0)

    pictured = np.isin(
        card << 32 | own["address"], (card << 32 | own["address"])[is_image & (own["address"] != 0)]
    )
    order = np.cumsum(is_price)
    varied = own["variety"] >= 4
    return {
        "size": _rough(tree.sizes),
        "images": np.minimum(images, 3),
        "prices": np.minimum(prices, 4),
        "cards": np.minimum(cards, 3) + 4 * is_card + 8 * (card >= 0),
        "parent_cards": np.minimum(cards[tree.parents], 2),
        "standing": np.where(holder < 0, 0, weight[holder]),
        "card_copies": np.where(holder < 0, 0, _rough(copies[groups[holder]]) // 2 + 1),
        "presence": np.where(card < 0, 0, 1 + np.minimum(3 * copies[groups] // copies[groups[card]], 4)),
        "price_rank": np.where(
            (prices > 0) & (card >= 0), np.minimum(order - is_price - order[card] + 1, 3), 0
        ),
        "image_rank": rank(is_image, nodes),
        "varied_rank": rank((is_text | is_image) & varied & (prices == 0), nodes + len(tree) * ~is_image),
        "text_rank": rank(is_text & varied & (prices == 0), nodes),
        "length_rank": rank(is_text & varied, -own["length"]),
        "link_rank": rank(is_text & varied & (own["address"] != 0), nodes),
        "pictured": pictured & (card >= 0),
    }
