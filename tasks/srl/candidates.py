"""Generating the candidate argument spans of each predicate, and the fields that describe them.

Subtrees alone miss many arguments, because Universal Dependencies makes content words the heads: the subject
of "is" attaches to its complement, and a relative clause to its argument. So at the predicate and at each of
its ancestors, the candidates are every child's subtree, and every run of adjacent children that includes the
ancestor but not the predicate. Each span is a candidate both with and without the punctuation at its edges.

The commonest parse error attaches an argument to the one before it ("bought [a van from Lee]"). So each
dependent to the right of the predicate is also split in two before its last phrase.

A `focused` model stops at the third ancestor, and takes runs only at the first two, since almost no argument
lies further away. Instead it adds the spans that likely alternative parses would give:

- the words from the predicate to the end of each candidate on its right;
- two adjacent dependents together;
- a subject without its first dependents;
- the word before the predicate.

A `wide` model also looks inside the dependents of the predicate and of its head, and adds:

- their own phrases, such as the object in "bought and ate an apple", which attaches to only one verb;
- each dependent without its last phrases or its preposition;
- the head word of each dependent to the right of the predicate, which is the argument of a light verb;
- the phrases next to the predicate;
- the dependents of all ancestors, which include the controller of an infinitive at any depth.

The kernels share these arguments. `tree` is `Forest.shape`. A span is packed as start << 32 | end, and the
current predicate's spans are kept sorted in keys[first:count]; each helper returns the new count. The words
of the current predicate are those for which blocked[word] == mark.
"""

from typing import Any

import numpy as np

from nlpstruct.arrays import Codes, Indices, Mask
from nlpstruct.batching import shared
from nlpstruct.compiling import kernel
from nlpstruct.scoring import Items, codes

from .frames import BatchFrames
from .syntax import Forest

MAX_CANDIDATES = 150
"""The limit for one predicate. The candidates from the furthest ancestors are dropped first."""
_SPLIT_DEPTH = 2
_MAX_RUN_HEIGHT, _MAX_HEIGHT = 2, 3

FIELDS = (
    *("verb", "first", "last", "head", "meeting", "branch", "left_out", "left_in", "right_in", "right_out"),
    *("path", "tags", "steps", "near", "side", "distance", "width", "cover", "edges"),
    *("second", "following", "severed", "sense", "voice"),
)


def propose(
    forest: Forest, verbs: Indices, particles: Indices, given: Indices, focused: bool, wide: bool = False
) -> tuple[Indices, Indices, Indices]:
    """Return the offsets of each predicate's candidates, and the candidates' starts and ends.

    `particles` holds the predicates' other words, and `given` the spans that must be candidates,
    as rows (predicate, start, end) in the order of the predicates.
    """
    offsets = np.zeros(len(verbs) + 1, np.int64)
    keys = np.empty(len(verbs) * MAX_CANDIDATES + len(given), np.int64)
    blocked = np.full(len(forest.table) + 1, -1)
    _propose(forest.shape, forest.minor, verbs, particles, given, focused, wide, blocked, keys, offsets)
    keys = keys[: offsets[-1]]
    return offsets, keys >> 32, keys & 0xFFFFFFFF


def of_batch(
    batch: BatchFrames, given: Indices, focused: bool, wide: bool
) -> tuple[Indices, Indices, Indices]:
    return propose(shared(batch.sentences, Forest), batch.predicates, batch.tokens, given, focused, wide)


def items(batch: BatchFrames, owners: Indices, starts: Indices, ends: Indices) -> Items:
    """Return the `FIELDS` of each candidate. `owners` has the number of its frame."""
    forest = shared(batch.sentences, Forest)
    senses = codes(frame.roleset or sentence.lemmas[frame.predicate] for sentence, frame in batch.frames)
    values = np.full((len(FIELDS), len(owners)), -1, np.int32)
    values[0], values[1], values[2] = batch.predicates[owners], starts, ends - 1
    values[-2], values[-1] = senses[owners], forest.passive[batch.predicates][owners]
    _describe(forest.shape, forest.table.owners, forest.table["deprel"], forest.table["upos"], values)
    return Items(forest.table, FIELDS, values)


@kernel
def _insert(keys: Indices, first: int, count: int, start: int, end: int) -> int:
    """Insert a span in sorted order, unless it is already there."""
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
def _add(
    punctuation: Indices,
    blocked: Indices,
    mark: int,
    keys: Indices,
    first: int,
    count: int,
    start: int,
    end: int,
) -> int:
    """Add a span with and without its edge punctuation, unless it contains a word of the predicate."""
    inner_start, inner_end = start, end
    while inner_start < inner_end and punctuation[inner_start]:
        inner_start += 1
    while inner_start < inner_end and punctuation[inner_end - 1]:
        inner_end -= 1
    if inner_start == inner_end or count - first + 2 > MAX_CANDIDATES:
        return count
    for word in range(start, end):
        if blocked[word] == mark:
            return count
    return _insert(keys, first, _insert(keys, first, count, inner_start, inner_end), start, end)


