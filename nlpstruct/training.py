"""Training a model: task by task, each on what the earlier ones would really have told it."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from .batching import batches
from .document import Sentence
from .errors import InputError, ModelError, UsageError
from .formats.words import required
from .learning import Outcome, Settings, Track, fit, untracked
from .model import DEFAULT_MODEL, Model
from .scoring import LinearScorer
from .task import Run, Step, Task, task_class, with_requirements

logger = logging.getLogger(__name__)


@dataclass
class Training:
    """The conditions of training.

    Attributes:
        base: the model that supplies the tasks which the data cannot teach.
        keep: the tasks whose annotation later tasks learn from as it is, in place of predictions.
        folds: for the other tasks, the number of cross-validation folds behind those predictions.
        options: choices that only a task understands, such as `language`, `decoder` and `rolesets`.
    """

    settings: Settings = field(default_factory=Settings)
    base: str | Path = DEFAULT_MODEL
    keep: frozenset[str] = frozenset()
    folds: int = 4
    options: Mapping[str, Any] = field(default_factory=dict)
    track: Track = untracked

    def train(self, tasks: Iterable[str], train: Iterable[Sentence], dev: Iterable[Sentence] = ()) -> Model:
        """A model of `tasks` and all that they need. `dev` decides when each step stops."""
        asked = list(tasks)
        if not asked or self.folds < 2:
            raise UsageError("training needs a task, and at least 2 folds")
        for name in self.keep:
            task_class(name)
        train, dev = (
            [sentence.copy() for sentence in required(part) if sentence.words] for part in (train, dev)
        )
        order = with_requirements(asked)
        for name in order:
            task_class(name).check(self.options, train)
        copied = self._to_copy(asked, order, train)
        model = Model()
        for position, name in enumerate(order):
            if name in copied:
                logger.info(
                    "%s: copied from %s, since the data cannot teach %s", name, self.base, copied[name]
                )
                model.copy_from(self._base, name)
            else:
                self._train_task(name, model, train, dev)
            if any(name in task_class(later).requires for later in order[position:]):
                if name in copied or name in self.keep:
                    self._predict(model.task(name), train)
                else:
                    self._cross_validate(model, name, train)
                self._predict(model.task(name), dev)
        return model

    @cached_property
    def _base(self) -> Model:
        return Model.open(self.base)

    def _to_copy(self, asked: list[str], order: list[str], train: list[Sentence]) -> dict[str, str]:
        """The tasks to take from the base, each with the one that is the reason."""
        copied: dict[str, str] = {}
        for name in order:
            if any(map(task_class(name).is_annotated, train)):
                continue
            if name in asked:
                sources = ", ".join(dict.fromkeys(s.source for s in train if s.source)) or None
                raise InputError(f"the training data has no annotation for {name}", sources)
            # A copied task understands only the labels of the tasks that it was trained on.
            for needed in with_requirements([name]):
                if needed in asked:
                    logger.warning("the %s of %s was not trained on the new %s", name, self.base, needed)
                else:
                    copied.setdefault(needed, name)
        if copied:
            self._base.require(copied)
            theirs = self._base.description("tagging")["state"]["language"] if "tagging" in copied else None
            if theirs and self.options.get("language") not in (None, theirs):
                cause = f"the data cannot teach {copied['tagging']}, and {self.base} is for {theirs!r}"
                raise UsageError(f"{cause}: name a model of your language with --base")
        return copied

    def _survey(self, name: str, examples: Sequence[Sentence]) -> Task[Any]:
        def inherited() -> dict[str, Any] | None:
            try:
                return self._base.description(name)["state"] if name in self._base.tasks else None
            except ModelError:
                if self.base != DEFAULT_MODEL:
                    raise
                return None

        kind = task_class(name)
        return kind(kind.survey(examples, {**self.options, "inherited": inherited}))

    def _train_task(self, name: str, model: Model, train: list[Sentence], dev: list[Sentence]) -> None:
        if dev and not any(map(task_class(name).is_annotated, dev)):
            logger.warning("the dev data has no annotation for %s, which therefore runs all its epochs", name)
        train, dev = (list(filter(task_class(name).is_annotated, part)) for part in (train, dev))
        task = self._survey(name, train)
        if (ceiling := task.ceiling(train, train)) is not None:
            logger.info("%s: the candidates reach %.1f%% of the annotation", name, ceiling)
        outcomes = {
            step.name: self._fit(step, train, dev, self.settings, f"{name} {step.name}")
            for step in task.steps
        }
        for step in task.steps:
            outcome = outcomes[step.name]
            if outcome.unreachable:
                message = "%s %s: %d of the examples break the constraints; the nearest legal output stood in"
                logger.info(message, name, step.name, outcome.unreachable)
            if outcome.dev_score is not None:
                logger.info(
                    "%s %s: kept epoch %d, %s %.2f",
                    name,
                    step.name,
                    outcome.epochs,
                    step.metric,
                    outcome.dev_score,
                )
        conditions = {
            **asdict(self.settings),
            "files": list(dict.fromkeys(Path(s.source).name for s in train if s.source)),
            "sentences": len(train),
            "words": sum(map(len, train)),
            "dev_sentences": len(dev),
            "inputs": {
                needed: self._provenance(needed, model) for needed in with_requirements(task.requires)
            },
            "steps": {step: {"epochs": o.epochs, "dev_score": o.dev_score} for step, o in outcomes.items()},
        }
        model.add(task, {step: outcome.scorer for step, outcome in outcomes.items()}, conditions)

    def _provenance(self, name: str, model: Model) -> str:
        if name in self.keep:
            return "given"
        return "predicted" if "copied_from" in model.conditions[name] else f"predicted, {self.folds} folds"

    def _fit(
        self, step: Step[Any], train: Sequence[Any], dev: Sequence[Any], settings: Settings, title: str
    ) -> Outcome:
        run = Run()
        lessons = self.track(step.lessons(train), f"{title}, preparing")
        problems = [problem for one in lessons if (problem := step.pose([one], run)).compatible is not None]
        gold = step.lessons(dev)
        system = [example.copy() for example in gold]
        for example in system:
            step.erase(example)
        posed = [(batch, step.pose(batch, run)) for batch in batches(system, len)]

        def measure(scorer: LinearScorer) -> float:
            for batch, problem in posed:
                for example in batch:
                    step.erase(example)
                step.write(batch, problem, step.answer(problem, scorer))
            return step.measure(gold, system)

        return fit(step.blocks(), problems, settings, measure if gold else None, self.track, title)

    def _cross_validate(self, model: Model, name: str, sentences: list[Sentence]) -> None:
        """Replace a layer by the predictions of models that did not see the sentence in question.

        Folds are runs of sentences, so that a document's own vocabulary is as new as it would be in use.
        """
        annotated = list(filter(task_class(name).is_annotated, sentences))
        self._predict(model.task(name), [s for s in sentences if not task_class(name).is_annotated(s)])
        folds = min(self.folds, len(annotated))
        if folds < 2:
            return
        gold = [sentence.copy() for sentence in annotated]
        for fold in range(folds):
            start, end = (len(gold) * edge // folds for edge in (fold, fold + 1))
            others = gold[:start] + gold[end:]
            task = self._survey(name, others)
            for step in task.steps:
                if step.cross_validated:
                    settings = replace(
                        self.settings, epochs=model.conditions[name]["steps"][step.name]["epochs"]
                    )
                    title = f"{name} {step.name}, fold {fold + 1} of {folds}"
                    step.scorer = self._fit(step, others, (), settings, title).scorer.quantised()
            self._predict(task, annotated[start:end])
            logger.info("%s: fold %d of %d predicted for the later tasks", name, fold + 1, folds)

    def _predict(self, task: Task[Any], sentences: list[Sentence]) -> None:
        run = Run(self.keep)
        for batch in batches(sentences, len):
            for sentence in batch if task.name not in self.keep else ():
                task.erase(sentence, run)
            task.annotate(batch, run)
