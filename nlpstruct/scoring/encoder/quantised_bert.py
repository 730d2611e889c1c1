"""Running an adapted encoder in 8-bit integers, without PyTorch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices
from nlpstruct.compiling import kernel
from nlpstruct.scoring.encoder.adapters import PRODUCTS, Adapters, MergedWeights, linear_shapes
from nlpstruct.scoring.encoder.int8 import apply_linear, linear_type, quantise_linear
from nlpstruct.scoring.encoder.layers import Floats
from nlpstruct.scoring.encoder.pretrained import by_length

LAYOUT_VERSION = 1
"""Raise this when `prepare` changes, so that no weights in a cache are misread."""
_NORMS = ("attention_norm", "output_norm")


def weights_type(adapters: Adapters) -> np.dtype[np.void]:
    """Return the type of the one record that holds all of an encoder's prepared weights."""
    architecture = adapters.architecture
    size, shapes = architecture["size"], linear_shapes(architecture)
    products = [
        (product, linear_type(len(maps) * shapes[maps[0]][0], shapes[maps[0]][1]))
        for product, maps in PRODUCTS.items()
    ]
    layer = np.dtype([*products, *((name, np.float32, (2, size)) for name in _NORMS)])
    return np.dtype(
        [
            ("layers", layer, (architecture["layers"],)),
            ("norm", np.float32, (2, size)),
            ("positions", np.float32, (adapters.window, size)),
            ("pieces", np.float16, (architecture["vocabulary"], size)),
        ]
    )


def prepare(adapters: Adapters, merged: MergedWeights, weights: Any) -> None:
    """Fill a record of `weights_type` with the merged and quantised weights."""
    weights["pieces"], weights["positions"] = merged.pieces(), merged.positions()
    weights["norm"] = merged.norm(None)
    for number, layer in enumerate(weights["layers"]):
        for name in _NORMS:
            layer[name] = merged.norm(number, name)
        for product in PRODUCTS:
            means, deviations = adapters.arrays[f"{number}.{product}.inputs"].astype(np.float32)
            quantise_linear(*merged.linear(number, product), means, deviations, layer[product])


class QuantisedBert:
    """A `Network` on one core. Windows are laid end to end without padding, and none affects another."""

    batch_pieces = 600

    def __init__(self, adapters: Adapters, weights: Any) -> None:
        self._weights, self._shapes = weights, adapters.arrays["shapes"].astype(np.float32)
        self.size, self._heads = adapters.architecture["size"], adapters.architecture["heads"]
        self._epsilon = np.float32(adapters.architecture["epsilon"])

    def embeddings(self, pieces: list[int] | Indices) -> Floats:
        vectors: Floats = self._weights["pieces"][pieces].astype(np.float32)
        return vectors

    def __call__(self, windows: Sequence[Indices]) -> Floats:
        pieces, shapes = np.hstack(windows)
        positions = np.concatenate([np.arange(window.shape[1]) for window in windows])
        states: Floats = self.embeddings(pieces) + self._shapes[shapes]
        _add_and_normalise(
            states, self._weights["positions"][positions], self._weights["norm"], self._epsilon
        )
        runs = list(by_length(windows))
        for layer in self._weights["layers"]:
            attended = self._attend(apply_linear(layer["attention"], states), runs)
            change = apply_linear(layer["projection"], attended)
            _add_and_normalise(states, change, layer["attention_norm"], self._epsilon)
            expanded = apply_linear(layer["expansion"], states)
            _gelu(expanded.reshape(-1))
            change = apply_linear(layer["contraction"], expanded)
            _add_and_normalise(states, change, layer["output_norm"], self._epsilon)
        return states

    def _attend(self, projected: Floats, runs: list[tuple[int, int, int]]) -> Floats:
        """Apply multi-head attention within each window, given every piece's query, key and value."""
        out = np.empty((len(projected), self.size), np.float32)
        for start, count, length in runs:
            rows = slice(start, start + count * length)
            split = projected[rows].reshape(count, length, 3, self._heads, -1)
            queries, keys, values = split.transpose(2, 0, 3, 1, 4)
            scores = queries @ keys.swapaxes(2, 3)
            scores -= scores.max(3, keepdims=True)
            scores *= np.float32(queries.shape[3] ** -0.5)
            np.exp(scores, scores)
            scores /= scores.sum(3, keepdims=True)
            np.matmul(scores, values, out[rows].reshape(count, length, self._heads, -1).swapaxes(1, 2))
        return out


@kernel
def _add_and_normalise(states: Floats, change: Floats, norm: Floats, epsilon: Any) -> None:
    """Add `change` to the states, and normalise each row with the weight norm[0] and the bias norm[1]."""
    size = states.shape[1]
    for row in range(len(states)):
        state, added = states[row], change[row]
        for i in range(size):
            state[i] += added[i]
        total = squares = 0.0
        # Sizes are multiples of 4, and four terms at a time shorten the chain of additions.
        for i in range(size // 4):
            a, b, c, d = state[4 * i], state[4 * i + 1], state[4 * i + 2], state[4 * i + 3]
            total += (a + b) + (c + d)
            squares += (a * a + b * b) + (c * c + d * d)
        mean = np.float32(total / size)
        factor = np.float32(1 / np.sqrt(max(squares / size - (total / size) ** 2, 0) + epsilon))
        for i in range(size):
            state[i] = (state[i] - mean) * factor * norm[0, i] + norm[1, i]


@kernel
def _gelu(values: Floats) -> None:
    """Replace x by x·Φ(x). Φ is within 2e-7, by Abramowitz and Stegun's 26.2.19, which vectorises."""
    single = np.float32
    for i in range(len(values)):
        x = min(abs(values[i]), single(10))
        base = single(0.0000380036) + x * (single(0.0000488906) + x * single(0.0000053830))
        base = single(0.0498673470) + x * (single(0.0211410061) + x * (single(0.0032776263) + x * base))
        base = single(1) + x * base
        for _ in range(4):
            base *= base
        values[i] = max(values[i], single(0)) - np.divide(single(0.5) * x, base)
