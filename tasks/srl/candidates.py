"""The spans that may be a predicate's arguments, and the fields that describe them.

Subtrees alone miss one argument in eight, because Universal Dependencies makes content words the heads:
the subject of "is" hangs under its complement, and a relative clause under its argument. So at the
predicate and at each of its ancestors, the candidates are every child's subtree, and every run of adjacent
children that includes the ancestor but not the predicate; each with and without punctuation at its edges.

The commonest parse error hangs an argument under the one before it ("bought [a van from Lee]"). So the
predicate's dependents on its right are also offered in two halves, cut before their last phrase.

A `focused` model stops at the third ancestor, and takes runs only at the first two, since almost no argument
lies further off. In their place it is offered what likely other trees would give: the words from the
predicate to the end of each candidate on its right, two neighbouring dependents as one, a subject without its
first dependents, and the word before the predicate.

A `wide` model also looks into the dependents of the predicate and of its head. It is offered their own
phrases, such as the object that "bought and ate an apple" hangs under one verb only; each dependent without
its last phrases or its preposition; the head word of each on the predicate's right, which is the argument of
a light verb; and the phrases that touch the predicate. It takes the dependents of all ancestors, so the
controller of an infinitive is in reach however deep that lies.
"""

from typing import Any

import numpy as np

from nlpstruct.arrays import Codes, Indices, Mask
from nlpstruct.runtime.compiling import kernel

from .syntax import Forest

MOST_CANDIDATES = 150
"""For one predicate. The furthest ancestors lose theirs first."""
_REPAIR_DEPTH = 2
_RUN_HEIGHT, _HEIGHT = 2, 3

FIELDS = (
    *("verb", "first", "last", "head", "meeting", "branch", "left_out", "left_in", "right_in", "right_out"),
    *("path", "tags", "steps", "near", "side", "distance", "width", "cover", "edges"),
    *("second", "following", "severed"),
)


def propose(
    forest: Forest, verbs: Indices, own: Indices, given: Indices, focused: bool, wide: bool = False
) -> tuple[Indices, Indices, Indices]:
    """Each predicate's offsets, and the starts and ends of its candidates in order.

    `own` holds the predicates' other words, and `given` the spans that must be among the candidates,
    as rows (predicate, start, end) in the order of the predicates.
    """
    offsets = np.zeros(len(verbs) + 1, np.int64)
    keys = np.empty(len(verbs) * MOST_CANDIDATES + len(given), np.int64)
    blocked = np.full(len(forest.table) + 1, -1)
    _propose(forest.shape, forest.minor, verbs, own, given, focused, wide, blocked, keys, offsets)
    keys = keys[: offsets[-1]]
    return offsets, keys >> 32, keys & 0xFFFFFFFF


def describe(forest: Forest, verbs: Indices, starts: Indices, ends: Indices) -> Any:
    """The `FIELDS` of each candidate, given its predicate and its words."""
    values = np.full((len(FIELDS), len(verbs)), -1, np.int32)
    values[0], values[1], values[2] = verbs, starts, ends - 1
    _describe(forest.shape, forest.table.owners, forest.table["deprel"], forest.table["upos"], values)
    return values


@kernel
def _insert(keys: Indices, first: int, count: int, start: int, end: int) -> int:
    """Put a span into the sorted keys[first:count] unless it is there. Returns the new count."""
    key, place = start << 32 | end, count
    while place > first and keys[place - 1] > key:
        place -= 1
    if place > first and keys[place - 1] == key:
        return count
    for i in range(count, place, -1):
        keys[i] = keys[i - 1]
    keys[place] = key
    return count + 1


@kernel
def _offer(
    punctuation: Indices,
    blocked: Indices,
    mark: int,
    keys: Indices,
    first: int,
    count: int,
    start: int,
    end: int,
) -> int:
    """Add a span without its edge punctuation, and with it, unless it holds a word of the predicate."""
    inner_start, inner_end = start, end
    while inner_start < inner_end and punctuation[inner_start]:
        inner_start += 1
    while inner_start < inner_end and punctuation[inner_end - 1]:
        inner_end -= 1
    if inner_start == inner_end or count - first + 2 > MOST_CANDIDATES:
        return count
    for word in range(start, end):
        if blocked[word] == mark:
            return count
    return _insert(keys, first, _insert(keys, first, count, inner_start, inner_end), start, end)


@kernel
def _offer_repairs(
    shape: Indices, blocked: Indices, mark: int, keys: Indices, first: int, count: int, top: int
) -> int:
    """Cut the subtree of `top` in two before each phrase down its right edge, and add both halves."""
    first_child, next_sibling, left, right, punctuation = shape[2], shape[3], shape[4], shape[5], shape[6]
    node = top
    for _ in range(_REPAIR_DEPTH):
        child, last = first_child[node], node
        while child >= 0:
            if child > node and not punctuation[child]:
                last = child
            child = next_sibling[child]
        if last == node:
            break
        count = _offer(punctuation, blocked, mark, keys, first, count, left[top], left[last])
        count = _offer(punctuation, blocked, mark, keys, first, count, left[last], right[last] + 1)
        node = last
    return count


