"""Time the PyTorch layers against pytorch-crf and torch-struct: the loss, its gradient and decoding.

Usage: python benchmarks/layers.py [--quick]
"""

import warnings
from collections.abc import Callable
from statistics import median
from time import perf_counter
from typing import Any

import torch
import torch_struct
import torchcrf
from common import QUICK, run_parts
from recording import record

from nlpstruct.nn import CRF, TreeLoss

_BATCH, _ROUNDS = (2, 1) if QUICK else (32, 15)
Step = Callable[[], list[Any]]


def _lengths(longest: int) -> Any:
    lengths = torch.randint(longest // 2, longest + 1, (_BATCH,))
    lengths[0] = longest
    return lengths


def _chains(longest: int, tags: int) -> tuple[Step, Step]:
    emissions, gold = (
        torch.randn(_BATCH, longest, tags, requires_grad=True),
        torch.randint(tags, (_BATCH, longest)),
    )
    mask = torch.arange(longest) < _lengths(longest)[:, None]
    ours, theirs = CRF(tags, batch_first=True), torchcrf.CRF(tags, batch_first=True)
    ours.load_state_dict(theirs.state_dict())

    def step(layer: Any) -> list[Any]:
        loss = -layer(emissions, gold, mask)
        gradients = torch.autograd.grad(loss, [emissions, *layer.parameters()])
        return [loss, *gradients, torch.tensor([tag for own in layer.decode(emissions, mask) for tag in own])]

    return lambda: step(ours), lambda: step(theirs)


def _trees(longest: int) -> tuple[Step, Step]:
    arcs, lengths = torch.randn(_BATCH, longest + 1, longest + 1, requires_grad=True), _lengths(longest)
    mask, layer = torch.arange(longest + 1) <= lengths[:, None], TreeLoss(projective=True)
    gold = layer.decode(torch.randn_like(arcs), mask)

    def ours() -> list[Any]:
        loss = layer(arcs, gold, mask)
        return [loss, *torch.autograd.grad(loss, arcs), layer.decode(arcs, mask)[:, 1:][mask[:, 1:]]]

    def theirs() -> list[Any]:
        # torch-struct has the root's arcs on the diagonal.
        potentials = arcs[:, 1:, 1:].diagonal_scatter(arcs[:, 0, 1:], 0, 1, 2)
        trees = torch_struct.DependencyCRF(potentials, lengths, multiroot=False)
        loss = trees.partition.sum() - arcs.gather(1, gold.clamp(min=0)[:, None])[:, 0][gold >= 0].sum()
        gradients = torch.autograd.grad(loss, arcs)
        heads = trees.argmax.argmax(1)
        return [loss, *gradients, torch.where(heads == torch.arange(longest), 0, heads + 1)[mask[:, 1:]]]

    return ours, theirs


def _seconds(step: Step) -> float:
    start = perf_counter()
    step()
    return perf_counter() - start


def times() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    warnings.filterwarnings("ignore", ".*arg_constraints")
    cases = {
        "`CRF`, up to 40 words, 9 tags": ("pytorch-crf", _chains(40, 9)),
        "`CRF`, up to 40 words, 45 tags": ("pytorch-crf", _chains(40, 45)),
        "`CRF`, up to 128 words, 17 tags": ("pytorch-crf", _chains(128, 17)),
        "projective trees, up to 20 words": ("torch-struct", _trees(20)),
        "projective trees, up to 50 words": ("torch-struct", _trees(50)),
    }
    table: list[list[object]] = [["Layer", "nlpstruct, ms", "Peer, ms", "Ratio"]]
    for name, (peer, steps) in cases.items():
        for found, expected in zip(steps[0](), steps[1](), strict=True):
            torch.testing.assert_close(found, expected, atol=2e-3, rtol=1e-4)
        rounds = [list(map(_seconds, steps)) for _ in range(_ROUNDS)]
        ours, theirs = (1000 * median(column) for column in zip(*rounds, strict=True))
        table.append([name, ours, f"{theirs:.1f} ({peer})", f"{theirs / ours:.1f}×"])
    record("layers", {"times": table})


if __name__ == "__main__":
    run_parts({"times": times})
