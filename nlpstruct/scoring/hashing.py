"""The kernels that hash features and read or move their weights.

A feature's hash picks a slot, and the weights of its columns (labels, or facets of labels) lie side
by side from there. Items are handled in runs, template by template, so that hashing vectorises and
memory reads overlap. Model files depend on the hash: it never changes.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..arrays import Codes, Indices, Scores
from ..compiling import kernel

RUN = 64
_MULTIPLIER = np.uint32(0x9E3779B1)
_NOTHING, _BEFORE, _AFTER = np.uint32(1), np.uint32(2), np.uint32(3)
_AHEAD = 24


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start to fetch array[index] into the cache. Waiting for memory is most of the cost of scoring."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(prefetch, [address, *map(cgutils.int32_t, (0, 3, 1))])  # To read, to keep, as data.

    return types.void(array, index), generate


@kernel
def _mix(state: Any, value: Any) -> Any:
    state = np.uint32(np.uint32(state ^ value) * _MULTIPLIER)
    return np.uint32(state ^ (state >> np.uint32(15)))


@kernel
def _find_slots(features: Any, rows: Indices, slots: Codes, holders: Codes) -> int:
    """List the slot of every feature of the items `rows`, and the place in `rows` of its holder.

    `features` holds the items, the compiled templates, the table's bits and scratch space: `values`
    (atoms, RUN) and `hashes` (RUN). There are at most RUN rows. Returns the number of features.
    """
    table, owners, fields, atoms, offsets, members, sets, seeds, bits, values, hashes = features
    size, units = len(rows), len(table)
    for atom in range(len(atoms)):
        field, shift, column, out = fields[atoms[atom, 0]], atoms[atom, 1], atoms[atom, 2], values[atom]
        for b in range(size):
            unit = field[np.uint64(rows[b])]
            if column < 0:
                out[b] = np.uint32(unit)
            elif unit < 0 or unit >= units:
                out[b] = _NOTHING
            elif shift == 0 or (0 <= unit + shift < units and owners[unit + shift] == owners[unit]):
                out[b] = table[np.uint64(unit + shift), np.uint64(column)]
            else:
                out[b] = _BEFORE if shift < 0 else _AFTER
    count = 0
    drop = np.uint32(32 - bits)
    for template in range(len(seeds)):
        seed = seeds[template]
        for b in range(size):
            hashes[b] = seed
        for member in range(offsets[template], offsets[template + 1]):
            joined = values[members[member]]
            for b in range(size):
                hashes[b] = _mix(hashes[b], joined[b])
        if sets[template] < 0:
            next_slots, next_holders = slots[count:], holders[count:]
            for b in range(size):
                next_slots[b] = np.uint32(hashes[b] * _MULTIPLIER) >> drop
                next_holders[b] = b
            count += size
            continue
        for b in range(size):
            rest = values[sets[template], b]
            while rest:
                others = np.uint32(rest & np.uint32(rest - np.uint32(1)))
                lowest = np.uint32(
                    np.uint32(rest ^ others) % np.uint32(37)
                )  # A different number for each bit.
                slots[np.uint64(count)] = np.uint32(_mix(hashes[b], lowest) * _MULTIPLIER) >> drop
                holders[np.uint64(count)] = b
                count += 1
                rest = others
    return count


@kernel
def score_items(
    features: Any,
    slots: Codes,
    holders: Codes,
    rows: Indices,
    weights: Any,
    scale: float,
    facet_offsets: Indices,
    facets: Codes,
    sums: Scores,
    out: Scores,
) -> None:
    """out[item, label] = the sum, over the item's features and the label's facets, of their weights.

    Unless `scale` is 0, `weights` holds codes, and the code c stands for the weight scale·c·|c|.
    `slots`, `holders`, `rows` (RUN) and `sums` (RUN, columns) are scratch space.
    """
    width = np.uint64(sums.shape[1])
    flat = sums.reshape(-1)
    for start in range(0, len(out), RUN):
        size = min(RUN, len(out) - start)
        for b in range(size):
            rows[b] = start + b
        count = _find_slots(features, rows[:size], slots, holders)
        for cell in range(size * sums.shape[1]):
            flat[cell] = 0
        if width == 1:
            for feature in range(count):
                _prefetch(weights, np.uint64(slots[min(feature + 2 * _AHEAD, count - 1)]))
                weight = np.float32(weights[slots[feature]])
                flat[holders[feature]] += weight * abs(weight) if scale else weight
        else:
            for feature in range(count):
                coming = np.uint64(slots[min(feature + _AHEAD, count - 1)])
                _prefetch(weights, coming)
                _prefetch(weights, coming + width)
                target, slot = holders[feature] * width, np.uint64(slots[feature])
                for column in range(width):
                    weight = np.float32(weights[slot + column])
                    flat[target + column] += weight * abs(weight) if scale else weight
        for b in range(size):
            row, item = sums[b], out[start + b]
            for label in range(len(item)):
                total = np.float32(0)
                for facet in range(np.uint64(facet_offsets[label]), np.uint64(facet_offsets[label + 1])):
                    total += row[facets[facet]]
                item[label] = total * scale if scale else total


@kernel
def list_weights(
    features: Any,
    slots: Codes,
    holders: Codes,
    rows: Indices,
    labels: Indices,
    amounts: Scores,
    facet_offsets: Indices,
    facets: Codes,
    base: int,
    where: Indices,
    values: Scores,
) -> int:
    """List, with amounts[i], each weight that item rows[i] sums for labels[i]. Returns how many."""
    listed = 0
    for start in range(0, len(rows), RUN):
        count = _find_slots(features, rows[start : start + RUN], slots, holders)
        for feature in range(count):
            i = start + holders[feature]
            for facet in range(facet_offsets[labels[i]], facet_offsets[labels[i] + 1]):
                where[listed], values[listed] = base + slots[feature] + facets[facet], amounts[i]
                listed += 1
    return listed


@kernel
def merge_repeats(where: Indices, values: Scores, seen: Any) -> int:
    """Sum the values of each index into its first place, and close the gaps. Returns how many are left.

    `seen` is a hash table full of -1, whose size is a power of two above len(where).
    """
    count, mask = 0, len(seen) - 1
    for i in range(len(where)):
        place = where[i] & mask
        while seen[place] >= 0 and where[seen[place]] != where[i]:
            place = (place + 97) & mask
        if seen[place] >= 0:
            values[seen[place]] += values[i]
        else:
            seen[place], where[count], values[count] = count, where[i], values[i]
            count += 1
    return count
