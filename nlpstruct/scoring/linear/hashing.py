"""The kernels that hash features and read or update their weights.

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

from nlpstruct.arrays import Codes, Indices, Scores
from nlpstruct.compiling import kernel

RUN = 128
_MULTIPLIER = np.uint32(0x9E3779B1)
_NOTHING, _BEFORE, _AFTER = np.uint32(1), np.uint32(2), np.uint32(3)
_PREFETCH_DISTANCE = 24
LANES = 16


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start to fetch array[index] into the cache. Waiting for memory is most of the cost of scoring."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], function_type)
        builder.call(prefetch, [address, *map(cgutils.int32_t, (0, 3, 1))])  # To read, to keep, as data.

    return types.void(array, index), generate


@intrinsic  # type: ignore[untyped-decorator]
def _add_lanes(typing_context: Any, sums: Any, target: Any, codes: Any, slot: Any) -> Any:
    """sums[target + i] += c·|c| with c = codes[slot + i], for LANES values of i at once."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        narrow, wide = (ir.VectorType(ir.IntType(bits), LANES) for bits in (8, 32))

        def lanes(numba_type: Any, array: Any, index: Any, vector: Any) -> Any:
            data = context.make_array(numba_type)(context, builder, array).data
            return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())

        place, short = lanes(sums, arguments[0], arguments[1], wide), ir.VectorType(ir.IntType(16), LANES)
        c = builder.sext(builder.load(lanes(codes, arguments[2], arguments[3], narrow), align=1), short)
        size = builder.select(builder.icmp_signed("<", c, short(None)), builder.sub(short(None), c), c)
        total = builder.add(builder.load(place, align=4), builder.sext(builder.mul(c, size), wide))
        builder.store(total, place, align=4)

    return types.void(sums, target, codes, slot), generate


@kernel
def _mix(state: Any, value: Any) -> Any:
    state = np.uint32(np.uint32(state ^ value) * _MULTIPLIER)
    return np.uint32(state ^ (state >> np.uint32(15)))


@kernel
def gather_attributes(table: Codes, owners: Indices, columns: Indices, attributes: Codes) -> None:
    """Set attributes[c, 1 + unit] to the unit's value of columns[c] = (shift, column). Index 0 is no unit."""
    units = len(table)
    for c in range(len(columns)):
        shift, column, out = columns[c, 0], columns[c, 1], attributes[c]
        out[0] = _NOTHING
        for unit in range(units):
            if 0 <= unit + shift < units and owners[np.uint64(unit + shift)] == owners[unit]:
                out[unit + 1] = table[np.uint64(unit + shift), np.uint64(column)]
            else:
                out[unit + 1] = _BEFORE if shift < 0 else _AFTER


@kernel
def _find_slots(features: Any, rows: Indices, slots: Codes, item_of: Codes) -> tuple[int, int]:
    """List the slot of every feature of the items `rows`, and in `item_of` its item's index in `rows`.

    `features` holds the items, the compiled templates, the table's bits and scratch space: `values`
    (atoms, RUN) and `hashes` (RUN). There are at most RUN rows. Returns the number of features, and the
    number of leading ones that fire once for each item, template by template. Those are not in `item_of`.
    """
    attributes, fields, atoms, offsets, members, sets, seeds, bits, values, hashes = features
    size, limit, previous = len(rows), np.uint32(attributes.shape[1]), -1
    for atom in range(len(atoms)):
        out = values[atom]
        if atoms[atom, 0] != previous:
            previous = atoms[atom, 0]
            field = fields[previous]
            for b in range(size):
                hashes[b] = np.uint32(field[np.uint64(rows[b])])
            for b in range(size):
                place = np.uint32(hashes[b] + np.uint32(1))
                item_of[b] = place if place < limit else 0
        if atoms[atom, 1] < 0:
            for b in range(size):
                out[b] = hashes[b]
        else:
            column = attributes[atoms[atom, 1]]
            for b in range(size):
                out[b] = column[item_of[b]]
    count = regular = 0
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
            next_slots = slots[count:]
            for b in range(size):
                next_slots[b] = np.uint32(hashes[b] * _MULTIPLIER) >> drop
            count = regular = count + size
            continue
        for b in range(size):
            rest = values[sets[template], b]
            while rest:
                others = np.uint32(rest & np.uint32(rest - np.uint32(1)))
                lowest = np.uint32(np.uint32(rest ^ others) % np.uint32(37))  # It differs for each bit.
                slots[np.uint64(count)] = np.uint32(_mix(hashes[b], lowest) * _MULTIPLIER) >> drop
                item_of[np.uint64(count)] = b
                count += 1
                rest = others
    return count, regular


@kernel
def _list_features(features: Any, rows: Indices, slots: Codes, item_of: Codes) -> int:
    """Call `_find_slots`, and fill in `item_of` for every feature. Returns the number of features."""
    count, regular = _find_slots(features, rows, slots, item_of)
    for start in range(0, regular, len(rows)):
        listed = item_of[start:]
        for b in range(len(rows)):
            listed[b] = b
    return count


@kernel
def score_single(
    features: Any,
    slots: Codes,
    item_of: Codes,
    rows: Indices,
    codes: Any,
    scale: float,
    sums: Any,
    out: Scores,
) -> None:
    """Do what `score_quantised` does, for an array with one label."""
    for start in range(0, len(out), RUN):
        size = min(RUN, len(out) - start)
        for b in range(size):
            rows[b], sums[b] = start + b, 0
        count, regular = _find_slots(features, rows[:size], slots, item_of)
        # Nothing depends on these reads, so the processor has many of them under way at once.
        for feature in range(count):
            slots[feature] = np.int32(codes[slots[feature]])
        loaded = slots.view(np.int32)
        for first in range(0, regular, size):
            run = loaded[first:]
            for b in range(size):
                sums[b] += run[b] * abs(run[b])
        for feature in range(regular, count):
            sums[item_of[feature]] += loaded[feature] * abs(loaded[feature])
        for b in range(size):
            out[start + b] = np.float32(sums[b]) * scale


