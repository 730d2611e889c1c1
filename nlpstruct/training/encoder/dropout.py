"""Dropout that draws one random byte for each unit.

On the CPU this is faster than PyTorch's own, which draws a full random number for each unit in one thread.
"""

import torch
from torch import Tensor, nn


class ByteDropout(nn.Dropout):
    """Dropout whose probability is rounded to a multiple of 1/256."""

    def forward(self, input: Tensor) -> Tensor:
        threshold = min(round(256 * self.p), 255)
        if not self.training or not threshold:
            return input
        random_bits = torch.empty(input.numel() // 8 + 1, dtype=torch.int64, device=input.device)
        draws = random_bits.random_(-(2**63), None).view(torch.uint8)[: input.numel()].view(input.shape)
        return input * (draws >= threshold).to(input.dtype) * (256 / (256 - threshold))


def replace_dropout(network: nn.Module) -> None:
    for module in network.modules():
        for name, child in module.named_children():
            if type(child) is nn.Dropout:
                module.register_module(name, ByteDropout(child.p))


def set_dropout(network: nn.Module, rate: float) -> None:
    for module in network.modules():
        if isinstance(module, nn.Dropout):
            module.p = rate
