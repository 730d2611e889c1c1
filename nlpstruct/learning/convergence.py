"""Running a dual solver until its duality gap is small."""

import logging

import numpy as np

from nlpstruct.learning.dual import MaxMargin
from nlpstruct.learning.state import State

logger = logging.getLogger(__name__)

_CYCLE = 4
"""One epoch in this many visits every example, so that no estimate of a gap grows stale."""
_LATENT_EPOCHS = 12
"""Latent variables are updated in this many epochs. After that the solver would chase a moving target."""


class ConvergingLearner:
    """A `Learner` that minimises the objective itself, and so has no use for dev scores.

    Two things make it faster than plain epochs. It visits each example in proportion to its share of the gap
    (gap sampling; Osokin et al., 2016). And it averages only the weights since the last measurement of the
    gap, because the early ones are far from the optimum.
    """

    def __init__(self, solver: MaxMargin, tolerance: float, seed: int, title: str) -> None:
        self._solver, self._tolerance, self._seed, self._title = solver, tolerance, seed, title
        self._order = np.zeros(0, np.int64)

    def start_epoch(self, epoch: int) -> None:
        self._solver.holds_latent = epoch >= _LATENT_EPOCHS
        if epoch > 0:
            self._solver.between_epochs()
        if _measures_after(epoch):
            self._solver.restart_average()
        random, gaps = np.random.default_rng([self._seed, epoch]), self._solver.block_gaps
        visits = np.arange(len(gaps))
        if epoch % _CYCLE and gaps.any():
            # Systematic sampling gives each example its expected number of visits, rounded up or down.
            totals = gaps.cumsum()
            visits = np.searchsorted(totals, (visits + random.random()) / len(gaps) * totals[-1])
        self._order = random.permutation(visits)

    def batches(self, epoch: int) -> list[int]:
        return list(self._order.tolist())

    def update(self, batch: int) -> None:
        self._solver.learn(batch)

    def has_converged(self, epochs: int) -> bool:
        if not _measures_after(epochs):
            return False
        gap = self._solver.gap(self._solver.average())
        logger.info("%s, epoch %d: the duality gap is %.2f%%", self._title, epochs, 100 * gap)
        return gap <= self._tolerance

    def evaluate(self) -> dict[str, float]:
        return {}

    def weights(self) -> State:
        return {"weights": self._solver.average()}

    def state(self) -> State:
        return self._solver.state() | {"order": self._order, "holds latent": self._solver.holds_latent}

    def restore(self, state: State) -> None:
        self._solver.restore(state)
        self._order = state["order"]
        self._solver.holds_latent = state["holds latent"]


def _measures_after(epochs: int) -> bool:
    """Measuring costs nearly an epoch, so it comes every 4 epochs up to 32, every 8 up to 64, and so on."""
    return epochs % max(_CYCLE, 1 << epochs.bit_length() >> 3) == 0
