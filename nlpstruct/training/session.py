"""What the stages of one training run share, and how a trained task enters the model."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from nlpstruct.learning import Checkpoint, Outcome, Settings, Track
from nlpstruct.model import Model
from nlpstruct.predictor import Predictor
from nlpstruct.scoring import LinearScorer
from nlpstruct.task import Run, Task, with_requirements
from nlpstruct.training.base_model import BaseModel
from nlpstruct.training.checkpoints import Checkpoints
from nlpstruct.training.config import TrainingConfig
from nlpstruct.training.fitting import fit_step

logger = logging.getLogger(__name__)


class TrainingSession:
    """One run's configuration and checkpoints, and the model that it builds.

    Attributes:
        run: the conditions under which a task's output becomes the training input of later tasks.
    """

    def __init__(
        self, config: TrainingConfig, base: BaseModel, checkpoints: Checkpoints | None, track: Track
    ) -> None:
        self.config, self.base, self.track = config, base, track
        self.model = Model()
        self.run = Run(frozenset(config.keep))
        self._checkpoints = checkpoints

    def checkpoint(self, title: str) -> Checkpoint | None:
        return self._checkpoints.stage(title) if self._checkpoints else None

    def fit(
        self,
        task: str,
        predictor: Predictor[Any],
        train: Sequence[Any],
        dev: Sequence[Any],
        settings: Settings,
        title: str,
    ) -> Outcome[LinearScorer]:
        """Train one step of a task. `title` names its checkpoint, so it must be unique within the run."""
        outcome = fit_step(
            predictor,
            train,
            dev,
            settings,
            features=self.config.features,
            initial=self.base.initial_scorer(task, predictor),
            track=self.track,
            title=title,
            checkpoint=self.checkpoint(title),
        )
        if self.config.prune:
            return replace(outcome, scorer=outcome.scorer.pruned(self.config.prune))
        return outcome

    def copy_task(self, name: str, reason: str) -> None:
        explanation = "" if reason in self.config.copy else f", since the data has no annotation for {reason}"
        logger.info("%s: copied from %s%s", name, self.base.model.name, explanation)
        self.model.copy_from(self.base.model, name)

    def add_task(
        self,
        task: Task[Any],
        outcomes: Mapping[str, Outcome[Any]],
        train: list[Any],
        dev: list[Any],
        encoder: dict[str, Any] | None = None,
    ) -> None:
        """Put a task into the model, with a record of the conditions under which it was trained."""
        config, settings = self.config, self.config.settings
        conditions = {
            **asdict(settings),
            "c": None if settings.family == "perceptron" else settings.effective_c,
            "features": list(config.features),
            "init": config.init and Path(config.init).name,
            "prune": config.prune,
            "files": list(dict.fromkeys(Path(example.source).name for example in train if example.source)),
            task.units[0]: len(train),
            task.units[1]: sum(map(len, train)),
            f"dev_{task.units[0]}": len(dev),
            "inputs": {name: self._provenance(name) for name in with_requirements(task.requires)}
            | dict.fromkeys(task.given_inputs(), "given"),
            "steps": {
                step: {"epochs": outcome.epochs, "dev_score": outcome.dev_score, "gap": outcome.gap}
                for step, outcome in outcomes.items()
            },
        }
        if encoder:
            conditions |= {"encoder": encoder, "c": None}
        self.model.add(task, {step: outcome.scorer for step, outcome in outcomes.items()}, conditions)

    def _provenance(self, name: str) -> str:
        if name in self.config.keep:
            return "given"
        if "copied_from" in self.model.conditions[name]:
            return "predicted"
        return "predicted in training" if self.config.encoder else f"predicted, {self.config.folds} folds"
