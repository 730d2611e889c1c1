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

from nlpstruct.errors import NlpstructError, UsageError
from nlpstruct.runtime.extras import from_extra
from nlpstruct.runtime.workers import Workers

distributed = from_extra("distributed", "dask", "--scheduler")
logger = logging.getLogger(__name__)

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 5


class _Shared(distributed.WorkerPlugin):  # type: ignore[misc, name-defined]
    """The scheduler hands a plug-in to each worker once, also to those that join or restart later."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _call(name: str, function: Callable[[Any, Any], Any], item: bytes) -> bytes:
    """Dask would search every list and tuple for things of its own, so they travel as bytes."""
    return pickle.dumps(function(distributed.get_worker().plugins[name].value, pickle.loads(item)))


class _Call:
    def __init__(self, future: Any) -> None:
        self.future = future

    def result(self) -> Any:
        return pickle.loads(self.future.result())


class _Cluster(Workers):
    def __init__(self, client: Any, name: str) -> None:
        self._client, self._name = client, name
        self._threads, self._counted = 0, -float("inf")

    @property
    def capacity(self) -> int:
        if time.monotonic() > self._counted + _RECOUNT_SECONDS:
            self._threads, self._counted = sum(self._client.nthreads().values()), time.monotonic()
        return 4 * max(self._threads, 1)

    def submit(self, function: Callable[[Any, Any], Any], item: Any) -> _Call:
        key = f"nlpstruct-{uuid.uuid4().hex}"
        return _Call(self._client.submit(_call, self._name, function, pickle.dumps(item), key=key))

    def _some_finished(self, calls: list[_Call]) -> Iterable[_Call]:
        done = distributed.wait([call.future for call in calls], return_when="FIRST_COMPLETED").done
        return [call for call in calls if call.future in done]


@contextmanager
def cluster(address: str, shared: Any) -> Iterator[Workers]:
    """The workers of a running scheduler. Dask repeats the calls of one that dies."""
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
        client.register_plugin(_Shared(shared), name=name)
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
    """Another version could give another output."""

    def installed() -> str:  # Local, so that it travels as code, to a worker without this module too.
        from importlib import metadata

        try:
            return f"nlpstruct {metadata.version('nlpstruct')}"
        except metadata.PackageNotFoundError:
            return "no nlpstruct"

    if not client.nthreads():
        logger.info("%s has no workers yet; waiting for one", address)
        client.wait_for_workers(1)
    own = f"nlpstruct {version('nlpstruct')}"
    for worker, found in client.run(installed, on_error="ignore").items():
        if found != own:
            raise NlpstructError(f"the worker {worker} has {found}; install {own} on every worker")
