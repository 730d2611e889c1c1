"""Atomic file writes: a reader sees the old file or the whole new one."""

import bz2
import errno
import gzip
import hashlib
import io
import lzma
import os
import secrets
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any, TextIO, TypeVar, cast

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)

_Path = TypeVar("_Path", bound=PurePath)

WRITERS: dict[str, Callable[[IO[bytes]], Any]] = {
    # Without a name or a time in it, the same sentences give the same bytes.
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),
    ".bz2": partial(bz2.BZ2File, mode="wb"),
    ".xz": partial(lzma.LZMAFile, mode="wb"),
}


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield an empty temporary file that takes the place of `path` if the block succeeds.

    The file keeps the permissions of the one it replaces, and a symbolic link stays a link. A
    target that cannot be replaced, such as a pipe or /dev/stdout, is yielded itself. A failure to
    write is reported under the name of `path`.
    """
    if is_stream(path):
        with _errors_named(path, path):
            yield path
        return
    mode = path.stat().st_mode if path.exists() else None
    target = path.resolve()
    # The name is short, since the target's may already be as long as the file system allows.
    temporary = target.with_name(f".{os.getpid():08x}{secrets.token_hex(4)}.part")
    with _errors_named(path, temporary):
        try:
            temporary.touch(0o666 if mode is None else 0o600, exist_ok=False)
            # Some writers (safetensors) swap in a private file of their own, so set the mode afterwards.
            permissions = stat.S_IMODE(temporary.stat().st_mode if mode is None else mode)
            yield temporary
            _sync(temporary)
            temporary.chmod(permissions)
            os.replace(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def _errors_named(path: Path, written: Path) -> Iterator[None]:
    """Put the name `path` on write errors, which have no file name or the temporary one."""
    try:
        yield
    except OSError as error:
        unnamed = error.filename is None and error.errno in (*DISK_FULL, errno.EFBIG)
        if unnamed or str(error.filename) == str(written):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


def _sync(path: Path) -> None:
    """Sync the file to disk, so that a power cut cannot leave it empty and a full disk shows now."""
    with path.open("rb+") as file:
        try:
            os.fsync(file.fileno())
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some file systems have no fsync.
                raise OSError(error.errno, error.strerror, str(path)) from None


@contextmanager
def atomic_text_file(path: Path) -> Iterator[TextIO]:
    """Open a file for atomic writing as UTF-8 text, compressed if its name ends in .gz, .bz2 or .xz."""
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        compress = WRITERS.get(path.suffix.lower())
        binary = compress(file) if compress else file
        with io.TextIOWrapper(binary, encoding="utf-8", newline="\n") as stream:
            yield stream


@contextmanager
def as_text_stream(file: IO[Any]) -> Iterator[TextIO]:
    """Yield a text file as it is, or a binary one wrapped for UTF-8. Neither is closed."""
    if not isinstance(file, io.RawIOBase | io.BufferedIOBase) and "b" not in str(getattr(file, "mode", "")):
        yield cast(TextIO, file)
        return
    stream = io.TextIOWrapper(file, encoding="utf-8", newline="\n")
    try:
        yield stream
    finally:
        stream.detach()


def file_digest(path: str | Path) -> str | None:
    """Return the SHA-256 of a file, or None for what is unreadable or can be read only once."""
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def remove_unfinished(folder: Path) -> None:
    """Delete the temporary files that `atomic_path` left when its process was killed."""
    for path in folder.glob(f".{'[0-9a-f]' * 16}.part"):
        if not _is_running(int(path.name[1:9], 16)):
            with suppress(OSError):  # Windows refuses to delete a file that is still being written.
                path.unlink()


def _is_running(process: int) -> bool:
    if os.name != "posix" or process in (0, os.getpid()):  # To `os.kill`, 0 is the caller's own group.
        return False
    try:
        os.kill(process, 0)
    except (OSError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return True


def is_stream(path: Path) -> bool:
    """Return whether the path is a pipe, /dev/stdout or anything else that is not a regular file."""
    try:
        return not stat.S_ISREG(path.stat().st_mode) or _is_descriptor(path)
    except FileNotFoundError:
        return False


def _is_descriptor(path: Path) -> bool:
    """Return whether `path` links to an open descriptor, as /dev/stdout does when redirected to a file."""
    while path.parent.resolve() != Path("/dev/fd").resolve():
        if not path.is_symlink():
            return False
        path = path.parent / path.readlink()
    return True


def without_compression(path: _Path) -> _Path:
    """Return a path without an ending such as .gz."""
    return path.with_suffix("") if path.suffix.lower() in WRITERS else path


def ending_of(path: str | Path) -> str:
    """Return the ending that names a file's format: ".csv" for "Posts.CSV.gz"."""
    return without_compression(PurePath(str(path).lower())).suffix
