"""Converting scorers to the tensors of a model file, and back. See docs/models.md."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nlpstruct.scoring import Block, Head, LinearScorer, NeuralScorer
from nlpstruct.scoring.encoder.scorer import WordEncoder

Tensors = dict[str, NDArray[Any]]

# Text and graphs may decompress to this many bytes plus this multiple of their size. Real ones stay under 20.
_BASE_BYTES = 8 << 20
_MAX_RATIO = 64
_CHUNK_BYTES = 1 << 14
_COMPRESSED = {"graph", "tokenizer"}


def pack_task(
    name: str, state: dict[str, Any], scorers: Mapping[str, LinearScorer | NeuralScorer]
) -> Tensors:
    """Return a task's tensors: int8 linear weights, float16 head weights and a JSON description."""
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
                tensors |= {
                    f"{name}/{step}/{array}/{key}": w.astype(np.float16) for key, w in weights.items()
                }
    text = json.dumps(described, separators=(",", ":"))
    return tensors | {f"{name}/description": _compress(text.encode())}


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
    """Return the tensors whose keys start with `prefix/`, with that prefix removed."""
    return {key[len(prefix) + 1 :]: tensor for key, tensor in tensors.items() if key.startswith(f"{prefix}/")}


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
