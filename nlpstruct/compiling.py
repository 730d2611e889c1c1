"""The `kernel` decorator, which compiles hot loops with Numba and caches them on disk.

Numba does not notice when a cached function's helper changes in another file, so a kernel only
ever calls kernels of its own file. Compiled code checks no bounds: validate before calling it.
"""

import logging
from collections.abc import Callable
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import is_jitted

_Function = TypeVar("_Function", bound=Callable[..., Any])
_LOCK_SECONDS = 10
_current: ContextVar[tuple[Any, ExitStack]] = ContextVar("current")
"""The kernel that this thread is compiling, and the stack that releases its cache's lock."""


def kernel(function: _Function) -> _Function:
    """Compile `function` on its first call, to run without the GIL, and cache the result on disk."""
    try:
        dispatcher = numba.njit(function, nogil=True, cache=True)
    except RuntimeError:  # Neither the package's folder nor the user's cache folder is writable.
        return cast(_Function, numba.njit(function, nogil=True))
    if is_jitted(dispatcher):  # It is a plain function under NUMBA_DISABLE_JIT.
        dispatcher.compile = partial(_compile, dispatcher, dispatcher.compile)
    return cast(_Function, dispatcher)


def _compile(dispatcher: Any, compile_signature: Callable[[Any], Any], signature: Any) -> Any:
    """Compile or load one signature. A full disk or a truncated cache file only costs a compilation."""
    for _ in range(2):
        with suppress(OSError, EOFError, UnpicklingError), ExitStack() as locks:
            locks.callback(_current.reset, _current.set((dispatcher, locks)))
            return compile_signature(signature)
        if signature in dispatcher.signatures:  # Only saving failed.
            break
        dispatcher.recompile()  # Loading failed, and this clears the kernel's cache.
    return compile_signature(signature)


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
            from filelock import FileLock  # Slow to import, and only a first run needs it.

            locks.enter_context(FileLock(Path(dispatcher.stats.cache_path, "numba.lock"), _LOCK_SECONDS))


event.register("numba:compile", _CompileListener())
