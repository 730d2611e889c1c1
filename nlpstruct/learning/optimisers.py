"""How weights move down an objective's slope."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Scores
from nlpstruct.learning.objectives import Objective
from nlpstruct.learning.state import State
from nlpstruct.scoring import Problem, Trainable


class Optimiser(ABC):
    """Moves a scorer's weights, one example at a time, and keeps their mean (Freund and Schapire, 1999).

    With step d at example t, counted from 0, the mean over T examples is w - Σ t·d / T.
    """

    def __init__(self, scorer: Trainable, objective: Objective) -> None:
        self.scorer = scorer
        self.objective = objective
        self._timed_steps = np.zeros(len(scorer.weights), np.float32)
        self._seen = 0

    @abstractmethod
    def _learn(self, problem: Problem) -> None:
        """Take one example's step."""

    def learn(self, problem: Problem) -> None:
        self._learn(problem)
        self._seen += 1

    def between_epochs(self) -> None:  # noqa: B027
        """Whatever touches every weight."""

    def gap(self, problems: Sequence[Problem], weights: Scores) -> float | None:
        """If there is a certificate: the most by which the objective could still fall, as a share of it."""
        return None

    def state(self, problems: Sequence[Problem]) -> State:
        """All that learning from these problems has changed. The arrays are not copies."""
        own = {"weights": self.scorer.weights, "timed steps": self._timed_steps, "seen": self._seen}
        return self.objective.state(problems) | own

    def restore(self, problems: Sequence[Problem], state: State) -> None:
        """Bring a new optimiser to a `state`. The problems are posed alike, and come in the same order."""
        self.objective.restore(problems, state)
        self.scorer.weights[:] = state["weights"]
        self._timed_steps, self._seen = state["timed steps"], state["seen"]

    def move(self, where: Indices | slice, steps: Any) -> None:
        self.scorer.weights[where] += steps
        self._timed_steps[where] += self._seen * steps

    def average(self) -> Scores:
        mean: Scores = np.subtract(self.scorer.weights, self._timed_steps / max(self._seen, 1))
        return mean

    def restart_average(self) -> None:
        self._timed_steps[:], self._seen = 0, 0


class Perceptron(Optimiser):
    """Unit steps."""

    def _learn(self, problem: Problem) -> None:
        if direction := self.objective.direction(problem, self.scorer.score(problem)):
            self.move(*self.scorer.gradient(problem, *direction))


class AdaGrad(Optimiser):
    """Minimises ½‖w - w₀‖² + C·Σ loss, with a step size for each weight (Duchi, Hazan and Singer, 2011).

    The prior is Gaussian with variance C, around the starting weights w₀. Its proximal step touches every
    weight, so it is taken once an epoch.
    """

    RATE = 0.1
    _FIRST_SQUARES = 0.1

    def __init__(self, scorer: Trainable, objective: Objective, c: float) -> None:
        super().__init__(scorer, objective)
        self._c = c
        self._start = scorer.weights.copy()
        self._squares = np.full(len(scorer.weights), self._FIRST_SQUARES, np.float32)

    def _learn(self, problem: Problem) -> None:
        if direction := self.objective.direction(problem, self.scorer.score(problem)):
            where, slope = self.scorer.gradient(problem, *direction)
            self._squares[where] = squares = self._squares[where] + slope * slope
            self.move(where, self.RATE * slope / np.sqrt(squares))

    def state(self, problems: Sequence[Problem]) -> State:
        return super().state(problems) | {"squares": self._squares}

    def restore(self, problems: Sequence[Problem], state: State) -> None:
        super().restore(problems, state)
        self._squares = state["squares"]

    def between_epochs(self) -> None:
        pull = self.RATE / (self._c * np.sqrt(self._squares))
        self.move(slice(None), (self._start - self.scorer.weights) * pull / (1 + pull))
