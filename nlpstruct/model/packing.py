"""Scorers as the tensors of a model file, and back. See docs/models.md."""

import json
import zlib
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nlpstruct.scoring import Block, Head, LinearScorer, NeuralScorer, Table
from nlpstruct.scoring.encoder.heads import Floats

Tensors = dict[str, NDArray[Any]]

_ALLOWANCE, _MOST_GROWTH = 8 << 20, 64
"""Text and graphs may expand to so many bytes, and so many times their size. Real ones grow under 20-fold."""
_PIECE = 1 << 14


def pack_task(
    name: str, state: dict[str, Any], scorers: Mapping[str, LinearScorer | NeuralScorer]
) -> Tensors:
    described: dict[str, Any] = {"state": state, "steps": {}, "scales": {}}
    tensors = {}
    for step, scorer in scorers.items():
        if linear := scorer if isinstance(scorer, LinearScorer) else scorer.linear:
            packed = linear.quantised()
            described["steps"][step] = {array: block.description() for array, block in packed.blocks.items()}
            described["scales"][step] = packed.scales
            tensors[f"{name}/{step}/weights"] = _compressed(packed.weights.tobytes(), zlib.Z_RLE)
        if isinstance(scorer, NeuralScorer):
            described.setdefault("heads", {})[step] = {
                array: asdict(head) for array, head in scorer.heads.items()
            }
            for array, weights in scorer.weights.items():
                tensors |= {
                    f"{name}/{step}/{array}/{key}": w.astype(np.float16) for key, w in weights.items()
                }
    text = json.dumps(described, separators=(",", ":"))
    return tensors | {f"{name}/description": _compressed(text.encode())}


def description(tensors: Tensors, name: str) -> dict[str, Any]:
    described: dict[str, Any] = json.loads(_expanded(tensors, f"{name}/description"))
    return described


def weight_count(tensors: Tensors, name: str, described: Mapping[str, Any]) -> int:
    """How many of a task's own weights are not zero."""
    count = 0
    for step in described["steps"]:  # A piece at a time, since nothing has vouched for the size.
        data, inflater = tensors[f"{name}/{step}/weights"].tobytes(), zlib.decompressobj()
        for start in range(0, len(data), _PIECE):
            count += int(
                np.count_nonzero(np.frombuffer(inflater.decompress(data[start : start + _PIECE]), np.int8))
            )
    arrays = []
    for step, heads in described.get("heads", {}).items():
        arrays += [w for array in heads for w in under(tensors, f"{name}/{step}/{array}").values()]
    return count + sum(int(np.count_nonzero(array)) for array in arrays)


def linear_scorer(tensors: Tensors, name: str, step: str, described: Mapping[str, Any]) -> LinearScorer:
    blocks = {array: Block(**block) for array, block in described["steps"][step].items()}
    codes = _expanded(tensors, f"{name}/{step}/weights", sum(block.size for block in blocks.values()))
    return LinearScorer(blocks, np.frombuffer(codes, np.int8), described["scales"][step])


def neural_scorer(
    tensors: Tensors, name: str, step: str, described: Mapping[str, Any], encode: Callable[[Table], Floats]
) -> NeuralScorer:
    heads = {array: Head(**head) for array, head in described["heads"][step].items()}
    weights = {
        array: {key: w.astype(np.float32) for key, w in under(tensors, f"{name}/{step}/{array}").items()}
        for array in heads
    }
    linear = linear_scorer(tensors, name, step, described) if step in described["steps"] else None
    return NeuralScorer(heads, weights, encode, linear)


def pack_encoder(arrays: Tensors) -> tuple[str, Tensors]:
    """The encoder's key, and its tensors. Tasks that were copied from elsewhere bring their own."""
    key = f"encoder-{checksum(arrays):08x}"
    packed = arrays | {name: _compressed(arrays[name].tobytes()) for name in ("graph", "tokenizer")}
    return key, {f"{key}/{name}": array for name, array in packed.items()}


def encoder_arrays(tensors: Tensors, key: str) -> Tensors:
    arrays = under(tensors, key)
    return arrays | {
        name: np.frombuffer(_expanded(tensors, f"{key}/{name}"), np.uint8) for name in ("graph", "tokenizer")
    }


def under(tensors: Tensors, prefix: str) -> Tensors:
    return {key[len(prefix) + 1 :]: tensor for key, tensor in tensors.items() if key.startswith(f"{prefix}/")}


def checksum(tensors: Tensors) -> int:
    total = 0
    for key in sorted(tensors):
        total = zlib.crc32(np.ascontiguousarray(tensors[key]).data, zlib.crc32(key.encode(), total))
    return total


def seal(header: Mapping[str, Any], tensors: Tensors) -> int:
    """A checksum of what `checksum` leaves out: the header, and the tensors' types and shapes."""
    layout = [(tensors[key].dtype.name, tensors[key].shape) for key in sorted(tensors)]
    return zlib.crc32(json.dumps([header, layout]).encode())


def _expanded(tensors: Tensors, key: str, most: int | None = None) -> bytes:
    data, inflater = tensors[key].tobytes(), zlib.decompressobj()
    most = _ALLOWANCE + _MOST_GROWTH * len(data) if most is None else most
    expanded = inflater.decompress(data, most + 1)
    if len(expanded) > most:
        raise ValueError(f"{key} expands to more than {most:,} bytes")
    if not inflater.eof:
        raise ValueError(f"{key} is cut short")
    return expanded


def _compressed(data: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> NDArray[np.uint8]:
    compressor = zlib.compressobj(strategy=strategy)
    return np.frombuffer(compressor.compress(data) + compressor.flush(), np.uint8)
