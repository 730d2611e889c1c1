"""Computing the fields that the parser's feature templates use, for a batch of sentences."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nlpstruct.arrays import Codes, Indices, Mask
from nlpstruct.batching import shared
from nlpstruct.compiling import kernel
from nlpstruct.document import Sentence
from nlpstruct.scoring import Items, Table, word_table
from nlpstruct.scoring.linear.clusters import Clusters
from nlpstruct.scoring.words import Coder, flatten, pack_codes
from nlpstruct.structures import SecondOrderTree

WINDOW = 120
"""The maximum length of an arc, unless the input gives it."""
NO_HEAD = -2
"""Marks a word whose head is not given."""

_UPOS = "X ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB"
_UPOS_IDS: dict[str | None, int] = {tag: number for number, tag in enumerate(_UPOS.split())}
_OTHER, ADJ, ADP, ADV, AUX, CCONJ, DET, _INTJ, NOUN = range(9)
NUM, PART, PRON, PROPN, PUNCT, SCONJ, _SYM, VERB = range(9, 17)
_encode_upos: Coder[str | None] = Coder(lambda tag: pack_codes(_UPOS_IDS.get(tag, _OTHER)))
_MARKERS = 1 << ADP | 1 << CCONJ | 1 << SCONJ | 1 << PART
_NOMINAL = 1 << NOUN | 1 << PROPN | 1 << NUM
_MODIFIERS = _NOMINAL | 1 << ADJ | 1 << DET | 1 << ADV | 1 << _SYM

_BINS = np.repeat(np.arange(10), [1, 1, 1, 1, 1, 1, 2, 4, 8, 1])
"""The bin of each arc length from 0 to 20."""
ARC_TYPES = 17 * 17 * 20
"""The number of arc types. A type is the UPOS of both words, with the signed and binned distance."""

_ARC_FIELDS = (
    *("head", "dep", "side", "distance"),
    *("between", "verbs", "commas", "nouns", "like_head", "like_dep"),
)
_LABEL_FIELDS = (
    *("head", "dep", "side", "distance", "grand", "before", "after"),
    *("first", "last", "marker", "children", "siblings"),
)


def tagged_words(sentences: Sequence[Sentence], clusters: Clusters) -> tuple[Table, Indices]:
    """Return the table of word attributes, and each word's UPOS id."""
    upos_ids = _encode_upos(flatten([sentence.upos for sentence in sentences]))[:, 0].astype(np.int64)
    return clusters.extend(word_table(sentences, "lemma", "upos", "tag", "feats"), sentences), upos_ids


def given_heads(sentences: Sequence[Sentence]) -> Indices:
    heads = flatten([sentence.heads for sentence in sentences])
    if heads.count(None) == len(heads):
        return np.full(len(heads), NO_HEAD)
    return np.array([NO_HEAD if head is None else head for head in heads], np.int64)


def candidate_arcs(
    sentences: Sequence[Sentence], given: Indices, clusters: Clusters, plausible: Mask | None, bound: Mask
) -> tuple[Items, Indices, Indices]:
    """Return the candidate arcs, the offsets of each word's incoming arcs, and each arc's head.

    Heads are numbered within the sentence. Arcs whose type is not `plausible` are pruned, except those from
    the root, from an adjacent word, or into a `bound` word.
    """
    table, upos_ids = shared(sentences, tagged_words, clusters)
    marker, phrase, clause = np.zeros((3, len(table)), np.uint32)
    _describe_phrases(table.offsets, upos_ids, table["word"], marker, phrase, clause)
    max_arcs = int(np.minimum(np.diff(table.offsets), 2 * WINDOW + 2)[table.owners].sum())
    values = np.empty((len(_ARC_FIELDS), max_arcs), np.int32)
    heads = np.empty(max_arcs, np.int64)
    incoming = np.zeros(len(table) + 1, np.int64)
    plausible = np.ones(ARC_TYPES, np.bool_) if plausible is None else plausible
    _describe_arcs(
        table.offsets, upos_ids, given, plausible, bound, np.empty(17, np.int64), values, incoming, heads
    )
    table = table.extended(marker=marker, phrase=phrase, clause=clause)
    return Items(table, _ARC_FIELDS, values[:, : incoming[-1]]), incoming, heads[: incoming[-1]]


def all_arcs(sentences: Sequence[Sentence]) -> tuple[Items, Indices, Indices]:
    """Return what `candidate_arcs` does without pruning, with only the fields that an encoder reads."""
    table = word_table(sentences)
    incoming = np.zeros(len(table) + 1, np.int64)
    (table.offsets[1:] - table.offsets[:-1])[table.owners].cumsum(out=incoming[1:])
    values, heads = np.empty((3, incoming[-1]), np.int32), np.empty(incoming[-1], np.int64)
    _list_arcs(table.offsets, values, heads)
    return Items(table, ("head", "dep", "distance"), values), incoming, heads


