"""How weights move."""

import numpy as np

from ..arrays import Scores
from ..scoring import LinearScorer, Problem
from .objectives import Direction


class AveragedPerceptron:
    """Unit steps, and the mean of the weights after every example (Freund and Schapire, 1999).

    With step d at example t, counted from 0, the mean over T examples is w - Σ t·d / T.
    """

    def __init__(self, scorer: LinearScorer) -> None:
        self._scorer = scorer
        self._timed_steps = np.zeros_like(scorer.weights)
        self._seen = 0

    def step(self, problem: Problem, direction: Direction | None) -> None:
        if direction is not None:
            self._scorer.add(problem, *direction, (self._scorer.weights, 1), (self._timed_steps, self._seen))
        self._seen += 1

    def average(self) -> Scores:
        mean: Scores = np.subtract(self._scorer.weights, self._timed_steps / max(self._seen, 1))
        return mean
