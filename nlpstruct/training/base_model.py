"""What training takes from saved models: whole tasks, their state, or starting weights."""

import hashlib
import logging
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, ModelError, UsageError
from nlpstruct.learning import Settings
from nlpstruct.model import DEFAULT_MODEL, Model
from nlpstruct.scoring import LinearScorer
from nlpstruct.task import Step, Task, task_class, with_requirements
from nlpstruct.training.conditions import Training

logger = logging.getLogger(__name__)


class Base:
    """The models named as `base` and `init`, each opened when it is first needed."""

    def __init__(self, training: Training) -> None:
        self._training = training

    @cached_property
    def model(self) -> Model:
        return self.init or Model.open(self._training.base)

    @cached_property
    def init(self) -> Model | None:
        return None if self._training.init is None else Model.open(self._training.init)

    def digest(self) -> str | None:
        """Changes with the model's content. A base that cannot be opened may never be needed."""
        try:
            return hashlib.sha256(self.model.to_bytes()).hexdigest()
        except ModelError:
            return None

    def to_copy(self, asked: list[str], order: list[str], train: list[Sentence]) -> dict[str, str]:
        """The tasks to take from the base, each with the one that is the reason."""
        copied: dict[str, str] = {}
        wanted = self._training.copy
        for name in dict.fromkeys([*order, *wanted]):
            if name not in wanted and any(map(task_class(name).is_annotated, train)):
                continue
            if name in asked:
                sources = ", ".join(dict.fromkeys(s.source for s in train if s.source)) or None
                raise InputError(f"the training data has no annotation for {name}", sources)
            # A copied task understands only the labels of the tasks that it was trained on.
            for needed in with_requirements([name]):
                if needed in asked:
                    logger.warning(
                        "the %s of %s was not trained on the new %s", name, self.model.name, needed
                    )
                else:
                    copied.setdefault(needed, name)
        if copied:
            self.model.require(copied)
            theirs = self.model.description("tagging")["state"]["language"] if "tagging" in copied else None
            if theirs and self._training.options.get("language") not in (None, theirs):
                reason = copied["tagging"]
                cause = f"{reason} is copied" if reason in wanted else f"the data cannot teach {reason}"
                cause += f", and {self.model.name} is for {theirs!r}"
                raise UsageError(f"{cause}: name a model of your language with --base")
        return copied

    def survey(self, name: str, examples: Sequence[Any], **options: Any) -> Task[Any]:
        """An untrained task, whose state is that of the examples and of `init` together."""

        def inherited() -> dict[str, Any] | None:
            try:
                return self.model.description(name)["state"] if name in self.model.tasks else None
            except ModelError:
                if self._training.base != DEFAULT_MODEL:
                    raise
                return None

        kind = task_class(name)
        state = kind.survey(examples, {**self._training.options, **options, "inherited": inherited})
        if self.init and name in self.init.tasks:
            state = kind.merge(self.init.description(name)["state"], state, self._training.options)
        return kind(state)

    def start(self, name: str, step: Step[Any]) -> LinearScorer | None:
        """The weights that `init` has for a step, brought to the scale on which the new trainer works."""
        if self.init is None or name not in self.init.tasks:
            return None
        for old in self.init.task(name).steps:
            if old.name == step.name and isinstance(old.scorer, LinearScorer):
                step.hidden = old.hidden
                start = old.scorer.relabelled(step.with_states(step.blocks()))
                now, before = (
                    step.settings(settings).scale(start.unit)
                    for settings in (self._training.settings, Settings.recorded(self.init.conditions[name]))
                )
                start.weights *= now / before
                return start
        return None
