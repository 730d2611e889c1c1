"""Calling one function many times: here, in several processes, or (in `integrations.dask`) on a cluster."""

import os
import signal
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from multiprocessing import get_context
from typing import Any, TypeVar

from nlpstruct.errors import NlpstructError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Workers(ABC):
    """Calls `function(shared, item)`. The value `shared` travels to each worker once."""

    @property
    @abstractmethod
    def capacity(self) -> int:
        """How many calls to have under way, so that no worker waits."""

    @abstractmethod
    def submit(self, function: Callable[[Any, Any], Any], item: Any) -> Any:
        """Start a call. Returns an object whose `result()` waits for it."""

    def each(
        self, function: Callable[[Any, _Item], _Result], items: Iterable[_Item]
    ) -> Iterator[tuple[_Item, _Result]]:
        """Each item with its result, as soon as that is ready."""
        calls = {self.submit(function, item): item for item in items}
        while calls:
            for call in self._some_finished(list(calls)):
                yield calls.pop(call), call.result()

    def _some_finished(self, calls: list[Any]) -> Iterable[Any]:
        return wait(calls, return_when=FIRST_COMPLETED).done


ExecutorFactory = Callable[[Any], AbstractContextManager[Workers]]
"""Opens workers, given the value that they share."""


class _Here(Workers):
    capacity = 1

    def __init__(self, shared: Any) -> None:
        self._shared = shared

    def submit(self, function: Callable[[Any, Any], Any], item: Any) -> "Future[Any]":
        call: Future[Any] = Future()
        call.set_result(function(self._shared, item))
        return call

    def each(
        self, function: Callable[[Any, _Item], _Result], items: Iterable[_Item]
    ) -> Iterator[tuple[_Item, _Result]]:
        return ((item, function(self._shared, item)) for item in items)


class _Processes(Workers):
    def __init__(self, pool: ProcessPoolExecutor, jobs: int) -> None:
        self._pool, self._jobs = pool, jobs

    @property
    def capacity(self) -> int:
        return 3 * self._jobs

    def submit(self, function: Callable[[Any, Any], Any], item: Any) -> "Future[Any]":
        return self._pool.submit(_call, function, item)


@contextmanager
def local(jobs: int, shared: Any, fork: bool = False) -> Iterator[Workers]:
    """This process for one job, and otherwise as many new ones, which never outlive it.

    With `fork` they start as copies of this process, with all that it has loaded. It must have no threads.
    """
    if jobs < 2:
        yield _Here(shared)
        return
    context = get_context("fork") if fork else get_context("spawn")
    watched, held = context.Pipe(duplex=False)
    with watched, ProcessPoolExecutor(jobs, context, _start, (shared, watched, held)) as pool:
        try:
            pool.submit(int).result()  # Fork now, before the caller opens a file or starts a thread.
            yield _Processes(pool, jobs)
            pool.shutdown()
        except BrokenProcessPool:
            raise NlpstructError(
                "a worker process died, perhaps for lack of memory; try fewer --jobs"
            ) from None
        finally:
            held.close()


SERIAL: ExecutorFactory = partial(local, 1)


def starmap(
    function: Callable[..., _Result], rows: Iterable[tuple[Any, ...]], executor_factory: ExecutorFactory
) -> list[_Result]:
    """`function(*row)` for each row, in order."""
    with executor_factory(function) as workers:
        return [call.result() for call in [workers.submit(_spread, row) for row in rows]]


def _spread(function: Callable[..., _Result], row: tuple[Any, ...]) -> _Result:
    return function(*row)


_shared: Any
_between_calls = threading.Lock()


def _start(shared: Any, watched: Any, held: Any) -> None:
    global _shared
    _shared = shared
    held.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _between_calls.acquire()
    threading.Thread(target=_end_with, args=(watched,), daemon=True).start()


def _end_with(pipe: Any) -> None:
    """Stop when the main process closes its end, or dies. Half of a result would hang the pool."""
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
