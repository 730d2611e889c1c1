"""Losses for trees, segments and role sets.

Each takes a padded batch, with a mask that may leave out any positions. In the gold, a negative number is
unknown. `distribution` gives the k best, samples and the entropy, as arrays.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from nlpstruct.decoders import NonProjectiveTrees, ProjectiveTrees, RoleSets, SemiMarkov
from nlpstruct.decoders.distribution import Distribution
from nlpstruct.nn.layer import (
    StructuredLayer,
    count_tokens,
    require_batch,
    to_arrays,
    to_tensors,
    with_gradients,
)
from nlpstruct.structures import Rule


class TreeLoss(StructuredLayer):
    """The loss of dependency trees, from scores[batch, head, dependent], where node 0 is the root.

    With a last axis of labels, the trees are labelled. A mask has the shape (batch, nodes), with the root on.

    Args:
        projective: whether arcs may not cross.
        single_root: whether exactly one word hangs from the root, and not any number.
        trainer: crf for the likelihood, m3n for max-margin, ibt for the perceptron, or local.
        margin: for m3n, the cost of each wrong arc.
    """

    def __init__(
        self, projective: bool = False, single_root: bool = True, *, trainer: str = "crf", margin: float = 1.0
    ) -> None:
        super().__init__(trainer, margin)
        self.projective, self.single_root = projective, single_root

    def distribution(self, scores: Tensor, mask: Tensor | None = None) -> Distribution:
        require_batch(scores, "scores", ("batch", "nodes", "nodes", "labels")[: max(scores.ndim, 3)])
        trees = ProjectiveTrees if self.projective else NonProjectiveTrees
        return trees(
            to_arrays(scores), mask=to_arrays(mask), labelled=scores.ndim == 4, single_root=self.single_root
        )

    def forward(
        self,
        scores: Tensor,
        heads: Tensor,
        mask: Tensor | None = None,
        labels: Tensor | None = None,
        reduction: str = "sum",
    ) -> Tensor:
        """Return the loss on `heads` and `labels` (batch, nodes), whose entries for the root are not read."""
        if labels is not None:
            require_batch(scores, "the scores of labelled trees", ("batch", "nodes", "nodes", "labels"))
        gold: Any = heads
        if scores.ndim == 4:
            gold = heads, torch.full(heads.shape, -1) if labels is None else labels
        words = count_tokens(scores, mask) - len(scores)
        return self._loss(self.distribution(scores, mask), gold, [scores], reduction, words)

    def decode(self, scores: Tensor, mask: Tensor | None = None, inference: bool = True) -> Any:
        """Return the best heads, or a pair of heads and labels, with -1 for the root and for padding."""
        return to_tensors(self.distribution(scores, mask).best(inference), scores)

    def marginals(self, scores: Tensor, mask: Tensor | None = None) -> Tensor:
        """Return the probability of each arc, without a gradient."""
        marginals: Tensor = to_tensors(self.distribution(scores, mask).marginals(), scores)
        return marginals

    def log_partition(self, scores: Tensor, mask: Tensor | None = None) -> Tensor:
        trees = self.distribution(scores, mask)
        return with_gradients(trees.log_partition(), [trees.marginals()], [scores])


class SegmentLoss(StructuredLayer):
    """The loss of segmentations, from scores[batch, start, width - 1, label]: a semi-Markov CRF.

    Args:
        num_labels: the number of labels, between which it then learns `transitions`. By default it has none.
        trainer: crf for the likelihood, m3n for max-margin, ibt for the perceptron, or local.
        margin: for m3n, the cost of each wrong segment.
    """

    def __init__(self, num_labels: int | None = None, *, trainer: str = "crf", margin: float = 1.0) -> None:
        super().__init__(trainer, margin)
        self.transitions = None if num_labels is None else nn.Parameter(torch.zeros(num_labels, num_labels))

    def distribution(self, scores: Tensor, mask: Tensor | None = None) -> SemiMarkov:
        require_batch(scores, "scores", ("batch", "positions", "widths", "labels"))
        return SemiMarkov(to_arrays(scores), to_arrays(self.transitions), mask=to_arrays(mask))

    def forward(
        self, scores: Tensor, segments: Any, mask: Tensor | None = None, reduction: str = "sum"
    ) -> Tensor:
        """Return the loss on each example's (start, end, label), in lists or in a tensor padded with -1.

        Positions that no segment covers are unknown, so give the words outside your spans a label too.
        """
        tokens = count_tokens(scores, mask)
        return self._loss(self.distribution(scores, mask), segments, self._inputs(scores), reduction, tokens)

    def decode(
        self, scores: Tensor, mask: Tensor | None = None, inference: bool = True
    ) -> list[list[tuple[int, int, int]]]:
        """Return each example's best list of (start, end, label), with exclusive ends."""
        return list(self.distribution(scores, mask).best(inference))

    def marginals(self, scores: Tensor, mask: Tensor | None = None) -> Tensor:
        """Return the probability of each segment, without a gradient."""
        marginals: Tensor = to_tensors(self.distribution(scores, mask).marginals(), scores)
        return marginals

    def log_partition(self, scores: Tensor, mask: Tensor | None = None) -> Tensor:
        segments = self.distribution(scores, mask)
        gradients = segments.marginals(), segments.transition_marginals()
        return with_gradients(segments.log_partition(), gradients, self._inputs(scores))

    def _inputs(self, scores: Tensor) -> list[Tensor]:
        return (
            [scores] if self.transitions is None else [scores, self.transitions.expand(len(scores), -1, -1)]
        )


