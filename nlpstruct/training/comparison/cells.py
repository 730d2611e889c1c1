"""The cells of a comparison's grid: training runs with their scores, run in parallel and cached on disk."""

import hashlib
import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nlpstruct.batching import batches
from nlpstruct.document import Sentence
from nlpstruct.files import atomic_text_file
from nlpstruct.inference.workers import ExecutorFactory
from nlpstruct.learning import Settings
from nlpstruct.model import Model
from nlpstruct.task import Run, Task
from nlpstruct.training.comparison.data import Data
from nlpstruct.training.comparison.methods import TUNING_FACTORS
from nlpstruct.training.fitting import fit_step

_SIGNIFICANCE_METRICS = ("f1", "uas", "upos", "xpos")

logger = logging.getLogger(__name__)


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
    task.join_sentences(system, {})
    if inference:
        illegal = sum(any(task.violations(sentence)) for sentence in system)
    metric = task.evaluation_metric()
    counts = metric.counts(gold, system, True) if metric else {}
    return {
        "details": metric.details(gold, system) if metric else {},
        "score": step.measure(gold, system),
        "illegal": illegal / len(system),
        "counts": next((counts[name].tolist() for name in _SIGNIFICANCE_METRICS if name in counts), None),
    }


def load_or_run(
    data: Data, cells: Sequence[Cell], folder: Path, executor_factory: ExecutorFactory
) -> dict[Cell, dict[str, Any]]:
    """Return each cell's result. Those that are not yet in `folder` are computed and saved there."""
    folder.mkdir(parents=True, exist_ok=True)
    fingerprint = data.fingerprint()
    paths = {cell: folder / f"{_cache_key(fingerprint, cell)}.json" for cell in cells}
    results = {cell: saved for cell, path in paths.items() if (saved := _load(path))}
    # The longest runs start first, so that the workers finish at about the same time.
    missing = sorted((cell for cell in paths if cell not in results), key=lambda cell: -cell.size)
    logger.info("%d runs: %d saved, %d to do", len(paths), len(results), len(missing))
    if not missing:
        return results
    with executor_factory(data) as executor:
        for cell, result in executor.map_unordered(run_cell, missing):
            with atomic_text_file(paths[cell]) as stream:
                json.dump(result, stream, separators=(",", ":"))
            results[cell] = result
            trainer = f"{cell.settings.trainer}+rich" if cell.rich else cell.settings.trainer
            message = "run %d of %d done: %s, %d %s, seed %d"
            logger.info(message, len(results), len(paths), trainer, cell.size, data.unit, cell.settings.seed)
    return results


def _cache_key(fingerprint: str, cell: Cell) -> str:
    costs = [settings.effective_c for settings in cell.candidates() if is_regularised(settings)]
    conditions = json.dumps([version("nlpstruct"), fingerprint, asdict(cell), costs], sort_keys=True)
    return hashlib.sha256(conditions.encode()).hexdigest()[:24]


def _load(path: Path) -> dict[str, Any] | None:
    try:
        result: dict[str, Any] = json.loads(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValueError:
        logger.warning("%s: this saved run is damaged, and is done again", path)
        return None
    return result
