"""Keeping the work of training: the folder from which it resumes, and the saving of the finished model."""

import json
import logging
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nlpstruct import tensor_files
from nlpstruct.errors import ModelError
from nlpstruct.files import remove_unfinished
from nlpstruct.learning import Checkpoint, State
from nlpstruct.model import Model
from nlpstruct.model.packing import checksum
from nlpstruct.tensor_files import Tensors

logger = logging.getLogger(__name__)

_FORMAT = 1
_SUFFIX = ".stage"
_METADATA_KEY = "nlpstruct checkpoint"


class Checkpoints:
    """The saved stages of one training run. `key` is the fingerprint of its data and options.

    Another run's checkpoints raise an error, so that a mistyped command does not overwrite hours of work.
    Neither a damaged file nor a failed write stops training.
    """

    def __init__(self, folder: Path, key: str) -> None:
        self._folder, self._key = folder, key
        self._damaged: set[Path] = set()
        self._warned_of_failure = False
        with suppress(OSError):
            remove_unfinished(folder)
        if any(self._read(path) is not None for path in saved_stages(folder)):
            logger.info("resuming from %s", folder)
        else:
            logger.info("progress is saved to %s; if this stops, run it again to resume", folder)

    def stage(self, title: str) -> Checkpoint:
        name = re.sub(r"[^A-Za-z0-9]+", "-", title)[:80]
        return _Stage(self, self._folder / f"{name}-{zlib.crc32(ascii(title).encode()):08x}{_SUFFIX}")

    def _read(self, path: Path) -> State | None:
        if path in self._damaged or not os.path.isfile(path):
            return None
        try:
            outer, tensors = tensor_files.read(path, _METADATA_KEY, _FORMAT)
            if outer["checksum"] != _checksum(tensors):
                raise ValueError
            header = json.loads(tensors.pop("header").tobytes())
            key, state = header["key"], header["plain"] | _decompress(tensors)
        except (OSError, ModelError, KeyError, TypeError, ValueError):
            logger.warning("%s: this checkpoint is damaged, so its stage is trained anew", path)
            self._damaged.add(path)
            return None
        if key != self._key:
            cause = "saved with other data or options; give the same to resume, or delete it to start anew"
            raise ModelError(f"{self._folder}: {cause}")
        return dict(state)

    def _write(self, path: Path, state: State) -> None:
        arrays = {name: value for name, value in state.items() if isinstance(value, np.ndarray)}
        header = {"key": self._key, "plain": {name: state[name] for name in state if name not in arrays}}
        tensors = _compress(arrays) | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
        try:
            self._folder.mkdir(exist_ok=True)
            outer = {"format": _FORMAT, "checksum": _checksum(tensors)}
            tensor_files.write(path, _METADATA_KEY, outer, tensors)
        except OSError as error:
            if not self._warned_of_failure:
                message = "%s: cannot save a checkpoint (%s); training goes on without it"
                logger.warning(message, self._folder, error.strerror)
            self._warned_of_failure = True


@dataclass(frozen=True)
class _Stage:
    checkpoints: Checkpoints
    path: Path

    def load(self) -> State | None:
        return self.checkpoints._read(self.path)

    def save(self, state: State) -> None:
        self.checkpoints._write(self.path, state)


def saved_stages(folder: Path) -> list[Path]:
    """Return the stages' files, leaving out any that are unfinished."""
    try:
        return sorted(folder.glob(f"*{_SUFFIX}"))
    except OSError:
        return []


def remove_checkpoints(folder: Path) -> None:
    """Delete the stages' files, and then the folder if it is empty."""
    with suppress(OSError):
        for path in folder.glob(f"*{_SUFFIX}"):
            path.unlink()
        folder.rmdir()


def _checksum(tensors: Tensors) -> str:
    layout = [(name, tensors[name].dtype.str, tensors[name].shape) for name in sorted(tensors)]
    return f"{zlib.crc32(ascii(layout).encode(), checksum(tensors)):08x}"


def _compress(arrays: Mapping[str, NDArray[Any]]) -> Tensors:
    """Store sparsely each vector that is mostly one value, as a hashed weight table is."""
    tensors: Tensors = {}
    for name, array in arrays.items():
        if array.dtype == np.float32 and array.ndim == 1 and array.size:
            bits = array.view(np.uint32)
            values, counts = np.unique(bits[::101], return_counts=True)
            if 2 * counts.max() > counts.sum():
                usual = values[counts.argmax()]
                differs = bits != usual
                tensors[f"usual/{name}"] = np.array([usual, len(bits)], np.int64)
                tensors[f"where/{name}"] = np.packbits(differs)
                array = array[np.flatnonzero(differs)]
        tensors[f"values/{name}"] = np.require(array, requirements="C")
    return tensors


def _decompress(tensors: Tensors) -> Tensors:
    arrays = {key.removeprefix("values/"): tensors[key] for key in tensors if key.startswith("values/")}
    for name, values in arrays.items():
        if f"usual/{name}" in tensors:
            usual, size = tensors[f"usual/{name}"].tolist()
            arrays[name] = np.full(size, usual, np.uint32).view(np.float32)
            arrays[name][np.unpackbits(tensors[f"where/{name}"], count=size).view(np.bool_)] = values
    return arrays


def save_trained(model: Model, output: Path, checkpoint: Path) -> None:
    """Save the model. If that fails, say in the error where the work is: elsewhere, or in `checkpoint`."""
    try:
        model.save(output)
    except OSError as error:
        if elsewhere := _save_among_temporary_files(model, output.name):
            remove_checkpoints(checkpoint)
            advice = f"it was written to {elsewhere} instead"
        else:
            advice = "fix that, and run the same command again"
            if saved_stages(checkpoint):
                advice += f" to resume from {checkpoint}"
        raise ModelError(f"{output}: cannot write the model ({error.strerror}); {advice}") from None


def _save_among_temporary_files(model: Model, name: str) -> Path | None:
    """The temporary folder may be on another disk."""
    with suppress(OSError):
        folder = Path(tempfile.mkdtemp(prefix="nlpstruct-"))
        try:
            model.save(folder / name)
            return folder / name
        except OSError:
            shutil.rmtree(folder)
    return None
