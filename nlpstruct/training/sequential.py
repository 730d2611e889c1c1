"""Linear models: one task after another, with cross-validated predictions for the later ones."""

import gc
import logging
from dataclasses import replace

from nlpstruct.document import Sentence
from nlpstruct.learning import Outcome
from nlpstruct.scoring import LinearScorer
from nlpstruct.task import Run, task_class, with_requirements
from nlpstruct.training.data import annotated_for
from nlpstruct.training.session import TrainingSession

logger = logging.getLogger(__name__)

_WORTH_COLLECTING = 5000
"""Sentences. Their spans point back at them, so copies stay in memory until the collector runs."""


def train_in_turn(
    session: TrainingSession,
    order: list[str],
    copied: dict[str, str],
    train: list[Sentence],
    dev: list[Sentence],
) -> None:
    """Each layer of `train` and `dev` that a later task reads is replaced by its predictions."""
    keep = session.training.keep
    again = {name: _again(name, keep, train) for name in order if name not in copied}
    for position, name in enumerate(order):
        if name in copied:
            session.copy(name, copied[name])
        else:
            _train_task(session, name, annotated_for(name, train), annotated_for(name, dev), again.pop(name))
        if any(name in task_class(later).requires for later in order[position:]):
            if name in copied or name in keep:
                session.model.task(name).redo(train, Run(keep))
            else:
                _cross_validate(session, name, train)
            session.model.task(name).redo(dev, Run(keep))
        if len(train) > _WORTH_COLLECTING:
            gc.collect()


def _again(name: str, keep: frozenset[str], train: list[Sentence]) -> list[Sentence]:
    """For a task that learns twice: copies of the examples with all the earlier layers, and a whole tree."""
    task = task_class(name)
    if not task.twice or keep >= set(task.requires):
        return []
    layers = [task_class(needed) for needed in with_requirements([name])]
    return [s.copy() for s in train if all(layer.is_annotated(s) for layer in layers) and None not in s.heads]


def _train_task(
    session: TrainingSession, name: str, train: list[Sentence], dev: list[Sentence], again: list[Sentence]
) -> None:
    task, settings = session.base.survey(name, train), session.training.settings
    if (ceiling := task.ceiling(train, train)) is not None:
        logger.info("%s: the candidates reach %.1f%% of the annotation", name, ceiling)
    outcomes = {
        step.name: session.fit(name, step, [*train, *again], dev, settings, f"{name} {step.name}")
        for step in task.steps
    }
    for step in task.steps:
        _report(f"{name} {step.name}", step.metric, outcomes[step.name])
    session.add(task, outcomes, train, dev)


def _cross_validate(session: TrainingSession, name: str, sentences: list[Sentence]) -> None:
    """Replace a layer by the predictions of models that did not see the sentence in question.

    Folds are runs of sentences, so that a document's own vocabulary is as new as it would be in use.
    """
    training, model, annotated = session.training, session.model, annotated_for(name, sentences)
    model.task(name).redo([s for s in sentences if not task_class(name).is_annotated(s)], Run(training.keep))
    folds = min(training.folds, len(annotated))
    if folds < 2:
        return
    gold = [sentence.copy() for sentence in annotated]
    for fold in range(folds):
        start, end = (len(gold) * edge // folds for edge in (fold, fold + 1))
        others = gold[:start] + gold[end:]
        task = session.base.survey(name, others)
        for step in task.steps:
            if step.cross_validated:
                epochs = model.conditions[name]["steps"][step.name]["epochs"]
                title = f"{name} {step.name}, fold {fold + 1} of {folds}"
                outcome = session.fit(
                    name, step, others, (), replace(training.settings, epochs=epochs), title
                )
                step.scorer = outcome.scorer.quantised()
        task.redo(annotated[start:end], Run(training.keep))
        logger.info("%s: fold %d of %d predicted for the later tasks", name, fold + 1, folds)


def _report(title: str, metric: str, outcome: Outcome[LinearScorer]) -> None:
    if outcome.unreachable:
        message = "%s: %d of the examples break the constraints; the nearest legal output stood in"
        logger.info(message, title, outcome.unreachable)
    if outcome.dev_score is not None:
        logger.info("%s: kept epoch %d, %s %.2f", title, outcome.epochs, metric, outcome.dev_score)
    if outcome.gap is not None:
        logger.info("%s: the duality gap is %.2f%% of the objective", title, 100 * outcome.gap)
