"""The linear layers of a transformer in 8-bit integers.

A transformer's activations have a few very large channels, next to which the others would round to 0. So a
layer's input is centred, smoothed (Xiao et al., 2023, SmoothQuant), and rotated by Hadamard matrices
(Ashkboos et al., 2024, QuaRot), and its weights are transformed to undo all three. Each row is then quantised
with a scale of its own. Integer sums are exact, so a row's result depends neither on its batch nor on the
instructions that the processor has.
"""

from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nlpstruct.compiling import kernel
from nlpstruct.scoring.encoder.instructions import INSTRUCTIONS, Instructions, add_products
from nlpstruct.scoring.encoder.layers import Floats

# A panel holds the weights of 16 outputs, with those for 4 adjacent inputs side by side.
_PANEL, _GROUP = 16, 4
_TILE_ROWS, _TILE_COLUMNS = 6, 64


_OFFSET = INSTRUCTIONS.offset


def linear_type(outputs: int, inputs: int) -> np.dtype[np.void]:
    """Return the type of the record that holds a quantised layer. `inputs` must be a multiple of 4."""
    padded = outputs + -outputs % _TILE_COLUMNS
    return np.dtype(
        [
            ("panels", np.int8, (padded // _PANEL, inputs // _GROUP, _PANEL * _GROUP)),
            ("weight_sums", np.int32, (outputs,)),
            ("scales", np.float32, (outputs,)),
            ("bias", np.float32, (outputs,)),
            ("input_means", np.float32, (inputs,)),
            ("input_factors", np.float32, (inputs,)),
        ]
    )


def quantise_linear(weights: Floats, bias: Floats, means: Floats, deviations: Floats, layer: Any) -> None:
    """Fill the record `layer`, given the mean and the standard deviation of each of the layer's inputs."""
    outputs, inputs = weights.shape
    # A channel that hardly varied in the sample may still do so on other text.
    smoothing = np.sqrt(np.maximum(deviations, max(float(np.median(deviations)), 1e-6)), dtype=np.float32)
    rotated = np.empty_like(weights)
    _rotate_rows(weights * smoothing, rotated)
    # Without VNNI, x86 sums two adjacent products in 16 bits, so each pair of weights must be within 128.
    scales = np.maximum(np.abs(rotated).reshape(outputs, -1, 2).sum(2).max(1), 1e-30) / 127
    integers = np.zeros((len(layer["panels"]) * _PANEL, inputs), np.int8)
    integers[:outputs] = np.rint(rotated / scales[:, None])
    layer["scales"] = scales
    panels = integers.reshape(-1, _PANEL, inputs // _GROUP, _GROUP).swapaxes(1, 2)
    layer["panels"] = panels.reshape(layer["panels"].shape)
    layer["weight_sums"] = integers[:outputs].sum(1)
    layer["bias"] = bias + weights.astype(np.float64) @ means
    layer["input_means"], layer["input_factors"] = means, 1 / smoothing


def apply_linear(layer: Any, inputs: Floats) -> Floats:
    """Return `inputs @ weights.T + bias`, for a record that `quantise_linear` filled."""
    rows, size = inputs.shape
    if size != len(layer["input_means"]):
        raise ValueError(f"expected rows of {len(layer['input_means'])} numbers, got {size}")
    integers, units = np.zeros((rows + -rows % _TILE_ROWS, size), np.int8), np.empty(rows, np.float32)
    _quantise_rows(inputs, layer["input_means"], layer["input_factors"], integers, units)
    out = np.empty((rows, len(layer["bias"])), np.float32)
    _multiply(integers, units, layer["panels"], layer["weight_sums"], layer["scales"], layer["bias"], out)
    return out


@kernel
def _mix_in_fours(values: Floats, out: Floats) -> None:
    """Take one radix-4 stage of the fast Walsh–Hadamard transform, which is orthogonal."""
    quarter, half = len(values) // 4, np.float32(0.5)
    second, third, fourth = values[quarter:], values[2 * quarter :], values[3 * quarter :]
    for i in range(quarter):
        a, b = half * (values[i] + second[i]), half * (values[i] - second[i])
        c, d = half * (third[i] + fourth[i]), half * (third[i] - fourth[i])
        out[np.uint64(4 * i)], out[np.uint64(4 * i + 1)] = a + c, b + d
        out[np.uint64(4 * i + 2)], out[np.uint64(4 * i + 3)] = a - c, b - d


@kernel
def _rotate(values: Floats, out: Floats) -> None:
    """Mix each channel with up to 63 others; more gain no accuracy. This overwrites `values`."""
    _mix_in_fours(values, out)
    _mix_in_fours(out, values)
    _mix_in_fours(values, out)


@kernel
def _rotate_rows(values: Floats, out: Floats) -> None:
    for row in range(len(values)):
        _rotate(values[row], out[row])


@kernel
def _quantise_rows(values: Floats, means: Floats, factors: Floats, integers: Any, units: Floats) -> None:
    """Centre, scale, rotate and round each row, and set `units` to what 1 stands for in it."""
    size = values.shape[1]
    smoothed, rotated = np.empty(size, np.float32), np.empty(size, np.float32)
    for row in range(len(values)):
        source, target = values[row], integers[row]
        for i in range(size):
            smoothed[i] = (source[i] - means[i]) * factors[i]
        _rotate(smoothed, rotated)
        # Positive floats are ordered as their bits are, and only a maximum of integers vectorises.
        bits, largest = rotated.view(np.int32), np.float32(1e-30).view(np.int32)
        for i in range(size):
            largest = np.maximum(largest, np.int32(bits[i] & 0x7FFFFFFF))
        units[row] = np.int32(largest).view(np.float32) / np.float32(127)
        inverse = np.float32(1) / units[row]
        for i in range(size):
            target[i] = np.int32(np.int32(np.rint(rotated[i] * inverse)) + _OFFSET)


@kernel
def _multiply(
    integers: Any, units: Floats, panels: Any, weight_sums: Any, scales: Floats, bias: Floats, out: Floats
) -> None:
    """Multiply the quantised rows by the weights, a tile at a time, and convert the sums to floats."""
    rows, outputs = out.shape
    sums = np.empty((_TILE_ROWS, _TILE_COLUMNS), np.int32)
    for first in range(0, outputs, _TILE_COLUMNS):
        end = min(first + _TILE_COLUMNS, outputs)
        weights = panels[first // _PANEL :]
        tile_sums, tile_scales, tile_bias = weight_sums[first:end], scales[first:end], bias[first:end]
        for top in range(0, rows, _TILE_ROWS):
            _sum_tile(integers[top:], weights, sums)
            for row in range(min(_TILE_ROWS, rows - top)):
                target, unit = out[top + row, first:end], units[top + row]
                for i in range(end - first):
                    total = np.int32(sums[row, i] - _OFFSET * tile_sums[i])
                    target[i] = np.float32(total) * unit * tile_scales[i] + tile_bias[i]


@intrinsic  # type: ignore[untyped-decorator]
def _sum_tile(typing_context: Any, integers: Any, panels: Any, sums: Any) -> Any:
    """Set sums[row, column] to integers[row] · weights[column], for the first rows and panels."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        left, right, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        groups = builder.extract_value(right.shape, 1)
        _generate_tile(builder, left.data, right.data, out.data, groups, INSTRUCTIONS)

    return types.void(integers, panels, sums), generate


def _generate_tile(
    builder: Any, inputs: Any, panels: Any, sums: Any, groups: Any, instructions: Instructions
) -> None:
    """Generate the loops of `_sum_tile`, each over as many columns as have room in the registers."""
    int32, index = ir.IntType(32), cgutils.intp_t
    vector = ir.VectorType(int32, instructions.lanes)

    def pointer(array: Any, position: Any, element: Any) -> Any:
        """Point at a position that is counted in groups of 4 bytes."""
        address = builder.gep(builder.bitcast(array, int32.as_pointer()), [position])
        return builder.bitcast(address, element.as_pointer())

    for first in range(0, _TILE_COLUMNS, instructions.columns):
        rows, columns = range(_TILE_ROWS), range(first, first + instructions.columns, instructions.lanes)
        totals = {cell: cgutils.alloca_once_value(builder, vector(None)) for cell in product(rows, columns)}
        with cgutils.for_range(builder, groups) as loop:
            weights = {}
            for column in columns:
                line = builder.add(builder.mul(index(column // _PANEL), groups), loop.index)
                position = builder.add(builder.mul(line, index(_PANEL)), index(column % _PANEL))
                weights[column] = builder.load(pointer(panels, position, vector), align=1)
            for row in rows:
                position = builder.add(builder.mul(index(row), groups), loop.index)
                group = builder.load(pointer(inputs, position, ir.VectorType(int32, 1)), align=1)
                repeated = builder.shuffle_vector(group, group, vector(None))
                for column in columns:
                    total = builder.load(totals[row, column])
                    total = add_products(builder, total, repeated, weights[column], instructions.intrinsic)
                    builder.store(total, totals[row, column])
        for (row, column), total in totals.items():
            target = pointer(sums, index(row * _TILE_COLUMNS + column), vector)
            builder.store(builder.load(total), target, align=4)
