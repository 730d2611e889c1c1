"""Fitting, on held-out data, what turns a model's scores into probabilities."""

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nlpstruct.arrays import within
from nlpstruct.document import Sentence
from nlpstruct.model import Model
from nlpstruct.runtime.batching import batches
from nlpstruct.scoring.calibration_curve import Curve
from nlpstruct.step import Run, Step
from nlpstruct.structures.base import groups_of
from nlpstruct.task import Task, task_class

logger = logging.getLogger(__name__)

_MOST_WORDS = 50_000
_SHARPNESS_WORDS = 8_000


def calibrate(
    model: Model, dev: Iterable[Sentence], keep: frozenset[str] = frozenset(), trained: Collection[str] = ()
) -> list[str]:
    """Calibrate the tasks that `dev` annotates, with all layers predicted but `keep`. Returns their names.

    Only for the tasks that have just been `trained` may this change what is predicted.
    """
    gold = _spread([sentence for sentence in dev if sentence.words], _MOST_WORDS)
    system, done = [sentence.copy() for sentence in gold], []
    for name in model.tasks:
        task = model.task(name)
        known = [i for i, sentence in enumerate(gold) if task_class(name).is_annotated(sentence)]
        steps = [step for step in task.steps if step.weighs] if known else []
        for step in steps:
            # So far `system` has the predictions of the earlier tasks, and the annotation of this one.
            step.sharpness = _sharpness(step, _spread([system[i] for i in known], _SHARPNESS_WORDS))
            step.curve = Curve()
            if name in trained:
                step.trained_sharpness = step.sharpness
        if steps:
            # A decision's probability may rest on an earlier one's, so the curves are fitted in turn.
            for kind, (step, _) in task.judge([], []).items():
                judged = task.judge(gold, _annotated(task, system, Run(confidence=True)))[kind][1]
                if unsure := [decision for decision in judged if decision[0] < 1]:
                    step.curve = Curve.fit(*zip(*unsure, strict=True))
        if any(name in task_class(later).requires for later in model.tasks):
            system = _annotated(task, system, Run(keep))
        if steps:
            fitted = {step.name: {"sharpness": step.sharpness, "curve": list(step.curve)} for step in steps}
            for step in steps:
                if step.trained_sharpness != step.sharpness:
                    fitted[step.name]["trained"] = step.trained_sharpness
            model.conditions[name] = model.conditions[name] | {"calibration": fitted}
            done.append(name)
            logger.info("%s: confidence calibrated on %d sentences", name, len(known))
    return done


def _annotated(task: Task[Any], sentences: Sequence[Sentence], run: Run) -> list[Sentence]:
    copies = [sentence.copy() for sentence in sentences]
    task.redo(copies, run)
    return copies


def _spread(sentences: Sequence[Sentence], words: int) -> Sequence[Sentence]:
    """Evenly spaced sentences, with about so many words at most."""
    return sentences[:: sum(map(len, sentences)) // words + 1]


def _sharpness(step: Step[Any], examples: Sequence[Sentence]) -> float:
    """The factor under which the marginals of the step's own local decisions best tell which are right."""
    cases = []
    for batch in batches(step.lessons(examples), len):
        problem = step.problem(batch, Run())
        if problem.compatible is not None:
            scores = within(problem.allowed, step.scorer.score(problem))
            parts = problem.structure.best(scores)
            parts = parts[groups_of(parts, *problem.structure.groups()) >= 0]
            cases.append((replace(problem, compatible=None), scores, parts, problem.compatible[parts]))
    spread = max(
        (float(scores[scores > -np.inf].std()) for _, scores, parts, _ in cases if len(parts)), default=0
    )
    if not spread:
        return 1.0

    def loss(sharpness: float) -> float:
        total, step.sharpness = 0.0, sharpness
        for problem, scores, parts, right in cases:
            chances = step.chances(problem, scores)[parts].clip(1e-4, 1 - 1e-4)
            total -= float(np.log(np.where(right, chances, 1 - chances)).sum())
        return total

    best = 3 / spread
    losses = {best: loss(best)}
    for factor in (4, 2, 1.4, 1.2):
        losses |= {trial: loss(trial) for trial in (best / factor, best * factor)}
        best = min(losses, key=losses.__getitem__)
    return float(f"{best:.4g}")
