"""Choosing what runs the encoder of a model file."""

from pathlib import Path
from typing import NamedTuple

from nlpstruct.errors import import_extra, reporting_damage
from nlpstruct.scoring.encoder.adapters import Adapters, MergedWeights
from nlpstruct.scoring.encoder.onnx_network import OnnxNetwork
from nlpstruct.scoring.encoder.pretrained import MAX_LENGTH, Network, PretrainedEncoder
from nlpstruct.scoring.encoder.scorer import WordEncoder
from nlpstruct.scoring.encoder.small import SmallEncoder
from nlpstruct.scoring.encoder.wordpieces import WordPieceTokeniser
from nlpstruct.tensor_files import Tensors


class EncoderOptions(NamedTuple):
    """How a pretrained encoder is run.

    Attributes:
        device: the PyTorch device, or None to run quantised and without PyTorch.
        folder: where the frozen weights under adapters are, in place of the source that the model records.
        batched: whether ONNX Runtime may run sentences in batches; see `OnnxNetwork`.
    """

    device: str | None = None
    folder: str | Path | None = None
    batched: bool = False


def open_encoder(arrays: Tensors, name: str, options: EncoderOptions) -> WordEncoder:
    """Return the encoder that was exported as these arrays. `name` is the model's, for messages."""
    if "graph" not in arrays and "base" not in arrays:
        return SmallEncoder(arrays, name)
    import_extra("tokenizers", "accurate", name)
    with reporting_damage(name):
        window, unknown = limits = arrays["limits"]
        if limits.dtype != "int64" or window > MAX_LENGTH or unknown < 0:
            raise ValueError("the encoder's limits are out of range")
        pieces = WordPieceTokeniser(arrays["tokenizer"].tobytes().decode(), int(window), int(unknown))
        open_network = _graph_network if "graph" in arrays else _adapted_network
        return PretrainedEncoder(pieces, open_network(arrays, name, options), name)


def _graph_network(arrays: Tensors, name: str, options: EncoderOptions) -> Network:
    if options.device:
        module = import_extra("nlpstruct.scoring.encoder.torch_graph", "encoder-training", "a device")
        network: Network = module.TorchGraph(arrays, options.device)
        return network
    import_extra("onnxruntime", "accurate", name)
    return OnnxNetwork(arrays, options.batched)


def _adapted_network(arrays: Tensors, name: str, options: EncoderOptions) -> Network:
    import_extra("huggingface_hub", "accurate", name)
    adapters = Adapters(arrays)
    if options.device:
        from nlpstruct.model.frozen_weights import find_weights
        from nlpstruct.scoring.encoder.torch_bert import TorchBert

        merged = MergedWeights(adapters, find_weights(adapters.source, options.folder, name))
        return TorchBert(adapters, merged, options.device)
    from nlpstruct.model.prepared_weights import prepared_weights
    from nlpstruct.scoring.encoder.quantised_bert import QuantisedBert

    return QuantisedBert(adapters, prepared_weights(adapters, options.folder, name))
