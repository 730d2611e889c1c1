"""A frozen pretrained transformer whose low-rank adapters are in training."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Self

import huggingface_hub
import numpy as np
import safetensors
import torch
from torch import Tensor, nn

from nlpstruct import validation
from nlpstruct.document import Sentence
from nlpstruct.errors import ModelError, UsageError
from nlpstruct.files import file_digest
from nlpstruct.model.frozen_weights import WEIGHTS_FILE, download, find_weights
from nlpstruct.model.packing import as_int8
from nlpstruct.scoring.encoder.adapters import (
    FAMILIES,
    PRODUCTS,
    Adapters,
    Architecture,
    Source,
    linear_shapes,
)
from nlpstruct.tensor_files import Tensors
from nlpstruct.training.config import EncoderConfig
from nlpstruct.training.encoder.pretrained import open_pretrained, read_config, reopen_pretrained
from nlpstruct.training.encoder.transformer import Transformer


class _AdaptedLinear(nn.Module):
    """A frozen linear map plus one of low rank, which starts at zero."""

    def __init__(self, frozen: nn.Linear, rank: int, random: torch.Generator) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(
            torch.randn(rank, frozen.in_features, generator=random) / frozen.in_features**0.5
        )
        self.up = nn.Parameter(torch.zeros(rank, frozen.out_features))

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.frozen(inputs) + inputs @ self.down.T @ self.up
        return outputs


class AdaptedTransformer(Transformer):
    """Trains adapters on the linear maps of all but the frozen layers. They begin as `start`, if given."""

    def __init__(self, config: EncoderConfig, seed: int, start: Adapters | None = None) -> None:
        if start:
            self._source, self._architecture = start.source, start.architecture
            path = find_weights(start.source, config.folder, "the model to continue")
            pretrained = reopen_pretrained(start, path)
        else:
            self._architecture, self._source = _architecture(config), _source(config.name)
            # RoBERTa spoils the vector of a short text's first word, and adapters do not mend that.
            is_roberta = self._architecture["family"] == "roberta"
            pretrained = open_pretrained(config.name, config.layers, self._source["revision"], is_roberta)
        super().__init__(config, pretrained)
        self.default_rate = 6e-4
        self.encoder.requires_grad_(False)
        self._family = FAMILIES[self._architecture["family"]]
        self._layers = list(self.encoder.get_submodule(self._family.layer))
        if config.frozen_layers >= len(self._layers):
            raise UsageError(f"freezing all {len(self._layers)} layers leaves none for the adapters")
        frozen = self._layers[: config.frozen_layers]
        self._without_dropout = [self.encoder.embeddings, *frozen] if frozen else []
        if config.bfloat16:  # Otherwise they would be converted anew for each batch.
            for module in self.encoder.modules():
                if isinstance(module, nn.Linear):
                    module.bfloat16()
        self._adapters: dict[str, _AdaptedLinear] = {}
        random = torch.Generator().manual_seed(seed)
        for number in range(config.frozen_layers, len(self._layers)):
            for name in linear_shapes(self._architecture):
                assert config.adapter is not None
                adapter = _AdaptedLinear(self._linear(number, name), config.adapter, random)
                self._layers[number].set_submodule(self._family.modules[name], adapter)
                self._adapters[f"{number}.{name}"] = adapter
        if start:
            with torch.no_grad():
                for key, weights in self._learned().items():
                    weights.copy_(torch.tensor(start.arrays[key]))

    def train(self, mode: bool = True) -> Self:
        """Layers without adapters cannot learn to bear dropout, so they get none."""
        super().train(mode)
        for module in self._without_dropout:
            module.eval()
        return self

    def _linear(self, layer: int, name: str) -> Any:
        return self._layers[layer].get_submodule(self._family.modules[name])

    def _learned(self) -> dict[str, Tensor]:
        learned: dict[str, Tensor] = {"shapes": self.shapes}
        for key, adapter in self._adapters.items():
            learned |= {f"{key}.down": adapter.down, f"{key}.up": adapter.up}
        return learned

    def export(self, sample: Sequence[Sentence]) -> Iterator[Tensors]:
        base = json.dumps({"source": self._source, "architecture": self._architecture})
        arrays: Tensors = {"base": np.frombuffer(base.encode(), np.uint8), **self._pieces.arrays()}
        for key, weights in self._learned().items():
            arrays |= as_int8(key, weights.detach().numpy())
        yield arrays | self._input_statistics(sample)

    def _input_statistics(self, sample: Sequence[Sentence]) -> Tensors:
        """Return the mean and the standard deviation of each matrix product's inputs, for quantisation."""
        moments: dict[str, Any] = defaultdict(int)

        def record(key: str, module: nn.Module, arguments: tuple[Tensor]) -> None:
            rows = arguments[0].flatten(0, 1).double()
            moments[key] += torch.stack([rows**power for power in range(3)]).sum(1).numpy()

        with ExitStack() as hooks, torch.no_grad():
            for number in range(len(self._layers)):
                for product, maps in PRODUCTS.items():
                    hook = partial(record, f"{number}.{product}.inputs")
                    hooks.enter_context(self._linear(number, maps[0]).register_forward_pre_hook(hook))
            for sentence in sample:  # One at a time, so that there is no padding.
                self.word_vectors([sentence])
        statistics = {}
        for key, (count, sums, squares) in moments.items():
            means = sums / count
            deviations = np.sqrt(np.maximum(squares / count - means**2, 0))
            statistics[key] = np.array([means, deviations], np.float16)
        return statistics


