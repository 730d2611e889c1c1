"""Turning a trained encoder into what `scoring.Encoder` runs."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnxscript  # noqa: F401 - Here, its absence gives the install command.
import torch
from numpy.typing import NDArray
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from nlpstruct.errors import ModelError
from nlpstruct.scoring.encoder.graph import check_graph
from nlpstruct.scoring.encoder.wordpieces import WordPieceTokeniser
from nlpstruct.training.encoder.network import Reader

logger = logging.getLogger(__name__)


class _Layers(nn.Module):
    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, embedded: Tensor) -> Tensor:
        states: Tensor = self.encoder(inputs_embeds=embedded)[0]
        return states


def export(reader: Reader, pieces: WordPieceTokeniser, name: str) -> Iterator[dict[str, NDArray[Any]]]:
    """The arrays of an `Encoder`: with a byte for each weight, and then with the layers in floats."""
    with torch.no_grad():
        table = reader.encoder.get_input_embeddings()
        embeddings = table(torch.arange(len(table.weight))).numpy()
    scales = np.maximum(np.abs(embeddings).max(1, keepdims=True), 1e-12) / 127
    arrays = {
        "tokenizer": np.frombuffer(pieces.source.encode(), np.uint8),
        "pieces": np.rint(embeddings / scales).astype(np.int8),
        "scales": scales,
        "shapes": reader.shapes.detach().numpy().copy(),
        "limits": np.array([pieces.window, pieces.unknown], np.int64),
    }
    graph = graph_of(reader, name)
    yield arrays | {"graph": np.frombuffer(_quantised(graph), np.uint8)}
    logger.warning("encoder: keeping its weights as floats, which is larger and slower")
    yield arrays | {"graph": np.frombuffer(graph.SerializeToString(), np.uint8)}


def graph_of(reader: Reader, name: str) -> Any:
    """The layers as an ONNX model, from embedded pieces to their vectors."""
    try:
        with _quiet():
            program = torch.onnx.export(
                _Layers(reader.encoder).eval(),
                (torch.zeros(2, 5, reader.shapes.shape[1]),),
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
    # The exporter notes where each node came from, paths and all.
    graph = model.graph
    for part in (model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    try:
        check_graph(model.SerializeToString())
    except ValueError as error:
        raise ModelError(f"{name}: no model file can hold this encoder: {error}") from None
    return model


def _quantised(model: Any) -> bytes:
    """Without VNNI, a processor adds pairs of byte products in 16 bits, so weights get only 7."""
    with TemporaryDirectory() as folder, _quiet():
        path = Path(folder, "encoder.onnx")
        quantize_dynamic(
            deepcopy(model), path, ["MatMul"], True, reduce_range=True, weight_type=QuantType.QInt8
        )
        return path.read_bytes()


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter and the quantiser give advice that is not for our users."""
    before, silent = logging.root.manager.disable, logging.NullHandler()
    logging.disable(logging.WARNING)
    logging.root.addHandler(silent)  # Or the quantiser's first message would install a handler for good.
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
        logging.root.removeHandler(silent)
