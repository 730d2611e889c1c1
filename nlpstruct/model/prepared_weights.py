"""The cache of adapted encoders' merged and quantised weights, which all processes map into memory."""

import errno
import hashlib
import logging
import os
import zlib
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
from huggingface_hub import constants

from nlpstruct.errors import ModelError
from nlpstruct.files import atomic_path, remove_unfinished
from nlpstruct.model.frozen_weights import find_weights
from nlpstruct.scoring.encoder.adapters import Adapters, MergedWeights
from nlpstruct.scoring.encoder.quantised_bert import LAYOUT_VERSION, prepare, weights_type

logger = logging.getLogger(__name__)

_CHECKSUM_BYTES = 4


def prepared_weights(adapters: Adapters, folder: str | Path | None, model: str) -> Any:
    """Return a record of `weights_type`. If the cache lacks it, or has a damaged one, it is made first."""
    record_type = weights_type(adapters)
    try:
        path = _cache_folder() / _key(adapters)
        if (weights := _mapped(path, record_type)) is not None:
            return weights
        from filelock import FileLock  # Slow to import, and only a first run needs it.

        with FileLock(path.with_name("lock")):
            if _mapped(path, record_type) is None:  # Another process may have held the lock to make it.
                remove_unfinished(path.parent)
                merged = MergedWeights(adapters, find_weights(adapters.source, folder, model))
                logger.info(
                    "%s: quantising the encoder once, into %.0f MB", model, record_type.itemsize / 1e6
                )
                _write(path, adapters, merged)
        return _mapped(path, record_type)
    except OSError as error:
        cause = f"cannot keep the quantised encoder in the cache ({error.filename}: {error.strerror})"
        raise ModelError(f"{model}: {cause}; mend that, or set HF_HOME to another folder") from None


def _cache_folder() -> Path:
    try:
        return huggingface_hub.cached_assets_path("nlpstruct", "encoders", f"int8-{LAYOUT_VERSION}")
    except ValueError:  # It reports a file in the way like this.
        raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), constants.HF_ASSETS_CACHE) from None


def _key(adapters: Adapters) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(adapters.arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _write(path: Path, adapters: Adapters, merged: MergedWeights) -> None:
    """Write the record's bytes, followed by their CRC-32."""
    record = np.zeros(1, weights_type(adapters))
    prepare(adapters, merged, record[0])
    data = record.view(np.uint8).data
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        file.write(data)
        file.write(zlib.crc32(data).to_bytes(_CHECKSUM_BYTES))


def _mapped(path: Path, record_type: np.dtype[np.void]) -> Any:
    if not path.is_file() or path.stat().st_size != record_type.itemsize + _CHECKSUM_BYTES:
        return None
    data, checksum = np.split(np.asarray(np.memmap(path, np.uint8, "r")), [record_type.itemsize])
    if zlib.crc32(data.data) != int.from_bytes(checksum.tobytes()):
        return None
    return data.view(record_type)[0]
