"""One cell of a comparison: a training run, and the scores of its weights on the test data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from nlpstruct.comparison.data import Data
from nlpstruct.document import Sentence
from nlpstruct.learning import Settings
from nlpstruct.model import Model
from nlpstruct.runtime.batching import batches
from nlpstruct.task import Run, Task
from nlpstruct.training.fitting import fit_step

_TUNING_FACTORS = (1.0, 0.2, 5.0)  # The default comes first, so that it wins a tie.
_TESTED = ("f1", "uas", "upos", "xpos")


@dataclass(frozen=True)
class Cell:
    """All that decides a run's result, besides the data. The seed in `settings` also picks the subset."""

    settings: Settings
    size: int
    features: tuple[str, ...]
    rich: bool
    tune: bool

    def candidates(self) -> Iterator[Settings]:
        """The settings among which the dev data chooses."""
        if not self.tune:
            yield self.settings
            return
        for factor in _TUNING_FACTORS:
            yield replace(self.settings, c=self.settings.cost * factor)


def has_cost(settings: Settings) -> bool:
    """Whether the trainer weighs the data against a prior; perceptrons do not."""
    return settings.family != "perceptron"


def run_cell(data: Data, cell: Cell) -> dict[str, Any]:
    """Train, and score under `joint` with inference; a local run also under `alone`, without it."""
    train = data.subset(cell.size, cell.settings.seed)
    task = data.new_task(train, cell.rich)
    pruners = {
        p.step.name: fit_step(p, train, (), cell.settings).scorer for p in task.predictors if p.step.prunes
    }
    predictor, local = task.main_predictor, cell.settings.trainer == "local"
    # A local run must not see the decoder's output, not even to choose its epoch.
    options: dict[str, Any] = {"features": cell.features, "local_only": not cell.rich, "inference": not local}
    settings, outcome = max(
        (
            (settings, fit_step(predictor, train, data.dev, settings, **options))
            for settings in cell.candidates()
        ),
        key=lambda tried: tried[1].dev_score or 0.0,
    )
    predictor.scorer = packed = outcome.scorer.quantised()
    model = Model()
    model.add(task, {**pruners, predictor.step.name: packed}, {})
    result = {
        "dev_score": outcome.dev_score,
        "epochs": outcome.epochs,
        "c": settings.cost if has_cost(settings) else None,
        "seconds": outcome.seconds * outcome.epochs,
        "weights": model.weight_count(task.name),
        "bytes": len(model.to_bytes()),
        "joint": _score(task, data.test, inference=True),
    }
    if local:
        result["alone"] = _score(task, data.test, inference=False)
    return result


def _score(task: Task[Any], gold: list[Sentence], inference: bool) -> dict[str, Any]:
    step, run = task.main_step, Run(inference=inference)
    system = [sentence.copy() for sentence in gold]
    illegal = 0
    for batch in batches(system, len):
        for sentence in batch:
            step.erase(sentence)
        illegal += task.main_predictor.predict(batch, run)
    if inference:
        illegal = sum(any(task.violations(sentence)) for sentence in system)
    counts = task.example_counts(gold, system)
    return {
        "details": task.details(gold, system),
        "score": step.measure(gold, system),
        "illegal": illegal / len(system),
        "counts": next((counts[name].tolist() for name in _TESTED if name in counts), None),
    }
