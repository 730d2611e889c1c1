"""Keeping BLAS to one thread while a model predicts."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any


class _BlasLimit:
    """The limit applies to the whole process, so the first caller sets it and the last one lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._limiter: Any = None

    @cached_property
    def _libraries(self) -> Any:
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController().select(user_api="blas")

    @contextmanager
    def held(self) -> Iterator[None]:
        """The products are tiny, so further threads only spin, which is costly on a busy machine."""
        with self._lock:
            if not self._callers:
                self._limiter = self._libraries.limit(limits=1)
            self._callers += 1
        try:
            yield
        finally:
            with self._lock:
                self._callers -= 1
                if not self._callers:
                    self._limiter.restore_original_limits()


one_blas_thread = _BlasLimit().held