@kernel
def _add_halves(
    tree: Indices, blocked: Indices, mark: int, keys: Indices, first: int, count: int, top: int
) -> int:
    """Cut the subtree of `top` in two before each phrase down its right edge, and add both halves."""
    first_child, next_sibling, left, right, punctuation = tree[2], tree[3], tree[4], tree[5], tree[6]
    node = top
    for _ in range(_SPLIT_DEPTH):
        child, last = first_child[node], node
        while child >= 0:
            if child > node and not punctuation[child]:
                last = child
            child = next_sibling[child]
        if last == node:
            break
        count = _add(punctuation, blocked, mark, keys, first, count, left[top], left[last])
        count = _add(punctuation, blocked, mark, keys, first, count, left[last], right[last] + 1)
        node = last
    return count


@kernel
def _add_alternatives(
    tree: Indices, blocked: Indices, mark: int, keys: Indices, first: int, count: int, verb: int
) -> int:
    """Add the spans of alternative parses. Those of the predicate and its head must be added first."""
    heads, first_child, next_sibling = tree[0], tree[2], tree[3]
    left, right, punctuation = tree[4], tree[5], tree[6]
    start = verb + 1
    while blocked[start] == mark:
        start += 1
    ends: Any = np.empty(count - first, np.int64)  # Inserting a span moves the keys.
    for i in range(len(ends)):
        ends[i] = keys[first + i] & 0xFFFFFFFF
    for end in ends:
        if end > start and not punctuation[end - 1]:
            count = _add(punctuation, blocked, mark, keys, first, count, start, end)
    child, before = first_child[verb], -1
    while child >= 0:
        if before > verb and not punctuation[child]:
            count = _add(punctuation, blocked, mark, keys, first, count, left[before], right[child] + 1)
        inner = first_child[child] if child < verb else -1
        while 0 <= inner < child:
            count = _add(punctuation, blocked, mark, keys, first, count, right[inner] + 1, right[child] + 1)
            inner = next_sibling[inner]
        if not punctuation[child]:
            before = child
        child = next_sibling[child]
    if verb > left[heads[verb] if heads[verb] >= 0 else verb]:
        count = _add(punctuation, blocked, mark, keys, first, count, verb - 1, verb)
    return count


@kernel
def _add_inner(
    tree: Indices, minor: Mask, blocked: Indices, mark: int, keys: Indices, first: int, count: int, node: int
) -> int:
    """Add the parts of each dependent of `node`, and the span that it forms with the dependent before it."""
    first_child, next_sibling, left, right, punctuation = tree[2], tree[3], tree[4], tree[5], tree[6]
    child, before = first_child[node], -1
    while child >= 0:
        start, end, inner = left[child], right[child] + 1, first_child[child]
        while inner >= 0:
            if not minor[inner]:
                count = _add(punctuation, blocked, mark, keys, first, count, left[inner], right[inner] + 1)
            if inner > child and not punctuation[inner]:
                count = _add(punctuation, blocked, mark, keys, first, count, start, left[inner])
            elif inner == start and inner < child and minor[inner] and not minor[child]:
                count = _add(punctuation, blocked, mark, keys, first, count, inner + 1, end)
            inner = next_sibling[inner]
        if not (punctuation[child] or minor[child]):
            if 0 <= before < child < node:
                count = _add(punctuation, blocked, mark, keys, first, count, left[before], end)
            before = child
        child = next_sibling[child]
    return count


@kernel
def _add_wide(
    tree: Indices, minor: Mask, blocked: Indices, mark: int, keys: Indices, first: int, count: int, verb: int
) -> int:
    """Add the extra candidates of a `wide` model."""
    heads, first_child, next_sibling = tree[0], tree[2], tree[3]
    left, right, punctuation = tree[4], tree[5], tree[6]
    root, height = verb, 0
    while heads[root] >= 0:
        root, height = heads[root], height + 1
        child = first_child[root]
        while height > _MAX_HEIGHT and child >= 0:
            if not minor[child]:
                count = _add(punctuation, blocked, mark, keys, first, count, left[child], right[child] + 1)
            child = next_sibling[child]
    child = first_child[verb]
    while child >= 0:
        if child > verb:
            count = _add(punctuation, blocked, mark, keys, first, count, child, child + 1)
        child = next_sibling[child]
    count = _add_inner(tree, minor, blocked, mark, keys, first, count, verb)
    if heads[verb] >= 0:
        count = _add_inner(tree, minor, blocked, mark, keys, first, count, heads[verb])
    for word in range(left[root], right[root] + 1):
        if (verb < left[word] <= verb + 2 or verb - 2 <= right[word] < verb) and not minor[word]:
            count = _add(punctuation, blocked, mark, keys, first, count, left[word], right[word] + 1)
    return count


