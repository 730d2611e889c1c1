"""Exporting a trained transformer to ONNX, for `scoring.encoder` to run."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnxscript  # noqa: F401 - If it is missing, importing it here reports the extra to install.
import torch
from numpy.typing import NDArray
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from nlpstruct.errors import ModelError
from nlpstruct.model.packing import quantise_rows
from nlpstruct.scoring.encoder.graph import check_graph
from nlpstruct.scoring.encoder.layers import Floats
from nlpstruct.scoring.encoder.wordpieces import WordPieceTokeniser

logger = logging.getLogger(__name__)


class _Layers(nn.Module):
    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, embedded: Tensor) -> Tensor:
        states: Tensor = self.encoder(inputs_embeds=embedded)[0]
        return states


def export(
    encoder: Any, shapes: Floats, pieces: WordPieceTokeniser, name: str
) -> Iterator[dict[str, NDArray[Any]]]:
    """Yield the arrays of a `GraphNetwork`: first with int8 quantisation, and then with float layers."""
    with torch.no_grad():
        table = encoder.get_input_embeddings()
        embeddings = table(torch.arange(len(table.weight))).numpy()
    integers, scales = quantise_rows(embeddings)
    arrays = {**pieces.arrays(), "pieces": integers, "scales": scales, "shapes": shapes}
    graph = onnx_graph(encoder, name)
    yield arrays | {"graph": np.frombuffer(_quantise(graph), np.uint8)}
    logger.warning("encoder: keeping its weights as floats, which is larger and slower")
    yield arrays | {"graph": np.frombuffer(graph.SerializeToString(), np.uint8)}


def onnx_graph(encoder: Any, name: str) -> Any:
    """Return the encoder's layers as an ONNX model, from piece embeddings to contextual vectors."""
    try:
        with _silence_warnings():
            program = torch.onnx.export(
                _Layers(encoder).eval(),
                (torch.zeros(2, 5, encoder.get_input_embeddings().weight.shape[1]),),
                input_names=["embedded"],
                dynamic_shapes=({0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC},),
                opset_version=18,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ModelError(f"{name}: this encoder cannot be exported to ONNX: {cause}") from None
    assert program is not None
    model: Any = program.model_proto
    # The exporter records each node's origin, including local file paths.
    graph = model.graph
    for part in (model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    try:
        check_graph(model.SerializeToString())
    except ValueError as error:
        raise ModelError(f"{name}: no model file can hold this encoder: {error}") from None
    return model


def _quantise(model: Any) -> bytes:
    """Quantise the weights to 7 bits, since a CPU without VNNI sums pairs of int8 products in 16 bits."""
    with TemporaryDirectory() as folder, _silence_warnings():
        path = Path(folder, "encoder.onnx")
        quantize_dynamic(
            deepcopy(model), path, ["MatMul"], True, reduce_range=True, weight_type=QuantType.QInt8
        )
        return path.read_bytes()


@contextmanager
def _silence_warnings() -> Iterator[None]:
    """Suppress the exporter's and the quantiser's messages, which users cannot act on."""
    previous_level, silent = logging.root.manager.disable, logging.NullHandler()
    logging.disable(logging.WARNING)
    logging.root.addHandler(silent)  # Otherwise the quantiser's logging installs a permanent handler.
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(previous_level)
        logging.root.removeHandler(silent)