def _architecture(config: EncoderConfig) -> Architecture:
    """Describe the encoder, or raise `UsageError` if it is of a kind that could not run without PyTorch."""
    described = read_config(config.name, config.layers)
    family = described.model_type
    refusal = f"{config.name}: `adapter=` needs an encoder of the type {', '.join(FAMILIES)}"
    if family not in FAMILIES:
        raise UsageError(f"{refusal}, not {family}")
    is_distilled = family == "distilbert"
    activation = described.activation if is_distilled else described.hidden_act
    positions = getattr(described, "position_embedding_type", "absolute")
    if (activation, positions) != ("gelu", "absolute") or getattr(described, "is_decoder", False):
        raise UsageError(f"{refusal}, that is bidirectional and has GELU and absolute positions")
    architecture: Architecture = {
        "family": family,
        "vocabulary": described.vocab_size,
        "layers": described.num_hidden_layers,
        "size": described.hidden_size,
        "inner_size": described.hidden_dim if is_distilled else described.intermediate_size,
        "heads": described.num_attention_heads,
        "first_position": described.pad_token_id + 1 if FAMILIES[family].counts_from_padding else 0,
        "epsilon": 1e-12 if is_distilled else described.layer_norm_eps,
    }
    try:
        validation.check(architecture, Architecture, "the encoder")
    except ValueError as error:
        raise UsageError(f"{config.name}: this encoder cannot take adapters ({error})") from None
    return architecture


def _source(name: str) -> Source:
    """Return where tagging will find the weights of a folder or a repository."""
    if Path(name).is_dir():
        folder, revision = Path(name).resolve(), None
        path = folder / WEIGHTS_FILE
        if not path.is_file():
            raise ModelError(f"{name}: `adapter=` needs the encoder's weights in one file, {WEIGHTS_FILE}")
        # A model that is passed on should not give the user's name away.
        home = Path.home().resolve()
        name = str("~" / folder.relative_to(home) if folder.is_relative_to(home) else folder)
    else:
        if not isinstance(huggingface_hub.try_to_load_from_cache(name, WEIGHTS_FILE), str):
            print(f"downloading the {WEIGHTS_FILE} of the encoder {name}", file=sys.stderr)
        path = download(name)
        revision = path.parent.name
    try:
        with safetensors.safe_open(path, "numpy") as file:
            types = {file.get_slice(key).get_dtype() for key in file.keys()}  # noqa: SIM118
    except safetensors.SafetensorError as error:
        raise ModelError(f"{path}: this file is damaged ({error})") from None
    if "BF16" in types:
        raise ModelError(f"{name}: `adapter=` needs weights in float32 or float16, not bfloat16")
    return {
        "name": name,
        "revision": revision,
        "size": path.stat().st_size,
        "sha256": str(file_digest(path)),
    }
