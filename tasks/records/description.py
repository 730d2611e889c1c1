"""Computing the fields that the templates of `features.py` use, for all nodes of a tree at once."""

import re
from collections import defaultdict
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nlpstruct.arrays import Indices, Mask
from nlpstruct.scoring.words import code

from . import looks
from .tree import BLOCK, IMAGE, TEXT, Tree, normalise_text

Columns = dict[str, NDArray[Any]]

_PIECE = BLOCK + 1
_MAX_CARD_SIZE = 250
_BIN_EDGES = np.array([1, 2, 3, 4, 6, 9, 14, 22, 35, 60, 100, 200, 500])
_WORD = re.compile(r"[^\W\d_]{3,}")
_NUMBER = re.compile(r"\d{1,5}")


def describe(tree: Tree) -> Columns:
    """Return an array with a value per node for each field."""
    result = _to_columns(looks.Markup._fields, list(map(looks.markup, tree.elements)))
    result |= _to_columns(looks.Wording._fields, list(map(looks.wording, tree.texts)))
    result |= _inherited(tree, result)
    result |= _neighbours(tree, result)
    result |= _repetition(tree, result)
    result |= _cards(tree, result)
    return result | {
        "sort": _node_types(tree, result),
        "length": _bin(result["length"] // 2 + (result["length"] > 0)),
    }


def _node_types(tree: Tree, columns: Columns) -> Indices:
    """Return each node's type. A line with inline markup counts as one text, and its children as pieces."""
    is_bare = (tree.kinds == TEXT) & (columns["tag"] == code("#text"))
    has_bare = np.bincount(tree.parents[is_bare], minlength=len(tree)) > 0
    is_line = has_bare & (_subtree_counts(tree, tree.kinds == TEXT) == tree.sizes - 1)
    return np.where(is_line, TEXT, np.where(is_line[tree.parents] & (tree.parents >= 0), _PIECE, tree.kinds))


def _to_columns(names: tuple[str, ...], rows: list[Any]) -> Columns:
    table = np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, len(names))
    return dict(zip(names, table.T, strict=True))


def _bin(counts: Indices) -> Indices:
    return np.searchsorted(_BIN_EDGES, counts, "right")


def _subtree_counts(tree: Tree, marked: Mask) -> Indices:
    """Count the marked nodes in each subtree."""
    before = np.concatenate([[0], np.cumsum(marked)])
    counts: Indices = before[tree.ends] - before[:-1]
    return counts


def _inherited(tree: Tree, columns: Columns) -> Columns:
    """Return the fields that come from a node's ancestors.

    `path` hashes the tags from the root, and `trail` the tags with their first classes. `address` hashes the
    URL of the enclosing link.
    """
    rows = [(0, 0, 0, 0, 0, 0)] * (len(tree) + 1)
    inputs = (columns[name].tolist() for name in ("route", "kind", "tags", "hints"))
    for node, (parent, route, kind, tags, hints) in enumerate(
        zip(tree.parents.tolist(), *inputs, strict=True)
    ):
        path, trail, within, far, address, column = rows[parent]
        if tags & looks.LINKED:
            address = code(next(a.get("href") or "" for tag, a in tree.elements[node] if tag == "a"))
        if tags & looks.CELL:
            column = 1 + next(a["#place"] for tag, a in tree.elements[node] if tag in ("td", "th"))
        path, trail = (path * 1000003 ^ route) & 0xFFFFFFFF, (trail * 1000003 ^ kind) & 0xFFFFFFFF
        rows[node] = path, trail, within | tags, far | hints, address, column
    result = _to_columns(("path", "trail", "within", "far_hints", "address", "column"), rows[:-1])
    parents = np.maximum(tree.parents, 0)
    return result | {
        "parent": columns["kind"][parents],
        "grandparent": columns["kind"][parents[parents]],
        "parent_tag": columns["tag"][parents],
        "parent_name": columns["last_name"][parents],
        "near_hints": columns["hints"][parents] | columns["hints"][parents[parents]],
        "parent_hints": columns["own_hints"][parents],
        "parent_money": columns["money"][parents],
    }


