"""Label sequences and segmentations from arrays of scores."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nlpstruct.arrays import Indices, Reals
from nlpstruct.decoders.distribution import Distribution, checked_scores, real_array
from nlpstruct.errors import InputError
from nlpstruct.structures import Chain, Segmentation


class _WithTransitions(Distribution):
    """A distribution whose scores end in an axis of labels, and in which neighbouring labels are scored."""

    def __init__(
        self,
        scores: ArrayLike,
        transitions: ArrayLike | None,
        lengths: ArrayLike | None,
        name: str,
        axes: tuple[str, ...],
    ) -> None:
        super().__init__(scores, lengths, name, axes)
        self._labels = self._scores.shape[-1]
        if not self._labels:
            raise InputError(f"{name} has no labels: its last axis is empty")
        self._transitions = self._for_each_example(transitions, "transitions", (self._labels, self._labels))

    def transition_marginals(self) -> Reals:
        """Return the expected count of each transition: (labels, labels), after the batch axis if any."""

        def counts(structure: Any, scores: Any) -> Reals:
            size = structure.shapes[structure.local[0]][1]
            table: Reals = structure.view(structure.sum_over(scores)[1], "transitions").reshape(size, size)
            return table[-self._labels :, -self._labels :]

        out = np.array(self._map(counts)).reshape(self._transitions.shape)
        return out if self._batched else out[0]

    def _for_each_example(self, values: ArrayLike | None, name: str, shape: tuple[int, ...]) -> Reals:
        """Validate scores that the batch shares or that each example has, and give them a batch axis."""
        array = np.zeros(shape) if values is None else real_array(values, name)
        batch_shape = (len(self._scores), *shape)
        if array.shape not in (shape, batch_shape):
            expected = f"{shape} or {batch_shape}" if self._batched else shape
            raise InputError(
                f"for {self._labels} labels, {name} must have the shape {expected}, not {array.shape}"
            )
        return np.broadcast_to(checked_scores(array, name), batch_shape)


class LinearChain(_WithTransitions):
    """The sequences with one label at each position.

    Args:
        emissions: emissions[position, label], of shape (positions, labels) or (batch, positions, labels).
        transitions: transitions[label, next label], with or without a batch axis; zero by default.
        lengths: each example's number of positions.
        start: a further score for the first label.
        end: a further score for the last label.

    An output is each position's label, with -1 for padding.
    """

    def __init__(
        self,
        emissions: ArrayLike,
        transitions: ArrayLike | None = None,
        lengths: ArrayLike | None = None,
        *,
        start: ArrayLike | None = None,
        end: ArrayLike | None = None,
    ) -> None:
        super().__init__(emissions, transitions, lengths, "emissions", ("positions", "labels"))
        self._start = self._for_each_example(start, "start", (self._labels,))
        self._end = self._for_each_example(end, "end", (self._labels,))

    def _problem(self, example: int) -> tuple[Chain, Any]:
        length = self._lengths[example]
        structure = Chain(np.array([0, length]), self._labels)
        structure.precision = np.float64
        emissions = checked_scores(self._scores[example, :length], self._name)
        scores = np.concatenate([emissions.ravel(), self._transitions[example].ravel()])
        if length:
            structure.view(scores, "labels")[0] += self._start[example]
            structure.view(scores, "labels")[-1] += self._end[example]
        return structure, scores

    def _output(self, structure: Chain, parts: Indices) -> Indices:
        return structure.labels(parts, "labels")

    def _write_marginals(self, structure: Chain, marginals: Reals, out: Reals) -> None:
        out[: structure.offsets[-1]] = structure.view(marginals, "labels")


class SemiMarkov(_WithTransitions):
    """The ways to cut a sequence into labelled segments that cover it.

    Args:
        scores: scores[start, width - 1, label], of shape (positions, widths, labels) or (batch, positions,
            widths, labels). Segments that would run past the end are not read.
        transitions: transitions[label, next segment's label]; zero by default.
        lengths: each example's number of positions.

    An output is a list of (start, end, label), with exclusive ends.
    """

    def __init__(
        self, scores: ArrayLike, transitions: ArrayLike | None = None, lengths: ArrayLike | None = None
    ) -> None:
        super().__init__(scores, transitions, lengths, "scores", ("positions", "widths", "labels"))

    def _problem(self, example: int) -> tuple[Segmentation, Any]:
        length, widths = self._lengths[example], self._scores.shape[2]
        # The structure's label 0 is "no segment", and its last width is "this or longer". Both are forbidden.
        structure = Segmentation(np.array([0, length]), self._labels + 1, widths + 1)
        structure.precision = np.float64
        scores = np.zeros(structure.size)
        fits = np.add.outer(np.arange(length), np.arange(widths)) < length
        structure.view(scores, "spans")[:] = -np.inf
        self._spans(structure, scores)[fits] = checked_scores(
            self._scores[example, :length][fits], self._name
        )
        structure.view(scores, "transitions").reshape(self._labels + 1, -1)[1:, 1:] = self._transitions[
            example
        ]
        return structure, scores

    def _spans(self, structure: Segmentation, values: Reals) -> Reals:
        """Return a view of the parts that stand for the user's scores."""
        return structure.view(values, "spans").reshape(-1, structure.widths, self._labels + 1)[:, :-1, 1:]

    def _output(self, structure: Segmentation, parts: Indices) -> list[tuple[int, int, int]]:
        return [(start, end, label - 1) for start, end, label in next(structure.segments(parts))]

    def _write_marginals(self, structure: Segmentation, marginals: Reals, out: Reals) -> None:
        out[: structure.offsets[-1]] = self._spans(structure, marginals)

    def _batch_of(self, outputs: list[Any]) -> list[Any]:
        return outputs


def viterbi(
    emissions: ArrayLike,
    transitions: ArrayLike | None = None,
    lengths: ArrayLike | None = None,
    *,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
) -> Indices:
    """Return the best label sequence, in O(n·L²). See `LinearChain`.

    Examples:
        >>> viterbi([[0, 1], [3, 0]]).tolist()
        [1, 0]
    """
    labels: Indices = LinearChain(emissions, transitions, lengths, start=start, end=end).best()
    return labels


def semi_markov(
    scores: ArrayLike, transitions: ArrayLike | None = None, lengths: ArrayLike | None = None
) -> list[Any]:
    """Return the best segmentation, in O(n·W·L + n·L²). See `SemiMarkov`.

    Examples:
        >>> semi_markov([[[0], [5]], [[0], [0]]])
        [(0, 2, 0)]
    """
    segments: list[Any] = SemiMarkov(scores, transitions, lengths).best()
    return segments