class RoleLoss(StructuredLayer):
    """The loss of each predicate's arguments, from scores[batch, candidate, label], where label 0 is none.

    `spans` (batch, candidates, 2) has each candidate's start and exclusive end. Arguments do not overlap.

    Args:
        constraints: those of `nlpstruct.decoders`, such as `role_constraints(labels)`.
        labels: the names by which they call the labels. By default their numbers.
        trainer: crf for the likelihood, m3n for max-margin, ibt for the perceptron, or local.
        margin: for m3n, the cost of each wrong label.
    """

    def __init__(
        self,
        constraints: Iterable[Rule] = (),
        labels: Sequence[Hashable] | None = None,
        *,
        trainer: str = "crf",
        margin: float = 1.0,
    ) -> None:
        super().__init__(trainer, margin)
        self.constraints, self.labels = list(constraints), labels

    def distribution(self, scores: Tensor, spans: Tensor, mask: Tensor | None = None) -> RoleSets:
        require_batch(scores, "scores", ("batch", "candidates", "labels"))
        arrays = to_arrays([scores, spans])
        return RoleSets(*arrays, mask=to_arrays(mask), constraints=self.constraints, labels=self.labels)

    def forward(
        self, scores: Tensor, spans: Tensor, roles: Tensor, mask: Tensor | None = None, reduction: str = "sum"
    ) -> Tensor:
        """Return the loss on `roles` (batch, candidates), the gold label of each candidate."""
        candidates = count_tokens(scores, mask)
        return self._loss(self.distribution(scores, spans, mask), roles, [scores], reduction, candidates)

    def decode(
        self, scores: Tensor, spans: Tensor, mask: Tensor | None = None, inference: bool = True
    ) -> Tensor:
        """Return the best label of each candidate, with -1 for padding."""
        roles: Tensor = to_tensors(self.distribution(scores, spans, mask).best(inference), scores)
        return roles

    def marginals(self, scores: Tensor, spans: Tensor, mask: Tensor | None = None) -> Tensor:
        """Return the probability of each candidate's labels, without a gradient."""
        marginals: Tensor = to_tensors(self.distribution(scores, spans, mask).marginals(), scores)
        return marginals

    def log_partition(self, scores: Tensor, spans: Tensor, mask: Tensor | None = None) -> Tensor:
        roles = self.distribution(scores, spans, mask)
        return with_gradients(roles.log_partition(), [roles.marginals()], [scores])
