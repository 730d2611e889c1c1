"""A table from names to their positions. It finds a batch of names faster than a dictionary does."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nlpstruct.arrays import Indices, offsets_of
from nlpstruct.compiling import kernel

Bytes = NDArray[np.uint8]


class NameIndex:
    """A hash table with linear probing, over the UTF-8 bytes of distinct names."""

    def __init__(self, names: list[str]) -> None:
        self._names = _pack(names)
        self._slots = np.full(4 << len(names).bit_length(), -1, np.int32)
        _insert(_hash(*self._names, len(self._slots)), self._slots)

    def find(self, names: list[str]) -> Indices:
        """Return the position of each name, or -1."""
        packed = _pack(names)
        return _find(*self._names, self._slots, *packed, _hash(*packed, len(self._slots)))


def _pack(names: list[str]) -> tuple[Bytes, Indices]:
    """Return the names' bytes, with a 0 after each name, and the offsets of the names."""
    text = np.frombuffer(("\0".join(names) + "\0").encode(errors="surrogatepass"), np.uint8)
    offsets = np.concatenate([[0], np.flatnonzero(text == 0) + 1])
    if len(offsets) != len(names) + 1:  # Some name has a 0 of its own.
        offsets = offsets_of(len(name.encode(errors="surrogatepass")) + 1 for name in names)
    return text, offsets


@kernel
def _hash(text: Bytes, offsets: Indices, size: int) -> Indices:
    """Return each name's first slot, by FNV-1a. `size` is a power of two."""
    slots = np.empty(len(offsets) - 1, np.int64)
    for name in range(len(slots)):
        code = np.int64(0x811C9DC5)
        for byte in text[offsets[name] : offsets[name + 1]]:
            code = (code ^ np.int64(byte)) * 0x01000193
        slots[name] = (code ^ (code >> 15)) & (size - 1)
    return slots


@kernel
def _insert(first_slots: Indices, slots: Any) -> None:
    for name, slot in enumerate(first_slots):
        while slots[slot] >= 0:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = name


@kernel
def _find(
    known: Bytes, known_offsets: Indices, slots: Any, text: Bytes, offsets: Indices, first_slots: Indices
) -> Indices:
    # Reading the first slots in a loop of their own lets the cache misses overlap.
    found: Indices = slots[first_slots].astype(np.int64)
    for name, slot in enumerate(first_slots):
        own = text[offsets[name] : offsets[name + 1]]
        while found[name] >= 0:
            other, differences = known[known_offsets[found[name]] : known_offsets[found[name] + 1]], 0
            if len(other) == len(own):
                for position in range(len(own)):
                    differences |= other[position] ^ own[position]
                if not differences:
                    break
            slot = (slot + 1) & (len(slots) - 1)
            found[name] = slots[slot]
    return found
