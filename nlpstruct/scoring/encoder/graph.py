"""What an encoder's ONNX graph may hold: plain operators on tensors that lie in the graph itself.

The check reads Protocol Buffers' wire format directly, so it needs no `onnx` package and copies no weights.
Fields are known by their numbers in onnx.proto, and any field that is not listed here is refused.
"""

from collections.abc import Iterator

_ARITHMETIC = """Abs Add Cast CastLike Ceil Clip Cos CumSum Div Erf Exp Floor Log Max Mean Min Mod Mul Neg Pow
Reciprocal Round Sign Sin Sqrt Sub Sum"""
_LOGIC = "And Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual Not Or Where Xor"
_SHAPES = """Concat Constant ConstantOfShape Expand Flatten Gather GatherElements GatherND Identity Pad Range
Reshape Shape Size Slice Split Squeeze Tile Transpose Trilu Unsqueeze"""
_LAYERS = """Conv Elu Gelu Gemm LayerNormalization LeakyRelu LogSoftmax MatMul ReduceL2 ReduceMax ReduceMean
ReduceMin ReduceSum Relu Sigmoid Softmax Softplus Tanh"""
_BYTES = "DequantizeLinear DynamicQuantizeLinear MatMulInteger QuantizeLinear"
OPERATORS = frozenset(f"{_ARITHMETIC} {_LOGIC} {_SHAPES} {_LAYERS} {_BYTES}".split())

_MOST_FIELDS = 500_000
_PLAIN: dict[str, set[int]] = {
    "model": {1, 2, 3, 4, 5, 6, 8, 14},
    "graph": {2, 10, 11, 12, 13, 16},
    "node": {1, 2, 3, 6, 9},
    "attribute": {1, 2, 3, 4, 7, 8, 13, 20},
    "tensor": {1, 2, 4, 5, 7, 8, 9, 10, 11, 12, 16},
}
"""Names, numbers, types and notes."""
_NESTED = {
    ("model", 7): "graph",
    ("graph", 1): "node",
    ("graph", 5): "tensor",
    ("node", 5): "attribute",
    ("attribute", 5): "tensor",
}
_OPERATOR, _DOMAIN, _LOCATION = ("node", 4), ("node", 7), ("tensor", 14)
_REFUSED = {
    ("model", 25): "functions of its own",
    ("attribute", 6): "a graph within a graph",
    ("attribute", 11): "a graph within a graph",
    ("tensor", 13): "weights in another file",
    _LOCATION: "weights in another file",
}


def check_graph(graph: bytes) -> None:
    """Raise `ValueError` if a serialised ONNX model has loops, other files or foreign operators."""
    if graph[4:8] == b"ORTM":  # ONNX Runtime would read it in a format of its own.
        raise ValueError("the encoder's graph is not ONNX")
    waiting, count = [("model", memoryview(graph))], 0
    while waiting:
        kind, message = waiting.pop()
        for number, value in _fields(message):
            field, count = (kind, number), count + 1
            if count > _MOST_FIELDS:
                raise ValueError("the encoder's graph is too large")
            if field in _NESTED and isinstance(value, memoryview):
                waiting.append((_NESTED[field], value))
            elif field in (_OPERATOR, _DOMAIN) and isinstance(value, memoryview):
                name = str(value, "utf-8", "replace")
                if name not in (OPERATORS if field == _OPERATOR else ("", "ai.onnx")):
                    what = "operator" if field == _OPERATOR else "operators of"
                    raise ValueError(f"the encoder's graph may not use the {what} {name!r}")
            elif number not in _PLAIN[kind] and (field, value) != (_LOCATION, 0):
                what = _REFUSED.get(field, f"the field {number} of a {kind}")
                raise ValueError(f"the encoder's graph may not have {what}")


def _fields(message: memoryview) -> Iterator[tuple[int, int | memoryview]]:
    at = 0
    while at < len(message):
        tag, at = _integer(message, at)
        number, wire = divmod(tag, 8)
        size = {1: 8, 5: 4}.get(wire)
        if wire in (0, 2):
            size, at = _integer(message, at)
        if size is None or (wire and at + size > len(message)):
            raise ValueError("the encoder's graph is not ONNX")
        yield number, message[at : at + size] if wire else size
        at += size if wire else 0


def _integer(message: memoryview, start: int) -> tuple[int, int]:
    """Seven bits to a byte, the lowest first; the top bit says that more follow."""
    value = 0
    for place, byte in enumerate(message[start : start + 10]):
        value |= (byte & 127) << 7 * place
        if byte < 128:
            return value, start + place + 1
    raise ValueError("the encoder's graph is not ONNX")
