"""Training a fine-tuned encoder further, from the ONNX graph in its model file."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from nlpstruct.document import Sentence
from nlpstruct.scoring.encoder.torch_graph import GraphProgram
from nlpstruct.tensor_files import Tensors
from nlpstruct.training.encoder.pretrained import saved_pieces
from nlpstruct.training.encoder.transformer import PieceEncoder


class SavedGraph(PieceEncoder):
    """Only the biases and the layer norms learn, as in BitFit (Ben Zaken et al., 2022).

    The matrices are quantised, and rounding them again would undo the small steps of a short training.
    """

    default_rate, mixed_precision = 3e-3, False

    def __init__(self, arrays: Tensors) -> None:
        super().__init__()
        self._arrays, self._program = arrays, GraphProgram(arrays["graph"].tobytes())
        self._pieces, self._mask = saved_pieces(arrays)
        self.shapes = nn.Parameter(torch.tensor(arrays["shapes"], dtype=torch.float32))
        self.embeddings = nn.Buffer(torch.tensor(arrays["pieces"] * arrays["scales"], dtype=torch.float32))
        self.encoder = nn.ParameterList(
            nn.Parameter(torch.tensor(array), _learns(name, array))
            for name, array in self._program.weights.items()
        )
        with torch.no_grad():
            self.size = self.word_vectors([Sentence(["a"])]).shape[1]

    def forward(self, pieces: Tensor, shapes: Tensor, mask: Tensor) -> Tensor:
        """The graph has no mask, so only equally long windows run together."""
        embedded = self.embeddings[pieces] + functional.embedding(shapes, self.shapes)
        weights = dict(zip(self._program.weights, self.encoder, strict=True))
        lengths, states = mask.sum(1), dict[int, Tensor]()
        for length in sorted(set(lengths.tolist())):
            rows = (lengths == length).nonzero().flatten()
            for own in rows.split(len(rows) if self._program.takes_batches else 1):
                vectors = self._program(embedded[own, :length], weights)
                padded = functional.pad(vectors, (0, 0, 0, mask.shape[1] - length))
                states.update(zip(own.tolist(), padded, strict=True))
        return torch.stack([states[row] for row in range(len(mask))])

    def export(self, sample: Sequence[Sentence]) -> Iterator[Tensors]:
        model = onnx.load_from_string(self._arrays["graph"].tobytes())
        for saved, weights in zip(model.graph.initializer, self.encoder, strict=True):
            if weights.requires_grad:
                saved.CopyFrom(onnx.numpy_helper.from_array(weights.detach().numpy(), saved.name))
        graph = np.frombuffer(model.SerializeToString(), np.uint8)
        yield self._arrays | {"graph": graph, "shapes": self.shapes.detach().numpy().copy()}


def _learns(name: str, array: Any) -> bool:
    return bool(
        array.dtype == np.float32 and array.ndim == 1 and array.size > 1 and not name.endswith("_scale")
    )
