"""Choosing the weight with which a step's linear scores are added to an encoder's."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nlpstruct.document import Sentence
from nlpstruct.predictor import Predictor
from nlpstruct.scoring import LinearScorer, NeuralScorer
from nlpstruct.task import Run, Task
from nlpstruct.training.fitting import dev_measure

logger = logging.getLogger(__name__)

_WEIGHTS = (0.0, 0.25, 0.5, 1.0)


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
