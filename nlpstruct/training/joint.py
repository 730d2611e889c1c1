"""Training all tasks at once, on one encoder."""

from typing import TYPE_CHECKING, Any

import numpy as np

from nlpstruct.document import Sentence
from nlpstruct.errors import UsageError
from nlpstruct.learning import Outcome, Settings
from nlpstruct.learning.settings import DEFAULT_MARGIN
from nlpstruct.predictor import Predictor
from nlpstruct.task import task_class
from nlpstruct.training.blending import blend
from nlpstruct.training.session import TrainingSession

if TYPE_CHECKING:
    from nlpstruct.training.encoder.fine_tuning import FineTuner


def train_jointly(
    session: TrainingSession,
    fine_tuner: "FineTuner",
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
    for name in config.order:
        is_annotated = task_class(name).is_annotated
        data[name] = list(filter(is_annotated, train)), list(filter(is_annotated, dev))
    tasks = [
        base.model.task(name) if name in copied else base.new_task(name, data[name][0], fine_tuning=True)
        for name in config.order
    ]
    owners = {p: task.name for task in tasks if task.name not in copied for p in task.predictors}
    neural = [predictor for predictor in owners if predictor.step.heads()]
    if not neural:
        raise UsageError("no step of these tasks has heads for an encoder")

    settings = config.settings
    linear_settings = Settings(
        "ibt" if settings.uses_inference else "local", margin=DEFAULT_MARGIN, batch=4, seed=settings.seed
    )
    # The linear scores that a saved model adds to its heads' stay as they are.
    blended = [p for p in neural if p.step.blended and not base.initial_predictor(owners[p], p)]
    outcomes: dict[Predictor[Any], Outcome[Any]] = {}
    for predictor, name in owners.items():
        if predictor in blended or predictor not in neural:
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
