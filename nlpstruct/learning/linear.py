"""Training a linear scorer on problems that are built in advance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from nlpstruct.learning.convergence import ConvergingLearner
from nlpstruct.learning.dual import MaxMargin
from nlpstruct.learning.loop import Track, run_epochs, untracked
from nlpstruct.learning.optimisers import AdaGrad, Optimiser
from nlpstruct.learning.settings import Settings
from nlpstruct.learning.state import Checkpoint, State
from nlpstruct.scoring import Problem, Trainable

_Trainable = TypeVar("_Trainable", bound=Trainable)
_Scorer = TypeVar("_Scorer")


@dataclass(frozen=True)
class Outcome(Generic[_Scorer]):
    """The result of training one step.

    Attributes:
        scorer, epochs, dev_score: the averaged weights of the best epoch, its number and its dev score.
        unreachable: the number of examples whose annotation breaks the constraints.
        seconds: the mean processor time of an epoch, without evaluation.
        gap: for the dual solvers, the duality gap of these weights, as a share of the objective.
    """

    scorer: _Scorer
    epochs: int
    dev_score: float | None
    unreachable: int = 0
    seconds: float = 0.0
    gap: float | None = None


def fit(
    scorer: _Trainable,
    problems: Sequence[Problem],
    settings: Settings,
    measure: Callable[[_Trainable], float] | None = None,
    track: Track = untracked,
    title: str = "training",
    checkpoint: Checkpoint | None = None,
    rate: float = AdaGrad.RATE,
) -> Outcome[_Trainable]:
    """Train on annotated problems, starting from the scorer's weights.

    `measure` gives the dev score, and `rate` is the learning rate of the trainers that maximise likelihood.
    """
    optimiser = settings.optimiser(scorer.with_weights(scorer.weights.copy()), problems, rate)
    converging = None
    if settings.tolerance is not None and isinstance(optimiser, MaxMargin):
        converging = ConvergingLearner(optimiser, settings.tolerance, settings.seed, title)
    progress, best = run_epochs(
        converging or _LinearLearner(optimiser, settings.seed, measure),
        epochs=settings.epochs,
        patience=settings.patience,
        track=track,
        title=title,
        checkpoint=checkpoint,
        has_converged=None if converging is None else converging.has_converged,
        warm_up=settings.prior_epochs or 0,
    )
    dev_score = progress.best_scores.get("")
    if converging and measure:
        dev_score = float(measure(scorer.with_weights(best["weights"].copy())))
    return Outcome(
        scorer.with_weights(best["weights"]),
        progress.best_epoch,
        dev_score,
        unreachable=sum(not example.reachable for example in optimiser.examples),
        seconds=progress.seconds / progress.epochs,
        gap=optimiser.gap(best["weights"]),
    )


class _LinearLearner:
    """A `Learner` whose batches are the numbers of the optimiser's examples, shuffled in each epoch."""

    def __init__(self, optimiser: Optimiser, seed: int, measure: Callable[..., float] | None) -> None:
        self._optimiser, self._measure = optimiser, measure
        self._random = np.random.default_rng(seed)
        self._epochs_drawn = 0
        self._order: list[int] = []

    def batches(self, epoch: int) -> list[int]:
        # A resumed run first draws the orders of the epochs that it skips.
        while self._epochs_drawn <= epoch:
            self._order = self._random.permutation(len(self._optimiser.examples)).tolist()
            self._epochs_drawn += 1
        return self._order

    def start_epoch(self, epoch: int) -> None:
        if epoch > 0:
            self._optimiser.between_epochs()

    def update(self, batch: int) -> None:
        self._optimiser.learn(batch)

    def evaluate(self) -> dict[str, float]:
        if self._measure is None:
            return {}
        return {"": float(self._measure(self._optimiser.scorer.with_weights(self._optimiser.average())))}

    def weights(self) -> State:
        return {"weights": self._optimiser.average()}

    def state(self) -> State:
        return self._optimiser.state()

    def restore(self, state: State) -> None:
        self._optimiser.restore(state)
