"""How hot loops are compiled.

Numba does not notice when a cached function's helper changes in another file, so a kernel only
ever calls kernels of its own file. Compiled code checks no bounds: validate before calling it.
"""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile `function` on its first call, without the GIL, and keep the result on disk."""
    try:
        return cast(_Function, numba.njit(cache=True, nogil=True)(function))
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        return cast(_Function, numba.njit(nogil=True)(function))


class _Notice(event.Listener):  # type: ignore[misc]
    """Explains the pause of a first run. Loading from the cache fires no event."""

    given = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__
        if not self.given and module.startswith("nlpstruct."):
            self.given = True
            logging.getLogger(__name__).info("compiling for this machine; later runs start at once")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Notice())
