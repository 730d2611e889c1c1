"""The one training loop: shuffling, averaging, dev scores, early stopping and progress."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from ..errors import UsageError
from ..scoring import Block, LinearScorer, Problem
from .objectives import OBJECTIVES
from .optimisers import AveragedPerceptron

_Item = TypeVar("_Item")
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    """How to train.

    Attributes:
        trainer: a name in `OBJECTIVES`.
        epochs: the most passes over the data.
        patience: stop after this many passes without a better dev score.
        margin: how far the truth must win for each wrong part, in units of one update (the number of
            templates). 0 is the plain perceptron.
        seed: decides the order of the examples.
    """

    trainer: str = "ibt"
    epochs: int = 10
    patience: int = 3
    margin: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        if self.trainer not in OBJECTIVES:
            raise UsageError(f"unknown trainer {self.trainer!r}: choose from {', '.join(OBJECTIVES)}")
        if self.epochs < 1 or self.patience < 1 or self.seed < 0 or not 0 <= self.margin < np.inf:
            raise UsageError("epochs and patience must be at least 1, and margin and seed at least 0")


class Track(Protocol):
    """Passes items through, and may show how far the work has come."""

    def __call__(self, items: Sequence[_Item], title: str) -> Iterable[_Item]: ...


def untracked(items: Sequence[_Item], title: str) -> Iterable[_Item]:
    return items


@dataclass(frozen=True)
class Outcome:
    """The weights of the best epoch, which is the last one if there was no dev data."""

    scorer: LinearScorer
    epochs: int
    dev_score: float | None
    unreachable: int


def fit(
    blocks: Mapping[str, Block],
    problems: Sequence[Problem],
    settings: Settings,
    measure: Callable[[LinearScorer], float] | None = None,
    track: Track = untracked,
    title: str = "training",
) -> Outcome:
    """Learn weights for `blocks` from annotated problems. `measure` scores a model on dev data."""
    scorer = LinearScorer(blocks)
    unit = max(len(block.templates) for block in blocks.values())
    objective = OBJECTIVES[settings.trainer](settings.margin * unit)
    optimiser = AveragedPerceptron(scorer)
    unreachable = sum(objective.make_reachable(problem) for problem in problems)
    random = np.random.default_rng(settings.seed)
    best: Outcome | None = None
    for epoch in range(1, settings.epochs + 1):
        shuffled = [problems[i] for i in random.permutation(len(problems))]
        for problem in track(shuffled, f"{title}, epoch {epoch}"):
            optimiser.step(problem, objective.direction(problem, scorer.score(problem)))
        if measure is None:
            continue
        averaged = LinearScorer(blocks, optimiser.average())
        score = measure(averaged)
        logger.info("%s, epoch %d: %.2f on dev", title, epoch, score)
        # A tie goes to the later epoch: on a small dev set, the longer average is the safer one.
        if best is None or best.dev_score is None or score >= best.dev_score:
            best = Outcome(averaged, epoch, score, unreachable)
        elif epoch - best.epochs >= settings.patience:
            break
    return best or Outcome(LinearScorer(blocks, optimiser.average()), settings.epochs, None, unreachable)
