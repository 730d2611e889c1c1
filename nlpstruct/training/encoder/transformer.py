"""A pretrained transformer in training."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from nlpstruct.arrays import Indices
from nlpstruct.document import Sentence
from nlpstruct.errors import UsageError
from nlpstruct.scoring.encoder.wordpieces import SHAPES, Layout, WordPieceTokeniser
from nlpstruct.tensor_files import Tensors
from nlpstruct.training.config import EncoderConfig
from nlpstruct.training.encoder import export
from nlpstruct.training.encoder.base import TrainableEncoder
from nlpstruct.training.encoder.dropout import replace_dropout
from nlpstruct.training.encoder.pretrained import Pretrained, open_pretrained

_MASKED_SHARE = 0.06
"""The share of word pieces that are masked in training."""
_LOWERCASED_SHARE = 0.04
"""The share of training sentences that lose their capitals."""


class PieceEncoder(TrainableEncoder):
    """An encoder whose `forward` maps padded word pieces, their shapes and a mask to the pieces' vectors.

    Attributes:
        shapes: an added embedding of word shape, which an uncased encoder would not see.
    """

    batch_size = 500
    shapes: nn.Parameter
    _pieces: WordPieceTokeniser
    _mask: int

    def lengths(self, sentences: Sequence[Sentence]) -> Indices:
        layouts = (self._pieces.lay_out([sentence.words]) for sentence in sentences)
        return np.array([sum(window.shape[1] for window in layout.windows) for layout in layouts], np.int64)

    def word_vectors(self, sentences: Sequence[Sentence], noise: np.random.Generator | None = None) -> Tensor:
        """A word's vector is the mean of its first and last pieces' vectors."""
        if noise is None:
            layout = self._pieces.lay_out([sentence.words for sentence in sentences])
        else:
            layout = self._noisy_layout(sentences, noise)
        lengths = np.array([window.shape[1] for window in layout.windows])
        mask = np.arange(lengths.max()) < lengths[:, None]
        padded = np.zeros((2, *mask.shape), np.int64)
        padded[:, mask] = np.hstack(layout.windows)
        inputs = (torch.as_tensor(array, device=self.shapes.device) for array in (*padded, mask))
        states: Tensor = self(*inputs).flatten(0, 1)
        first, last = torch.as_tensor(np.flatnonzero(mask)[layout.ends], device=states.device)
        return (states.index_select(0, first) + states.index_select(0, last)) / 2

    def _noisy_layout(self, sentences: Sequence[Sentence], random: np.random.Generator) -> Layout:
        words = [
            list(map(str.lower, s.words)) if random.random() < _LOWERCASED_SHARE else s.words
            for s in sentences
        ]
        layout = self._pieces.lay_out(words)
        for pieces, shapes in layout.windows:
            pieces[(shapes > 0) & (random.random(len(pieces)) < _MASKED_SHARE)] = self._mask
        return layout


class Transformer(PieceEncoder):
    """A pretrained encoder from Hugging Face."""

    def __init__(self, config: EncoderConfig, pretrained: Pretrained | None = None) -> None:
        super().__init__()
        self.encoder, self._pieces, self._mask = pretrained or open_pretrained(config.name, config.layers)
        self._name, self.mixed_precision = config.name, config.bfloat16
        self.size = self.encoder.config.hidden_size
        # This is 3e-4 at MiniLM's size of 384, and 5e-5 at BERT's 768.
        self.default_rate = float(min(1e-3, 3e-4 * (384 / self.size) ** 2.5))
        replace_dropout(self.encoder)
        table = self.encoder.get_input_embeddings()
        # Most pieces never occur in a treebank. Freezing keeps their embeddings in step with the rest.
        table.weight.requires_grad_(False)
        self.shapes = nn.Parameter(torch.zeros(SHAPES, table.weight.shape[1]))
        if config.frozen_layers:
            self._freeze(config.frozen_layers)

    def _freeze(self, count: int) -> None:
        """Freeze the embeddings and the lowest `count` layers, so that backpropagation stops above them."""
        depth = self.encoder.config.num_hidden_layers
        stacks = [m for m in self.encoder.modules() if isinstance(m, nn.ModuleList) and len(m) == depth]
        if not stacks or count > depth:
            raise UsageError(
                f"cannot freeze {count} layers: this encoder has {depth if stacks else 'no stack'}"
            )
        self.requires_grad_(False)
        stacks[0][count:].requires_grad_(True)

    def forward(self, pieces: Tensor, shapes: Tensor, mask: Tensor) -> Tensor:
        embedded = self.encoder.get_input_embeddings()(pieces) + functional.embedding(shapes, self.shapes)
        with ExitStack() as contexts:
            if self.mixed_precision:
                contexts.enter_context(torch.autocast(embedded.device.type, torch.bfloat16))
                if embedded.is_cpu:  # On the CPU, the fused attention kernel is slower in bfloat16.
                    contexts.enter_context(sdpa_kernel(SDPBackend.MATH))
            states: Tensor = self.encoder(inputs_embeds=embedded, attention_mask=mask)[0]
        return states.float()

    def check_export(self) -> None:
        """Raise `ModelError` if no model file could hold this encoder."""
        export.onnx_graph(self.encoder, self._name)

    def export(self, sample: Sequence[Sentence]) -> Iterator[Tensors]:
        return export.export(self.encoder, self.shapes.detach().numpy().copy(), self._pieces, self._name)
