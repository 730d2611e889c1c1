"""What counts as a mistake: local learning and inference-based training.

Both are from Punyakanok, Roth, Yih and Zimak, "Learning and Inference over Constrained Output" (2005).
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ..arrays import Indices, Mask, Scores
from ..errors import Infeasible
from ..scoring import Problem

_FORBIDDEN = np.float32(-np.inf)


class Direction(NamedTuple):
    """The way to move the weights: Σ amounts[i]·features(parts[i])."""

    parts: Indices
    amounts: Scores


class Objective(ABC):
    """A perceptron's loss on one example: the rival's score, with its cost, less the truth's.

    The truth is the best answer that is compatible with the annotation. `cost` is added to every other
    part while the rival is chosen, so that the truth must win by a margin; at 0 only errors count.
    """

    def __init__(self, cost: float = 0.0) -> None:
        self.cost = np.float32(cost)

    @abstractmethod
    def answer(self, problem: Problem, scores: Scores) -> Indices:
        """What the learner is held to."""

    def make_reachable(self, problem: Problem) -> bool:
        """If no answer agrees with the annotation, accept the nearest one too. Says whether it had to."""
        compatible = annotation_of(problem)
        misses = np.where(compatible, np.float32(0), np.float32(-1))
        try:
            nearest = self.answer(problem, prune(problem, misses))
        except Infeasible:
            problem.allowed = None
            nearest = self.answer(problem, misses)
        reachable = bool(compatible[nearest].all())
        compatible[nearest] = True
        return not reachable

    def direction(self, problem: Problem, scores: Scores) -> Direction | None:
        """features(truth) - features(rival), or None if the rival is right."""
        compatible = annotation_of(problem)
        scores = prune(problem, scores)
        augmented: Scores = np.add(scores, self.cost * ~compatible) if self.cost else scores
        rival = self.answer(problem, augmented)
        if compatible[rival].all():
            return None
        truth = self.answer(problem, np.where(compatible, scores, _FORBIDDEN))
        counts = np.bincount(truth, minlength=len(scores))
        np.subtract.at(counts, rival, 1)
        parts = np.flatnonzero(counts)
        return Direction(parts, counts[parts].astype(np.float32))


class Local(Objective):
    """A multiclass perceptron for each local decision. It never sees the constraints or the decoder."""

    def answer(self, problem: Problem, scores: Scores) -> Indices:
        return problem.structure.best_locally(scores)


class InferenceBased(Objective):
    """The structured perceptron (Collins, 2002): its mistakes are those of the best legal output."""

    def answer(self, problem: Problem, scores: Scores) -> Indices:
        return problem.structure.best(scores)


OBJECTIVES: dict[str, type[Objective]] = {"local": Local, "ibt": InferenceBased}


def prune(problem: Problem, scores: Scores) -> Scores:
    return scores if problem.allowed is None else np.where(problem.allowed, scores, _FORBIDDEN)


def annotation_of(problem: Problem) -> Mask:
    if problem.compatible is None:
        raise ValueError("a problem without annotation cannot teach")
    return problem.compatible
