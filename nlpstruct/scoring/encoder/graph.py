"""Validation of an encoder's ONNX graph, which may use only simple operators and its own tensors.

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
_QUANTISATION = "DequantizeLinear DynamicQuantizeLinear MatMulInteger QuantizeLinear"
OPERATORS = frozenset(f"{_ARITHMETIC} {_LOGIC} {_SHAPES} {_LAYERS} {_QUANTISATION}".split())

_MOST_FIELDS = 500_000
_HARMLESS: dict[str, set[int]] = {
    "model": {1, 2, 3, 4, 5, 6, 8, 14},
    "graph": {2, 10, 11, 12, 13, 16},
    "node": {1, 2, 3, 6, 9},
    "attribute": {1, 2, 3, 4, 7, 8, 13, 20},
    "tensor": {1, 2, 4, 5, 7, 8, 9, 10, 11, 12, 16},
}
"""The fields that need no check: names, numbers, types and metadata."""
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
    """Raise `ValueError` if a serialised ONNX model has loops, external data or unlisted operators."""
    if graph[4:8] == b"ORTM":  # ONNX Runtime would read it in a format of its own.
        raise ValueError("the encoder's graph is not ONNX")
    pending, count = [("model", memoryview(graph))], 0
    while pending:
        message_type, message = pending.pop()
        for number, value in _fields(message):
            field = (message_type, number)
            count += 1
            if count > _MOST_FIELDS:
                raise ValueError("the encoder's graph is too large")
            if field in _NESTED and isinstance(value, memoryview):
                pending.append((_NESTED[field], value))
            elif field in (_OPERATOR, _DOMAIN) and isinstance(value, memoryview):
                name = str(value, "utf-8", "replace")
                if name not in (OPERATORS if field == _OPERATOR else ("", "ai.onnx")):
                    what = "operator" if field == _OPERATOR else "operators of"
                    raise ValueError(f"the encoder's graph may not use the {what} {name!r}")
            elif number not in _HARMLESS[message_type] and (field, value) != (_LOCATION, 0):
                what = _REFUSED.get(field, f"the field {number} of a {message_type}")
                raise ValueError(f"the encoder's graph may not have {what}")


def _fields(message: memoryview) -> Iterator[tuple[int, int | memoryview]]:
    """Yield the number and value of each field of a Protocol Buffers message."""
    position = 0
    while position < len(message):
        tag, position = _read_varint(message, position)
        number, wire_type = divmod(tag, 8)
        size = {1: 8, 5: 4}.get(wire_type)
        if wire_type in (0, 2):
            size, position = _read_varint(message, position)
        if size is None or (wire_type and position + size > len(message)):
            raise ValueError("the encoder's graph is not ONNX")
        if wire_type == 0:  # A varint is its own value.
            yield number, size
        else:
            yield number, message[position : position + size]
            position += size


def _read_varint(message: memoryview, start: int) -> tuple[int, int]:
    """Return the varint at `start`, and the position after it."""
    value = 0
    for place, byte in enumerate(message[start : start + 10]):
        value |= (byte & 127) << 7 * place
        if byte < 128:
            return value, start + place + 1
    raise ValueError("the encoder's graph is not ONNX")