@kernel
def _offer_others(
    shape: Indices, blocked: Indices, mark: int, keys: Indices, first: int, count: int, verb: int
) -> int:
    """What other trees would give, once the predicate and its head have offered theirs."""
    heads, first_child, next_sibling, left, right, punctuation = (
        shape[0],
        shape[2],
        shape[3],
        shape[4],
        shape[5],
        shape[6],
    )
    start = verb + 1
    while blocked[start] == mark:
        start += 1
    for end in keys[first:count] & 0xFFFFFFFF:
        if end > start and not punctuation[end - 1]:
            count = _offer(punctuation, blocked, mark, keys, first, count, start, end)
    child, before = first_child[verb], -1
    while child >= 0:
        if before > verb and not punctuation[child]:
            count = _offer(punctuation, blocked, mark, keys, first, count, left[before], right[child] + 1)
        inner = first_child[child] if child < verb else -1
        while 0 <= inner < child:
            count = _offer(punctuation, blocked, mark, keys, first, count, right[inner] + 1, right[child] + 1)
            inner = next_sibling[inner]
        before, child = before if punctuation[child] else child, next_sibling[child]
    if verb > left[heads[verb] if heads[verb] >= 0 else verb]:
        count = _offer(punctuation, blocked, mark, keys, first, count, verb - 1, verb)
    return count


@kernel
def _offer_inner(
    shape: Indices, minor: Mask, blocked: Indices, mark: int, keys: Indices, first: int, count: int, node: int
) -> int:
    """For each dependent of `node`: its parts, and the span that it makes with the dependent before it."""
    first_child, next_sibling, left, right, punctuation = shape[2], shape[3], shape[4], shape[5], shape[6]
    child, before = first_child[node], -1
    while child >= 0:
        start, end, inner = left[child], right[child] + 1, first_child[child]
        while inner >= 0:
            if not minor[inner]:
                count = _offer(punctuation, blocked, mark, keys, first, count, left[inner], right[inner] + 1)
            if inner > child and not punctuation[inner]:
                count = _offer(punctuation, blocked, mark, keys, first, count, start, left[inner])
            elif inner == start and inner < child and minor[inner] and not minor[child]:
                count = _offer(punctuation, blocked, mark, keys, first, count, inner + 1, end)
            inner = next_sibling[inner]
        if not (punctuation[child] or minor[child]):
            if 0 <= before < child < node:
                count = _offer(punctuation, blocked, mark, keys, first, count, left[before], end)
            before = child
        child = next_sibling[child]
    return count


@kernel
def _offer_wide(
    shape: Indices, minor: Mask, blocked: Indices, mark: int, keys: Indices, first: int, count: int, verb: int
) -> int:
    """The further candidates of a `wide` model."""
    heads, first_child, next_sibling = shape[0], shape[2], shape[3]
    left, right, punctuation = shape[4], shape[5], shape[6]
    root, height = verb, 0
    while heads[root] >= 0:
        root, height = heads[root], height + 1
        child = first_child[root]
        while height > _HEIGHT and child >= 0:
            if not minor[child]:
                count = _offer(punctuation, blocked, mark, keys, first, count, left[child], right[child] + 1)
            child = next_sibling[child]
    child = first_child[verb]
    while child >= 0:
        if child > verb:
            count = _offer(punctuation, blocked, mark, keys, first, count, child, child + 1)
        child = next_sibling[child]
    count = _offer_inner(shape, minor, blocked, mark, keys, first, count, verb)
    if heads[verb] >= 0:
        count = _offer_inner(shape, minor, blocked, mark, keys, first, count, heads[verb])
    for word in range(left[root], right[root] + 1):
        if (verb < left[word] <= verb + 2 or verb - 2 <= right[word] < verb) and not minor[word]:
            count = _offer(punctuation, blocked, mark, keys, first, count, left[word], right[word] + 1)
    return count


