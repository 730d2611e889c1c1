"""Running an adapted encoder with PyTorch, in 32-bit floats on any device."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nlpstruct.arrays import Indices
from nlpstruct.scoring.encoder.adapters import PRODUCTS, Adapters, MergedWeights
from nlpstruct.scoring.encoder.layers import Floats
from nlpstruct.scoring.encoder.pretrained import by_length
from nlpstruct.scoring.encoder.torch_devices import batch_pieces, running_on


class TorchBert:
    """A `Network` whose windows are laid end to end, without padding."""

    def __init__(self, adapters: Adapters, merged: MergedWeights, device: str) -> None:
        architecture, self._device = adapters.architecture, device
        self.size, self._heads = architecture["size"], architecture["heads"]
        self.batch_pieces, self._epsilon = batch_pieces(device), architecture["epsilon"]
        self._pieces, self._positions = merged.pieces(), merged.positions()
        self._shapes = adapters.arrays["shapes"].astype(np.float32)
        with running_on(device):
            self._norm = self._tensors(merged.norm(None))
            self._layers = [
                {name: self._tensors(merged.linear(layer, name)) for name in PRODUCTS}
                | {
                    name: self._tensors(merged.norm(layer, name))
                    for name in ("attention_norm", "output_norm")
                }
                for layer in range(architecture["layers"])
            ]

    def _tensors(self, weight_and_bias: Any) -> tuple[Tensor, Tensor]:
        weight, bias = (torch.as_tensor(array, device=self._device) for array in weight_and_bias)
        return weight, bias

    def embeddings(self, pieces: list[int] | Indices) -> Floats:
        return self._pieces[pieces]

    def __call__(self, windows: Sequence[Indices]) -> Floats:
        pieces, shapes = np.hstack(windows)
        positions = np.concatenate([np.arange(window.shape[1]) for window in windows])
        embedded = self.embeddings(pieces) + self._shapes[shapes] + self._positions[positions]
        runs = list(by_length(windows))
        with running_on(self._device):
            states = self._normalise(torch.as_tensor(embedded, device=self._device), self._norm)
            for layer in self._layers:
                attended = self._attend(functional.linear(states, *layer["attention"]), runs)
                change = functional.linear(attended, *layer["projection"])
                states = self._normalise(states + change, layer["attention_norm"])
                expanded = functional.gelu(functional.linear(states, *layer["expansion"]))
                change = functional.linear(expanded, *layer["contraction"])
                states = self._normalise(states + change, layer["output_norm"])
            vectors: Floats = states.cpu().numpy()
        return vectors

    def _normalise(self, states: Tensor, norm: tuple[Tensor, Tensor]) -> Tensor:
        return functional.layer_norm(states, (self.size,), *norm, self._epsilon)

    def _attend(self, projected: Tensor, runs: list[tuple[int, int, int]]) -> Tensor:
        results = []
        for start, count, length in runs:
            split = projected[start : start + count * length].view(count, length, 3, self._heads, -1)
            queries, keys, values = split.permute(2, 0, 3, 1, 4).unbind()
            attended = functional.scaled_dot_product_attention(queries, keys, values)
            results.append(attended.transpose(1, 2).reshape(-1, self.size))
        return torch.cat(results)
