"""The processor's instructions for sums of products of small integers, which Numba does not find itself."""

from contextlib import suppress
from typing import Any, NamedTuple

from llvmlite import binding, ir
from numba import config
from numba.core import cgutils


class Instructions(NamedTuple):
    """A processor's way to add the products of 4 pairs of bytes to each of `lanes` sums.

    Attributes:
        columns: the outputs whose sums fit in the registers, for six rows.
        offset: what is added to each input, if the instructions want it unsigned.
        intrinsic: LLVM's name for the multiplication, or None for portable code.
    """

    lanes: int
    columns: int
    offset: int
    intrinsic: str | None


BY_FEATURE = {
    "+avx512vnni": Instructions(16, 64, 128, "llvm.x86.avx512.vpdpbusd.512"),
    "+avxvnni": Instructions(8, 16, 128, "llvm.x86.avx512.vpdpbusd.256"),
    "+avx512bw": Instructions(16, 64, 128, "llvm.x86.avx512.pmaddubs.w.512"),
    "+avx2": Instructions(8, 16, 128, "llvm.x86.avx2.pmadd.ub.sw"),
    "+dotprod": Instructions(4, 16, 0, "llvm.aarch64.neon.sdot.v4i32.v16i8"),
}
PORTABLE = Instructions(4, 8, 0, None)


def _best_instructions() -> Instructions:
    """Choose by the features of the processor that Numba compiles for."""
    features = config.CPU_FEATURES
    if features is None:
        # LLVM knows Apple's processors by name, and need not list their features.
        features = "+dotprod" if binding.get_host_cpu_name().startswith("apple-m") else ""
        with suppress(RuntimeError):
            features += "," + binding.get_host_cpu_features().flatten()
    for feature, instructions in BY_FEATURE.items():
        if feature in features.split(",") and (config.ENABLE_AVX or "avx" not in feature):
            return instructions
    return PORTABLE


INSTRUCTIONS = _best_instructions()


def add_products(builder: Any, total: Any, inputs: Any, weights: Any, name: str | None) -> Any:
    """Add to each lane of `total` the dot product of that lane's 4 bytes in `inputs` and in `weights`."""
    lanes = total.type.count

    def vector(bits: int, count: int) -> Any:
        return ir.VectorType(ir.IntType(bits), count)

    def call(result: Any, *operands: Any) -> Any:
        signature = ir.FunctionType(result, [operand.type for operand in operands])
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)

    def add_pairs(values: Any) -> Any:
        count = values.type.count
        masks = (vector(32, count // 2)(list(range(start, count, 2))) for start in (0, 1))
        return builder.add(*(builder.shuffle_vector(values, values, mask) for mask in masks))

    if name and "vpdpbusd" in name:
        return call(total.type, total, inputs, weights)
    operands = [builder.bitcast(operand, vector(8, 4 * lanes)) for operand in (inputs, weights)]
    if name and "sdot" in name:
        return call(total.type, total, *operands)
    if name:
        pairs = call(vector(16, 2 * lanes), *operands)
    else:
        pairs = add_pairs(builder.mul(*(builder.sext(values, vector(16, 4 * lanes)) for values in operands)))
    return builder.add(total, add_pairs(builder.sext(pairs, vector(32, 2 * lanes))))


def add_short_products(builder: Any, total: Any, inputs: Any, weights: Any) -> Any:
    """Do the same for each lane's 2 integers of 16 bits. LLVM makes this one instruction, such as pmaddwd."""
    lanes, int32 = total.type.count, ir.IntType(32)
    narrow, wide = ir.VectorType(ir.IntType(16), 2 * lanes), ir.VectorType(int32, 2 * lanes)
    products = builder.mul(*(builder.sext(builder.bitcast(own, narrow), wide) for own in (weights, inputs)))
    masks = (total.type(list(range(start, 2 * lanes, 2))) for start in (0, 1))
    return builder.add(total, builder.add(*(builder.shuffle_vector(products, products, m) for m in masks)))
