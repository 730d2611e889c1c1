"""One cell of a comparison's grid: a training run, and its scores on the test data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from nlpstruct.comparison.data import Data
from nlpstruct.comparison.methods import TUNING_FACTORS
from nlpstruct.document import Sentence
from nlpstruct.learning import Settings
from nlpstruct.model import Model
from nlpstruct.runtime.batching import batches
from nlpstruct.task import Run, Task
from nlpstruct.training.fitting import fit_step

_SIGNIFICANCE_METRICS = ("f1", "uas", "upos", "xpos")


@dataclass(frozen=True)
class Cell:
    """Everything that determines a run's result, besides the data. The seed also selects the subset."""

    settings: Settings
    size: int
    features: tuple[str, ...]
    rich: bool
    tune: bool

    def candidates(self) -> Iterator[Settings]:
        """Yield the settings to try. The best on the dev data is kept."""
        if not self.tune:
            yield self.settings
            return
        for factor in TUNING_FACTORS:
            yield replace(self.settings, c=self.settings.effective_c * factor)


def is_regularised(settings: Settings) -> bool:
    """Return whether the trainer has an inverse regularisation strength c. Perceptrons have none."""
    return settings.family != "perceptron"


def run_cell(data: Data, cell: Cell) -> dict[str, Any]:
    """Train and test. `joint` holds the scores with inference, and `alone` a local run's without it."""
    train = data.subset(cell.size, cell.settings.seed)
    task = data.new_task(train, cell.rich)
    pruners = {
        p.step.name: fit_step(p, train, (), cell.settings).scorer for p in task.predictors if p.step.prunes
    }
    predictor = task.main_predictor
    local = cell.settings.trainer == "local"
    options: dict[str, Any] = {"features": cell.features, "local_only": not cell.rich}
    outcomes = {s: fit_step(predictor, train, data.dev, s, **options) for s in cell.candidates()}
    settings = max(outcomes, key=lambda s: outcomes[s].dev_score or 0.0)
    outcome = outcomes[settings]
    predictor.scorer = quantised_scorer = outcome.scorer.quantised()
    model = Model()
    model.add(task, {**pruners, predictor.step.name: quantised_scorer}, {})
    result = {
        "dev_score": outcome.dev_score,
        "epochs": outcome.epochs,
        "c": settings.effective_c if is_regularised(settings) else None,
        "gap": outcome.gap,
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
        "counts": next((counts[name].tolist() for name in _SIGNIFICANCE_METRICS if name in counts), None),
    }
