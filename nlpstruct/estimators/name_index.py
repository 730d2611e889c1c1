"""A table from names to their positions. It finds a batch of names faster than a dictionary does."""

import numpy as np

from nlpstruct.arrays import Codes, Indices
from nlpstruct.runtime.compiling import kernel


class NameIndex:
    """A hash table with open addressing, over the code points of distinct names."""

    def __init__(self, names: list[str]) -> None:
        self._names = _pack(names)
        self._slots = np.full(2 << len(names).bit_length(), -1, np.int64)
        _probe(*self._names, self._slots, *self._names, True)

    def find(self, names: list[str]) -> Indices:
        """Return the position of each name, or -1."""
        # joblib may hand a worker a read-only table, for which Numba could not compile the kernel.
        return _probe(*self._names, np.require(self._slots, requirements="W"), *_pack(names), False)


def _pack(names: list[str]) -> tuple[Codes, Indices]:
    """Return all the names' code points, and the offset of each name."""
    offsets = np.zeros(len(names) + 1, np.int64)
    np.fromiter(map(len, names), np.int64, len(names)).cumsum(out=offsets[1:])
    return np.frombuffer("".join(names).encode("utf-32-le", "surrogatepass"), "<u4").copy(), offsets


@kernel
def _probe(
    known: Codes, known_offsets: Indices, slots: Indices, text: Codes, offsets: Indices, insert: bool
) -> Indices:
    """Look each name up by its FNV-1a hash and linear probing. With `insert`, add those that are missing."""
    found, mask = np.empty(len(offsets) - 1, np.int64), len(slots) - 1
    # Hashing has a loop of its own, so that the cache misses of neighbouring lookups overlap.
    for name in range(len(found)):
        code = np.int64(0x811C9DC5)
        for position in range(offsets[name], offsets[name + 1]):
            code = ((code ^ np.int64(text[position])) * 0x01000193) & 0xFFFFFFFF
        found[name] = (code ^ (code >> 15)) & mask
    for name in range(len(found)):
        slot, start, length = found[name], offsets[name], offsets[name + 1] - offsets[name]
        while slots[slot] >= 0:
            other, same = known_offsets[slots[slot]], 0
            if known_offsets[slots[slot] + 1] - other == length:
                while same < length and known[other + same] == text[start + same]:
                    same += 1
                if same == length:
                    break
            slot = (slot + 1) & mask
        if insert and slots[slot] < 0:
            slots[slot] = name
        found[name] = slots[slot]
    return found
