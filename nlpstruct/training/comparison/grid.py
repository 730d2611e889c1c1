"""The grid of a comparison: methods × sizes × feature sets × seeds."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from nlpstruct.errors import UsageError
from nlpstruct.inference.workers import ExecutorFactory
from nlpstruct.learning import Settings
from nlpstruct.learning.settings import CONVERGING_EPOCHS
from nlpstruct.training.comparison.cells import Cell, is_regularised, load_or_run
from nlpstruct.training.comparison.data import Data
from nlpstruct.training.comparison.methods import grid_points, runs_for, trainer_of
from nlpstruct.training.fitting import check_features

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Row:
    """One method's result for one size, feature set and seed. docs/evaluation.md explains the fields."""

    task: str
    method: str
    hidden: int
    features: str
    size: int
    seed: int
    metric: str
    score: float
    illegal: float
    kappa: float
    local_scores: str
    dev_score: float | None
    epochs: int
    c: float | None
    seconds: float
    weights: int
    bytes: int
    counts: list[list[int]] | None = field(repr=False)
    gap: float | None = None
    details: dict[str, float] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return f"{self.method}, {self.hidden} states" if self.hidden > 1 else self.method


@dataclass(frozen=True)
class Grid:
    """What to compare. A size of None means all the training data, and an empty feature set all groups."""

    methods: Sequence[str]
    sizes: Sequence[int | None]
    features: Sequence[tuple[str, ...]]
    seeds: int
    epochs: int | None
    scores: str
    tune: bool
    hidden: Sequence[int] = (1,)
    prior: str = "laplace"
    tolerance: float | None = None

    def __post_init__(self) -> None:
        if not self.methods:
            raise UsageError("--methods names no method")
        for method in self.methods:
            trainer_of(method)
        for states in self.hidden:  # Validate the settings before any corpus is read.
            Settings(prior=self.prior, scores=self.scores, hidden=states, tolerance=self.tolerance)
        if self.epochs is not None:
            Settings(epochs=self.epochs)

    def run(self, data: Data, folder: Path, executor_factory: ExecutorFactory) -> list[Row]:
        """Return a row for each point of the grid. Finished runs are cached in `folder`."""
        step = data.new_task(data.train).main_step
        for features in self.features:
            check_features([step], features)
        if max(self.hidden) > 1 and not step.refined:
            raise UsageError(
                f"the task {data.task} has no hidden states, as tagging, chunking and records have"
            )
        if self.tune and not data.dev:
            raise UsageError("--tune needs --dev")
        available = len(data.train)
        if any(size and size > available for size in self.sizes):
            logger.warning(
                "there are only %d training %s; larger sizes are cut to that", available, data.unit
            )
        points = grid_points(self.methods, self.sizes, available, self.seeds, self.features, self.hidden)
        cells = {run: self._cell(*run) for run in runs_for(points)}
        by_cell = load_or_run(data, list(cells.values()), folder, executor_factory)
        results = {run: by_cell[cell] for run, cell in cells.items()}
        return [
            Row(
                task=data.task,
                method=point.method,
                hidden=point.hidden,
                features=",".join(point.features) or "all",
                size=point.size,
                seed=point.seed,
                metric=step.metric,
                local_scores=self.scores,
                **point.result(results),
            )
            for point in points
        ]

    def _cell(self, features: tuple[str, ...], size: int, name: str, states: int, seed: int) -> Cell:
        trainer = trainer_of(name)
        scores = self.scores if trainer == "local" else "perceptron"
        prior = self.prior if trainer in ("maxendnet", "pomen") else Settings.prior
        settings = Settings(
            trainer, self.epochs or Settings.epochs, seed=seed, prior=prior, scores=scores, hidden=states
        )
        if self.tolerance is not None and settings.is_dual:
            settings = replace(settings, tolerance=self.tolerance, epochs=self.epochs or CONVERGING_EPOCHS)
        return Cell(settings, size, features, name.endswith("+rich"), self.tune and is_regularised(settings))
