"""Fitting each step's `Calibration` on held-out data."""

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nlpstruct.arrays import apply_mask
from nlpstruct.batching import Batch, batches
from nlpstruct.metrics.confidence import Judged, precision_curve
from nlpstruct.model import Model
from nlpstruct.predictor import Predictor
from nlpstruct.scoring.probabilities import Calibration, Curve
from nlpstruct.structures.base import groups_of
from nlpstruct.task import Run, Task, in_run_order, task_class

logger = logging.getLogger(__name__)

_CURVE_WORDS = 50_000
_TEMPERATURE_WORDS = 8_000


def calibrate(
    model: Model,
    dev: Iterable[Any],
    keep: frozenset[str] = frozenset(),
    trained: Collection[str] = (),
    skip: Collection[str] = (),
) -> list[str]:
    """Calibrate the tasks that `dev` annotates, with all layers but `keep` predicted, and return their names.

    This may change the predictions only of the tasks that have just been `trained`. If they were trained
    locally, they get only a temperature, which is fitted to their local decisions without inference.
    The tasks in `skip` stay as they are.
    """
    examples = list(filter(len, dev))
    in_documents = any(
        task.reads_documents and any(map(task.is_annotated, examples))
        for task in map(task_class, model.tasks)
    )
    gold = _subsample(examples, _CURVE_WORDS, in_documents)
    system = [example.copy() for example in gold]
    calibrated = []
    for name in in_run_order(model.tasks):
        task = model.task(name)
        # At this point `system` has the predictions of the earlier tasks, and the gold of this one.
        annotated = [example for example, truth in zip(system, gold, strict=True) if task.is_annotated(truth)]
        predictors = {p.step: p for p in task.predictors if p.has_confidences}
        if annotated and predictors and name not in skip:
            inference = name not in trained or model.trainer(name) != "local"
            for predictor in predictors.values():
                factor = _fit_inverse_temperature(
                    predictor, _subsample(annotated, _TEMPERATURE_WORDS, task.reads_documents), inference
                )
                decoding = factor if name in trained else predictor.calibration.decoding_inverse_temperature
                predictor.calibration = Calibration(factor, decoding)
            if inference:
                _fit_curves(task, gold, system)
            saved = {step.name: predictor.calibration.to_json() for step, predictor in predictors.items()}
            model.conditions[name] = model.conditions[name] | {"calibration": saved}
            calibrated.append(name)
            logger.info("%s: confidence calibrated on %d %s", name, len(annotated), task.units[0])
        if any(
            name in (*later.requires, *later.optional_inputs({}))
            for later in map(task_class, set(model.tasks).difference(skip))
        ):
            system = _predict(task, system, task.run_for_inputs(Run(keep), model.trainer(name)))
    return calibrated


def _fit_curves(task: Task[Any], gold: Sequence[Any], system: Sequence[Any]) -> None:
    predictors = {predictor.step: predictor for predictor in task.predictors}
    # One decision's probability may depend on an earlier one's, so the curves are fitted in order.
    for kind, (step, _) in task.judge_confidences([], []).items():
        _, judged = task.judge_confidences(gold, _predict(task, system, Run(confidence=True)))[kind]
        if uncertain := [decision for decision in judged if decision[0] < 1]:
            curve = Curve.fit(*zip(*uncertain, strict=True))
            threshold = 0.0
            if step.target_precision:
                threshold = float(curve(_threshold(uncertain, step.target_precision)))
            predictors[step].calibration = predictors[step].calibration._replace(
                curve=curve, threshold=threshold
            )


def _threshold(judged: Judged, precision: float) -> float:
    """Return the lowest confidence from which the decisions have this precision, or 1 if there is none."""
    confidences = sorted((confidence for confidence, _ in judged), reverse=True)
    reached = zip(confidences, precision_curve(judged), strict=True)
    return min((confidence for confidence, percent in reached if percent >= 100 * precision), default=1.0)


def _predict(task: Task[Any], examples: Sequence[Any], run: Run) -> list[Any]:
    copies = [example.copy() for example in examples]
    task.reannotate(copies, run)
    return copies


def _subsample(examples: Sequence[Any], words: int, in_documents: bool) -> Sequence[Any]:
    """Return evenly spaced examples, or whole documents, that have at most about this many words."""
    step = sum(map(len, examples)) // words + 1
    if in_documents:
        return [sentence for document in Batch(examples).documents[::step] for sentence in document]
    return examples[::step]


def _fit_inverse_temperature(predictor: Predictor[Any], examples: Sequence[Any], inference: bool) -> float:
    """Minimise the log loss with which the marginals predict whether the step's decisions are correct."""
    decoded = []
    for batch in batches(predictor.step.training_examples(examples), len):
        problem = predictor.build_problem(batch, Run(inference=inference))
        if problem.compatible is not None:
            scores = apply_mask(problem.allowed, predictor.score(problem))
            parts = problem.structure.best(scores) if inference else problem.structure.best_locally(scores)
            parts = parts[groups_of(parts, *problem.structure.groups()) >= 0]
            decoded.append((replace(problem, compatible=None), scores, parts, problem.compatible[parts]))
    deviations = [float(scores[scores > -np.inf].std()) for _, scores, parts, _ in decoded if len(parts)]
    if not any(deviations):
        return 1.0

    def loss(inverse_temperature: float) -> float:
        total = 0.0
        for problem, scores, parts, correct in decoded:
            if inference:
                marginals = predictor.marginals(problem, scores, inverse_temperature)
            else:
                marginals = problem.structure.local_marginals(inverse_temperature * scores)
            marginals = marginals[parts].clip(1e-4, 1 - 1e-4)
            total -= float(np.log(np.where(correct, marginals, 1 - marginals)).sum())
        return total

    best = 3 / max(deviations)
    losses = {best: loss(best)}
    for factor in (4, 2, 1.4, 1.2):
        losses |= {trial: loss(trial) for trial in (best / factor, best * factor)}
        best = min(losses, key=losses.__getitem__)
    return float(f"{best:.4g}")
