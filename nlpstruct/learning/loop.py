"""The one training loop: shuffling, averaging, dev scores, early stopping, checkpoints and progress."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Generic, Protocol, TypeVar

import numpy as np

from nlpstruct.arrays import Scores
from nlpstruct.learning.settings import Settings
from nlpstruct.learning.state import Checkpoint
from nlpstruct.scoring import Problem, Trainable

_Item = TypeVar("_Item")
_Scorer = TypeVar("_Scorer", bound=Trainable)
_Kept = TypeVar("_Kept")
logger = logging.getLogger(__name__)


class Track(Protocol):
    """Passes items through, and may show how far the work has come."""

    def __call__(self, items: Sequence[_Item], title: str) -> Iterable[_Item]: ...


def untracked(items: Sequence[_Item], title: str) -> Iterable[_Item]:
    return items


@dataclass(frozen=True)
class Outcome(Generic[_Kept]):
    """The averaged weights of the best epoch, which is the last one if there was no dev data.

    Attributes:
        unreachable: the number of examples whose annotation breaks the constraints.
        seconds: the mean time of an epoch, without its dev score.
        gap: for the dual solvers, the duality gap of these weights, as a share of the objective.
    """

    scorer: _Kept
    epochs: int
    dev_score: float | None
    unreachable: int
    seconds: float
    gap: float | None


@dataclass
class _Progress:
    """How many epochs are `done`, the number and dev score of the best, and what each took."""

    done: int = 0
    best: int = 0
    score: float | None = None
    seconds: list[float] = field(default_factory=list)


def fit(
    scorer: _Scorer,
    problems: Sequence[Problem],
    settings: Settings,
    measure: Callable[[_Scorer], float] | None = None,
    track: Track = untracked,
    title: str = "training",
    checkpoint: Checkpoint | None = None,
) -> Outcome[_Scorer]:
    """Learn from annotated problems, starting from the scorer's weights. `measure` gives the dev score.

    Each epoch is saved to `checkpoint`. A call that finds one there goes on from it, to the same result.
    """
    optimiser = settings.optimiser(scorer.with_weights(scorer.weights.copy()))
    unreachable = sum(optimiser.objective.prepare(problem) for problem in problems)
    random = np.random.default_rng(settings.seed)
    progress = _Progress()
    kept: Scores | None = None
    if checkpoint and (state := checkpoint.load()):
        optimiser.restore(problems, state)
        progress, kept = _Progress(**state["progress"]), state["kept"]
        logger.info("%s: resuming after epoch %d", title, progress.done)
        del state
    for _ in range(progress.done):
        random.permutation(len(problems))
    while progress.done < settings.epochs and progress.done - progress.best < settings.patience:
        started, epoch = time.process_time(), progress.done + 1
        if epoch > 1:
            optimiser.between_epochs()
        for problem in track(
            [problems[i] for i in random.permutation(len(problems))], f"{title}, epoch {epoch}"
        ):
            optimiser.learn(problem)
        progress.done = epoch
        progress.seconds.append(time.process_time() - started)
        if measure is None:
            progress.best = epoch
        else:
            averaged = optimiser.average()
            score = measure(scorer.with_weights(averaged))
            # A tie goes to the later epoch: on a small dev set, the longer average is the safer one.
            if progress.score is None or score >= progress.score:
                kept, progress.best, progress.score = averaged, epoch, float(score)
        if checkpoint:
            checkpoint.save(optimiser.state(problems) | {"progress": asdict(progress), "kept": kept})
        if measure is not None:
            logger.info("%s, epoch %d: %.2f on dev", title, epoch, score)
    weights = optimiser.average() if kept is None else kept
    return Outcome(
        scorer.with_weights(weights),
        progress.best,
        progress.score,
        unreachable,
        float(np.mean(progress.seconds)),
        optimiser.gap(problems, weights),
    )
