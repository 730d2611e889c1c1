"""What training takes from a saved model: whole tasks, their state, or initial weights."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from nlpstruct.errors import InputError, ModelError, UsageError
from nlpstruct.learning import Settings
from nlpstruct.model import Model
from nlpstruct.model.encoders import EncoderOptions
from nlpstruct.predictor import Predictor
from nlpstruct.pretrained import DEFAULT_BASE
from nlpstruct.scoring import LinearScorer, NeuralScorer
from nlpstruct.task import Task, task_class, with_requirements
from nlpstruct.tensor_files import Tensors
from nlpstruct.training.config import TrainingConfig, continued_encoder
from nlpstruct.training.fitting import step_settings

logger = logging.getLogger(__name__)


class BaseModel:
    """The model that `init` or else `base` names. It is opened when it is first needed."""

    def __init__(self, config: TrainingConfig) -> None:
        self.config = config

    @cached_property
    def model(self) -> Model:
        return self.init or Model.open(self.config.base)

    @cached_property
    def init(self) -> Model | None:
        if self.config.init is None:
            return None
        folder = self.config.encoder.folder if self.config.encoder else None
        return Model.open(self.config.init).with_encoder_options(EncoderOptions(folder=folder))

    def initial_encoder(self) -> Tensors | None:
        """Return the encoder of `init` that training continues from."""
        if self.init is None or self.config.encoder is None:
            return None
        name = self.tasks_on_encoder()[0]
        self.init.task(name)  # Unpacking a task checks its encoder's arrays.
        return self.init.encoder_arrays(self.init.conditions[name]["encoder"]["key"])

    def tasks_on_encoder(self) -> list[str]:
        """Return the tasks of `init` that read the encoder which training changes."""
        if self.init is None or self.config.encoder is None:
            return []
        key = continued_encoder(self.init, self.config.order)["key"]
        return [
            name for name, own in self.init.conditions.items() if own.get("encoder", {}).get("key") == key
        ]

    def digest(self) -> str | None:
        """Return a hash of the model, or None if it cannot be opened, since it may never be needed."""
        try:
            return hashlib.sha256(self.model.to_bytes()).hexdigest()
        except ModelError:
            return None

    def tasks_to_copy(self, train: Sequence[Any]) -> dict[str, str]:
        """Return the tasks to copy, each with the task because of which it is copied."""
        config = self.config
        copied: dict[str, str] = {}
        for name in dict.fromkeys([*config.order, *config.copy]):
            if name not in config.copy and any(map(task_class(name).is_annotated, train)):
                continue
            if name in config.tasks:
                sources = ", ".join(dict.fromkeys(example.source for example in train if example.source))
                raise InputError(f"the training data has no annotation for {name}", sources or None)
            # A copied task understands only the labels of the tasks that it was trained with.
            for required in with_requirements([name]):
                if required in config.tasks:
                    message = "the %s of %s was not trained on the new %s"
                    logger.warning(message, name, self.model.name, required)
                else:
                    copied.setdefault(required, name)
        for name, reason in copied.items():
            self.model.require([name])
            state = self.model.description(name)["state"]
            if conflict := task_class(name).copy_conflict(state, config.state_options):
                cause = (
                    f"{reason} is copied"
                    if reason in config.copy
                    else f"the data has no annotation for {reason}"
                )
                raise UsageError(f"{cause}, and {self.model.name} {conflict}")
        return copied

    def new_task(self, name: str, examples: Sequence[Any], fine_tuning: bool = False) -> Task[Any]:
        """Return an untrained task, whose state covers both the examples and the model `init`."""

        def base_state() -> dict[str, Any] | None:
            try:
                return self.model.description(name)["state"] if name in self.model.tasks else None
            except ModelError:
                if self.config.base != DEFAULT_BASE:
                    raise
                return None

        task = task_class(name)
        options = replace(self.config.state_options, fine_tuning=fine_tuning, inherited=base_state)
        state = task.build_state(examples, options)
        if self.init and name in self.init.tasks:
            state = task.merge_states(self.init.description(name)["state"], state, options)
        return task(state)

    def initial_predictor(self, name: str, predictor: Predictor[Any]) -> Predictor[Any] | None:
        """Return the predictor that `init` has for the same step of a task."""
        if self.init is None or name not in self.init.tasks:
            return None
        return next((p for p in self.init.task(name).predictors if p.step.name == predictor.step.name), None)

    def initial_scorer(self, name: str, predictor: Predictor[Any]) -> LinearScorer | None:
        """Return the linear weights that `init` has for a step, rescaled for the new trainer."""
        old, step = self.initial_predictor(name, predictor), predictor.step
        if self.init is None or old is None:
            return None
        linear = old.scorer.linear if isinstance(old.scorer, NeuralScorer) else old.scorer
        if not isinstance(linear, LinearScorer):
            return None
        scorer = linear.relabelled(old.with_hidden_states(step.blocks()))
        if self.config.encoder is None:  # Beside an encoder, linear weights always have the same trainer.
            new_settings = step_settings(step, self.config.settings)
            old_settings = step_settings(step, Settings.from_conditions(self.init.conditions[name]))
            scorer.weights *= new_settings.scale(scorer.unit) / old_settings.scale(scorer.unit)
        return scorer
