"""Choosing the weight of a step's linear scores in their sum with an encoder's."""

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
    tasks: Sequence[Task[Any]],
    linear: Mapping[Predictor[Any], LinearScorer],
    dev: Sequence[Sentence],
    run: Run,
) -> None:
    """Add to each step's `NeuralScorer` its linear scores, at the weight that is best on `dev`.

    They help an encoder that has seen little data, and can hold back one that has seen much. At the weight 1,
    which is used if there is no dev data, the two have the same scale.
    """
    system = [sentence.copy() for sentence in dev]
    for task in tasks:
        for predictor in task.predictors:
            if predictor in linear:
                _choose_weight(predictor, linear[predictor], list(filter(task.is_annotated, system)))
        if linear and any(task.name in later.requires for later in tasks):
            task.reannotate(system, run)


def _choose_weight(predictor: Predictor[Any], linear: LinearScorer, dev: Sequence[Sentence]) -> None:
    neural = predictor.scorer
    assert isinstance(neural, NeuralScorer)

    def use(weight: float) -> NeuralScorer:
        neural.linear = linear.with_weights(linear.weights * np.float32(weight)) if weight else None
        return neural

    best = 1.0
    if measure := dev_measure(predictor, dev, inference=True):
        scores = {weight: measure(use(weight)) for weight in _WEIGHTS}
        best = max(scores, key=scores.__getitem__)
        listed = ", ".join(f"{score:.2f} at {weight:g}" for weight, score in scores.items())
        logger.info("%s: the linear scores get the weight %g; on dev, %s", predictor.step.name, best, listed)
    use(best)
