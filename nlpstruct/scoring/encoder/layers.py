"""Dense and LSTM layers in 16-bit fixed point.

Each input row is quantised with a scale of its own, and integer sums are exact. So a word's result depends
neither on the rest of its batch nor on the processor, which is not true of a BLAS or of ONNX Runtime.
"""

from math import isqrt
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from nlpstruct.arrays import Indices
from nlpstruct.compiling import kernel

Floats = NDArray[np.float32]

# The sums of one tile of the output stay in the processor's registers.
_TILE_ROWS, _COLUMNS = 3, 32
# A panel of weights stays in the fastest cache while it is applied to this many rows.
_ROWS = 4 * _TILE_ROWS
_CACHE_LINE = 64


class Dense:
    """The affine map `inputs @ weights.T + bias`."""

    def __init__(self, weights: Floats, bias: Floats | None = None) -> None:
        self.outputs, self.inputs = weights.shape
        if not weights.size:
            raise ValueError("a layer has no weights")
        padding = -self.outputs % _COLUMNS
        padded = np.pad(weights.astype(np.float32), ((0, padding), (0, self.inputs % 2)))
        # With weights and inputs up to this limit, no sum overflows 32 bits.
        limit = min(isqrt((2**31 - 1) // self.inputs), 2**15 - 1)
        scales = np.maximum(np.abs(padded).max(1), np.float32(1e-30)) / np.float32(limit)
        integers = np.rint(padded / scales[:, None]).astype(np.int16)
        panels = integers.reshape(len(padded) // _COLUMNS, _COLUMNS, -1, 2).transpose(0, 2, 1, 3)
        shifts = np.zeros_like(scales)
        if bias is not None:
            shifts[: self.outputs] = bias
        self.packed = _aligned(panels), scales, shifts, np.float32(limit)

    def __call__(self, inputs: Floats) -> Floats:
        inputs = _checked(inputs, self.inputs)
        out = np.empty((len(inputs), self.outputs), np.float32)
        _dense(inputs, np.arange(len(inputs)), *self.packed, out)
        return out


class Projections:
    """Several affine maps of one shape, each of which is applied to only the inputs that it is asked for.

    Args:
        weights: (maps, outputs, inputs).
        bias: (maps, outputs).
        missing: (maps, outputs), each map's result where there is no input.
    """

    def __init__(self, weights: Floats, bias: Floats, missing: Floats) -> None:
        *arrays, limits = zip(
            *(Dense(*layer).packed for layer in zip(weights, bias, strict=True)), strict=True
        )
        stacked = (_aligned(np.array(array)) for array in arrays)
        self._packed = *stacked, limits[0], np.array(missing, np.float32).reshape(bias.shape)
        self._maps, _, self._inputs = weights.shape

    def __call__(self, inputs: Floats, pointers: Indices) -> tuple[Floats, Indices]:
        """Return a table of results, and its row for each of `pointers` (maps, items), or -1 for none."""
        if len(pointers) != self._maps or pointers.max(initial=-1) >= len(inputs):
            raise ValueError("a head reads a field that does not point at words")
        return _project(_checked(inputs, self._inputs), pointers, *self._packed)


def _aligned(array: NDArray[Any]) -> NDArray[Any]:
    """Return a copy that starts on a cache line, so that no vector load has to read two."""
    buffer = np.empty(array.nbytes + _CACHE_LINE, np.uint8)
    start = -buffer.ctypes.data % _CACHE_LINE
    copy = buffer[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def _checked(inputs: Floats, size: int) -> Floats:
    if inputs.ndim != 2 or inputs.shape[1] != size:
        raise ValueError(f"expected rows of {size} numbers, got the shape {inputs.shape}")
    return np.ascontiguousarray(inputs, np.float32)


class BiLSTM:
    """A bidirectional LSTM layer.

    Args:
        weights: (2, 4·size, inputs + size), for the forward and the backward direction. A row's weights for
            the input precede those for the state, and the gates are in the order input, forget, cell, output.
        bias: (2, 4·size).
    """

    def __init__(self, weights: Floats, bias: Floats) -> None:
        self._directions = [Dense(*direction) for direction in zip(weights, bias, strict=True)]
        self.size, remainder = divmod(weights.shape[1], 4)
        self.inputs = weights.shape[2] - self.size
        if len(weights) != 2 or remainder or self.inputs < 1:
            raise ValueError("an LSTM's weights have the wrong shape")

    def __call__(self, inputs: Floats, offsets: Indices) -> Floats:
        """Return both directions' states at each word, side by side. `offsets` delimits the sentences."""
        lengths = offsets[1:] - offsets[:-1]
        if inputs.shape != (offsets[-1], self.inputs) or offsets[0] != 0 or lengths.min(initial=0) < 0:
            raise ValueError("an LSTM's input has the wrong shape")
        longest_first = np.argsort(-lengths)
        starts, lengths = offsets[longest_first], lengths[longest_first]
        out = np.empty((len(inputs), 2 * self.size), np.float32)
        for backward, gates in enumerate(self._directions):
            _lstm(inputs, starts, lengths, backward, *gates.packed, out)
        return out


@intrinsic  # type: ignore[untyped-decorator]
def _apply_tile(
    typing_context: Any,
    inputs: Any,
    units: Any,
    first_row: Any,
    panels: Any,
    panel: Any,
    scales: Any,
    bias: Any,
    out: Any,
) -> Any:
    """Set out[row, column] to (inputs[row] · weights[column]) · units[row] · scales[column] + bias[column].

    That is done for the rows of one tile and the columns of one panel, which is (pairs of inputs, columns,
    2). LLVM turns the sum of two adjacent products into one instruction, such as x86's pmaddwd. It does not
    find that in a plain loop.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        int16, int32, single, index = ir.IntType(16), ir.IntType(32), ir.FloatType(), cgutils.intp_t
        lanes = 16
        narrow, wide = ir.VectorType(int16, 2 * lanes), ir.VectorType(int32, 2 * lanes)
        total, floats, blocks = ir.VectorType(int32, lanes), ir.VectorType(single, lanes), _COLUMNS // lanes
        left, units, right, scales, bias, out = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 1, 3, 5, 6, 7)
        )
        pairs, width = builder.extract_value(right.shape, 1), builder.extract_value(out.shape, 1)
        rows, panel = [builder.add(arguments[2], index(row)) for row in range(_TILE_ROWS)], arguments[4]

        def element(array: Any, element_type: Any, position: Any) -> Any:
            return builder.gep(builder.bitcast(array.data, element_type.as_pointer()), [position])

        def load(array: Any, element_type: Any, position: Any) -> Any:
            return builder.load(element(array, element_type, position), align=2)

        def flat(outer: Any, stride: Any, inner: Any) -> Any:
            return builder.add(builder.mul(outer, stride), inner)

        def shuffle(vector: Any, positions: Any) -> Any:
            return builder.shuffle_vector(vector, vector, total(list(positions)))

        def repeat(value: Any, vector_type: Any) -> Any:
            return shuffle(builder.insert_element(vector_type(None), value, int32(0)), [0] * lanes)

        totals = [[cgutils.alloca_once_value(builder, total(None)) for _ in range(blocks)] for _ in rows]
        with cgutils.for_range(builder, pairs) as loop:
            places = (flat(flat(panel, pairs, loop.index), index(blocks), index(b)) for b in range(blocks))
            weights = [builder.sext(load(right, narrow, place), wide) for place in places]
            for row, row_totals in zip(rows, totals, strict=True):
                pair = load(left, int32, flat(row, pairs, loop.index))
                repeated = builder.sext(builder.bitcast(repeat(pair, total), narrow), wide)
                for block_weights, running in zip(weights, row_totals, strict=True):
                    products = builder.mul(block_weights, repeated)
                    halves = (shuffle(products, range(start, 2 * lanes, 2)) for start in (0, 1))
                    builder.store(builder.add(builder.load(running), builder.add(*halves)), running)
        for row, row_totals in zip(rows, totals, strict=True):
            unit = repeat(load(units, single, row), floats)
            for block, running in enumerate(row_totals):
                columns = flat(panel, index(blocks), index(block))
                values = builder.fmul(builder.sitofp(builder.load(running), floats), unit)
                values = builder.fadd(
                    builder.fmul(values, load(scales, floats, columns)), load(bias, floats, columns)
                )
                place = flat(row, builder.udiv(width, index(lanes)), columns)
                builder.store(values, element(out, floats, place), align=4)

    return types.void(inputs, units, types.intp, panels, types.intp, scales, bias, out), generate


@kernel
def _quantise(values: Floats, limit: Any, integers: Any) -> Any:
    """Round the values to integers of at most `limit`, and return what 1 stands for."""
    # Positive floats are ordered as their bits are, and only a maximum of integers vectorises.
    bits, largest = values.view(np.int32), np.float32(1e-30).view(np.int32)
    for i in range(len(bits)):
        largest = np.maximum(largest, np.int32(bits[i] & 0x7FFFFFFF))
    scale = np.int32(largest).view(np.float32) / limit
    inverse = np.float32(1) / scale
    for i in range(len(values)):
        integers[i] = np.int32(np.rint(values[i] * inverse))
    return scale


@kernel
def _apply(
    integers: Any, units: Floats, count: int, panels: Any, scales: Floats, bias: Floats, out: Floats
) -> None:
    """Apply a packed layer to the first `count` of `_ROWS` quantised rows."""
    for panel in range(len(panels)):
        for first_row in range(0, count, _TILE_ROWS):
            _apply_tile(integers, units, first_row, panels, panel, scales, bias, out)


@kernel
def _dense(
    inputs: Floats, rows: Indices, panels: Any, scales: Floats, bias: Floats, limit: Any, out: Floats
) -> None:
    integers, units = np.zeros((_ROWS, 2 * panels.shape[1]), np.int16), np.zeros(_ROWS, np.float32)
    tile = np.empty((_ROWS, len(scales)), np.float32)
    for first in range(0, len(rows), _ROWS):
        count = min(_ROWS, len(rows) - first)
        for row in range(count):
            units[row] = _quantise(inputs[rows[first + row]], limit, integers[row])
        _apply(integers, units, count, panels, scales, bias, tile)
        for row in range(count):
            for column in range(out.shape[1]):
                out[np.uint64(first + row), column] = tile[row, column]


@kernel
def _project(
    inputs: Floats, pointers: Indices, panels: Any, scales: Floats, bias: Floats, limit: Any, missing: Floats
) -> tuple[Floats, Indices]:
    maps, items = pointers.shape
    rows, wanted = np.empty((maps, items), np.int64), np.empty((maps, len(inputs)), np.int64)
    starts, places = np.empty(maps + 1, np.int64), np.empty(len(inputs), np.int64)
    starts[0] = size = maps  # The table starts with `missing`.
    for number in range(maps):
        places[:] = -1
        for item in range(items):
            source = pointers[number, item]
            if source >= 0 and places[source] < 0:
                wanted[number, size - starts[number]], places[source] = source, size
                size += 1
            rows[number, item] = places[source] if source >= 0 else number
        starts[number + 1] = size
    table = np.empty((size, missing.shape[1]), np.float32)
    for number in range(maps):
        for column in range(missing.shape[1]):
            table[number, column] = missing[number, column]
        first, end = starts[number], starts[number + 1]
        sources = wanted[number, : end - first]
        _dense(inputs, sources, panels[number], scales[number], bias[number], limit, table[first:end])
    return table, rows


@kernel
def _tanh(x: Any) -> Any:
    """Lambert's continued fraction for tanh, which is within 0.0001 of it and vectorises."""
    single = np.float32
    x = min(max(x, single(-4.97)), single(4.97))
    square = x * x
    above = x * (single(135135) + square * (single(17325) + square * (single(378) + square)))
    below = single(135135) + square * (single(62370) + square * (single(3150) + square * single(28)))
    return np.divide(above, below)


@kernel
def _sigmoid(x: Any) -> Any:
    half = np.float32(0.5)
    return half + half * _tanh(half * x)


@kernel
def _lstm(
    inputs: Floats,
    starts: Indices,
    lengths: Indices,
    backward: int,
    panels: Any,
    scales: Floats,
    bias: Floats,
    limit: Any,
    out: Floats,
) -> None:
    """Run one direction, and fill its half of `out`. Sentences come longest first, and share tiles."""
    width, size = inputs.shape[1], out.shape[1] // 2
    integers, units = np.zeros((_ROWS, 2 * panels.shape[1]), np.int16), np.zeros(_ROWS, np.float32)
    gates = np.empty((_ROWS, len(scales)), np.float32)
    joined, cells = np.empty((_ROWS, width + size), np.float32), np.empty((_ROWS, size), np.float32)
    words = np.empty(_ROWS, np.int64)
    for first in range(0, len(starts), _ROWS):
        joined[:] = cells[:] = 0
        count = min(_ROWS, len(starts) - first)
        for step in range(lengths[first]):
            while lengths[first + count - 1] <= step:
                count -= 1
            for row in range(count):
                words[row] = starts[first + row] + (lengths[first + row] - 1 - step if backward else step)
                source, target = inputs[words[row]], joined[row]
                for i in range(width):
                    target[i] = source[i]
                units[row] = _quantise(target, limit, integers[row])
            _apply(integers, units, count, panels, scales, bias, gates)
            for row in range(count):
                entering, forget = gates[row, :size], gates[row, size : 2 * size]
                candidate, leaving = gates[row, 2 * size : 3 * size], gates[row, 3 * size :]
                cell, state, result = cells[row], joined[row, width:], out[words[row], backward * size :]
                for i in range(size):
                    cell[i] = _sigmoid(forget[i]) * cell[i] + _sigmoid(entering[i]) * _tanh(candidate[i])
                for i in range(size):
                    state[i] = result[i] = _sigmoid(leaving[i]) * _tanh(cell[i])
