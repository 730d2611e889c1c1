"""The epoch loop of all training: dev scores, early stopping, checkpoints and progress."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Any, Protocol, TypeVar

from nlpstruct.learning.state import Checkpoint, State, nested, unnested

_Item = TypeVar("_Item")
logger = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 240.0
"""The time between checkpoints within an epoch."""


class Track(Protocol):
    """Iterates over items, and may show a progress bar."""

    def __call__(self, items: Sequence[_Item], title: str) -> Iterable[_Item]: ...


def untracked(items: Sequence[_Item], title: str) -> Iterable[_Item]:
    return items


class Learner(Protocol):
    """A model in training, with its data and its optimiser."""

    def batches(self, epoch: int) -> Sequence[Any]:
        """Return the batches of an epoch, counted from 0. A resumed run must get the same ones."""

    def start_epoch(self, epoch: int) -> None:
        """Prepare for the first update of an epoch."""

    def update(self, batch: Any) -> None:
        """Take one optimisation step."""

    def evaluate(self) -> dict[str, float]:
        """Return the dev scores, whose mean decides early stopping. Without dev data there are none."""

    def weights(self) -> State:
        """Return a copy of the weights that `evaluate` scored."""

    def state(self) -> State:
        """Return all that the updates have changed. The arrays need not be copies."""

    def restore(self, state: State) -> None: ...


@dataclass
class Progress:
    """How far training has come.

    Attributes:
        epochs: the number of finished epochs.
        batches: the number of finished batches of the next epoch.
        best_epoch, best_scores: the best epoch, counted from 1, and its dev scores.
        seconds: the processor time of all updates so far.
        converged: whether the learner has reached its tolerance.
    """

    epochs: int = 0
    batches: int = 0
    best_epoch: int = 0
    best_scores: dict[str, float] = field(default_factory=dict)
    seconds: float = 0.0
    converged: bool = False


def run_epochs(
    learner: Learner,
    *,
    epochs: int,
    patience: int,
    track: Track,
    title: str,
    checkpoint: Checkpoint | None,
    has_converged: Callable[[int], bool] | None = None,
    warm_up: int = 0,
) -> tuple[Progress, State]:
    """Train, and return the weights of the best epoch, which without dev data is the last.

    Training also ends once `has_converged` holds for the number of finished epochs. Neither that nor
    `patience` counts the first `warm_up` epochs.
    A call that finds a state in `checkpoint` resumes from it, and reaches the same result.
    """
    progress, best_weights = _resume(learner, checkpoint, title)

    def save(checkpoint: Checkpoint) -> None:
        state = nested("learner", learner.state()) | nested("best", best_weights)
        checkpoint.save(state | {"progress": asdict(progress)})

    while (
        progress.epochs < epochs
        and progress.epochs - max(progress.best_epoch, warm_up) < patience
        and not progress.converged
    ):
        epoch_title = f"{title}, epoch {progress.epochs + 1}"
        started, saved_at = time.process_time() - progress.seconds, time.monotonic()
        if progress.batches == 0:
            learner.start_epoch(progress.epochs)
        batches = learner.batches(progress.epochs)
        for batch in track(batches[progress.batches :], epoch_title):
            learner.update(batch)
            progress.batches += 1
            if checkpoint and time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                progress.seconds = time.process_time() - started
                save(checkpoint)
                logger.info("%s: saved at batch %d of %d", epoch_title, progress.batches, len(batches))
                saved_at = time.monotonic()
        progress.seconds = time.process_time() - started
        progress.epochs += 1
        progress.batches = 0
        if has_converged is not None and progress.epochs > warm_up:
            progress.converged = has_converged(progress.epochs)
        scores = learner.evaluate()
        if not scores:
            progress.best_epoch = progress.epochs
        # A tie goes to the later epoch, since on a small dev set the longer average is the safer one.
        elif not progress.best_scores or fmean(scores.values()) >= fmean(progress.best_scores.values()):
            progress.best_epoch, progress.best_scores = progress.epochs, scores
            best_weights = learner.weights()
        if checkpoint:
            save(checkpoint)
        if scores:
            listed = ", ".join(f"{name} {score:.2f}".strip() for name, score in scores.items())
            logger.info("%s: %s on dev", epoch_title, listed)
    return progress, best_weights or learner.weights()


def _resume(learner: Learner, checkpoint: Checkpoint | None, title: str) -> tuple[Progress, State]:
    state = checkpoint.load() if checkpoint else None
    if state is None:
        return Progress(), {}
    learner.restore(unnested("learner", state))
    progress = Progress(**state["progress"])
    if progress.batches:
        logger.info("%s: resuming in epoch %d, at batch %d", title, progress.epochs + 1, progress.batches)
    else:
        logger.info("%s: resuming after epoch %d", title, progress.epochs)
    return progress, unnested("best", state)