def count_arc_types(sentences: Sequence[Sentence]) -> Indices:
    """Count the word pairs (row 0) and the gold arcs (row 1) of each arc type, over words with a head."""
    table, upos_ids = tagged_words(sentences, Clusters({}))
    counts = np.zeros((2, ARC_TYPES), np.int64)
    _count_arc_types(table.offsets, upos_ids, given_heads(sentences), counts)
    return counts


def second_order_parts(tree: SecondOrderTree, arcs: Items) -> dict[str, Items]:
    """Return the fields of the second-order parts. Each part inherits the first four fields of its arc."""
    names = _ARC_FIELDS[:4]
    fields = {
        "siblings": (*names, "sib", "gap"),
        "grandparents": (*names, "grand", "upside", "updistance"),
        "outermost": names,
    }
    values = [
        np.empty((len(part_fields), tree.shapes[name][0]), np.int32) for name, part_fields in fields.items()
    ]
    _describe_second_order(arcs.values, tree.incoming, *tree.links, values[0], values[1], values[2])
    return {name: Items(arcs.table, fields[name], rows) for name, rows in zip(fields, values, strict=True)}


def label_items(sentences: Sequence[Sentence], clusters: Clusters) -> Items:
    """Return the fields for labelling the arc into each word of a finished tree."""
    table, upos_ids = shared(sentences, tagged_words, clusters)
    heads = given_heads(sentences)
    values = np.full((len(_LABEL_FIELDS), len(table)), -1, np.int32)
    _describe_tree(np.where(heads < 0, -1, heads + table.offsets[table.owners]), upos_ids, values)
    return Items(table, _LABEL_FIELDS, values)


@kernel
def _bin(length: int) -> int:
    binned: int = _BINS[min(length, 20)]
    return binned


@kernel
def _arc_type(upos_ids: Indices, head: int, dep: int) -> int:
    arc_type: int = (upos_ids[dep] * 17 + upos_ids[head]) * 20 + 10 * (head > dep) + _bin(abs(head - dep))
    return arc_type


@kernel
def _list_arcs(offsets: Indices, values: Any, heads: Indices) -> None:
    arc = np.uint64(0)
    for sentence in range(len(offsets) - 1):
        first, end = offsets[sentence], offsets[sentence + 1]
        for dep in range(first, end):
            for side in range(-1, 2, 2):
                for head in range(dep + side, end if side > 0 else first - 2, side):
                    heads[arc] = head - first
                    values[0, arc], values[1, arc] = -1 if head < first else head, dep
                    values[2, arc] = side * _bin(abs(head - dep))
                    arc += np.uint64(1)


@kernel
def _count_arc_types(offsets: Indices, upos_ids: Indices, given: Indices, counts: Indices) -> None:
    for sentence in range(len(offsets) - 1):
        first, end = offsets[sentence], offsets[sentence + 1]
        for dep in range(first, end):
            if given[dep] == NO_HEAD:
                continue
            for head in range(first, end):
                counts[0, _arc_type(upos_ids, head, dep)] += 1
                counts[1, _arc_type(upos_ids, head, dep)] += head - first == given[dep]


@kernel
def _describe_phrases(
    offsets: Indices, upos_ids: Indices, words: Codes, marker: Codes, phrase: Codes, clause: Codes
) -> None:
    """Fill in `marker`, `phrase` and `clause` for each word.

    `marker` is the function word found by scanning left across the word's modifiers. `phrase` encodes the
    UPOS found there, and whether a noun or a verb comes next. `clause` encodes the conjunction or auxiliary
    seen since the last verb, and whether there is a verb before the word and after it.
    """
    for sentence in range(len(offsets) - 1):
        first, end = offsets[sentence], offsets[sentence + 1]
        last_verb = -1
        for i in range(first, end):
            if upos_ids[i] == VERB or upos_ids[i] == AUX:
                last_verb = i
        opener, verb_seen = 0, 0
        for i in range(first, end):
            skipped = 1 << ADV | 1 << AUX if upos_ids[i] == VERB else _MODIFIERS
            j = i - 1
            while j >= first and (skipped >> upos_ids[j]) & 1:
                j -= 1
                if upos_ids[j + 1] == DET:
                    break
            if j > first and upos_ids[j] == PRON and upos_ids[j - 1] == ADP:
                j -= 1
            left = upos_ids[j] if j >= first else 17
            if j >= first and ((_MARKERS | 1 << AUX | 1 << PUNCT) >> left) & 1:
                marker[i] = words[j]
            following = upos_ids[i + 1] if i + 1 < end else _OTHER
            phrase[i] = 4 * left + 2 * ((_NOMINAL >> following) & 1) + (following in (VERB, AUX))
            clause[i] = 4 * opener + 2 * verb_seen + (i < last_verb)
            if upos_ids[i] == VERB:
                opener, verb_seen = 0, 1
            elif upos_ids[i] == SCONJ or (opener == 0 and (upos_ids[i] == CCONJ or upos_ids[i] == AUX)):
                opener = upos_ids[i]


