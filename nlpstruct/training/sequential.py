"""Training linear models one task after another, each on the cross-validated output of the earlier ones."""

import gc
import logging
from dataclasses import replace
from typing import Any

from nlpstruct.learning import Outcome
from nlpstruct.scoring import LinearScorer
from nlpstruct.task import Run, task_class, with_requirements
from nlpstruct.training.session import TrainingSession

logger = logging.getLogger(__name__)

_COLLECT_GARBAGE_ABOVE = 5000
"""A number of sentences. Their spans point back at them, so only the cycle collector frees their copies."""


def train_sequentially(
    session: TrainingSession, copied: dict[str, str], train: list[Any], dev: list[Any]
) -> None:
    """Train the tasks in order, replacing each layer that a later task reads by predictions."""
    order, keep = session.config.order, session.run.keep
    gold_inputs = {name: _with_gold_inputs(name, keep, train) for name in order if name not in copied}
    for position, name in enumerate(order):
        if name in copied:
            session.copy_task(name, copied[name])
        else:
            _train_task(session, name, train, dev, gold_inputs.pop(name))
        if any(name in task_class(later).requires for later in order[position:]):
            task = session.model.task(name)
            run = task.run_for_inputs(session.run, session.model.trainer(name))
            if name in copied or name in keep:
                task.reannotate(train, run)
            else:
                _cross_validate(session, name, train, run)
            task.reannotate(dev, run)
        if len(train) > _COLLECT_GARBAGE_ABOVE:
            gc.collect()


def _with_gold_inputs(name: str, keep: frozenset[str], train: list[Any]) -> list[Any]:
    """Copy the examples that have gold annotation in all earlier layers, if the task wants them as well."""
    task = task_class(name)
    if not task.also_train_on_gold_inputs or keep >= set(task.requires):
        return []
    layers = [task_class(required) for required in with_requirements([name])]
    return [example.copy() for example in train if all(layer.is_fully_annotated(example) for layer in layers)]


def _train_task(
    session: TrainingSession, name: str, train: list[Any], dev: list[Any], gold_inputs: list[Any]
) -> None:
    is_annotated = task_class(name).is_annotated
    train, dev = list(filter(is_annotated, train)), list(filter(is_annotated, dev))
    task = session.base.new_task(name, train)
    if (recall := task.candidate_recall(train, train)) is not None:
        logger.info("%s: the candidates reach %.1f%% of the annotation", name, recall)
    outcomes = {}
    for predictor in task.predictors:
        step = predictor.step.name
        outcomes[step] = session.fit(
            name, predictor, train + gold_inputs, dev, session.config.settings, f"{name} {step}"
        )
    for trained in task.steps:
        _report(
            f"{name} {trained.name}",
            trained.metric,
            outcomes[trained.name],
            session.config.settings.tolerance,
        )
    session.add_task(task, outcomes, train, dev)


def _cross_validate(session: TrainingSession, name: str, examples: list[Any], run: Run) -> None:
    """Replace a layer by the predictions of models that did not see the example in question.

    A fold is a run of consecutive sentences, so that a document's vocabulary is as new as it is in use.
    """
    config, final = session.config, session.model.task(name)
    annotated = list(filter(final.is_annotated, examples))
    final.reannotate([example for example in examples if not final.is_annotated(example)], run)
    folds = min(config.folds, len(annotated))
    if folds < 2:
        return
    gold = [example.copy() for example in annotated]
    for fold in range(folds):
        start, end = len(gold) * fold // folds, len(gold) * (fold + 1) // folds
        others = gold[:start] + gold[end:]
        task = session.base.new_task(name, others)
        for predictor in task.predictors:
            step = predictor.step
            if step.cross_validated:
                epochs = session.model.conditions[name]["steps"][step.name]["epochs"]
                title = f"{name} {step.name}, fold {fold + 1} of {folds}"
                outcome = session.fit(
                    name, predictor, others, (), replace(config.settings, epochs=epochs), title
                )
                predictor.scorer = outcome.scorer.quantised()
        task.reannotate(annotated[start:end], run)
        logger.info("%s: fold %d of %d predicted for the later tasks", name, fold + 1, folds)


def _report(title: str, metric: str, outcome: Outcome[LinearScorer], tolerance: float | None) -> None:
    if outcome.unreachable:
        message = "%s: %d of the examples break the constraints; the nearest legal output was used instead"
        logger.info(message, title, outcome.unreachable)
    if outcome.dev_score is not None:
        logger.info("%s: kept epoch %d, %s %.2f", title, outcome.epochs, metric, outcome.dev_score)
    if outcome.gap is not None:
        logger.info("%s: the duality gap is %.2f%% of the objective", title, 100 * outcome.gap)
        if tolerance is not None and outcome.gap > tolerance:
            logger.warning(
                "%s: that is above the tolerance after %d epochs; raise `epochs=`", title, outcome.epochs
            )
