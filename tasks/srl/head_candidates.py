"""The candidate arguments of a model that labels head words.

They are the predicate's ancestors, the dependents of the predicate and of each ancestor, and the dependents
of the predicate's and its head's dependents, which make up for parse errors.
"""

import numpy as np

from nlpstruct.arrays import Indices, Mask, offsets_of
from nlpstruct.compiling import kernel

from .syntax import Forest

_MAX_HEIGHT = 5


def propose(
    forest: Forest, verbs: Indices, particles: Indices, given: Indices, own_argument: bool
) -> tuple[Indices, Indices, Indices]:
    """Return what `candidates.propose` does. With `own_argument`, the predicate is a candidate too."""
    sentences = forest.table.owners[verbs]
    firsts = forest.table.offsets[sentences]
    rows = offsets_of((forest.table.offsets[sentences + 1] - firsts).tolist())
    shifts = rows[:-1] - firsts  # From a word to its cell among those of a predicate.
    is_candidate = np.zeros(rows[-1], np.bool_)
    _mark(forest.shape, forest.minor, verbs, shifts, is_candidate)
    is_candidate[shifts[particles[:, 0]] + particles[:, 1]] = False
    is_candidate[shifts + verbs] = own_argument
    cells = np.flatnonzero(is_candidate)
    owners = rows.searchsorted(cells, "right") - 1
    words = cells - shifts[owners]
    spans = np.column_stack([owners, words, words + 1])
    if len(given):
        spans = np.unique(np.vstack([spans, given]), axis=0)
    owners, starts, ends = np.ascontiguousarray(spans.T)
    return owners.searchsorted(np.arange(len(verbs) + 1)), starts, ends


@kernel
def _mark(tree: Indices, minor: Mask, verbs: Indices, shifts: Indices, is_candidate: Mask) -> None:
    heads, first_child, next_sibling, punctuation = tree[0], tree[2], tree[3], tree[6]
    for number, verb in enumerate(verbs):
        shift, node, height = shifts[number], verb, 0
        while node >= 0 and height <= _MAX_HEIGHT:
            is_candidate[shift + node] = True
            child = first_child[node]
            while child >= 0:
                if not punctuation[child] and (height <= 2 or not minor[child]):
                    is_candidate[shift + child] = True
                inner = first_child[child] if height <= 1 and child != verb else -1
                while inner >= 0:
                    if not (punctuation[inner] or minor[inner]):
                        is_candidate[shift + inner] = True
                    inner = next_sibling[inner]
                child = next_sibling[child]
            node, height = heads[node], height + 1
