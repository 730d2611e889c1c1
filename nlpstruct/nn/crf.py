"""A linear-chain conditional random field."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nlpstruct.decoders import LinearChain
from nlpstruct.errors import UsageError
from nlpstruct.formats.schemes import legal_transitions
from nlpstruct.nn.layer import StructuredLayer, count_tokens, to_arrays, to_tensors, with_gradients


class CRF(StructuredLayer):
    """A layer with the arguments, methods and parameter names of pytorch-crf's.

    A negative tag is unknown. A mask may leave out any positions, such as those of later word pieces.

    Args:
        num_tags: the number of tags.
        batch_first: whether tensors have the axes (batch, positions, …), and not (positions, batch, …).
        labels: the names of the tags. With them, only the sequences that `scheme` allows are legal.
        scheme: iob2, iob1, bioes or bilou.
        trainer: crf for the likelihood, m3n for max-margin, ibt for the perceptron, or local.
        margin: for m3n, the cost of each wrong tag.
    """

    def __init__(
        self,
        num_tags: int,
        batch_first: bool = False,
        *,
        labels: Sequence[str] | None = None,
        scheme: str = "iob2",
        trainer: str = "crf",
        margin: float = 1.0,
    ) -> None:
        super().__init__(trainer, margin)
        if num_tags <= 0 or (labels is not None and len(labels) != num_tags):
            raise UsageError(
                f"invalid number of tags: {num_tags}; it must be positive, and that of any labels"
            )
        self.num_tags, self.batch_first = num_tags, batch_first
        self.start_transitions = nn.Parameter(torch.empty(num_tags))
        self.end_transitions = nn.Parameter(torch.empty(num_tags))
        self.transitions = nn.Parameter(torch.empty(num_tags, num_tags))
        is_legal = np.ones((num_tags + 1,) * 2) if labels is None else legal_transitions(scheme, labels)
        self._penalties = np.where(is_legal, 0, -np.inf)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw all transitions from the uniform distribution between -0.1 and 0.1."""
        for weights in self.parameters():
            nn.init.uniform_(weights, -0.1, 0.1)

    def extra_repr(self) -> str:
        return f"num_tags={self.num_tags}"

    def forward(
        self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None, reduction: str = "sum"
    ) -> Tensor:
        """Return the log-likelihood of the known tags, or for another trainer the negative loss.

        `reduction` is none, sum, mean or token_mean.
        """
        if emissions.shape[:2] != tags.shape:
            raise UsageError(
                f"tags must have the shape {tuple(emissions.shape[:2])}, not {tuple(tags.shape)}"
            )
        chain, inputs = self._chain(emissions, mask, is_local=self.trainer == "local")
        return -self._loss(chain, self._batch_first(tags), inputs, reduction, count_tokens(emissions, mask))

    @torch.no_grad()
    def decode(
        self, emissions: Tensor, mask: Tensor | None = None, inference: bool = True
    ) -> list[list[int]]:
        """Return the best tags of the unmasked positions. Without `inference`, each is chosen alone."""
        best = self._chain(emissions, mask, is_local=not inference)[0].best(inference)
        return [tags[tags >= 0].tolist() for tags in best]

    @torch.no_grad()
    def k_best(
        self, emissions: Tensor, k: int, mask: Tensor | None = None
    ) -> list[list[tuple[list[int], float]]]:
        """Return for each sequence up to k pairs of its tags and their score, best first."""
        lists = self._chain(emissions, mask)[0].k_best(k)
        return [[(tags[tags >= 0].tolist(), score) for tags, score in own] for own in lists]

    @torch.no_grad()
    def marginals(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """Return the probability of each tag, in the shape of the emissions, without a gradient."""
        return self._batch_first(to_tensors(self._chain(emissions, mask)[0].marginals(), emissions))

    def log_partition(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """Return log Σ exp(score) over each sequence's legal tags."""
        chain, inputs = self._chain(emissions, mask)
        return with_gradients(
            chain.log_partition(), (chain.marginals(), chain.transition_marginals()), inputs
        )

    def _batch_first(self, tensor: Tensor) -> Tensor:
        return tensor if self.batch_first else tensor.transpose(0, 1)

    def _chain(
        self, emissions: Tensor, mask: Tensor | None, is_local: bool = False
    ) -> tuple[LinearChain, list[Tensor]]:
        """Return the distribution, and the tensors of its scores."""
        if emissions.ndim != 3 or emissions.shape[2] != self.num_tags:
            shape = tuple(emissions.shape)
            raise UsageError(f"emissions must have three axes, the last of size {self.num_tags}, not {shape}")
        if mask is None:
            mask = emissions.new_ones(emissions.shape[:2], dtype=torch.bool)
        if mask.shape != emissions.shape[:2]:
            raise UsageError(
                f"mask must have the shape {tuple(emissions.shape[:2])}, not {tuple(mask.shape)}"
            )
        scores, mask = self._batch_first(emissions), self._batch_first(mask).to(emissions.device, torch.bool)
        transitions = self.transitions.expand(len(scores), -1, -1)
        if is_local:
            return LinearChain(to_arrays(scores), mask=to_arrays(mask)), [scores, transitions]
        counts = mask.cumsum(1)
        is_first, is_last = (counts == 1) & mask, (counts == counts[:, -1:]) & mask
        scores = (
            scores + is_first[..., None] * self.start_transitions + is_last[..., None] * self.end_transitions
        )
        # The first row and column of the penalties stand for the ends of the sequence.
        edges: dict[str, Any] = {"start": self._penalties[0, 1:], "end": self._penalties[1:, 0]}
        steps = to_arrays(self.transitions) + self._penalties[1:, 1:]
        return LinearChain(to_arrays(scores), steps, mask=to_arrays(mask), **edges), [scores, transitions]
