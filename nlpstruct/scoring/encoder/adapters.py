"""Low-rank adapters (Hu et al., 2022, LoRA) on a frozen encoder of BERT's architecture."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import safetensors
from numpy.typing import NDArray
from typing_extensions import TypedDict

from nlpstruct import validation
from nlpstruct.scoring.encoder.layers import Floats
from nlpstruct.scoring.encoder.pretrained import MAX_LENGTH
from nlpstruct.scoring.encoder.wordpieces import SHAPES
from nlpstruct.validation import Predicate, between

PRODUCTS = {
    "attention": ("query", "key", "value"),
    "projection": ("projection",),
    "expansion": ("expansion",),
    "contraction": ("contraction",),
}
"""The four matrix products of a layer, each with the linear maps that read its input."""
_LARGEST_VALUE = 1e6


class Family(NamedTuple):
    """How Hugging Face lays out a kind of encoder.

    Attributes:
        prefix: what precedes all names in a file that also has a language-modelling head.
        layer: the name of the list of layers.
        modules: the names, within a layer, of its six linear maps and its two layer norms.
        has_types: whether it has token type embeddings.
        counts_from_padding: whether positions start after the padding piece's number, not at 0.
    """

    prefix: str
    layer: str
    modules: Mapping[str, str]
    has_types: bool = True
    counts_from_padding: bool = False


_BERT_MODULES = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "projection": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "expansion": "intermediate.dense",
    "contraction": "output.dense",
    "output_norm": "output.LayerNorm",
}
_DISTILBERT_MODULES = {
    "query": "attention.q_lin",
    "key": "attention.k_lin",
    "value": "attention.v_lin",
    "projection": "attention.out_lin",
    "attention_norm": "sa_layer_norm",
    "expansion": "ffn.lin1",
    "contraction": "ffn.lin2",
    "output_norm": "output_layer_norm",
}
_ROBERTA = Family("roberta.", "encoder.layer", _BERT_MODULES, counts_from_padding=True)
FAMILIES = {
    "bert": Family("bert.", "encoder.layer", _BERT_MODULES),
    "camembert": _ROBERTA,
    "distilbert": Family("distilbert.", "transformer.layer", _DISTILBERT_MODULES, has_types=False),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
}
"""The encoders that take adapters, by their `model_type`."""

_Width = Annotated[int, between(4, 1 << 15), Predicate("a multiple of 4", lambda size: size % 4 == 0)]
_Text = Annotated[str, Predicate("a name", lambda name: 0 < len(name) <= 4096 and name.isprintable())]


def _hexadecimal(digits: int) -> Predicate:
    return Predicate(
        f"{digits} hexadecimal digits",
        lambda text: len(text) == digits and not text.strip("0123456789abcdef"),
    )


class Source(TypedDict):
    """Where the frozen weights come from.

    Attributes:
        name: a repository on the Hugging Face Hub, or a folder.
        revision: the repository's commit, or None for a folder.
        size, sha256: the bytes and the digest of its model.safetensors.
    """

    name: _Text
    revision: Annotated[str, _hexadecimal(40)] | None
    size: Annotated[int, between(1, 1e12)]
    sha256: Annotated[str, _hexadecimal(64)]


class Architecture(TypedDict):
    """The shape of the frozen encoder. `layers` counts those that are used."""

    family: Literal["bert", "camembert", "distilbert", "roberta", "xlm-roberta"]
    vocabulary: Annotated[int, between(1, 1 << 21)]
    layers: Annotated[int, between(1, 128)]
    size: _Width
    inner_size: _Width
    heads: Annotated[int, between(1, 1024)]
    first_position: Annotated[int, between(0, MAX_LENGTH)]
    epsilon: Annotated[float, between(1e-15, 1)]


class Base(TypedDict):
    source: Source
    architecture: Architecture


def linear_shapes(architecture: Architecture) -> dict[str, tuple[int, int]]:
    """Return the numbers of outputs and inputs of each of a layer's linear maps."""
    size, inner = architecture["size"], architecture["inner_size"]
    square = dict.fromkeys(("query", "key", "value", "projection"), (size, size))
    return square | {"expansion": (inner, size), "contraction": (size, inner)}