def _neighbours(tree: Tree, columns: Columns) -> Columns:
    """Return the fields of the previous (`elder`) and next (`younger`) sibling, and earlier leaves."""
    nodes = np.arange(len(tree))
    following = np.where(tree.ends < tree.ends[tree.parents], tree.ends, -1)
    previous = np.full(len(tree) + 1, -1)
    previous[following] = nodes
    previous = previous[:-1]
    leaves = np.where(tree.kinds != BLOCK, nodes, 0)
    before = np.concatenate([[0], np.maximum.accumulate(leaves)[:-1]])
    sibling_keys = tree.parents << 32 | columns["outer"]
    return {
        "elder": np.where(previous < 0, 0, columns["outer"][previous]),
        "younger": np.where(following < 0, 0, columns["outer"][following]),
        "alike": (previous >= 0)
        & (columns["top"][previous] == columns["top"])
        & (columns["outer"][previous] == columns["outer"]),
        "twins": _bin(_group_sizes(sibling_keys)),
        "turn": np.minimum(_ranks(sibling_keys, nodes), 4),
        "place": np.array(
            [min(chain[-1][1].get("#place", -1), 30) if chain else -1 for chain in tree.elements]
        ),
        "edges": (previous < 0) + 2 * (following < 0),
        "label": columns["phrase"][before],
        "after": tree.kinds[before] + 4 * columns["money"][before],
    }


def _group_sizes(keys: Indices) -> Indices:
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    return sizes[groups]


def _ranks(keys: Indices, values: Indices) -> Indices:
    """Return each value's rank, from 0, among the values with the same key."""
    order = np.lexsort((values, keys))
    ranks = np.empty(len(keys), np.int64)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return ranks


def _repetition(tree: Tree, columns: Columns) -> Columns:
    """Return the fields that compare nodes with the same path, which come from one slot of the template.

    Their content varies if the slot holds data, and is constant if it is boilerplate.
    """
    content = columns["text"].copy()
    side, alt, ending = np.zeros((3, len(tree)), np.int64)
    for node in np.flatnonzero(tree.kinds == IMAGE).tolist():
        attributes, address = tree.elements[node][0][1], tree.value(node, "data-src")
        width = _NUMBER.match(attributes.get("width") or attributes.get("height") or "")
        content[node], side[node] = code(address), int(width[0]) // 8 + 1 if width else 0
        alt[node] = code(normalise_text(attributes.get("alt") or attributes.get("title") or ""))
        ending[node] = code(
            address[:5] if address.startswith("data:") else address.partition("?")[0][-4:].lower()
        )
    _, groups, copies = np.unique(
        columns["path"] * 31 + columns["inner"], return_inverse=True, return_counts=True
    )
    variety = np.bincount(groups, 1 / _group_sizes(groups << 32 | content))
    lengths = np.bincount(groups, columns["length"]) / copies
    return {
        "group": groups,
        "copies": _bin(copies[groups]),
        "variety": np.where(
            copies > 1, np.minimum(5 * (variety - 1) / np.maximum(copies - 1, 1) + 0.9, 5), 6
        )[groups].astype(np.int64),
        "usual_length": _bin((lengths / 2).astype(np.int64))[groups],
        "usual_money": np.rint(np.bincount(groups, columns["money"]) / copies).astype(np.int64)[groups],
        "side": _bin(side),
        "ending": ending,
        "alt": np.where(
            tree.kinds == IMAGE,
            np.sign(alt) * (1 + np.isin(alt, columns["text"])),
            np.isin(columns["text"], alt[alt != 0]),
        ),
    }


