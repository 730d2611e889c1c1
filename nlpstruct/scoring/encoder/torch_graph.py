"""Running an encoder's ONNX graph with PyTorch, so that it can use any device.

The weights keep the values that quantisation gave them, but activations are not quantised.
"""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from nlpstruct.errors import ModelError
from nlpstruct.scoring.encoder.layers import Floats
from nlpstruct.scoring.encoder.onnx_network import GraphNetwork
from nlpstruct.scoring.encoder.torch_devices import batch_pieces, running_on

_TYPES = {1: torch.float32, 6: torch.int32, 7: torch.int64, 9: torch.bool}
"""The types that a graph casts to, by their numbers in onnx.proto."""


def _slice(x: Tensor, starts: Tensor, ends: Tensor, axes: Any = None, steps: Any = None) -> Tensor:
    index = [slice(None)] * x.ndim
    for i, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        axis, step = i if axes is None else int(axes[i]), 1 if steps is None else int(steps[i])
        index[axis] = slice(*slice(start, end, step).indices(x.shape[axis]))
    return x[tuple(index)]


def _reshape(x: Tensor, shape: Tensor, allowzero: int = 0) -> Tensor:
    return x.reshape([size if size or allowzero else x.shape[i] for i, size in enumerate(shape.tolist())])


def _unsqueeze(x: Tensor, axes: Tensor) -> Tensor:
    for axis in sorted(axis % (x.ndim + axes.numel()) for axis in axes.reshape(-1).tolist()):
        x = x.unsqueeze(axis)
    return x


def _divide(x: Tensor, y: Tensor) -> Tensor:
    return torch.div(x, y, rounding_mode=None if x.is_floating_point() else "trunc")


def _normalise(x: Tensor, weight: Tensor, bias: Any = None, axis: int = -1, **options: Any) -> Tensor:
    return functional.layer_norm(x, x.shape[axis:], weight, bias, options.get("epsilon", 1e-5))


_OPERATORS: dict[str, Callable[..., Any]] = {
    "Abs": torch.abs,
    "Add": torch.add,
    "And": torch.logical_and,
    "Cast": lambda x, to: x.to(_TYPES[to]),
    "Concat": lambda *arrays, axis: torch.cat(arrays, axis),
    "Cos": torch.cos,
    "Div": _divide,
    "DynamicQuantizeLinear": lambda x: (x, x.new_ones(()), x.new_zeros(())),
    "Equal": torch.eq,
    "Erf": torch.erf,
    "Expand": lambda x, shape: x.expand(np.broadcast_shapes(x.shape, shape.tolist())),
    "Gather": lambda x, indices, axis=0: x[(slice(None),) * (axis % x.ndim) + (indices,)],
    "GatherElements": lambda x, indices, axis=0: x.gather(axis, indices),
    "Greater": torch.gt,
    "GreaterOrEqual": torch.ge,
    "Identity": lambda x: x,
    "IsNaN": torch.isnan,
    "LayerNormalization": _normalise,
    "Less": torch.lt,
    "LessOrEqual": torch.le,
    "Log": torch.log,
    "MatMul": torch.matmul,
    "MatMulInteger": lambda x, weights, _, zero: x @ (weights.float() - zero),
    "Max": lambda *arrays: reduce(torch.maximum, arrays),
    "Min": lambda *arrays: reduce(torch.minimum, arrays),
    "Mul": torch.mul,
    "Neg": torch.neg,
    "Not": torch.logical_not,
    "Pow": torch.pow,
    "Range": lambda start, end, step: torch.arange(start.item(), end.item(), step.item(), device=end.device),
    "Relu": torch.relu,
    "Reshape": _reshape,
    "Shape": lambda x, start=0, end=None: torch.tensor(x.shape[start:end], device=x.device),
    "Sigmoid": torch.sigmoid,
    "Sin": torch.sin,
    "Slice": _slice,
    "Softmax": lambda x, axis=-1: x.softmax(axis),
    "Sqrt": torch.sqrt,
    "Squeeze": lambda x, axes=None: x.squeeze() if axes is None else x.squeeze(axes.tolist()),
    "Sub": torch.sub,
    "Tanh": torch.tanh,
    "Transpose": lambda x, perm: x.permute(perm),
    "Unsqueeze": _unsqueeze,
    "Where": torch.where,
}


class GraphProgram:
    """Runs the nodes of an ONNX graph on tensors.

    Attributes:
        weights: the graph's initialisers, by their names.
        takes_batches: whether its input may hold several windows.
    """

    def __init__(self, graph: bytes) -> None:
        model = onnx.load_from_string(graph).graph
        if missing := {node.op_type for node in model.node} - _OPERATORS.keys():
            raise ModelError(f"PyTorch cannot run this encoder, since it uses the operator {min(missing)}")
        self.weights = {weights.name: onnx.numpy_helper.to_array(weights) for weights in model.initializer}
        self.takes_batches = bool(model.input[0].type.tensor_type.shape.dim[0].dim_value != 1)
        self._nodes = [
            (
                _OPERATORS[node.op_type],
                list(node.input),
                list(node.output),
                {option.name: onnx.helper.get_attribute_value(option) for option in node.attribute},
            )
            for node in model.node
        ]
        self._last_use = {name: step for step, node in enumerate(model.node) for name in node.input}
        self._output = model.output[0].name
        self._last_use[self._output] = len(self._nodes)

    def __call__(self, embedded: Tensor, weights: Mapping[str, Tensor]) -> Tensor:
        values = {**weights, "embedded": embedded}
        for step, (operator, inputs, outputs, options) in enumerate(self._nodes):
            result = operator(*(values[name] if name else None for name in inputs), **options)
            values.update(zip(outputs, result if isinstance(result, tuple) else [result], strict=False))
            for name in inputs:
                if self._last_use[name] == step:
                    values.pop(name, None)
        return values[self._output]


class TorchGraph(GraphNetwork):
    def __init__(self, arrays: Mapping[str, NDArray[Any]], device: str) -> None:
        self._device, self.batch_pieces = device, batch_pieces(device)
        super().__init__(arrays)

    def _open(self, graph: bytes) -> bool:
        self._program = GraphProgram(graph)
        with running_on(self._device):
            arrays = self._program.weights.items()
            self._weights = {name: torch.tensor(array, device=self._device) for name, array in arrays}
        return self._program.takes_batches

    def _run(self, embedded: Floats) -> Any:
        with running_on(self._device):
            return self._program(torch.as_tensor(embedded, device=self._device), self._weights).cpu().numpy()
