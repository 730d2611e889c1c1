"""Training all tasks at once, on one encoder."""

import logging
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from nlpstruct.document import Sentence
from nlpstruct.errors import UsageError
from nlpstruct.learning import Outcome, Settings
from nlpstruct.learning.settings import DEFAULT_MARGIN
from nlpstruct.predictor import Predictor
from nlpstruct.scoring import LinearScorer, NeuralScorer
from nlpstruct.task import Run, Task, sentence_level, task_class
from nlpstruct.training.fitting import dev_measure
from nlpstruct.training.session import TrainingSession

if TYPE_CHECKING:
    from nlpstruct.training.encoder.fine_tuning import FineTuner

logger = logging.getLogger(__name__)

_WEIGHTS = (0.0, 0.25, 0.5, 1.0)


def train_jointly(
    session: TrainingSession,
    fine_tuner: "FineTuner",
    copied: dict[str, str],
    train: list[Sentence],
    auxiliary: list[Sentence],
    dev: list[Sentence],
) -> None:
    """Train the tasks on sentences with the encoder, and then those on documents on its finished vectors."""
    config, order = session.config, sentence_level(session.config.order)
    if set(order) <= copied.keys():
        for name in order:
            session.copy_task(name, copied[name])
    else:
        _train_with_encoder(session, fine_tuner, order, copied, train, auxiliary, dev)
    for name in config.order:
        if name in copied and name not in order:
            session.copy_task(name, copied[name])
        elif name not in order:
            fine_tuner.fit_on_documents(session, name, [*train, *auxiliary], dev)


def _train_with_encoder(
    session: TrainingSession,
    fine_tuner: "FineTuner",
    order: list[str],
    copied: dict[str, str],
    train: list[Sentence],
    auxiliary: list[Sentence],
    dev: list[Sentence],
) -> None:
    """Train any linear weights first, on gold inputs, and then the encoder with the heads of all steps.

    Label sets, lexicons and linear weights come from `train`. Only the encoder and its heads see `auxiliary`.
    """
    config, base, model = session.config, session.base, session.model
    data = {}
    for name in order:
        is_annotated = task_class(name).is_annotated
        data[name] = list(filter(is_annotated, train)), list(filter(is_annotated, dev))
    tasks = [
        base.model.task(name) if name in copied else base.new_task(name, data[name][0], fine_tuning=True)
        for name in order
    ]
    owners = {p: task.name for task in tasks if task.name not in copied for p in task.predictors}
    neural = [predictor for predictor in owners if predictor.step.heads()]
    if not neural:
        raise UsageError("no step of these tasks has heads for an encoder")

    settings = config.settings
    linear_settings = Settings(
        "ibt" if settings.uses_inference else "local", margin=DEFAULT_MARGIN, batch=4, seed=settings.seed
    )
    # A saved model's linear weights stay as they are, both its sentence breaks and those beside its heads.
    blended = [p for p in neural if p.step.blended and not base.initial_predictor(owners[p], p)]
    outcomes: dict[Predictor[Any], Outcome[Any]] = {}
    for predictor, name in owners.items():
        if predictor not in neural and (kept := base.initial_scorer(name, predictor)):
            predictor.scorer, outcomes[predictor] = kept, Outcome(kept, 0, None)
        elif predictor in blended or predictor not in neural:
            title = f"{name} {predictor.step.name}"
            outcomes[predictor] = session.fit(name, predictor, *data[name], linear_settings, title)

    tuned = fine_tuner.fit(session, tasks, neural, train, auxiliary, dev)
    # An estimate of the margin between a correct part's score and a wrong one's.
    margin = settings.scale(1.0) if settings.family == "likelihood" else 2 * (settings.margin or 1)
    linear = {}
    for predictor, outcome in tuned.outcomes.items():
        outcome.scorer.linear = base.initial_scorer(owners[predictor], predictor)
        if predictor in blended:
            scorer = outcomes[predictor].scorer
            scale = np.float32(margin / linear_settings.scale(scorer.unit))
            linear[predictor] = scorer.with_weights(scorer.weights * scale)
        predictor.scorer = outcome.scorer
        outcomes[predictor] = outcome
    runs = {
        task: task.run_for_inputs(
            session.run, (base.model.trainer(task.name) if task.name in copied else settings.trainer)
        )
        for task in tasks
    }
    blend(runs, linear, dev, settings.uses_inference)

    encoder = {"key": model.add_encoder(tuned.encoder), **tuned.conditions}
    for task in tasks:
        if task.name in copied:
            session.copy_task(task.name, copied[task.name])
        else:
            by_step = {predictor.step.name: outcomes[predictor] for predictor in task.predictors}
            session.add_task(base.new_task(task.name, data[task.name][0]), by_step, *data[task.name], encoder)


def blend(
    tasks: Mapping[Task[Any], Run],
    linear: Mapping[Predictor[Any], LinearScorer],
    dev: Sequence[Sentence],
    inference: bool,
) -> None:
    """Add each step's linear scores to its `NeuralScorer`, with the weight that scores best on `dev`.

    Linear scores help an encoder that has seen little data, and can harm one that has seen much. Without dev
    data the weight is 1, at which the two have the same scale. Each task comes with the run that predicts
    its layer for the later ones.
    """
    system = [sentence.copy() for sentence in dev]
    for task, run in tasks.items():
        for predictor in task.predictors:
            if predictor in linear:
                _choose_weight(
                    predictor, linear[predictor], list(filter(task.is_annotated, system)), inference
                )
        if linear and any(task.name in later.requires for later in tasks):
            task.reannotate(system, run)


def _choose_weight(
    predictor: Predictor[Any], linear: LinearScorer, dev: Sequence[Sentence], inference: bool
) -> None:
    neural = predictor.scorer
    assert isinstance(neural, NeuralScorer)

    def set_weight(weight: float) -> NeuralScorer:
        neural.linear = linear.with_weights(linear.weights * np.float32(weight)) if weight else None
        return neural

    best = 1.0
    if measure := dev_measure(predictor, dev, inference):
        scores = {weight: measure(set_weight(weight)) for weight in _WEIGHTS}
        best = max(scores, key=scores.__getitem__)
        summary = ", ".join(f"{score:.2f} at {weight:g}" for weight, score in scores.items())
        logger.info("%s: the linear scores get the weight %g; on dev, %s", predictor.step.name, best, summary)
    set_weight(best)
