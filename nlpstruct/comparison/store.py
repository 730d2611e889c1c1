"""Running cells in parallel, and caching their results on disk."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nlpstruct.comparison.cells import Cell, is_regularised, run_cell
from nlpstruct.comparison.data import Data
from nlpstruct.runtime.files import atomic_text_file
from nlpstruct.runtime.workers import ExecutorFactory

logger = logging.getLogger(__name__)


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
