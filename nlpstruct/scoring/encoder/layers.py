"""Dense and LSTM layers in fixed point, of 8 or 16 bits.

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
from nlpstruct.scoring.encoder.instructions import INSTRUCTIONS, add_products, add_short_products

Floats = NDArray[np.float32]

# The sums of one tile of the output stay in the processor's registers.
_TILE_ROWS, _COLUMNS = 4, 32
# A panel of weights stays in the fastest cache while it is applied to this many rows.
_ROWS = 4 * _TILE_ROWS
_CACHE_LINE = 64
_OFFSET = INSTRUCTIONS.offset


class Dense:
    """The affine map `inputs @ weights.T + bias`.

    Attributes:
        packed: the panels, each output's scale and bias, and the largest quantised input. A panel has the
            weights of `_COLUMNS` outputs, with those for adjacent inputs side by side in groups of 4 bytes.
            Its first row of groups holds the 32-bit numbers from which the sums start.
    """

    def __init__(self, weights: Floats, bias: Floats | None = None, bits: int = 16) -> None:
        self.outputs, self.inputs = weights.shape
        if not weights.size:
            raise ValueError("a layer has no weights")
        group = 32 // bits
        padded = np.zeros((self.outputs + -self.outputs % _COLUMNS, self.inputs + -self.inputs % group), "f")
        padded[: self.outputs, : self.inputs] = weights
        sizes = np.abs(padded)
        if bits == 8:
            # Without VNNI, x86 adds two adjacent products in 16 bits, which limits each pair of weights.
            limit, sizes = 127, sizes[:, ::2] + sizes[:, 1::2]
        else:
            limit = min(isqrt((2**31 - 1) // self.inputs), 2**15 - 1)  # So no sum overflows 32 bits.
        scales = np.maximum(sizes.max(1), np.float32(1e-30)) / np.float32(limit)
        integers = np.rint(padded / scales[:, None]).astype(f"int{bits}")
        starts = integers.sum(1, np.int32, keepdims=True) * np.int32(-_OFFSET if bits == 8 else 0)
        groups = np.hstack([starts.view(integers.dtype), integers])
        panels = groups.reshape(len(padded) // _COLUMNS, _COLUMNS, -1, group).transpose(0, 2, 1, 3)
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

    def __init__(self, weights: Floats, bias: Floats, missing: Floats, bits: int = 16) -> None:
        *arrays, limits = zip(
            *(Dense(own, shift, bits).packed for own, shift in zip(weights, bias, strict=True)), strict=True
        )
        stacked = (_aligned(np.array(array)) for array in arrays)
        self._packed = *stacked, limits[0], np.array(missing, np.float32).reshape(bias.shape)
        self._maps, _, self._inputs = weights.shape

    def __call__(self, inputs: Floats, pointers: Indices) -> tuple[Floats, Indices]:
        """Return a table of results, and its row for each of `pointers` (maps, items), or -1 for none."""
        if len(pointers) != self._maps or (pointers.size and pointers.flat[pointers.argmax()] >= len(inputs)):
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

    def __init__(self, weights: Floats, bias: Floats, bits: int = 16) -> None:
        self._directions = [Dense(own, shift, bits) for own, shift in zip(weights, bias, strict=True)]
        self.size, remainder = divmod(weights.shape[1], 4)
        self.inputs = weights.shape[2] - self.size
        if len(weights) != 2 or remainder or self.inputs < 1:
            raise ValueError("an LSTM's weights have the wrong shape")

    def __call__(self, inputs: Floats, offsets: Indices) -> Floats:
        """Return both directions' states at each word, side by side. `offsets` delimits the sentences."""
        lengths = offsets[1:] - offsets[:-1]
        if inputs.shape != (offsets[-1], self.inputs) or offsets[0] != 0 or np.count_nonzero(lengths < 0):
            raise ValueError("an LSTM's input has the wrong shape")
        longest_first = (-lengths).argsort()
        starts, lengths = offsets[longest_first], lengths[longest_first]
        out = np.empty((len(inputs), 2 * self.size), np.float32)
        for backward, gates in enumerate(self._directions):
            _lstm(inputs, starts, lengths, backward, *gates.packed, out)
        return out


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def _apply_tile(
    typing_context: Any,
    height: Any,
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

    That is done for `height` rows, which must be a constant, and the columns of one panel.
    """
    has_bytes = panels.dtype.bitwidth == 8
    lanes = INSTRUCTIONS.lanes if has_bytes else 16
    columns_at_once = (
        _COLUMNS if height.literal_value == 1 else min(max(INSTRUCTIONS.columns, lanes), _COLUMNS)
    )

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        int32, single, index = ir.IntType(32), ir.FloatType(), cgutils.intp_t
        sums, floats = ir.VectorType(int32, lanes), ir.VectorType(single, lanes)
        left, units, right, scales, bias, out = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (1, 2, 4, 6, 7, 8)
        )
        lines, width = builder.extract_value(right.shape, 1), builder.extract_value(out.shape, 1)
        groups, panel = builder.sub(lines, index(1)), arguments[5]
        rows = [builder.add(arguments[3], index(row)) for row in range(height.literal_value)]

        def pointer(array: Any, position: Any, element: Any) -> Any:
            """Point at a position that is counted in groups of 4 bytes."""
            address = builder.gep(builder.bitcast(array.data, int32.as_pointer()), [position])
            return builder.bitcast(address, element.as_pointer())

        def load(array: Any, position: Any, element: Any) -> Any:
            return builder.load(pointer(array, position, element), align=1)

        def flat(outer: Any, stride: Any, inner: Any) -> Any:
            return builder.add(builder.mul(outer, stride), inner)

        def repeated(array: Any, position: Any, element: Any) -> Any:
            value = load(array, position, ir.VectorType(element, 1))
            return builder.shuffle_vector(value, value, sums(None))

        def panel_line(line: Any, column: int) -> Any:
            return load(right, flat(flat(panel, lines, line), index(_COLUMNS), index(column)), sums)

        for first in range(0, _COLUMNS, columns_at_once):
            columns = range(first, first + columns_at_once, lanes)
            totals = [
                [cgutils.alloca_once_value(builder, panel_line(index(0), c)) for c in columns] for _ in rows
            ]
            with cgutils.for_range(builder, groups) as loop:
                weights = [panel_line(builder.add(loop.index, index(1)), column) for column in columns]
                for row, row_totals in zip(rows, totals, strict=True):
                    group = repeated(left, flat(row, groups, loop.index), int32)
                    for own, running in zip(weights, row_totals, strict=True):
                        if has_bytes:
                            total = add_products(
                                builder, builder.load(running), group, own, INSTRUCTIONS.intrinsic
                            )
                        else:
                            total = add_short_products(builder, builder.load(running), group, own)
                        builder.store(total, running)
            for row, row_totals in zip(rows, totals, strict=True):
                unit = repeated(units, row, single)
                for column, running in zip(columns, row_totals, strict=True):
                    output = flat(panel, index(_COLUMNS), index(column))
                    values = builder.fmul(builder.sitofp(builder.load(running), floats), unit)
                    values = builder.fmul(values, load(scales, output, floats))
                    values = builder.fadd(values, load(bias, output, floats))
                    builder.store(values, pointer(out, flat(row, width, output), floats), align=4)

    return types.void(height, inputs, units, types.intp, panels, types.intp, scales, bias, out), generate


@kernel
def _quantise(values: Floats, limit: Any, integers: Any) -> Any:
    """Round the values to integers of at most `limit`, and return what 1 stands for."""
    # Positive floats are ordered as their bits are, and only a maximum of integers vectorises.
    bits, largest = values.view(np.int32), np.float32(1e-30).view(np.int32)
    for i in range(len(bits)):
        largest = np.maximum(largest, np.int32(bits[i] & 0x7FFFFFFF))
    scale = np.int32(largest).view(np.float32) / limit
    inverse = np.float32(1) / scale
    offset = np.int32(_OFFSET if integers.itemsize == 1 else 0)
    for i in range(len(values)):
        integers[i] = np.int32(np.int32(np.rint(values[i] * inverse)) + offset)
    return scale


@kernel
def _apply(
    integers: Any, units: Floats, count: int, panels: Any, scales: Floats, bias: Floats, out: Floats
) -> None:
    """Apply a packed layer to the first `count` of `_ROWS` quantised rows."""
    for panel in range(len(panels)):
        for first_row in range(0, count, _TILE_ROWS):
            if first_row == count - 1:
                _apply_tile(1, integers, units, first_row, panels, panel, scales, bias, out)
            else:
                _apply_tile(_TILE_ROWS, integers, units, first_row, panels, panel, scales, bias, out)


@kernel
def _dense(
    inputs: Floats, rows: Indices, panels: Any, scales: Floats, bias: Floats, limit: Any, out: Floats
) -> None:
    integers = np.zeros((_ROWS, (panels.shape[1] - 1) * panels.shape[3]), panels.dtype)
    units = np.zeros(_ROWS, np.float32)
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
    integers = np.zeros((_ROWS, (panels.shape[1] - 1) * panels.shape[3]), panels.dtype)
    units = np.zeros(_ROWS, np.float32)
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
