"""Label sequences and segmentations from arrays of scores."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nlpstruct.arrays import Indices, Mask, Reals, offsets_of
from nlpstruct.decoders.distribution import FORBIDDEN, ZERO, Distribution, Layout
from nlpstruct.decoders.inputs import checked_scores, real_array
from nlpstruct.errors import InputError
from nlpstruct.structures import Chain, Choice, Segmentation


class _WithTransitions(Distribution):
    """A distribution whose scores end in an axis of labels, and in which neighbouring labels are scored."""

    @property
    def _labels(self) -> int:
        if not self._arrays[0].shape[-1]:
            raise InputError(f"{self._name} has no labels: its last axis is empty")
        return int(self._arrays[0].shape[-1])

    def transition_marginals(self) -> Reals:
        """Return the expected count of each transition, for each example and any position."""
        counts: Reals = self._for_user(self._sums[1][1])
        return counts

    def _for_each_example(self, values: ArrayLike | None, name: str, shape: tuple[int, ...]) -> Reals:
        """Validate scores that the batch shares or that each example has, and give them a batch axis."""
        array = np.zeros(shape) if values is None else real_array(values, name)
        batch_shape = (len(self._mask), *shape)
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
        transitions: transitions[label, next label], with or without a batch axis; zero by default. With the
            shape (positions - 1, labels, labels), after the batch axis if any, they differ by position.
        lengths: each example's number of positions.
        start: a further score for the first label.
        end: a further score for the last label.
        mask: the positions that each example has, in place of `lengths`. The others are skipped.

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
        mask: ArrayLike | None = None,
    ) -> None:
        super().__init__(emissions, lengths, mask, "emissions", ("positions", "labels"))
        (examples, positions), labels = self._mask.shape, self._labels
        steps = np.zeros((labels, labels)) if transitions is None else real_array(transitions, "transitions")
        by_position = (examples, positions - 1, labels, labels)
        self._by_position = steps.shape == (by_position if self._batched else by_position[1:])
        if self._by_position:
            self._arrays.append(steps.reshape(by_position))
        else:
            self._arrays.append(self._for_each_example(steps, "transitions", (labels, labels)))
        for name, values, order in (("start", start, slice(None)), ("end", end, slice(None, None, -1))):
            if values is not None:
                is_edge = self._mask & (self._mask[:, order].cumsum(1)[:, order] == 1)
                added = self._for_each_example(values, name, (labels,))[:, None]
                self._arrays[0] = self._arrays[0] + np.where(is_edge[..., None], added, 0)

    def _layout(self, examples: Indices) -> Layout:
        mask, labels = self._mask[examples], self._labels
        members, positions = np.nonzero(mask)
        rows = examples[members] * mask.shape[1] + positions
        offsets = offsets_of(mask.sum(1).tolist())
        has_step = np.ones(len(rows), np.bool_)
        has_step[offsets[:-1][mask.any(1)]] = False
        own = rows - examples[members] - 1 if self._by_position else examples[members]
        used, tables = np.unique(own[has_step], return_inverse=True)
        numbers = np.zeros(len(rows), np.int64)
        numbers[has_step] = tables
        steps = self._arrays[0].size + np.add.outer(used * labels**2, np.arange(labels**2)).ravel()
        if not len(used):
            steps = np.full(labels**2, ZERO)
        sources = np.concatenate([np.add.outer(rows * labels, np.arange(labels)).ravel(), steps])
        return Layout(Chain(offsets, labels, numbers), sources, examples)

    def _output(self, example: int, cells: tuple[Indices, ...]) -> Indices:
        return self._at_positions(example, *cells)

    def _compatible(self, annotation: Any) -> list[Mask]:
        return [self._choices(annotation, "the labels", self._labels)]


class SemiMarkov(_WithTransitions):
    """The ways to cut a sequence into labelled segments that cover it.

    Args:
        scores: scores[start, width - 1, label], of shape (positions, widths, labels) or (batch, positions,
            widths, labels). Segments that would run past the end are not read.
        transitions: transitions[label, next segment's label]; zero by default.
        lengths: each example's number of positions.
        mask: the positions that each example has, in place of `lengths`. A width counts only those.

    An output is a list of (start, end, label), with exclusive ends. In an annotation, the positions that no
    segment covers are unknown. Locally, each candidate takes a label, or none at a score of 0.
    """

    _takes_batches = False

    def __init__(
        self,
        scores: ArrayLike,
        transitions: ArrayLike | None = None,
        lengths: ArrayLike | None = None,
        *,
        mask: ArrayLike | None = None,
    ) -> None:
        super().__init__(scores, lengths, mask, "scores", ("positions", "widths", "labels"))
        steps = self._for_each_example(transitions, "transitions", (self._labels, self._labels))
        self._arrays += [steps, np.zeros(self._arrays[0].shape[:3])]

    def _candidates(self, example: int) -> tuple[Mask, Indices]:
        """Return which of the example's starts and widths fit, and their rows among the scores."""
        _, positions, widths, _ = self._arrays[0].shape
        starts = np.flatnonzero(self._mask[example])
        fits = np.add.outer(np.arange(len(starts)), np.arange(widths)) < len(starts)
        return fits, np.add.outer((example * positions + starts) * widths, np.arange(widths))[fits]

    def _layout(self, examples: Indices) -> Layout:
        [example], labels = examples.tolist(), self._labels
        fits, rows = self._candidates(example)
        # The structure's label 0 is "no segment", and its last width is "this or longer". Both are forbidden.
        structure = Segmentation(np.array([0, len(fits)]), labels + 1, fits.shape[1] + 1)
        sources = np.full(structure.size, ZERO)
        spans = structure.view(sources, "spans").reshape(len(fits), structure.widths, labels + 1)
        spans[:] = FORBIDDEN
        spans[:, :-1, 1:][fits] = np.add.outer(rows * labels, np.arange(labels))
        steps = self._arrays[0].size + example * labels**2 + np.arange(labels**2).reshape(labels, labels)
        structure.view(sources, "transitions").reshape(labels + 1, -1)[1:, 1:] = steps
        return Layout(structure, sources, examples)

    def _local_layout(self, examples: Indices) -> Layout:
        _, rows = self._candidates(int(examples[0]))
        nothing = self._arrays[0].size + self._arrays[1].size + rows
        sources = np.column_stack([nothing, np.add.outer(rows * self._labels, np.arange(self._labels))])
        choice = Choice(np.arange(len(rows) + 1), self._labels + 1)
        return Layout(choice, sources.ravel(), examples.repeat(len(rows)))

    def _output(self, example: int, cells: tuple[Indices, ...]) -> list[tuple[int, int, int]]:
        starts, widths, labels = cells
        positions = np.flatnonzero(self._mask[example])
        ends = positions[positions.searchsorted(starts) + widths] + 1
        return list(zip(starts.tolist(), ends.tolist(), labels.tolist(), strict=True))

    def _batch_of(self, outputs: list[Any]) -> list[Any]:
        return outputs

    def _compatible(self, annotation: Any) -> list[Mask]:
        annotated = list(annotation) if self._batched else [annotation]
        if len(annotated) != len(self._mask):
            raise InputError(f"there are {len(self._mask)} examples, but segments for {len(annotated)}")
        is_gold, is_free = (np.zeros(self._arrays[0].shape, np.bool_) for _ in range(2))
        widths = self._arrays[0].shape[2]
        for example, (segments, mask) in enumerate(zip(annotated, self._mask, strict=True)):
            covers = np.zeros(len(mask), np.int64)
            for start, end, label in (map(int, segment) for segment in segments if segment[0] >= 0):
                width = mask[start:end].sum()
                if not (0 < width <= widths and end <= len(mask) and mask[start] and label < self._labels):
                    raise InputError(
                        f"the scores have no segment from {start} to {end} with the label {label}"
                    )
                is_gold[example, start, width - 1, label if label >= 0 else slice(None)] = True
                covers[start:end] += 1
            if covers.max(initial=0) > 1:
                raise InputError(f"the segments of example {example} overlap")
            covered = np.append(0, np.pad(covers[mask], (0, widths)).cumsum())
            starts = np.arange(mask.sum())[:, None]
            is_free[example, mask] = (covered[starts + np.arange(1, widths + 1)] == covered[starts])[
                ..., None
            ]
        return [is_gold | is_free, np.ones(self._arrays[1].shape, np.bool_), np.asarray(~is_gold.any(3))]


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
