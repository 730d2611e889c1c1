"""The container of models, estimators and checkpoints: safetensors, with a header of JSON and no code."""

import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from nlpstruct.errors import ModelError
from nlpstruct.files import atomic_path

Tensors = dict[str, NDArray[Any]]


class NotThisKind(ValueError):
    """The file is of another kind, or is cut short."""


def to_bytes(kind: str, header: dict[str, Any], tensors: Tensors) -> bytes:
    """`kind` is the key of the header among the file's metadata."""
    return safetensors.numpy.save(tensors, {kind: json.dumps(header)})


def write(path: Path, kind: str, header: dict[str, Any], tensors: Tensors) -> None:
    with atomic_path(path) as temporary:
        temporary.write_bytes(to_bytes(kind, header, tensors))


def read(path: Path, kind: str, newest_format: int) -> tuple[dict[str, Any], Tensors]:
    """Return a file's header and tensors. Raise `ModelError` if the header's `format` is too new."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()[kind])
            if (version := header["format"]) > newest_format:
                cause = f"its format is {version:g}, and this nlpstruct reads up to {newest_format}"
                raise ModelError(f"{path}: {cause}; upgrade nlpstruct")
            return header, {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    except (
        safetensors.SafetensorError,
        *(ArithmeticError, AttributeError, KeyError, RecursionError, TypeError, ValueError),
    ):
        raise NotThisKind from None
