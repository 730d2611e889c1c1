"""Dropout that draws one random byte for each unit.

On the CPU, PyTorch's own draws a whole number for each, in one thread, which takes a tenth of the time.
"""

import torch
from torch import Tensor, nn


class ByteDropout(nn.Dropout):
    """The probability is rounded to a multiple of 1/256."""

    def forward(self, input: Tensor) -> Tensor:
        dropped = min(round(256 * self.p), 255)
        if not self.training or not dropped:
            return input
        words = torch.empty(input.numel() // 8 + 1, dtype=torch.int64, device=input.device)
        draws = words.random_(-(2**63), None).view(torch.uint8)[: input.numel()].view(input.shape)
        return input * (draws >= dropped).to(input.dtype) * (256 / (256 - dropped))


def replace_dropout(network: nn.Module) -> None:
    for module in network.modules():
        for name, child in module.named_children():
            if type(child) is nn.Dropout:
                module.register_module(name, ByteDropout(child.p))


def set_dropout(network: nn.Module, rate: float) -> None:
    for module in network.modules():
        if isinstance(module, nn.Dropout):
            module.p = rate
