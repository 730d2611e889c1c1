"""Running cells in parallel, and keeping each result on disk so that it is computed once."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nlpstruct.comparison.cells import Cell, has_cost, run_cell
from nlpstruct.comparison.data import Data
from nlpstruct.runtime.files import atomic_text_file
from nlpstruct.runtime.workers import ExecutorFactory

logger = logging.getLogger(__name__)


def results_of(
    data: Data, cells: Sequence[Cell], folder: Path, executor_factory: ExecutorFactory
) -> dict[Cell, dict[str, Any]]:
    """Each cell's result: from `folder` if it is there, and otherwise computed and saved."""
    folder.mkdir(parents=True, exist_ok=True)
    digest = data.fingerprint()
    paths = {cell: folder / f"{_key(digest, cell)}.json" for cell in cells}
    results = {cell: saved for cell, path in paths.items() if (saved := _load(path))}
    # The long runs go first, so that no core is left alone with one at the end.
    missing = sorted((cell for cell in paths if cell not in results), key=lambda cell: -cell.size)
    logger.info("%d runs: %d saved, %d to do", len(paths), len(results), len(missing))
    if not missing:
        return results
    with executor_factory(data) as workers:
        for cell, result in workers.map_unordered(run_cell, missing):
            with atomic_text_file(paths[cell]) as stream:
                json.dump(result, stream, separators=(",", ":"))
            results[cell] = result
            trainer = f"{cell.settings.trainer}+rich" if cell.rich else cell.settings.trainer
            message = "run %d of %d done: %s, %d %s, seed %d"
            logger.info(message, len(results), len(paths), trainer, cell.size, data.unit, cell.settings.seed)
    return results


def _key(digest: str, cell: Cell) -> str:
    costs = [settings.cost for settings in cell.candidates() if has_cost(settings)]
    conditions = json.dumps([version("nlpstruct"), digest, asdict(cell), costs], sort_keys=True)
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
