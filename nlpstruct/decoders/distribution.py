"""What all decoders share: one example or a padded batch, laid out as the parts of a structure."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from nlpstruct.arrays import Indices, Mask, Reals
from nlpstruct.decoders import losses
from nlpstruct.decoders.inputs import checked_mask, checked_scores, real_array
from nlpstruct.decoders.sampling import draw
from nlpstruct.errors import Infeasible, InputError, UsageError
from nlpstruct.structures import Choice, Structure
from nlpstruct.structures.search import k_best

_Result = TypeVar("_Result")

FORBIDDEN, ZERO = -2, -1
"""The sources of the parts for which the user gives no score."""


class Layout(NamedTuple):
    """A structure for some examples.

    Attributes:
        sources: for each part, the position of its score among the flattened arrays, `FORBIDDEN` or `ZERO`.
        examples: the example of each member.
    """

    structure: Structure
    sources: Indices
    examples: Indices


class Loss(NamedTuple):
    """A loss, or one for each example, and its gradients: for the scores, and then for any transitions."""

    value: Any
    gradients: tuple[Reals, ...]


class Distribution(ABC):
    """The distribution p(y) ∝ exp(score(y)) over the outputs of one example, or of each in a batch.

    An annotation has the form of an output, with a negative number wherever it is unknown.
    """

    _takes_batches = True
    """Whether one structure can hold several examples."""

    def __init__(
        self,
        scores: ArrayLike,
        lengths: ArrayLike | None,
        mask: ArrayLike | None,
        name: str,
        axes: tuple[str, ...],
    ) -> None:
        array = real_array(scores, name)
        self._batched = array.ndim == len(axes) + 1
        if not self._batched:
            if array.ndim != len(axes):
                raise InputError(
                    f"{name} must have the shape ({', '.join(axes)}), or a batch axis before that; "
                    f"it has the shape {array.shape}"
                )
            array = array[None]
        self._name, self._arrays = name, [array]
        self._mask = checked_mask(lengths, mask, *array.shape[:2])

    @abstractmethod
    def _layout(self, examples: Indices) -> Layout: ...

    @abstractmethod
    def _output(self, example: int, cells: tuple[Indices, ...]) -> Any:
        """Return the output that users get, given the cells of the example's scores that it uses."""

    @abstractmethod
    def _compatible(self, annotation: Any) -> list[Mask]:
        """Return the cells that agree with an annotation, for the first arrays. All others do."""

    def best(self, inference: bool = True) -> Any:
        """Return the highest-scoring output. Raise `Infeasible` if -inf forbids them all.

        Without `inference`, each decision is made alone, so the output may be illegal.
        """
        chosen = self._map(
            lambda layout, scores: layout.sources[layout.structure.best(scores)], not inference
        )
        cells = self._cells(np.concatenate([np.zeros(0, np.int64), *chosen]))
        bounds = np.searchsorted(cells[0], np.arange(len(self._mask) + 1)).tolist()
        outputs = [
            self._output(example, tuple(axis[bounds[example] : bounds[example + 1]] for axis in cells[1:]))
            for example in range(len(self._mask))
        ]
        return self._batch_of(outputs) if self._batched else outputs[0]

    def k_best(self, k: int) -> list[Any]:
        """Return up to k pairs of an output and its score, best first. A batch gets a list of such lists."""
        _require_count("k", k)

        def search(layout: Layout, scores: Any) -> list[tuple[Any, float]]:
            return [(self._of(layout, parts), score) for parts, score in k_best(layout.structure, scores, k)]

        lists = self._map(search, one_by_one=True)
        return lists if self._batched else lists[0]

    def sample(self, count: int, seed: int | np.random.Generator | None = None) -> list[Any]:
        """Return a list of independent, exact samples. A batch gets a list of such lists."""
        _require_count("count", count)
        random = np.random.default_rng(seed)

        def sample(layout: Layout, scores: Any) -> list[Any]:
            return [self._of(layout, parts) for parts in draw(layout.structure, scores, count, random)]

        lists = self._map(sample, one_by_one=True)
        return lists if self._batched else lists[0]

    def log_partition(self) -> Any:
        """Return log Σ exp(score(y)) over all outputs: a float, or for a batch an array."""
        return self._for_user(self._sums[0])

    def marginals(self) -> Reals:
        """Return the probability of each part, in the shape of the scores. Padding gets 0."""
        marginals: Reals = self._for_user(self._sums[1][0])
        return marginals

    def entropy(self) -> Any:
        """Return the entropy in nats: a float, or for a batch an array."""
        entropy = self._sums[0].copy()
        for array, marginals in zip(self._arrays, self._sums[1], strict=True):
            entropy -= (np.where(marginals > 0, array, 0) * marginals).sum(tuple(range(1, array.ndim)))
        return self._for_user(np.maximum(entropy, 0))

    def given(self, annotation: Any) -> Self:
        """Return the distribution over the outputs that agree with an annotation."""
        conditioned = copy.copy(self)
        for cached in ("_values", "_sums"):
            vars(conditioned).pop(cached, None)
        masked = np.where(self._compatible(annotation)[0], self._arrays[0], -np.inf)
        conditioned._arrays = [masked, *self._arrays[1:]]
        return conditioned

    def loss(self, annotation: Any, trainer: str = "crf", margin: float = 1.0) -> Loss:
        """Return the loss on an annotation, which may be partial, and its gradients.

        Args:
            annotation: the gold output. If it is illegal, the nearest legal one counts, with a warning.
            trainer: crf for the negative log-likelihood, m3n for the structured hinge loss, ibt for that of
                the perceptron, or local for the negative log-likelihood of each decision alone.
            margin: for m3n, the cost of each wrong decision.
        """
        losses.check_trainer(trainer, margin)
        masks = self._compatible(annotation)
        compatible = np.ones(len(self._values), np.bool_)
        compatible[: sum(mask.size for mask in masks)] = np.concatenate([mask.ravel() for mask in masks])

        def loss(layout: Layout, scores: Any) -> tuple[Reals, Reals]:
            return losses.loss(layout.structure, scores, compatible[layout.sources], trainer, margin)

        values, gradients = self._gathered(loss, is_local=trainer == "local")
        return Loss(self._for_user(values), tuple(map(self._for_user, gradients[:2])))

    @cached_property
    def _values(self) -> Reals:
        return np.concatenate([*(array.ravel() for array in self._arrays), [-np.inf, 0]])

    @cached_property
    def _sums(self) -> tuple[Reals, list[Reals]]:
        return self._gathered(lambda layout, scores: layout.structure.marginals(scores))

    def _gathered(
        self, function: Callable[[Layout, Any], tuple[Reals, Reals]], is_local: bool = False
    ) -> tuple[Reals, list[Reals]]:
        """Return a function's value for each example, and its amount for each cell of each array."""
        values, amounts = np.zeros(len(self._mask)), np.zeros(len(self._values))
        for layout, (totals, own) in self._map(lambda *problem: (problem[0], function(*problem)), is_local):
            np.add.at(values, layout.examples, totals)
            amounts[layout.sources] = own
        pieces = np.split(amounts, np.cumsum([array.size for array in self._arrays]))
        return values, [
            piece.reshape(array.shape) for piece, array in zip(pieces, self._arrays, strict=False)
        ]

    def _local_layout(self, examples: Indices) -> Layout:
        """Return a structure in which each local decision is a member, and is free of the others."""
        structure, sources, _ = self._layout(examples)
        _, ends = structure.groups()
        owners = examples.repeat(np.diff(structure.offsets))
        return Layout(Choice(np.append(0, ends), 1), sources[: ends.max(initial=0)], owners)

    def _map(
        self, function: Callable[[Layout, Any], _Result], is_local: bool = False, one_by_one: bool = False
    ) -> list[_Result]:
        """Call a function on the batch's problem, or on each example's. An error names the example."""

        def call(examples: Indices) -> _Result:
            layout = self._local_layout(examples) if is_local else self._layout(examples)
            layout.structure.precision = np.float64
            return function(layout, self._scores_of(layout))

        everything = np.arange(len(self._mask))
        if len(everything) > 1 and self._takes_batches and not one_by_one:
            with suppress(Infeasible, InputError):
                return [call(everything)]
        results = []
        for example in everything:
            place = f"example {example} of the batch: " if self._batched else ""
            try:
                results.append(call(everything[example : example + 1]))
            except Infeasible:
                raise Infeasible(f"{place}every output has a score of -inf") from None
            except InputError as error:
                raise InputError(place + error.cause) from None
        return results

    def _scores_of(self, layout: Layout) -> Reals:
        return checked_scores(self._values[layout.sources], self._name)

    def _cells(self, sources: Indices) -> tuple[Indices, ...]:
        scores = self._arrays[0]
        own = np.sort(sources[(sources >= 0) & (sources < scores.size)])
        return np.unravel_index(own, np.maximum(scores.shape, 1).tolist())

    def _of(self, layout: Layout, parts: Indices) -> Any:
        return self._output(int(layout.examples[0]), self._cells(layout.sources[parts])[1:])

    def _at_positions(self, example: int, positions: Indices, values: Indices) -> Indices:
        """Return a row that reaches to the example's last position, with -1 where it has no value."""
        row = np.full(np.flatnonzero(self._mask[example]).max(initial=-1) + 1, -1)
        row[positions] = values
        return row

    def _batch_of(self, outputs: list[Any]) -> Any:
        padded = np.full(self._mask.shape, -1)
        for row, output in zip(padded, outputs, strict=True):
            row[: len(output)] = output
        return padded

    def _for_user(self, array: Reals) -> Any:
        if self._batched:
            return array.copy()
        return array[0].copy() if array.ndim > 1 else float(array[0])

    def _choices(self, annotation: ArrayLike, name: str, count: int, read: Mask | None = None) -> Mask:
        """Return which of `count` options agree with the annotation at each position of each example."""
        gold = np.asarray(annotation)
        shape = self._mask.shape if self._batched else self._mask.shape[1:]
        if gold.shape != shape or (gold.size and gold.dtype.kind not in "iu"):
            raise InputError(
                f"{name} must be whole numbers of shape {shape}, not {gold.dtype} of {gold.shape}"
            )
        gold = np.where(self._mask if read is None else read, gold.astype(np.int64), -1)
        if gold.max(initial=-1) >= count:
            raise InputError(f"{name} must be below {count}, or negative if unknown, but one is {gold.max()}")
        agrees: Mask = (gold[..., None] == np.arange(count)) | (gold[..., None] < 0)
        return agrees


def _require_count(name: str, count: int) -> None:
    if not isinstance(count, Integral) or count < 1:
        raise UsageError(f"{name} must be a whole number of at least 1, not {count!r}")
