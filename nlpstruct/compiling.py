"""The `kernel` decorator, which compiles hot loops with Numba and caches them on disk.

Numba does not notice when a cached function's helper changes in another file, so a kernel only
ever calls kernels of its own file. Compiled code checks no bounds: validate before calling it.
"""

import glob
import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from nlpstruct.errors import UsageError

_Function = TypeVar("_Function", bound=Callable[..., Any])
_LOCK_SECONDS = 10
_current: ContextVar[tuple[Any, ExitStack]] = ContextVar("current")
"""The kernel that this thread is compiling, and the stack that releases its cache's lock."""


def kernel(function: _Function) -> _Function:
    """Compile `function` on its first call, to run without the GIL, and cache the result on disk."""
    if numba.config.DISABLE_JIT:
        raise UsageError("nlpstruct cannot run without Numba's compiler; unset NUMBA_DISABLE_JIT")
    try:
        dispatcher = numba.njit(function, nogil=True, cache=True)
    except RuntimeError:  # Neither the package's folder nor the user's cache folder is writable.
        return cast(_Function, numba.njit(function, nogil=True))
    dispatcher.compile = partial(_compile, dispatcher, dispatcher.compile)
    return cast(_Function, dispatcher)


def _compile(dispatcher: Any, compile_signature: Callable[[Any], Any], signature: Any) -> Any:
    """Compile or load one signature. A full disk or a truncated cache file only costs a compilation."""
    for _ in range(2):
        with ExitStack() as locks:
            locks.callback(_current.reset, _current.set((dispatcher, locks)))
            try:
                return compile_signature(signature)
            except (OSError, EOFError, UnpicklingError) as error:
                _clear_cache(dispatcher)
                if signature in dispatcher.signatures:  # Only saving failed.
                    _report_once(f"compiled code cannot be saved ({getattr(error, 'strerror', error)})")
                    break
            except (KeyboardInterrupt, SystemExit):
                if signature in dispatcher.signatures:
                    _clear_cache(dispatcher)
                raise
    return compile_signature(signature)


def _clear_cache(dispatcher: Any) -> None:
    """Numba writes its index before the code. If it stops between them, the index names older code."""
    function = dispatcher.py_func
    prefix = glob.escape(f"{Path(function.__code__.co_filename).stem}.{function.__qualname__}-")
    for path in Path(dispatcher.stats.cache_path).glob(f"{prefix}*.nb[ic]"):
        with suppress(OSError):
            path.unlink()


@cache
def _report_once(cause: str) -> None:
    logging.getLogger(__name__).warning("%s, so the next run compiles again; see NUMBA_CACHE_DIR", cause)


def _lock(folder: str) -> AbstractContextManager[Any]:
    """Lock a folder. Where the file system has no locks, the existence of a file stands for one."""
    from filelock import FileLock, SoftFileLock, Timeout  # Slow to import, and only a first run needs it.

    with suppress(OSError, NotImplementedError):
        return FileLock(Path(folder, "numba.lock"), _LOCK_SECONDS).acquire()
    path = Path(folder, "numba.softlock")
    with suppress(Timeout):
        return SoftFileLock(path, _LOCK_SECONDS).acquire()
    path.unlink(missing_ok=True)  # Saving takes milliseconds, so its owner was killed.
    return SoftFileLock(path, _LOCK_SECONDS).acquire()


class _CompileListener(event.Listener):  # type: ignore[misc]
    """Acts before and after each compilation. Loading from the cache fires no event."""

    announced = False

    def on_start(self, compilation: Any) -> None:
        """Explain the pause of a first run."""
        module = compilation.data["dispatcher"].py_func.__module__
        if not self.announced and module.startswith("nlpstruct."):
            self.announced = True
            logging.getLogger(__name__).info("compiling for this machine; later runs start at once")

    def on_end(self, compilation: Any) -> None:
        """Lock the cache folder while Numba saves the new code.

        Numba numbers a function's cache files. Two processes that save different signatures at once could
        take the same number, and every later run would then call the wrong machine code.
        """
        dispatcher, locks = _current.get((None, None))
        if locks is not None and dispatcher is compilation.data["dispatcher"]:
            locks.enter_context(_lock(dispatcher.stats.cache_path))


event.register("numba:compile", _CompileListener())
