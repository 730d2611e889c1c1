"""One training run, from the examples to the calibrated model."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nlpstruct.errors import UsageError, import_extra
from nlpstruct.learning import Settings, Track, untracked
from nlpstruct.learning.settings import DEFAULT_MARGIN
from nlpstruct.model import Model
from nlpstruct.task import corpus_reader, task_class, with_requirements
from nlpstruct.training.base_model import BaseModel
from nlpstruct.training.calibration import calibrate
from nlpstruct.training.checkpoints import Checkpoints
from nlpstruct.training.config import TrainingConfig, continued_encoder
from nlpstruct.training.fitting import check_features, fit_step
from nlpstruct.training.joint import train_jointly
from nlpstruct.training.rehearsal import add_rehearsals
from nlpstruct.training.sequential import train_sequentially
from nlpstruct.training.session import TrainingSession

logger = logging.getLogger(__name__)


def train_model(
    config: TrainingConfig,
    train: Iterable[Any],
    dev: Iterable[Any] = (),
    *,
    auxiliary: Iterable[Any] | None = None,
    replay: Iterable[Any] = (),
    checkpoint: Path | None = None,
    track: Track = untracked,
) -> Model:
    """Train the configured tasks and all that they require. `dev` decides when each step stops.

    An encoder also sees each example of `auxiliary` once. `replay` is other text, whose labels by the
    model `init` are learned too. Training resumes from the folder `checkpoint`, which the caller removes once
    the model is safe.
    """
    config.settings.check_range()
    order, base, reader = config.order, BaseModel(config), corpus_reader(config.order)
    fine_tuner = None
    if config.encoder:
        module = import_extra(
            "nlpstruct.training.encoder.fine_tuning", "encoder-training", "training an encoder"
        )
        fine_tuner = module.FineTuner(config.encoder, config.settings.seed, base.initial_encoder())
    elif auxiliary is not None:
        raise UsageError("`auxiliary=` is for `encoder=`; give linear models all of it as training data")
    train, dev, auxiliary = map(reader.training_copies, (train, dev, auxiliary or ()))
    rehearsed = add_rehearsals(base, train, auxiliary, reader.training_copies(replay), track)
    base.config = config = replace(config, tasks=[*config.tasks, *rehearsed])
    order = config.order
    for name in order:
        task_class(name).check_options(config.state_options, train)
    copied = base.tasks_to_copy(train)
    trained = [name for name in order if name not in copied]
    config = _with_chosen_options(config.for_corpus(sum(map(len, train))), trained, train, dev)
    base.config = config
    _check_steps(config, base, trained, train)
    for name in trained:
        if dev and name not in rehearsed and not any(map(task_class(name).is_annotated, dev)):
            logger.warning("the dev data has no annotation for %s, which therefore runs all its epochs", name)
    checkpoints = None
    if checkpoint:
        checkpoints = Checkpoints(
            checkpoint, reader.fingerprint(conditions(config, base), train, dev, auxiliary)
        )
    session = TrainingSession(config, base, checkpoints, track)
    gold_dev = [example.copy() for example in dev]
    if fine_tuner:
        train_jointly(session, fine_tuner, copied, train, auxiliary, dev)
    else:
        train_sequentially(session, copied, train, dev)
    if config.settings.uses_inference:  # The hook may predict.
        for name in trained:
            session.model.task(name).after_training(train)
    for name in trained:
        if base.init and name in base.init.tasks and fine_tuner:
            _keep_calibration(session.model, base.init, name)
    for name in with_requirements(config.copy):
        if name not in order:
            session.copy_task(name, copied[name])
    if base.init:
        _keep_other_tasks(session, base.init)
    if gold_dev:
        untouched = {*config.copy, *(name for name in session.model.tasks if name not in order)}
        calibrate(session.model, gold_dev, frozenset(config.keep), trained, skip=untouched)
    return session.model


def _keep_calibration(model: Model, init: Model, name: str) -> None:
    """An encoder's scores keep their scale, so the old calibration serves until dev data gives a new one."""
    if saved := init.conditions[name].get("calibration"):
        model.conditions[name]["calibration"] = saved
        for new, old in zip(model.task(name).predictors, init.task(name).predictors, strict=True):
            new.calibration = old.calibration


def _keep_other_tasks(session: TrainingSession, init: Model) -> None:
    """Add the tasks of `init` that training has not touched. Those on its encoder move to the new one."""
    model, on_encoder = session.model, session.base.tasks_on_encoder()
    changed = continued_encoder(model, [name for name in model.tasks if name not in session.config.copy])
    for name in init.tasks:
        if name in model.tasks:
            continue
        logger.info("%s: kept from %s", name, init.name)
        if name in on_encoder and changed:
            task = init.task(name)
            scorers: Any = {predictor.step.name: predictor.scorer for predictor in task.predictors}
            model.add(task, scorers, init.conditions[name] | {"encoder": changed})
        else:
            model.copy_from(init, name)


def conditions(config: TrainingConfig, base: BaseModel) -> object:
    """Return what decides the weights besides the data: not the names of files, and not the device."""
    encoder = config.encoder and replace(
        config.encoder, name=config.encoder.short_name, device="", folder=None
    )
    portable = replace(
        config, base="", init=config.init and "init", keep=sorted(config.keep), encoder=encoder
    )
    return version("nlpstruct"), base.digest(), portable


def _with_chosen_options(
    config: TrainingConfig, names: list[str], train: Sequence[Any], dev: Sequence[Any]
) -> TrainingConfig:
    """Let the tasks decide the options that depend on the data, such as which tokeniser to use."""
    trainer = "ibt" if config.settings.uses_inference else "local"
    fit = partial(fit_step, dev=(), settings=Settings(trainer, epochs=5, margin=DEFAULT_MARGIN, batch=4))
    options = dict(config.task_options)
    for task in map(task_class, names):
        own_train, own_dev = (list(filter(task.is_annotated, examples)) for examples in (train, dev))
        options |= task.choose_options(own_train, own_dev, config.state_options, fit)
    return replace(config, task_options=options)


def _check_steps(config: TrainingConfig, base: BaseModel, names: list[str], train: Sequence[Any]) -> None:
    """Check the options that refer to the steps of the tasks to be trained."""
    hidden = config.settings.hidden
    if config.features or hidden > 1:
        tasks = (base.new_task(name, list(filter(task_class(name).is_annotated, train))) for name in names)
        steps = [step for task in tasks for step in task.steps]
        check_features(steps, config.features)
        if hidden > 1 and not any(step.refined for step in steps):
            raise UsageError("`hidden=` is for tags, chunk types and records, which are not being trained")
    for name in names:
        if base.init is None or name not in base.init.tasks:
            continue
        # Copied tasks have an older state of the encoder, from which their heads can move on.
        own, continued = (
            base.init.conditions[name].get("encoder", {}),
            continued_encoder(base.init, config.order),
        )
        if any(own.get(key) != continued.get(key) for key in ("name", "layers", "adapter")):
            cause = f"the {name} of {base.init.name} is not on the encoder of its later tasks"
            raise UsageError(f'{cause}; keep it with `copy="{name}"`')
        for predictor in base.init.task(name).predictors:
            if predictor.step.refined and predictor.hidden != hidden:
                cause = "a model that is trained further keeps its hidden states"
                raise UsageError(f"{cause}: give `hidden={predictor.hidden}`")
