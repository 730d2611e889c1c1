"""The grid of a comparison: methods × sizes × feature sets × seeds."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from nlpstruct.comparison.cells import Cell, is_regularised
from nlpstruct.comparison.data import Data
from nlpstruct.comparison.methods import trainer_of
from nlpstruct.comparison.store import load_or_run
from nlpstruct.errors import UsageError
from nlpstruct.learning import Settings
from nlpstruct.learning.settings import CONVERGING_EPOCHS
from nlpstruct.runtime.workers import ExecutorFactory
from nlpstruct.training.fitting import check_features

logger = logging.getLogger(__name__)

_LOCAL_ONLY = ("lo", 1)


@dataclass(frozen=True)
class Row:
    """One method's result for one size, feature set and seed. docs/compare.md explains the fields."""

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
        # Local training has no hidden states.
        methods = [
            (m, 1 if trainer_of(m) == "local" else states) for m in self.methods for states in self.hidden
        ]
        if self.tune and not data.dev:
            raise UsageError("--tune needs --dev")
        sizes, seeds = self._available_sizes(data), range(self.seeds)
        points = list(product(dict.fromkeys(self.features), sizes, dict.fromkeys(methods), seeds))
        # κ, the share of illegal local outputs, needs a local run even if no method asks for one.
        cells = [
            self._cell(name, size, features, seed)
            for features, size, method, seed in points
            for name in (_LOCAL_ONLY, method)
        ]
        results = load_or_run(data, cells, folder, executor_factory)
        rows = []
        for features, size, method, seed in points:
            result = results[self._cell(method, size, features, seed)]
            local_result = results[self._cell(_LOCAL_ONLY, size, features, seed)]
            row = Row(
                task=data.task,
                method=method[0],
                hidden=method[1],
                features=",".join(features) or "all",
                size=size,
                seed=seed,
                metric=step.metric,
                kappa=local_result["alone"]["illegal"],
                local_scores=self.scores,
                **result["alone" if method == _LOCAL_ONLY else "joint"],
                **{name: value for name, value in result.items() if name not in ("alone", "joint")},
            )
            rows.append(row)
        return rows

    def _available_sizes(self, data: Data) -> list[int]:
        available = len(data.train)
        if any(size and size > available for size in self.sizes):
            logger.warning(
                "there are only %d training %s; larger sizes are cut to that", available, data.unit
            )
        return sorted({min(size or available, available) for size in self.sizes})

    def _cell(self, method: tuple[str, int], size: int, features: tuple[str, ...], seed: int) -> Cell:
        name, states = method
        trainer = trainer_of(name)
        scores = self.scores if trainer == "local" else "perceptron"
        prior = self.prior if trainer in ("maxendnet", "pomen") else Settings.prior
        settings = Settings(
            trainer, self.epochs or Settings.epochs, seed=seed, prior=prior, scores=scores, hidden=states
        )
        if self.tolerance is not None and settings.is_dual:
            settings = replace(settings, tolerance=self.tolerance, epochs=self.epochs or CONVERGING_EPOCHS)
        return Cell(settings, size, features, name.endswith("+rich"), self.tune and is_regularised(settings))