@kernel
def _propose(
    shape: Indices,
    minor: Mask,
    verbs: Indices,
    own: Indices,
    given: Indices,
    focused: bool,
    wide: bool,
    blocked: Indices,
    keys: Indices,
    offsets: Indices,
) -> None:
    heads, first_child, next_sibling, left, right, punctuation = (
        shape[0],
        shape[2],
        shape[3],
        shape[4],
        shape[5],
        shape[6],
    )
    count = next_own = next_given = offsets[0]  # Not a literal 0, for which Numba compiles callees anew.
    for p in range(len(verbs)):
        first = offsets[p]
        blocked[verbs[p]] = p
        while next_own < len(own) and own[next_own, 0] == p:
            blocked[own[next_own, 1]] = p
            next_own += 1
        node, height = verbs[p], 0
        while node >= 0 and not (focused and height > _HEIGHT):
            child = first_child[node]
            while child >= 0:
                count = _offer(punctuation, blocked, p, keys, first, count, left[child], right[child] + 1)
                if child > node and (height == 0 or (focused and height == 1 and node > verbs[p])):
                    count = _offer_repairs(shape, blocked, p, keys, first, count, child)
                child = next_sibling[child]
            # Runs open at a child on the left or at the node (-1), and close likewise on the right.
            opener = first_child[node]
            while height and not (focused and height > _RUN_HEIGHT):
                start = left[opener] if 0 <= opener < node else node
                closer = first_child[node]
                count = _offer(punctuation, blocked, p, keys, first, count, start, node + 1)
                while closer >= 0 and count - first + 2 <= MOST_CANDIDATES:
                    if closer > node:
                        count = _offer(punctuation, blocked, p, keys, first, count, start, right[closer] + 1)
                    closer = next_sibling[closer]
                if not 0 <= opener < node:
                    break
                opener = next_sibling[opener]
            if focused and height == 1:
                count = _offer_others(shape, blocked, p, keys, first, count, verbs[p])
            node, height = heads[node], height + 1
        if focused and height == 1:
            count = _offer_others(shape, blocked, p, keys, first, count, verbs[p])
        if wide:
            count = _offer_wide(shape, minor, blocked, p, keys, first, count, verbs[p])
        while next_given < len(given) and given[next_given, 0] == p:
            count = _insert(keys, first, count, given[next_given, 1], given[next_given, 2])
            next_given += 1
        offsets[p + 1] = count


@kernel
def _bin(length: int) -> int:
    return length if length < 4 else 4 if length < 7 else 5 if length < 13 else 6


@kernel
def _describe(shape: Indices, owners: Indices, relations: Codes, tags: Codes, values: Any) -> None:
    """Fill the rows of `values` after the first three."""
    heads, depths, first_child, next_sibling, punctuation = shape[0], shape[1], shape[2], shape[3], shape[6]
    for c in range(values.shape[1]):
        verb, first, last = values[0, c] + 0, values[1, c] + 0, values[2, c] + 0  # Widened to 64 bits.
        head, tops = first, 0
        for word in range(first, last + 1):
            if depths[word] + 1000 * punctuation[word] < depths[head] + 1000 * punctuation[head]:
                head = word
            tops += not (first <= heads[word] <= last or punctuation[word])
        path = tag_path = ups = downs = 0
        up, down, branch = verb, head, -1
        while up != down and up >= 0 and down >= 0:
            if depths[up] > depths[down]:
                path, tag_path = (
                    (path * 31 + relations[up]) & 0x7FFFFFFF,
                    (tag_path * 31 + tags[up]) & 0x7FFFFFFF,
                )
                branch, up, ups = up, heads[up], ups + 1
            else:
                path, tag_path = (
                    (path * 37 - relations[down]) & 0x7FFFFFFF,
                    (tag_path * 37 - tags[down]) & 0x7FFFFFFF,
                )
                down, downs = heads[down], downs + 1
        child = first_child[head]
        while child >= 0:
            if not punctuation[child]:
                if child < first:
                    values[6, c] = child
                elif child < head and values[7, c] < 0:
                    values[7, c] = child
                elif head < child <= last:
                    values[8, c] = child
                elif child > last and values[9, c] < 0:
                    values[9, c] = child
            child = next_sibling[child]
        side = 1 if first > verb else -1
        values[3, c], values[4, c], values[5, c] = head, up, branch
        values[10, c], values[11, c] = path, tag_path ^ (np.int64(tags[up]) >> 1 if up >= 0 else 0)
        values[12, c], values[13, c] = 8 * min(ups, 4) + min(downs, 3), 2 * min(ups, 2) + min(downs, 1)
        values[14, c], values[15, c] = side, side * _bin(first - verb if side > 0 else verb - last)
        values[16, c] = _bin(last - first + 1)
        values[17, c] = (values[6, c] >= 0) + 2 * (values[9, c] >= 0) + 4 * (tops > 1)
        values[18, c] = punctuation[first] + 2 * punctuation[last]
        for word in range(first, last + 1 if tops > 1 else first):
            if word != head and not (first <= heads[word] <= last or punctuation[word]):
                values[19, c] = word
        following = last + 1 + (last + 1 < len(heads) and punctuation[last + 1])
        values[21, c] = 0
        if following < len(heads) and owners[following] == owners[last]:
            while heads[following] >= 0 and shape[4, heads[following]] > last:
                following = heads[following]
            above = heads[following]
            values[20, c], values[21, c] = (
                following,
                1 if first <= above <= last else 2 if above == verb else 3,
            )
