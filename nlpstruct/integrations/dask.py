"""Workers on a Dask cluster. They need nlpstruct installed, and no access to the user's files."""

import logging
import pickle
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any

from nlpstruct.errors import NlpstructError, UsageError, import_extra
from nlpstruct.inference.workers import Executor

distributed = import_extra("distributed", "dask", "--scheduler")
logger = logging.getLogger(__name__)

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 5


class _SharedValue(distributed.WorkerPlugin):  # type: ignore[misc, name-defined]
    """Carries the shared value. Dask sends a plug-in to each worker once, also to one that joins later."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _call(name: str, function: Callable[[Any, Any], Any], item: bytes) -> bytes:
    """Run a call on a worker. Values travel pickled, or Dask would search their lists for its own objects."""
    return pickle.dumps(function(distributed.get_worker().plugins[name].value, pickle.loads(item)))


class _Call:
    def __init__(self, future: Any) -> None:
        self.future = future

    def result(self) -> Any:
        return pickle.loads(self.future.result())


class _Cluster(Executor):
    def __init__(self, client: Any, name: str) -> None:
        self._client, self._name = client, name
        self._threads = 0
        self._counted_at = -float("inf")

    @property
    def capacity(self) -> int:
        if time.monotonic() > self._counted_at + _RECOUNT_SECONDS:
            self._threads = sum(self._client.nthreads().values())
            self._counted_at = time.monotonic()
        return 4 * max(self._threads, 1)

    def submit(self, function: Callable[[Any, Any], Any], item: Any) -> _Call:
        key = f"nlpstruct-{uuid.uuid4().hex}"
        return _Call(self._client.submit(_call, self._name, function, pickle.dumps(item), key=key))

    def _wait_for_any(self, calls: list[_Call]) -> Iterable[_Call]:
        done = distributed.wait([call.future for call in calls], return_when="FIRST_COMPLETED").done
        return [call for call in calls if call.future in done]


@contextmanager
def cluster(address: str, shared: Any) -> Iterator[Executor]:
    """Connect to the workers of a running scheduler. Dask retries the calls of a worker that dies."""
    # Dask logs a traceback for each failure that it also raises.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL + 1)
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise UsageError(f"{address}: not an address such as tcp://127.0.0.1:8786 ({error})") from None
    except (OSError, RuntimeError):
        raise NlpstructError(f"{address}: no Dask scheduler answers there") from None
    name = f"nlpstruct-{uuid.uuid4().hex}"
    try:
        _check_workers(client, address)
        client.register_plugin(_SharedValue(shared), name=name)
        yield _Cluster(client, name)
    except distributed.KilledWorker:
        cause = "the same work has killed several workers, perhaps for lack of memory"
        raise NlpstructError(f"{address}: {cause}") from None
    except (CancelledError, distributed.comm.CommClosedError, distributed.client.ClosedClientError):
        raise NlpstructError(f"{address}: the connection to the scheduler was lost") from None
    finally:
        with suppress(OSError, ValueError, RuntimeError):
            if client.status == "running":
                client.unregister_worker_plugin(name)
        with suppress(OSError):
            client.close(timeout=_CONNECT_SECONDS)


def _check_workers(client: Any, address: str) -> None:
    """Wait for a worker, and raise an error unless all have this version, since outputs could differ."""

    def installed() -> str:  # Nested, so that it is pickled as code and runs without nlpstruct.
        from importlib import metadata

        try:
            return f"nlpstruct {metadata.version('nlpstruct')}"
        except metadata.PackageNotFoundError:
            return "no nlpstruct"

    if not client.nthreads():
        logger.info("%s has no workers yet; waiting for one", address)
        client.wait_for_workers(1)
    required = f"nlpstruct {version('nlpstruct')}"
    for worker, actual in client.run(installed, on_error="ignore").items():
        if actual != required:
            raise NlpstructError(f"the worker {worker} has {actual}; install {required} on every worker")
