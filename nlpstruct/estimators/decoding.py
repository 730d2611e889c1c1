"""Decoding examples with a scorer, with or without inference."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Scores, apply_mask, offsets_of
from nlpstruct.batching import batches
from nlpstruct.errors import Infeasible, InputError
from nlpstruct.estimators.examples import Examples
from nlpstruct.estimators.outputs import OutputSpace
from nlpstruct.learning.objectives import Direction, difference
from nlpstruct.scoring.linear.sparse import SparseProblem, SparseScorer
from nlpstruct.structures import Choice, Hidden, Structure
from nlpstruct.structures.base import groups_of


def build_problem(
    space: OutputSpace, examples: Examples, numbers: Sequence[int], constrained: bool
) -> SparseProblem:
    structure, allowed = space.structure([examples.layouts[number] for number in numbers], constrained)
    return SparseProblem(structure, {}, allowed, rows=examples.rows(numbers))


class Batch:
    """Some examples and their scores.

    Attributes:
        decoder: the examples' structure, or without inference, their local decisions alone.

    With `averages_states`, an output scores its expectation over the hidden states.
    """

    def __init__(
        self,
        space: OutputSpace,
        scorer: SparseScorer,
        examples: Examples,
        numbers: Sequence[int],
        inference: bool,
        averages_states: bool,
    ) -> None:
        self._space = space
        self._layouts = [examples.layouts[number] for number in numbers]
        self._edges = offsets_of(map(space.decisions, self._layouts)).tolist()
        self.problem = build_problem(space, examples, numbers, inference)
        structure, scores = self.problem.structure, scorer.score(self.problem)
        self._state_prior = None
        if averages_states and isinstance(structure, Hidden):
            self._state_prior, scores = structure.prior(scores), structure.averaged_scores(scores)
        self.scores: Scores = apply_mask(self.problem.allowed, scores)
        self.starts, self.ends = self.problem.structure.groups()
        self._bounds = np.concatenate([[0], self.ends])
        self.decoder: Structure = self.problem.structure
        if not inference:
            self.decoder, self.scores = Choice(self._bounds, 1), self.scores[: self._bounds[-1]]

    def choices(self, parts: Indices) -> Indices:
        """Return the choice that an output makes in each local decision."""
        return np.subtract(np.sort(parts[groups_of(parts, self.starts, self.ends) >= 0]), self.starts)

    def labels(self, parts: Indices) -> list[list[Any]]:
        """Return each example's labels in an output."""
        choices = self.choices(parts)
        return [
            self._space.labels(layout, choices[first:end])
            for layout, (first, end) in zip(self._layouts, pairwise(self._edges), strict=True)
        ]

    def difference(self, first: Indices, second: Indices) -> Direction:
        """Return how much more each part counts in the score of one output than in that of another."""
        structure = self.problem.structure
        amounts = difference(first, second, structure.size)
        if self._state_prior is not None and isinstance(structure, Hidden):
            amounts = structure.expected_counts(amounts[: structure.base.size], self._state_prior)
        return Direction.from_dense(amounts)

    def best(self) -> list[list[Any]]:
        return self.labels(self.decoder.best(self.scores))

    def marginals(self, inverse_temperature: float) -> list[Any]:
        marginals = self.decoder.marginals(np.float32(inverse_temperature) * self.scores)[1]
        return [
            self._space.marginals(layout, marginals[self._bounds[first] : self._bounds[end]])
            for layout, (first, end) in zip(self._layouts, pairwise(self._edges), strict=True)
        ]


def batch_numbers(examples: Examples) -> Iterator[list[int]]:
    """Cut the examples into batches of a few thousand rows."""
    sizes = np.diff(examples.offsets).tolist()
    return batches(range(len(examples)), sizes.__getitem__)


def has_output(space: OutputSpace, layout: Any, choices: Indices | None = None) -> bool:
    """Return whether an example has a legal output that makes all the known ones of these choices."""
    structure, allowed = space.structure([layout], constrained=True)
    scores = apply_mask(allowed, np.zeros(structure.size, np.float32))
    try:
        structure.best(
            scores if choices is None else apply_mask(compatible_parts(structure, choices), scores)
        )
    except Infeasible:
        return False
    return True


def compatible_parts(structure: Structure, choices: Indices) -> Any:
    """Return the mask of the parts that agree with the known choices."""
    starts, ends = structure.groups()
    known = choices >= 0
    compatible = np.ones(structure.size, np.bool_)
    compatible[: (ends - starts).sum()] = np.repeat(~known, ends - starts)
    compatible[starts[known] + choices[known]] = True
    return compatible


def infeasible_example(space: OutputSpace, examples: Examples) -> InputError:
    """Return the error that names the first example without any legal output."""
    number = next(n for n, layout in enumerate(examples.layouts) if not has_output(space, layout))
    return InputError(f"X[{number}] has no output that obeys the constraints")
