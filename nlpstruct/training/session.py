"""Training single steps, and putting tasks into the model with the conditions that they learned under."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from nlpstruct.document import Sentence
from nlpstruct.learning import Checkpoint, Outcome, Settings
from nlpstruct.model import Model
from nlpstruct.scoring import LinearScorer
from nlpstruct.task import Step, Task, with_requirements
from nlpstruct.training.base_model import Base
from nlpstruct.training.checkpoints import Checkpoints
from nlpstruct.training.conditions import Training
from nlpstruct.training.fitting import fit_step

logger = logging.getLogger(__name__)


class TrainingSession:
    """What the stages of one run share. `model` grows as they go."""

    def __init__(self, training: Training, base: Base, checkpoints: Checkpoints | None) -> None:
        self.training, self.base, self.model = training, base, Model()
        self._checkpoints = checkpoints

    def checkpoint(self, title: str) -> Checkpoint | None:
        return self._checkpoints.stage(title) if self._checkpoints else None

    def fit(
        self,
        name: str,
        step: Step[Any],
        train: Sequence[Any],
        dev: Sequence[Any],
        settings: Settings,
        title: str,
    ) -> Outcome[LinearScorer]:
        """Train a step of the task `name`. No two stages of a run have the same `title`."""
        outcome = fit_step(
            step,
            train,
            dev,
            settings,
            features=self.training.features,
            start=self.base.start(name, step),
            track=self.training.track,
            title=title,
            checkpoint=self.checkpoint(title),
        )
        share = self.training.prune
        return replace(outcome, scorer=outcome.scorer.pruned(share)) if share else outcome

    def copy(self, name: str, reason: str) -> None:
        why = "" if reason in self.training.copy else f", since the data cannot teach {reason}"
        logger.info("%s: copied from %s%s", name, self.base.model.name, why)
        self.model.copy_from(self.base.model, name)

    def add(
        self,
        task: Task[Any],
        outcomes: Mapping[str, Outcome[Any]],
        train: list[Sentence],
        dev: list[Sentence],
    ) -> None:
        training, settings = self.training, self.training.settings
        conditions = {
            **asdict(settings),
            "c": None if settings.family == "perceptron" else settings.cost,
            "features": list(training.features),
            "init": training.init and Path(training.init).name,
            "prune": training.prune,
            "files": list(dict.fromkeys(Path(s.source).name for s in train if s.source)),
            task.units[0]: len(train),
            task.units[1]: sum(map(len, train)),
            f"dev_{task.units[0]}": len(dev),
            "inputs": {needed: self._provenance(needed) for needed in with_requirements(task.requires)},
            "steps": {
                step: {"epochs": o.epochs, "dev_score": o.dev_score, "gap": o.gap}
                for step, o in outcomes.items()
            },
        }
        self.model.add(task, {step: outcome.scorer for step, outcome in outcomes.items()}, conditions)

    def _provenance(self, name: str) -> str:
        if name in self.training.keep:
            return "given"
        if "copied_from" in self.model.conditions[name]:
            return "predicted"
        return "predicted in training" if self.training.encoder else f"predicted, {self.training.folds} folds"
