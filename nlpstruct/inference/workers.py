"""Executors that call a function many times: serially, in a process pool, or (`integrations.dask`) on Dask.

The pool is the standard `ProcessPoolExecutor`, and each worker also watches a pipe from the parent. Without
that, the workers of this executor and of loky alike live on when the parent is killed.
"""

import os
import signal
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from multiprocessing import get_all_start_methods, get_context, get_start_method
from typing import Any, TypeVar

from nlpstruct.errors import NlpstructError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Executor(ABC):
    """An executor of calls `function(shared, item)`, which sends the value `shared` to each worker once."""

    @property
    @abstractmethod
    def capacity(self) -> int:
        """The number of calls to keep pending, so that no worker is idle."""

    @abstractmethod
    def submit(self, function: Callable[[Any, Any], Any], item: Any) -> Any:
        """Start a call, and return an object whose `result()` waits for it."""

    def map(
        self, function: Callable[[Any, _Item], _Result], items: Iterable[_Item | None]
    ) -> Iterator[_Result]:
        """Yield the results in order, taking only as many items as keep the workers busy.

        None among the items is a pause in their supply, before which all pending results are yielded.
        """
        pending: deque[Any] = deque()
        for item in items:
            if item is not None:
                pending.append(self.submit(function, item))
            while pending and (item is None or len(pending) >= self.capacity):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def map_unordered(
        self, function: Callable[[Any, _Item], _Result], items: Iterable[_Item]
    ) -> Iterator[tuple[_Item, _Result]]:
        """Yield each item with its result, in the order in which the calls finish."""
        calls = {self.submit(function, item): item for item in items}
        while calls:
            for call in self._wait_for_any(list(calls)):
                yield calls.pop(call), call.result()

    def _wait_for_any(self, calls: list[Any]) -> Iterable[Any]:
        return wait(calls, return_when=FIRST_COMPLETED).done


ExecutorFactory = Callable[[Any], AbstractContextManager[Executor]]
"""A function that opens an executor, given the value that its workers share."""


class _Serial(Executor):
    capacity = 1

    def __init__(self, shared: Any) -> None:
        self._shared = shared

    def submit(self, function: Callable[[Any, Any], Any], item: Any) -> "Future[Any]":
        call: Future[Any] = Future()
        call.set_result(function(self._shared, item))
        return call

    def map_unordered(
        self, function: Callable[[Any, _Item], _Result], items: Iterable[_Item]
    ) -> Iterator[tuple[_Item, _Result]]:
        return ((item, function(self._shared, item)) for item in items)


class _ProcessPool(Executor):
    def __init__(self, pool: ProcessPoolExecutor, jobs: int) -> None:
        self._pool, self._jobs = pool, jobs

    @property
    def capacity(self) -> int:
        return 3 * self._jobs

    def submit(self, function: Callable[[Any, Any], Any], item: Any) -> "Future[Any]":
        return self._pool.submit(_call, function, item)


@contextmanager
def local_executor(jobs: int, shared: Any, fork: bool = False) -> Iterator[Executor]:
    """Open a pool of `jobs` processes that never outlive this one. A single job runs in this process.

    With `fork` the workers start as copies of this process, with all that it has loaded. It must have no
    other threads.
    """
    if jobs < 2:
        yield _Serial(shared)
        return
    context = get_context("fork") if fork else get_context("spawn")
    worker_end, parent_end = context.Pipe(duplex=False)
    with (
        worker_end,
        ProcessPoolExecutor(jobs, context, _initialise_worker, (shared, worker_end, parent_end)) as pool,
    ):
        try:
            pool.submit(int).result()  # Fork now, before the caller opens a file or starts a thread.
            yield _ProcessPool(pool, jobs)
            pool.shutdown()
        except BrokenProcessPool:
            raise NlpstructError(
                "a worker process died, perhaps for lack of memory; try fewer processes"
            ) from None
        finally:
            parent_end.close()


def forks_by_default() -> bool:
    """Return whether `multiprocessing` is set to fork, by the program or by the platform's default."""
    return (get_start_method(allow_none=True) or get_all_start_methods()[0]) == "fork"


SERIAL: ExecutorFactory = partial(local_executor, 1)


def starmap(
    function: Callable[..., _Result], rows: Iterable[tuple[Any, ...]], executor_factory: ExecutorFactory
) -> list[_Result]:
    """Return `function(*row)` for each row, in order."""
    with executor_factory(function) as workers:
        return list(workers.map(_call_with_row, rows))


def _call_with_row(function: Callable[..., _Result], row: tuple[Any, ...]) -> _Result:
    return function(*row)


_shared: Any
_between_calls = threading.Lock()
"""Held while a worker may be sending a result. If it exited then, half a result would hang the pool."""


def _initialise_worker(shared: Any, worker_end: Any, parent_end: Any) -> None:
    global _shared
    _shared = shared
    parent_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _between_calls.acquire()
    threading.Thread(target=_exit_with_parent, args=(worker_end,), daemon=True).start()


def _exit_with_parent(pipe: Any) -> None:
    """Exit as soon as the parent closes its end of the pipe, or dies."""
    try:
        pipe.poll(None)
    finally:
        _between_calls.acquire(timeout=2)
        os._exit(1)


def _call(function: Callable[[Any, Any], Any], item: Any) -> Any:
    _between_calls.release()
    try:
        return function(_shared, item)
    finally:
        _between_calls.acquire()
