"""Encoder models: all tasks at once."""

from typing import TYPE_CHECKING, Any

import numpy as np

from nlpstruct.document import Sentence
from nlpstruct.errors import UsageError
from nlpstruct.learning import Outcome, Settings
from nlpstruct.task import Run, Step
from nlpstruct.training.blending import blend
from nlpstruct.training.data import annotated_for
from nlpstruct.training.session import TrainingSession

if TYPE_CHECKING:
    from nlpstruct.training.encoder.fine_tuning import Fitting


def train_together(
    session: TrainingSession,
    fitting: "Fitting",
    order: list[str],
    copied: dict[str, str],
    train: list[Sentence],
    auxiliary: list[Sentence],
    dev: list[Sentence],
) -> None:
    """On one encoder. Linear weights, where a step has any, learn first and from the annotation alone.

    Label sets, lexicons and linear weights come from `train`. Only the encoder and its heads see `auxiliary`.
    """
    training, base, model = session.training, session.base, session.model
    data = {name: (annotated_for(name, train), annotated_for(name, dev)) for name in order}
    # An encoder's vectors already know an arc's neighbours, so the first order is enough.
    # Arcs learn among all trees, since treebanks have crossing ones. The decoder is for prediction.
    tasks = [
        base.model.task(n)
        if n in copied
        else base.survey(n, data[n][0], order=1, decoder="cle", encoder=True)
        for n in order
    ]
    steps = {step: task.name for task in tasks if task.name not in copied for step in task.steps}
    neural = [step for step in steps if step.heads()]
    if not neural:
        raise UsageError("no step of these tasks has heads for an encoder")
    plain = Settings(margin=1.5, batch=4, seed=training.settings.seed)
    outcomes: dict[Step[Any], Outcome[Any]] = {
        step: session.fit(name, step, *data[name], plain, f"{name} {step.name}")
        for step, name in steps.items()
        if step.blended or step not in neural
    }
    checkpoint = session.checkpoint("encoder")
    fitted = fitting.fit(
        tasks, neural, train, auxiliary, dev, training.settings, training.keep, checkpoint, training.track
    )
    linear = {}
    for step, scorer in fitted.scorers.items():
        if step.blended:
            trained = outcomes[step].scorer
            scale = np.float32(fitted.scale / plain.scale(trained.unit))
            linear[step] = trained.with_weights(trained.weights * scale)
        step.scorer = scorer
        outcomes[step] = Outcome(scorer, fitted.epochs, fitted.scores[step], 0, 0.0, None)
    blend(tasks, linear, dev, Run(training.keep))
    encoder = {"key": model.add_encoder(fitted.encoder), **fitted.conditions}
    for task in tasks:
        if task.name in copied:
            session.copy(task.name, copied[task.name])
        else:
            learned = {step.name: outcomes[step] for step in task.steps}
            final = base.survey(task.name, data[task.name][0], order=1, encoder=True)
            session.add(final, learned, *data[task.name])
            model.conditions[task.name] |= {"encoder": encoder, "c": None}
