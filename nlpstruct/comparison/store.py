"""Running cells in parallel, and keeping each result on disk so that it is computed once."""

import hashlib
import json
import logging
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import asdict
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from ..errors import NlpstructError
from ..files import writing
from .cells import Cell, has_cost, run_cell
from .data import Data

logger = logging.getLogger(__name__)
_worker_data: Data


def results_of(data: Data, cells: Sequence[Cell], folder: Path, jobs: int) -> dict[Cell, dict[str, Any]]:
    """Each cell's result: from `folder` if it is there, and otherwise computed and saved."""
    folder.mkdir(parents=True, exist_ok=True)
    digest = data.digest()
    paths = {cell: folder / f"{_key(digest, cell)}.json" for cell in cells}
    results = {cell: saved for cell, path in paths.items() if (saved := _load(path))}
    # The long runs go first, so that no core is left alone with one at the end.
    missing = sorted((cell for cell in paths if cell not in results), key=lambda cell: -cell.size)
    logger.info("%d runs: %d saved, %d to do", len(paths), len(results), len(missing))
    for cell, result in _run(data, missing, jobs):
        with writing(paths[cell]) as stream:
            json.dump(result, stream, separators=(",", ":"))
        results[cell] = result
        trainer = cell.settings.trainer + "+rich" * cell.rich
        message = "run %d of %d done: %s, %d sentences, seed %d"
        logger.info(message, len(results), len(paths), trainer, cell.size, cell.settings.seed)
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


def _run(data: Data, cells: Sequence[Cell], jobs: int) -> Iterator[tuple[Cell, dict[str, Any]]]:
    workers = min(jobs, len(cells))
    if workers < 2:
        yield from ((cell, run_cell(data, cell)) for cell in cells)
        return
    pool = ProcessPoolExecutor(workers, get_context("spawn"), _start_worker, (data,))
    try:
        futures = {pool.submit(_work, cell): cell for cell in cells}
        yield from ((futures[future], future.result()) for future in as_completed(futures))
    except BrokenProcessPool:
        cause = "a worker process died, perhaps for lack of memory"
        raise NlpstructError(f"{cause}; finished runs are saved, so run again with fewer --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(data: Data) -> None:
    global _worker_data
    _worker_data = data
    # Ctrl-C then ends a worker at once; as an exception, it would only move it on to its next cell.
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def _work(cell: Cell) -> dict[str, Any]:
    return run_cell(_worker_data, cell)