def _cards(tree: Tree, columns: Columns) -> Columns:
    """Return the fields that describe product cards.

    A card is a lowest node whose group (the nodes with its path) often holds both an image and a price.
    An offer is a visible price that is neither struck out nor called a former price, a saving or a fee.
    """
    nodes = np.arange(len(tree))
    groups = columns["group"]
    is_image = tree.kinds == IMAGE
    is_price = columns["money"] > 0
    is_price &= _subtree_counts(tree, is_price) == 1
    images, prices = _subtree_counts(tree, is_image), _subtree_counts(tree, is_price)
    copies = np.bincount(groups)
    shares = np.bincount(groups, (images > 0) & (prices > 0)) / copies
    is_card = (shares[groups] > 0.3) & (tree.sizes <= _MAX_CARD_SIZE) & (tree.kinds == BLOCK)
    is_card &= _subtree_counts(tree, is_card) == 1
    cards = _subtree_counts(tree, is_card)
    latest = np.maximum.accumulate(np.where(is_card, nodes, 0))
    card = np.where(is_card[latest] & (nodes < tree.ends[latest]), latest, -1)
    weights = np.bincount(groups, is_card * np.sqrt(tree.sizes))
    weight = np.ceil(3 * weights / max(weights.max(), 1) - 1e-9).astype(np.int64)[groups]
    # A node that contains exactly one card gets that card's `standing`.
    holder = np.where(card >= 0, card, np.where(cards == 1, latest[tree.ends - 1], -1))
    is_text = (tree.kinds == TEXT) | ((columns["tags"] & looks.LINKED > 0) & (columns["length"] > 0))

    def rank(marked: Mask, values: Indices) -> Indices:
        among = marked & (card >= 0)
        return np.where(among, 1 + np.minimum(_ranks(np.where(among, card, -1), values), 3), 0)

    pictured = np.isin(
        card << 32 | columns["address"],
        (card << 32 | columns["address"])[is_image & (columns["address"] != 0)],
    )
    order = np.cumsum(is_price)
    varied = columns["variety"] >= 4
    is_offer = np.isin(columns["price_type"], (looks.BARE_PRICE, looks.CURRENT_PRICE))
    is_offer &= (prices == 1) & (columns["within"] & (looks.STRUCK | looks.HIDDEN) == 0)
    in_offer = is_offer[tree.parents] & (tree.parents >= 0)
    echo = _echo(tree, card, is_text & varied)
    return {
        "size": _bin(tree.sizes),
        "images": np.minimum(images, 3),
        "prices": np.minimum(prices, 4),
        "cards": np.minimum(cards, 3) + 4 * is_card + 8 * (card >= 0),
        "parent_cards": np.minimum(cards[tree.parents], 2),
        "standing": np.where(holder < 0, 0, weight[holder]),
        "card_copies": np.where(holder < 0, 0, _bin(copies[groups[holder]]) // 2 + 1),
        "presence": np.where(card < 0, 0, 1 + np.minimum(3 * copies[groups] // copies[groups[card]], 4)),
        "price_rank": np.where(
            (prices > 0) & (card >= 0), np.minimum(order - is_price - order[card] + 1, 3), 0
        ),
        "image_rank": rank(is_image, nodes),
        "varied_rank": rank(
            (is_text | is_image) & varied & (prices == 0), np.where(is_image, nodes, nodes + len(tree))
        ),
        "text_rank": rank(is_text & varied & (prices == 0), nodes),
        "length_rank": rank(is_text & varied, -columns["length"]),
        "link_rank": rank(is_text & varied & (columns["address"] != 0), nodes),
        "pictured": pictured & (card >= 0),
        "offer": is_offer + 2 * in_offer,
        "offer_rank": rank(is_offer & ~in_offer, nodes),
        "last_offer_rank": rank(is_offer & ~in_offer, -nodes),
        "echo": np.minimum(echo, 3),
        "echo_rank": rank(echo > 0, -echo * 1000 + np.minimum(columns["length"], 999)),
        "heading_rank": rank(is_text & varied & (columns["within"] & looks.HEADING > 0), nodes),
    }


def _echo(tree: Tree, card: Indices, marked: Mask) -> Indices:
    """Count the words of each marked text that recur in its card's link addresses and image descriptions.

    Shops put a product's name in both. A text scores 0 unless over half of its words recur.
    """
    words: dict[int, set[str]] = defaultdict(set)
    for node in np.flatnonzero(card >= 0).tolist():
        for tag, attributes in tree.elements[node]:
            if tag in ("a", "img"):
                source = attributes.get("href" if tag == "a" else "alt") or ""
                words[card[node]].update(_WORD.findall(source[:300].lower()))
    counts = np.zeros(len(tree), np.int64)
    for node in np.flatnonzero(marked & (card >= 0)).tolist():
        own = set(_WORD.findall(tree.texts[node][:300].lower()))
        if 2 * (shared := len(own & words[card[node]])) > len(own):
            counts[node] = shared
    return counts
