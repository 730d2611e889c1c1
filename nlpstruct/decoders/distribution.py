"""What all decoders share: validating arrays, and handling one example or a padded batch."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from nlpstruct.arrays import Indices, Reals
from nlpstruct.errors import Infeasible, InputError, UsageError
from nlpstruct.structures import Structure
from nlpstruct.structures.search import k_best

_Result = TypeVar("_Result")

LARGEST = 1e12
"""Beside a score of this size, sums lose the digits of ordinary scores."""


def real_array(values: ArrayLike, name: str) -> Reals:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"the rows of {name} differ in length; pad them, and give `lengths`") from None
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    return array.astype(np.float64, copy=False)


def checked_scores(scores: Reals, name: str) -> Reals:
    """Refuse NaN and +inf. A mask such as the lowest float becomes -inf."""
    if not scores.size or np.abs(scores).max() < LARGEST:
        return scores
    if not scores.max() < LARGEST:
        value = scores[~(scores < LARGEST)][0]
        raise InputError(f"{name} holds {value}; a score must be below {LARGEST:g}, and -inf forbids a part")
    return np.where(scores > -LARGEST, scores, -np.inf)


class Distribution(ABC):
    """The distribution p(y) ∝ exp(score(y)) over the outputs of one example, or of each in a batch."""

    def __init__(
        self, scores: ArrayLike, lengths: ArrayLike | None, name: str, axes: tuple[str, ...]
    ) -> None:
        self._name = name
        self._scores = real_array(scores, name)
        self._batched = self._scores.ndim == len(axes) + 1
        if not self._batched:
            if self._scores.ndim != len(axes):
                raise InputError(
                    f"{name} must have the shape ({', '.join(axes)}), or a batch axis before that; "
                    f"it has the shape {self._scores.shape}"
                )
            self._scores = self._scores[None]
        self._lengths = _checked_lengths(lengths, *self._scores.shape[:2])

    @abstractmethod
    def _problem(self, example: int) -> tuple[Structure, Any]:
        """Return an example's structure and its validated scores."""

    @abstractmethod
    def _output(self, structure: Any, parts: Indices) -> Any:
        """Convert an example's parts to the output that users get."""

    @abstractmethod
    def _write_marginals(self, structure: Any, marginals: Reals, out: Reals) -> None:
        """Write an example's marginals into the places of its scores."""

    def best(self) -> Any:
        """Return the highest-scoring output. Raise `Infeasible` if -inf forbids them all."""
        outputs = self._map(lambda structure, scores: self._output(structure, structure.decode(scores)[0]))
        return self._batch_of(outputs) if self._batched else outputs[0]

    def k_best(self, k: int) -> list[Any]:
        """Return up to k pairs of an output and its score, best first. A batch gets a list of such lists."""
        if not isinstance(k, Integral) or k < 1:
            raise UsageError(f"k must be a whole number of at least 1, not {k!r}")

        def search(structure: Structure, scores: Any) -> list[tuple[Any, float]]:
            return [(self._output(structure, parts), score) for parts, score in k_best(structure, scores, k)]

        lists = self._map(search)
        return lists if self._batched else lists[0]

    def log_partition(self) -> Any:
        """Return log Σ exp(score(y)) over all outputs: a float, or for a batch an array."""
        totals = self._map(lambda structure, scores: float(structure.sum_over(scores)[0][0]))
        return np.array(totals) if self._batched else totals[0]

    def marginals(self) -> Reals:
        """Return the probability of each part, in the shape of the scores. Padding gets 0."""
        out = np.zeros(self._scores.shape)
        results = self._map(lambda structure, scores: (structure, structure.sum_over(scores)[1]))
        for (structure, marginals), own in zip(results, out, strict=True):
            self._write_marginals(structure, marginals, own)
        return out if self._batched else out[0]

    def _batch_of(self, outputs: list[Any]) -> Any:
        padded = np.full(self._scores.shape[:2], -1)
        for row, output in zip(padded, outputs, strict=True):
            row[: len(output)] = output
        return padded

    def _map(self, function: Callable[[Structure, Any], _Result]) -> list[_Result]:
        """Call a function on each example's problem, and name the example in any error."""
        results = []
        for example in range(len(self._lengths)):
            try:
                results.append(function(*self._problem(example)))
            except Infeasible:
                raise Infeasible(f"{self._place(example)}every output has a score of -inf") from None
            except InputError as error:
                raise InputError(self._place(example) + error.cause) from None
        return results

    def _place(self, example: int) -> str:
        return f"example {example} of the batch: " if self._batched else ""


def _checked_lengths(lengths: ArrayLike | None, examples: int, longest: int) -> list[int]:
    if lengths is None:
        return [longest] * examples
    array = np.atleast_1d(lengths)
    if array.shape != (examples,) or (examples and array.dtype.kind not in "iu"):
        found = f"an array of {array.dtype} with the shape {array.shape}"
        raise InputError(f"lengths must be one whole number for each of {examples} examples, not {found}")
    listed: list[int] = array.tolist()
    for example, length in enumerate(listed):
        if not 0 <= length <= longest:
            raise InputError(f"lengths[{example}] is {length}, but must be from 0 to {longest}")
    return listed
