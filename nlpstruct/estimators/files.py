"""An estimator's file: safetensors, with the weights and a JSON description, and no code."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from nlpstruct import tensor_files
from nlpstruct.arrays import Scores
from nlpstruct.errors import ModelError
from nlpstruct.estimators.examples import plain

FORMAT_VERSION = 1
_METADATA_KEY = "nlpstruct.estimators"


def write(path: Path, estimator: str, description: dict[str, Any], weights: Scores) -> None:
    text = json.dumps(description, default=plain).encode()
    header = {"format": FORMAT_VERSION, "estimator": estimator, "checksum": _checksum(text, weights)}
    tensors: dict[str, Any] = {"description": np.frombuffer(text, np.uint8), "weights": weights}
    tensor_files.write(path, _METADATA_KEY, header, tensors)


def read(path: Path, estimator: str) -> tuple[dict[str, Any], Scores]:
    """Return the description and the weights from a file that holds this kind of estimator."""
    if not path.is_file():
        raise ModelError(f"{path}: no such model file")
    try:
        header, tensors = tensor_files.read(path, _METADATA_KEY, FORMAT_VERSION)
        text, weights = tensors["description"].tobytes(), tensors["weights"]
    except (tensor_files.NotThisKind, KeyError):
        raise ModelError(f"{path}: not a saved estimator, or one that is cut short") from None
    if header["estimator"] != estimator:
        raise ModelError(f"{path}: open it with {header['estimator']}.load, not with {estimator}.load")
    if header["checksum"] != _checksum(text, weights):
        raise ValueError("its checksum is wrong")
    return json.loads(text), weights


def _checksum(text: bytes, weights: Scores) -> int:
    return zlib.crc32(weights.data, zlib.crc32(text))