@kernel
def _propose(
    tree: Indices,
    minor: Mask,
    verbs: Indices,
    particles: Indices,
    given: Indices,
    focused: bool,
    wide: bool,
    blocked: Indices,
    keys: Indices,
    offsets: Indices,
) -> None:
    heads, first_child, next_sibling = tree[0], tree[2], tree[3]
    left, right, punctuation = tree[4], tree[5], tree[6]
    # A literal 0 would make Numba compile the helpers twice.
    count = next_particle = next_given = offsets[0]
    for p in range(len(verbs)):
        first = offsets[p]
        blocked[verbs[p]] = p
        while next_particle < len(particles) and particles[next_particle, 0] == p:
            blocked[particles[next_particle, 1]] = p
            next_particle += 1
        node, height = verbs[p], 0
        while node >= 0 and not (focused and height > _MAX_HEIGHT):
            child = first_child[node]
            while child >= 0:
                count = _add(punctuation, blocked, p, keys, first, count, left[child], right[child] + 1)
                if child > node and (height == 0 or (focused and height == 1 and node > verbs[p])):
                    count = _add_halves(tree, blocked, p, keys, first, count, child)
                child = next_sibling[child]
            # Runs open at a child on the left or at the node (-1), and close likewise on the right.
            opener = first_child[node]
            while height and not (focused and height > _MAX_RUN_HEIGHT):
                start = left[opener] if 0 <= opener < node else node
                closer = first_child[node]
                count = _add(punctuation, blocked, p, keys, first, count, start, node + 1)
                while closer >= 0 and count - first + 2 <= MAX_CANDIDATES:
                    if closer > node:
                        count = _add(punctuation, blocked, p, keys, first, count, start, right[closer] + 1)
                    closer = next_sibling[closer]
                if not 0 <= opener < node:
                    break
                opener = next_sibling[opener]
            if focused and height == 1:
                count = _add_alternatives(tree, blocked, p, keys, first, count, verbs[p])
            node, height = heads[node], height + 1
        if focused and height == 1:
            count = _add_alternatives(tree, blocked, p, keys, first, count, verbs[p])
        if wide:
            count = _add_wide(tree, minor, blocked, p, keys, first, count, verbs[p])
        while next_given < len(given) and given[next_given, 0] == p:
            count = _insert(keys, first, count, given[next_given, 1], given[next_given, 2])
            next_given += 1
        offsets[p + 1] = count


@kernel
def _bin(length: int) -> int:
    return length if length < 4 else 4 if length < 7 else 5 if length < 13 else 6


@kernel
def _describe(tree: Indices, owners: Indices, relations: Codes, tags: Codes, values: Any) -> None:
    """Fill `values`, which has a row for each of `FIELDS`. The first three rows are already filled."""
    heads, depths, first_child, next_sibling, punctuation = tree[0], tree[1], tree[2], tree[3], tree[6]
    for c in range(values.shape[1]):
        verb, first, last = values[0, c] + 0, values[1, c] + 0, values[2, c] + 0  # Widened to 64 bits.
        # The head is the highest word, preferring words to punctuation. `tops` counts the subtrees.
        head, tops = first, 0
        for word in range(first, last + 1):
            if depths[word] + 1000 * punctuation[word] < depths[head] + 1000 * punctuation[head]:
                head = word
            tops += not (first <= heads[word] <= last or punctuation[word])
        path = tag_path = ups = downs = 0
        up, down, branch = verb, head, -1
        while up != down and up >= 0 and down >= 0:
            if depths[up] > depths[down]:
                path = (path * 31 + relations[up]) & 0x7FFFFFFF
                tag_path = (tag_path * 31 + tags[up]) & 0x7FFFFFFF
                branch, up, ups = up, heads[up], ups + 1
            else:
                path = (path * 37 - relations[down]) & 0x7FFFFFFF
                tag_path = (tag_path * 37 - tags[down]) & 0x7FFFFFFF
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
        if tops > 1:
            for word in range(first, last + 1):
                if word != head and not (first <= heads[word] <= last or punctuation[word]):
                    values[19, c] = word
        following = last + 1
        if following < len(heads) and punctuation[following]:
            following += 1
        values[21, c] = 0
        if following < len(heads) and owners[following] == owners[last]:
            while heads[following] >= 0 and tree[4, heads[following]] > last:
                following = heads[following]
            above = heads[following]
            values[20, c] = following
            values[21, c] = 1 if first <= above <= last else 2 if above == verb else 3