@kernel
def score_quantised(
    features: Any,
    slots: Codes,
    item_of: Codes,
    rows: Indices,
    codes: Any,
    bases: Indices,
    scales: Scores,
    facet_offsets: Indices,
    facets: Codes,
    sums: Any,
    transposed: Any,
    out: Scores,
) -> None:
    """Do what `score_items` does, for int8 weights, where the code c stands for scale·c·|c|.

    `out` is (arrays, items, labels). The arrays have the same features and share the hashing, and `bases`
    gives the start of each one's weights.
    The width of `sums` (RUN, columns) is a multiple of LANES, and `codes` has that many to spare at its end.
    `transposed` (columns + 1, RUN) is scratch space in which a facet's sums for all items lie side by side.
    """
    width, flat, total = np.uint64(sums.shape[1]), sums.reshape(-1), transposed[-1]
    for start in range(0, out.shape[1], RUN):
        size = min(RUN, out.shape[1] - start)
        for b in range(size):
            rows[b] = start + b
        count = _list_features(features, rows[:size], slots, item_of)
        for array in range(len(out)):
            weights = codes[bases[array] :]
            flat[:] = 0
            for feature in range(np.uint64(count)):
                upcoming = np.uint64(
                    slots[min(feature + np.uint64(_PREFETCH_DISTANCE), np.uint64(count - 1))]
                )
                _prefetch(weights, upcoming)
                _prefetch(weights, upcoming + width - np.uint64(1))
                target, slot = item_of[feature] * width, np.uint64(slots[feature])
                for column in range(np.uint64(0), width, np.uint64(LANES)):
                    _add_lanes(flat, target + column, weights, slot + column)
            for b in range(size):
                row = sums[b]
                for column in range(len(transposed) - 1):
                    transposed[column, b] = row[column]
            for label in range(out.shape[2]):
                total[:] = 0
                for facet in range(facet_offsets[label], facet_offsets[label + 1]):
                    row = transposed[facets[facet]]
                    for b in range(size):
                        total[b] += row[b]
                scores = out[array, start:, label]
                for b in range(size):
                    scores[b] = np.float32(total[b]) * scales[array]


@kernel
def score_items(
    features: Any,
    slots: Codes,
    item_of: Codes,
    rows: Indices,
    weights: Scores,
    facet_offsets: Indices,
    facets: Codes,
    sums: Scores,
    out: Scores,
) -> None:
    """out[item, label] = the sum, over the item's features and the label's facets, of their weights.

    `slots`, `item_of`, `rows` (RUN) and `sums` (RUN, columns) are scratch space.
    """
    width = np.uint64(sums.shape[1])
    flat = sums.reshape(-1)
    for start in range(0, len(out), RUN):
        size = min(RUN, len(out) - start)
        for b in range(size):
            rows[b] = start + b
        count = _list_features(features, rows[:size], slots, item_of)
        for cell in range(size * sums.shape[1]):
            flat[cell] = 0
        if width == 1:
            for feature in range(count):
                _prefetch(weights, np.uint64(slots[min(feature + 2 * _PREFETCH_DISTANCE, count - 1)]))
                flat[item_of[feature]] += weights[slots[feature]]
        else:
            for feature in range(count):
                upcoming = np.uint64(slots[min(feature + _PREFETCH_DISTANCE, count - 1)])
                _prefetch(weights, upcoming)
                _prefetch(weights, upcoming + width)
                target, slot = item_of[feature] * width, np.uint64(slots[feature])
                for column in range(width):
                    flat[target + column] += weights[slot + column]
        for b in range(size):
            row, item = sums[b], out[start + b]
            for label in range(len(item)):
                total = np.float32(0)
                for facet in range(np.uint64(facet_offsets[label]), np.uint64(facet_offsets[label + 1])):
                    total += row[facets[facet]]
                item[label] = total


@kernel
def list_weights(
    features: Any,
    slots: Codes,
    item_of: Codes,
    rows: Indices,
    labels: Indices,
    amounts: Scores,
    facet_offsets: Indices,
    facets: Codes,
    base: int,
    indices: Indices,
    values: Scores,
) -> int:
    """List the index of each weight that scores (rows[i], labels[i]), with amounts[i]. Returns the count."""
    listed = 0
    for start in range(0, len(rows), RUN):
        count = _list_features(features, rows[start : start + RUN], slots, item_of)
        for feature in range(count):
            i = start + item_of[feature]
            for facet in range(facet_offsets[labels[i]], facet_offsets[labels[i] + 1]):
                indices[listed], values[listed] = base + slots[feature] + facets[facet], amounts[i]
                listed += 1
    return listed


@kernel
def sum_duplicates(indices: Indices, values: Scores, seen: Any) -> int:
    """Sum the values of duplicate indices in place, and return the number of distinct indices.

    `seen` is a hash table full of -1, whose size is a power of two above len(where).
    """
    count, mask = 0, len(seen) - 1
    for i in range(len(indices)):
        place = indices[i] & mask
        while seen[place] >= 0 and indices[seen[place]] != indices[i]:
            place = (place + 97) & mask
        if seen[place] >= 0:
            values[seen[place]] += values[i]
        else:
            seen[place], indices[count], values[count] = count, indices[i], values[i]
            count += 1
    return count
