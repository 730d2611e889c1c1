"""Converting scorers to the tensors of a model file, and back. See docs/architecture.md."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nlpstruct.scoring import Block, Head, LinearScorer, NeuralScorer
from nlpstruct.scoring.encoder.scorer import WordEncoder
from nlpstruct.tensor_files import Tensors

# Text and graphs may decompress to this many bytes plus this multiple of their size. Real ones stay under 20.
_BASE_BYTES = 8 << 20
_MAX_RATIO = 64
_CHUNK_BYTES = 1 << 14
_COMPRESSED = {"base", "graph", "tokenizer"}
_ROW_SCALES = ".row_scales"
_LARGE_ARRAY = 1 << 16


def pack_task(
    name: str, state: dict[str, Any], scorers: Mapping[str, LinearScorer | NeuralScorer], int8_heads: bool
) -> Tensors:
    """Return a task's tensors: int8 linear weights, head weights and a JSON description.

    Heads are float16, except that with `int8_heads` their large arrays are int8.
    """
    described: dict[str, Any] = {"state": state, "steps": {}, "scales": {}}
    tensors = {}
    for step, scorer in scorers.items():
        linear = scorer if isinstance(scorer, LinearScorer) else scorer.linear
        if linear:
            packed = linear.quantised()
            described["steps"][step] = {array: block.description() for array, block in packed.blocks.items()}
            described["scales"][step] = packed.scales
            tensors[f"{name}/{step}/weights"] = _compress(packed.weights.tobytes(), zlib.Z_RLE)
        if isinstance(scorer, NeuralScorer):
            described.setdefault("heads", {})[step] = {
                array: asdict(head) for array, head in scorer.heads.items()
            }
            for array, weights in scorer.weights.items():
                for key, values in weights.items():
                    path = f"{name}/{step}/{array}/{key}"
                    if int8_heads and values.size >= _LARGE_ARRAY:
                        tensors |= as_int8(path, values)
                    else:
                        tensors[path] = values.astype(np.float16)
    text = json.dumps(described, separators=(",", ":"))
    return tensors | {f"{name}/description": _compress(text.encode())}


def quantise_rows(array: NDArray[Any]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Return int8 values, and the scale of each row by which they give the array again."""
    scales = np.maximum(np.abs(array).max(-1, keepdims=True), 1e-12) / 127
    return np.rint(array / scales).astype(np.int8), scales.astype(np.float32)


def as_int8(key: str, array: NDArray[Any]) -> Tensors:
    """Return the two tensors that `unpacked` reads as this array."""
    return dict(zip((key, key + _ROW_SCALES), quantise_rows(array), strict=True))


def description(tensors: Tensors, name: str) -> dict[str, Any]:
    described: dict[str, Any] = json.loads(_decompress(tensors, f"{name}/description"))
    return described


def weight_count(tensors: Tensors, name: str, described: Mapping[str, Any]) -> int:
    """Count a task's non-zero weights, not including its encoder's."""
    count = 0
    for step in described["steps"]:  # Decompress in chunks, since the size has not been validated.
        data, inflater = tensors[f"{name}/{step}/weights"].tobytes(), zlib.decompressobj()
        for start in range(0, len(data), _CHUNK_BYTES):
            chunk = inflater.decompress(data[start : start + _CHUNK_BYTES])
            count += len(chunk) - chunk.count(0)
    arrays = []
    for step, heads in described.get("heads", {}).items():
        arrays += [w for array in heads for w in with_prefix(tensors, f"{name}/{step}/{array}").values()]
    return count + sum(int(np.count_nonzero(array)) for array in arrays)


def linear_scorer(tensors: Tensors, name: str, step: str, described: Mapping[str, Any]) -> LinearScorer:
    blocks = {array: Block(**block) for array, block in described["steps"][step].items()}
    codes = _decompress(tensors, f"{name}/{step}/weights", sum(block.size for block in blocks.values()))
    return LinearScorer(blocks, np.frombuffer(codes, np.int8), described["scales"][step])


def neural_scorer(
    tensors: Tensors, name: str, step: str, described: Mapping[str, Any], encoder: WordEncoder
) -> NeuralScorer:
    heads = {array: Head(**head) for array, head in described["heads"][step].items()}
    weights = {
        array: {
            key: w.astype(np.float32) for key, w in with_prefix(tensors, f"{name}/{step}/{array}").items()
        }
        for array in heads
    }
    linear = linear_scorer(tensors, name, step, described) if step in described["steps"] else None
    return NeuralScorer(heads, weights, encoder, linear)


def pack_encoder(arrays: Tensors) -> tuple[str, Tensors]:
    """Return a key for the encoder, and its tensors. A copied task may bring in a second encoder."""
    key = f"encoder-{checksum(arrays):08x}"
    packed = arrays | {name: _compress(arrays[name].tobytes()) for name in _COMPRESSED & arrays.keys()}
    return key, {f"{key}/{name}": array for name, array in packed.items()}


def encoder_arrays(tensors: Tensors, key: str) -> Tensors:
    arrays = with_prefix(tensors, key)
    return arrays | {
        name: np.frombuffer(_decompress(tensors, f"{key}/{name}"), np.uint8)
        for name in _COMPRESSED & arrays.keys()
    }


def with_prefix(tensors: Tensors, prefix: str) -> Tensors:
    """Return the arrays whose keys start with `prefix/`, with that prefix removed."""
    start = len(prefix) + 1
    return unpacked({key[start:]: array for key, array in tensors.items() if key.startswith(f"{prefix}/")})


def unpacked(tensors: Tensors) -> Tensors:
    """Return the arrays, with floats in place of each that `as_int8` packed."""
    arrays = dict(tensors)
    for key in [key.removesuffix(_ROW_SCALES) for key in arrays if key.endswith(_ROW_SCALES)]:
        values, scales = arrays[key], arrays.pop(key + _ROW_SCALES)
        if values.dtype != np.int8 or scales.dtype != np.float32 or scales.shape != (*values.shape[:-1], 1):
            raise ValueError(f"the scales of {key} do not fit it")
        with np.errstate(over="ignore", invalid="ignore"):  # Whoever uses the array checks its range.
            arrays[key] = values * scales
    return arrays


def checksum(tensors: Tensors) -> int:
    total = 0
    for key in sorted(tensors):
        total = zlib.crc32(np.ascontiguousarray(tensors[key]).data, zlib.crc32(key.encode(), total))
    return total


def seal(header: Mapping[str, Any], tensors: Tensors) -> int:
    """Return a checksum of what `checksum` leaves out: the header, and the tensors' types and shapes."""
    layout = [(tensors[key].dtype.name, tensors[key].shape) for key in sorted(tensors)]
    return zlib.crc32(json.dumps([header, layout]).encode())


def _decompress(tensors: Tensors, key: str, limit: int | None = None) -> bytes:
    data, inflater = tensors[key].tobytes(), zlib.decompressobj()
    limit = _BASE_BYTES + _MAX_RATIO * len(data) if limit is None else limit
    expanded = inflater.decompress(data, limit + 1)
    if len(expanded) > limit:
        raise ValueError(f"{key} expands to more than {limit:,} bytes")
    if not inflater.eof:
        raise ValueError(f"{key} is cut short")
    return expanded


def _compress(data: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> NDArray[np.uint8]:
    compressor = zlib.compressobj(strategy=strategy)
    return np.frombuffer(compressor.compress(data) + compressor.flush(), np.uint8)
