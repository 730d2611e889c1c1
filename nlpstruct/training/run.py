"""One run of training, from the checks to the calibrated model."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any

from nlpstruct.document import Sentence
from nlpstruct.errors import UsageError
from nlpstruct.model import Model
from nlpstruct.runtime.extras import from_extra
from nlpstruct.task import Run, Step, Task, file_task, task_class, with_requirements
from nlpstruct.training.base_model import Base
from nlpstruct.training.calibration import calibrate
from nlpstruct.training.checkpoints import Checkpoints
from nlpstruct.training.checks import check_init, check_options
from nlpstruct.training.conditions import Training
from nlpstruct.training.data import annotated_for, fingerprint, own_copies
from nlpstruct.training.fitting import check_features
from nlpstruct.training.joint import train_together
from nlpstruct.training.sequential import train_in_turn
from nlpstruct.training.session import TrainingSession

logger = logging.getLogger(__name__)

_POOR_FIT = 80


def train_model(
    training: Training,
    tasks: Iterable[str],
    train: Iterable[Any],
    dev: Iterable[Any] = (),
    auxiliary: Iterable[Sentence] | None = None,
) -> Model:
    """A model of `tasks` and all that they need. `dev` decides when each step stops.

    An encoder also sees each sentence of `auxiliary` once.
    The checkpoints stay, for the caller to remove once the model is safe.
    """
    asked, base = list(tasks), Base(training)
    order = with_requirements(asked)
    check_options(training, asked, order)
    if auxiliary is not None and not training.encoder:
        raise UsageError("--auxiliary is for --encoder; give linear models all their data with --train")
    fitting = training.encoder and _neural().Fitting(training.encoder)
    on_files = file_task([*order, *training.copy]) is not None
    train, dev = ([one.copy() for one in part] if on_files else own_copies(part) for part in (train, dev))
    auxiliary = own_copies(auxiliary or ())
    for name in order:
        task_class(name).check(training.options, train)
    copied = base.to_copy(asked, order, train)
    taught = [name for name in order if name not in copied]
    _check_steps(training, base, taught, train)
    for name in taught:
        if dev and not any(map(task_class(name).is_annotated, dev)):
            logger.warning("the dev data has no annotation for %s, which therefore runs all its epochs", name)
    checkpoints = None
    if training.checkpoint:
        key = fingerprint(training, order, base.digest(), train, dev, auxiliary)
        checkpoints = Checkpoints(training.checkpoint, key)
    session, held_out = TrainingSession(training, base, checkpoints), [sentence.copy() for sentence in dev]
    if fitting:
        train_together(session, fitting, order, copied, train, auxiliary, dev)
    else:
        train_in_turn(session, order, copied, train, dev)
    if on_files:
        _report_fit(session.model.task(order[0]), train)
    elif held_out:
        calibrate(session.model, held_out, training.keep, taught)
    for name in with_requirements(training.copy):
        if name not in order:
            session.copy(name, copied[name])
    return session.model


def _report_fit(task: Task[Any], train: list[Any]) -> None:
    """A few files, written up by a user, seldom come with dev data. A poor fit shows what went wrong."""
    task.redo(system := [example.copy() for example in train], Run())
    step, unit = task.main_step, task.units[0]
    logger.info(
        "%s: %s %.2f on the training %s", task.name, step.metric, fit := step.measure(train, system), unit
    )
    if fit < _POOR_FIT:
        logger.warning(
            "the model fits its own %s badly; check that their annotation is right and complete", unit
        )


def _check_steps(training: Training, base: Base, names: list[str], train: list[Sentence]) -> None:
    """The checks that need the untrained steps of the named tasks."""

    def steps() -> Iterator[Step[Any]]:
        for name in names:
            yield from base.survey(name, annotated_for(name, train)).steps

    check_features(steps(), training.features)
    if base.init:
        check_init(base.init, names, training.settings.hidden)
    if training.settings.hidden > 1 and not any(step.refined for step in steps()):
        raise UsageError("--hidden is for tags, chunk types and records, which are not being trained")


def _neural() -> Any:
    return from_extra("nlpstruct.training.encoder.fine_tuning", "encoder-training", "training an encoder")
