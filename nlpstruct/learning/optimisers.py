"""Online optimisers with weight averaging: the perceptron and AdaGrad."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Scores
from nlpstruct.learning.objectives import Objective
from nlpstruct.learning.state import State
from nlpstruct.scoring import Problem, Trainable


class Optimiser(ABC):
    """Updates a scorer's weights one example at a time, and averages them (Freund and Schapire, 1999).

    With the step d at update t, counted from 0, the mean over T updates is w - Σ t·d / T.
    """

    def __init__(self, scorer: Trainable, objective: Objective, problems: Sequence[Problem]) -> None:
        self.scorer = scorer
        self.objective = objective
        self.examples = [objective.prepare(problem) for problem in problems]
        self._weighted_steps = np.zeros(len(scorer.weights), np.float32)
        self._updates = 0

    @abstractmethod
    def _update(self, number: int) -> None:
        """Change the weights for the example with this number."""

    def learn(self, number: int) -> None:
        self._update(number)
        self._updates += 1

    def between_epochs(self) -> None:  # noqa: B027
        """Apply dense updates, such as regularisation."""

    def gap(self, weights: Scores) -> float | None:
        """Return the relative duality gap of these weights, if the optimiser works in the dual."""
        return None

    def state(self) -> State:
        """Return all that learning has changed. The arrays are not copies."""
        return {
            "weights": self.scorer.weights,
            "weighted steps": self._weighted_steps,
            "updates": self._updates,
            "random": self.objective.random.bit_generator.state,
            "visited": np.array([example.visited for example in self.examples], np.bool_),
        }

    def restore(self, state: State) -> None:
        """Bring a new optimiser, with the same problems in the same order, to a saved state."""
        self.scorer.weights[:] = state["weights"]
        self._weighted_steps, self._updates = state["weighted steps"], state["updates"]
        self.objective.random.bit_generator.state = state["random"]
        for example, visited in zip(self.examples, state["visited"].tolist(), strict=True):
            example.visited = visited

    def move(self, indices: Indices | slice, steps: Any) -> None:
        self.scorer.weights[indices] += steps
        self._weighted_steps[indices] += self._updates * steps

    def average(self) -> Scores:
        mean: Scores = np.subtract(self.scorer.weights, self._weighted_steps / max(self._updates, 1))
        return mean

    def restart_average(self) -> None:
        self._weighted_steps[:] = 0
        self._updates = 0


class Perceptron(Optimiser):
    """Takes steps of size 1."""

    def _update(self, number: int) -> None:
        example = self.examples[number]
        if direction := self.objective.direction(example, self.scorer.score(example.problem)):
            self.move(*self.scorer.gradient(example.problem, *direction))


class AdaGrad(Optimiser):
    """Minimises ½‖w - w₀‖² + C·Σ loss, with a step size for each weight (Duchi, Hazan and Singer, 2011).

    The prior is Gaussian with variance C, around the initial weights w₀. Its proximal step is dense, so it
    is taken once an epoch.
    """

    RATE = 0.1
    INITIAL_SQUARES = 0.1

    def __init__(
        self, scorer: Trainable, objective: Objective, problems: Sequence[Problem], c: float, rate: float
    ) -> None:
        super().__init__(scorer, objective, problems)
        self._c, self._rate = c, rate
        self._initial = scorer.weights.copy()
        self._squares = np.full(len(scorer.weights), self.INITIAL_SQUARES, np.float32)

    def _update(self, number: int) -> None:
        example = self.examples[number]
        if direction := self.objective.direction(example, self.scorer.score(example.problem)):
            indices, gradient = self.scorer.gradient(example.problem, *direction)
            self._squares[indices] = squares = self._squares[indices] + gradient * gradient
            self.move(indices, self._rate * gradient / np.sqrt(squares))

    def state(self) -> State:
        return super().state() | {"squares": self._squares}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._squares = state["squares"]

    def between_epochs(self) -> None:
        shrinkage = self._rate / (self._c * np.sqrt(self._squares))
        self.move(slice(None), (self._initial - self.scorer.weights) * shrinkage / (1 + shrinkage))