class Adapters:
    """What a model file holds of an adapted encoder. A fault raises `ValueError` or `KeyError`.

    Args:
        arrays: `base`, the JSON of a `Base`; `shapes`, the embeddings of word shapes; for each linear map
            with an adapter, `LAYER.MAP.down` (rank, inputs) and `LAYER.MAP.up` (rank, outputs); and for each
            of `PRODUCTS`, `LAYER.PRODUCT.inputs`, the means and the standard deviations of its inputs.
    """

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        base = json.loads(arrays["base"].tobytes())
        validation.check(base, Base, "the encoder's base")
        self.source: Source = base["source"]
        self.architecture: Architecture = base["architecture"]
        self.window = int(arrays["limits"][0])
        self.arrays = arrays
        self._check()

    def _check(self) -> None:
        architecture, arrays = self.architecture, self.arrays
        if architecture["size"] % architecture["heads"]:
            raise ValueError("the encoder's size is no multiple of its attention heads")
        expected: dict[str, tuple[int, ...]] = {"shapes": (SHAPES, architecture["size"])}
        shapes = linear_shapes(architecture)
        for layer in range(architecture["layers"]):
            for product, maps in PRODUCTS.items():
                expected[f"{layer}.{product}.inputs"] = (2, shapes[maps[0]][1])
            for name, (outputs, inputs) in shapes.items():
                if f"{layer}.{name}.down" in arrays:
                    rank = len(arrays[f"{layer}.{name}.down"])
                    expected |= {
                        f"{layer}.{name}.down": (rank, inputs),
                        f"{layer}.{name}.up": (rank, outputs),
                    }
        if unknown := arrays.keys() - {"base", "tokenizer", "limits", *expected}:
            raise ValueError(f"the encoder has no use for {min(unknown)}")
        for key, shape in expected.items():
            array = arrays[key]
            if array.shape != shape or array.dtype.kind != "f":
                raise ValueError(f"the encoder's {key} has the wrong shape or type")
            if not float(np.abs(array).max()) < _LARGEST_VALUE:
                raise ValueError(f"the encoder's {key} is out of range")


class MergedWeights:
    """Reads a frozen encoder's weights from its safetensors file, one at a time, and adds the adapters."""

    def __init__(self, adapters: Adapters, path: Path) -> None:
        self._adapters, self._path = adapters, path
        self._architecture = adapters.architecture
        self._family = FAMILIES[self._architecture["family"]]
        # The first BERT files call a layer norm's weight gamma, and its bias beta.
        with safetensors.safe_open(path, "numpy") as file:
            self._keys = {
                key.removeprefix(self._family.prefix)
                .replace(".gamma", ".weight")
                .replace(".beta", ".bias"): key
                for key in file.keys()  # noqa: SIM118
            }

    def _read(self, name: str, *shape: int, rows: slice = slice(None)) -> Floats:
        # The pages that were read count towards this process's memory until the file is closed.
        with safetensors.safe_open(self._path, "numpy") as file:
            array: Floats = file.get_tensor(self._keys[name])[rows].astype(np.float32, copy=False)
        if array.shape != shape:
            raise ValueError(f"{name} has the shape {array.shape} in the encoder's weights, not {shape}")
        return array

    def pieces(self) -> Floats:
        """Return the embeddings of the word pieces."""
        shape = self._architecture["vocabulary"], self._architecture["size"]
        return self._read("embeddings.word_embeddings.weight", *shape)

    def positions(self) -> Floats:
        """Return the embeddings of a window's positions, plus that of the first token type."""
        first, size, window = (
            self._architecture["first_position"],
            self._architecture["size"],
            self._adapters.window,
        )
        rows = slice(first, first + window)
        positions = self._read("embeddings.position_embeddings.weight", window, size, rows=rows)
        if self._family.has_types:
            return positions + self._read("embeddings.token_type_embeddings.weight", 1, size, rows=slice(1))
        return positions

    def norm(self, layer: int | None, name: str = "") -> Floats:
        """Return the weight and the bias of a layer's norm, or without a layer those of the embeddings'."""
        module = "embeddings.LayerNorm" if layer is None else self._module(layer, name)
        size = self._architecture["size"]
        return np.stack([self._read(f"{module}.{part}", size) for part in ("weight", "bias")])

    def linear(self, layer: int, product: str) -> tuple[Floats, Floats]:
        """Return the weights and the bias of one of `PRODUCTS`."""
        arrays, weights, biases = self._adapters.arrays, [], []
        for name in PRODUCTS[product]:
            shape, module = linear_shapes(self._architecture)[name], self._module(layer, name)
            weight = self._read(f"{module}.weight", *shape)
            if f"{layer}.{name}.down" in arrays:
                up, down = (arrays[f"{layer}.{name}.{part}"].astype(np.float64) for part in ("up", "down"))
                weight = (weight + up.T @ down).astype(np.float32)
            weights.append(weight)
            biases.append(self._read(f"{module}.bias", shape[0]))
        return np.concatenate(weights), np.concatenate(biases)

    def _module(self, layer: int, name: str) -> str:
        return f"{self._family.layer}.{layer}.{self._family.modules[name]}"
