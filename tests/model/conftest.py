import json
import zlib
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.numpy

from nlpstruct.model import packing

FILES = {
    "linear": "format1-linear.model",
    "encoder": "format1-encoder.model",
    "small": "format2-small.model",
    "adapter": "format3-adapter.model",
    "records": "records/format1.model",
}


class Opened:
    """A model file taken apart. `tree` has its JSON, `blobs` its other compressed data, `arrays` the rest."""

    def __init__(self, kind):
        self.original = Path(__file__).parent / FILES[kind]
        with safetensors.safe_open(self.original, "numpy") as file:
            self.tree = {"header": json.loads(file.metadata()["nlpstruct"])}
        self.arrays, self.blobs = safetensors.numpy.load_file(self.original), {}
        for key in sorted(self.arrays):
            if key.endswith(("/base", "/description", "/tokenizer")):
                self.tree[key] = json.loads(zlib.decompress(self.arrays.pop(key).tobytes()))
            elif key.endswith(("/weights", "/graph")):
                self.blobs[key] = zlib.decompress(self.arrays.pop(key).tobytes())

    def key(self, ending):
        return next(key for key in sorted({*self.tree, *self.blobs, *self.arrays}) if key.endswith(ending))

    def save(self, path):
        """With checksums that fit."""
        texts = {key: json.dumps(value).encode() for key, value in self.tree.items() if key != "header"}
        packed = {k: np.frombuffer(zlib.compress(v, 1), np.uint8) for k, v in (texts | self.blobs).items()}
        tensors = {key: np.ascontiguousarray(array) for key, array in (packed | self.arrays).items()}
        header = self.tree["header"]
        if isinstance(header, dict):
            header = {k: v for k, v in header.items() if k != "seal"} | {
                "checksum": packing.checksum(tensors)
            }
            header["seal"] = packing.seal(header, tensors)
        safetensors.numpy.save_file(tensors, path, {"nlpstruct": json.dumps(header)})
        return path


@pytest.fixture(scope="session")
def opened():
    return Opened