@kernel
def _describe_arcs(
    offsets: Indices,
    upos_ids: Indices,
    given: Indices,
    plausible: Mask,
    bound: Mask,
    counts: Indices,
    values: Any,
    incoming: Indices,
    heads: Indices,
) -> None:
    """Fill `values` with the `_ARC_FIELDS`, counting tags outwards from each dependent: O(n²)."""
    arc = 0
    for sentence in range(len(offsets) - 1):
        first, end = offsets[sentence], offsets[sentence + 1]
        for dep in range(first, end):
            for side in range(-1, 2, 2):
                for number in range(len(counts)):
                    counts[number] = 0
                between = 0
                # The root stands just before the first word.
                for head in range(dep + side, end if side > 0 else first - 2, side):
                    root = head < first
                    length = abs(head - dep)
                    likely = (
                        root
                        or length == 1
                        or (length <= WINDOW and (bound[dep] or plausible[_arc_type(upos_ids, head, dep)]))
                    )
                    if likely or head - first == given[dep]:
                        heads[arc] = head - first
                        values[0, arc], values[1, arc] = -1 if root else head, dep
                        values[2, arc], values[3, arc] = side, side * _bin(length)
                        values[4, arc] = between
                        values[5, arc] = min(counts[VERB], 2) + 3 * min(counts[AUX], 1)
                        values[6, arc] = min(counts[PUNCT], 2) + 3 * min(counts[CCONJ], 1)
                        values[7, arc] = min(counts[NOUN] + counts[PROPN] + counts[PRON], 3)
                        values[8, arc] = 0 if root else min(counts[upos_ids[head]], 2)
                        values[9, arc] = min(counts[upos_ids[dep]], 2)
                        arc += 1
                    if not root:
                        counts[upos_ids[head]] += 1
                        between |= 1 << upos_ids[head]
            incoming[dep + 1] = arc


@kernel
def _describe_second_order(
    arcs: Any,
    incoming: Indices,
    ends: Indices,
    sides: Indices,
    children: Indices,
    pairs: Indices,
    chains: Indices,
    siblings: Any,
    grandparents: Any,
    outermost: Any,
) -> None:
    """Fill in the fields of the sibling, grandparent and outermost parts, in the order of `Links`."""
    count = arcs.shape[1]
    for arc in range(count):
        head, dep, side, distance = arcs[0, arc], arcs[1, arc], arcs[2, arc], arcs[3, arc]
        outermost[0, arc], outermost[1, arc], outermost[2, arc], outermost[3, arc] = head, dep, side, distance
        for row in range(np.uint64(pairs[arc]), np.uint64(pairs[arc + 1])):
            siblings[0, row], siblings[1, row], siblings[2, row], siblings[3, row] = head, dep, side, distance
            nearer = (
                ends[1, children[ends[2, arc] - pairs[arc + 1] + np.int64(row)]] if row > pairs[arc] else -1
            )
            siblings[4, row], siblings[5, row] = nearer, _bin(abs(dep - nearer)) if nearer >= 0 else 0
        upper = incoming[head]
        for row in range(np.uint64(chains[arc]), np.uint64(chains[arc + 1])):
            grandparents[0, row], grandparents[1, row], grandparents[2, row] = head, dep, side
            grandparents[3, row], grandparents[4, row] = distance, arcs[0, upper]
            grandparents[5, row], grandparents[6, row] = arcs[2, upper], arcs[3, upper]
            upper += 1
    for number in range(len(sides) - 1):  # As in an arc, the side is -1 for dependents on the right.
        outermost[0, count + number], outermost[1, count + number] = number // 2, -1
        outermost[2, count + number], outermost[3, count + number] = 1 - 2 * (number % 2), 0


@kernel
def _describe_tree(heads: Indices, upos_ids: Indices, values: Any) -> None:
    """Fill `values`, which has a row for each of `_LABEL_FIELDS` and is initialised to -1."""
    before, after, first, last = values[5], values[6], values[7], values[8]
    marker, children = values[9], values[10]
    for dep in range(len(heads)):
        children[dep] = 0
    for dep in range(len(heads)):
        head = heads[dep]
        side = 1 if head > dep else -1
        values[0, dep], values[1, dep], values[2, dep] = head, dep, side
        if head < 0:
            continue
        values[3, dep], values[4, dep] = side * _bin(abs(head - dep)), heads[head]
        if last[head] < 0:
            first[head] = dep
        else:
            before[dep], after[last[head]] = last[head], dep
        last[head] = dep
        if (_MARKERS >> upos_ids[dep]) & 1 and (marker[head] < 0 or upos_ids[dep] == CCONJ):
            marker[head] = dep
        if dep < head or upos_ids[dep] != PUNCT:
            children[head] |= 1 << upos_ids[dep]
    for dep in range(len(heads)):
        values[11, dep] = children[heads[dep]] if heads[dep] >= 0 else 0
