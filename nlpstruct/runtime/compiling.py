"""How hot loops are compiled.

Numba does not notice when a cached function's helper changes in another file, so a kernel only
ever calls kernels of its own file. Compiled code checks no bounds: validate before calling it.
"""

import logging
import pickle
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast
from uuid import uuid4

import numba
from numba.core import caching, event, serialize

_Function = TypeVar("_Function", bound=Callable[..., Any])
_DIGEST = sha256().digest_size


def kernel(function: _Function) -> _Function:
    """Compile `function` on its first call, without the GIL, and keep the result on disk."""
    compiled = numba.njit(nogil=True)(function)
    with suppress(RuntimeError):  # Neither the package's folder nor the user's cache can be written.
        compiled._cache = _Cache(function)
    return cast(_Function, compiled)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's cache, where a file that cannot be read or written only costs a compilation."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = numba.__version__, self._impl.locator.get_source_stamp()
        self._cache_file = _Files(Path(self.cache_path), self._impl.filename_base, repr(stamp).encode())

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _Files:
    """A file for each signature, which starts with a digest of its content and of the source's `stamp`.

    Numba's own files are numbered through an index. Two processes that compile different signatures can
    take the same number, and every later run then calls the wrong machine code.
    """

    def __init__(self, folder: Path, name: str, stamp: bytes) -> None:
        self._folder, self._name, self._stamp = folder, name, stamp

    def load(self, key: Any) -> Any:
        stored = self._path(key).read_bytes()
        digest, content = stored[:_DIGEST], stored[_DIGEST:]
        if digest != self._digest(content):
            return None
        own_key, compiled = pickle.loads(content)
        return compiled if own_key == key else None

    def save(self, key: Any, compiled: Any) -> None:
        content, path = serialize.dumps((key, compiled)), self._path(key)
        temporary = path.with_suffix(f".{uuid4().hex[:12]}.tmp")
        try:
            temporary.write_bytes(self._digest(content) + content)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)

    def flush(self) -> None:
        for path in self._folder.glob(f"{self._name}.*.nbc"):
            path.unlink(missing_ok=True)

    def _digest(self, content: bytes) -> bytes:
        return sha256(self._stamp + content).digest()

    def _path(self, key: Any) -> Path:
        """The key starts with the signature and the processor. Newer code for them replaces the older."""
        return self._folder / f"{self._name}.{sha256(repr(key[:2]).encode()).hexdigest()[:16]}.nbc"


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
