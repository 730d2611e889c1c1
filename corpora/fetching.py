"""Downloading the files of a corpus. Each checksum is verified before the file is saved."""

import gzip
import hashlib
import io
import logging
import tarfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from email.utils import mktime_tz, parsedate_tz
from fnmatch import fnmatchcase
from functools import partial
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from urllib.error import HTTPError, URLError
from urllib.request import urlopen

from nlpstruct.errors import InputError, UsageError
from nlpstruct.runtime.files import atomic_path

from .catalogue import File

Progress = Callable[[int, int | None], None]
"""A callback that takes the number of bytes received so far, and the total if the server reports it."""

logger = logging.getLogger(__name__)

_TIMEOUT = 60
_BUSY = (408, 429, 500, 502, 503, 504)
_BACKOFF_SECONDS = (1.0, 2.0, 4.0)
_LONGEST_WAIT = 300
_ARCHIVE_ERRORS = (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, gzip.BadGzipFile)


def is_intact(file: File, folder: Path) -> bool:
    """Whether the file is in the folder of corpora, with the pinned content."""
    target = folder / file.path
    if not target.is_file():
        return False
    try:
        if file.members:
            with target.open("rb") as stream:
                return _digest(_read_members(stream, file.members, strip_root=False)) == file.checksum
        content = gzip.decompress(target.read_bytes()) if file.compressed else target.read_bytes()
        return hashlib.sha256(content).hexdigest() == file.checksum
    except _ARCHIVE_ERRORS:
        return False


def fetch(file: File, folder: Path, host: str, progress: Progress = lambda done, total: None) -> None:
    """Download a file from GitHub or a mirror of it. A failure leaves any existing file unchanged."""
    if not host.lower().startswith(("http://", "https://")):
        raise UsageError(f"the mirror {host!r} must start with http:// or https://")
    target = folder / file.path
    target.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        downloads: dict[str, IO[bytes]] = {}
        for address in (file.address, *file.other_addresses):
            url = f"{host.rstrip('/')}/{address}"
            # An anonymous temporary file disappears even if the process is killed.
            downloads[url] = stack.enter_context(TemporaryFile(dir=target.parent))
            _download(url, downloads[url], progress)
            downloads[url].seek(0)
        content = _verify(file, downloads)
    with atomic_path(target) as temporary:
        temporary.write_bytes(content)


def _download(url: str, output: IO[bytes], progress: Progress) -> None:
    try:
        _download_with_retries(url, output, progress)
    except HTTPError as error:
        error.close()
        wait = _retry_after(error.headers.get("Retry-After"))
        advice = f"; it asks you to try again in {wait:,.0f} s" if wait else ""
        raise InputError(f"the server answered {error.code} {error.reason}{advice}", url) from None
    except URLError as error:
        reason = getattr(error.reason, "strerror", None) or error.reason
        raise InputError(f"cannot connect ({reason}); check the network, or see --mirror", url) from None
    except TimeoutError:
        raise InputError(f"the server sent nothing for {_TIMEOUT} seconds; try again", url) from None
    except (IncompleteRead, ConnectionError):
        raise InputError(f"the connection broke after {output.tell():,} bytes; try again", url) from None
    except (HTTPException, ValueError) as error:
        raise InputError(f"cannot download ({error})", url) from None


def _download_with_retries(url: str, output: IO[bytes], progress: Progress) -> None:
    """Try again if the server is busy or the connection breaks. The last attempt's error is raised."""
    for backoff in _BACKOFF_SECONDS:
        try:
            return _download_once(url, output, progress)
        except HTTPError as error:
            wait = _retry_after(error.headers.get("Retry-After"))
            is_temporary = error.code in _BUSY or (error.code == 403 and wait is not None)
            if not is_temporary or (wait or 0) > _LONGEST_WAIT:
                raise
            error.close()
            wait, cause = backoff if wait is None else wait, f"the server answered {error.code}"
        except (IncompleteRead, ConnectionError):
            wait, cause = backoff, "the connection broke"
        logger.warning("%s: %s; trying again in %.0f s", url, cause, wait)
        time.sleep(wait)
    return _download_once(url, output, progress)


def _download_once(url: str, output: IO[bytes], progress: Progress) -> None:
    output.seek(0)
    output.truncate()
    with urlopen(url, timeout=_TIMEOUT) as response:
        total = response.length
        while block := response.read1(1 << 16):
            output.write(block)
            progress(output.tell(), total)
        if total is not None and output.tell() < total:
            raise IncompleteRead(b"")


def _retry_after(header: str | None) -> float | None:
    """Return the seconds that a `Retry-After` header asks for, as a number or as a date."""
    header = (header or "").strip()
    if header.isdecimal():
        return float(header)
    date = parsedate_tz(header)
    return None if date is None else max(mktime_tz(date) - time.time(), 0)


def _verify(file: File, downloads: Mapping[str, IO[bytes]]) -> bytes:
    """Return the bytes to save, given the download from each URL. Raise InputError on a wrong checksum."""
    if file.members:
        members: dict[str, bytes] = {}
        for url, download in downloads.items():
            try:
                members |= _read_members(download, file.members, strip_root=True)
            except _ARCHIVE_ERRORS:
                raise InputError("the download is not an archive, or is cut short; try again", url) from None
        content = _pack(members)
        checksum = _digest(members)
    else:
        [download] = downloads.values()
        content = download.read()
        checksum = hashlib.sha256(content).hexdigest()
    if checksum != file.checksum:
        cause = f"the checksum is {checksum}, not {file.checksum}; the download was discarded"
        raise InputError(cause, " and ".join(downloads))
    return gzip.compress(content, mtime=0) if file.compressed else content


def _read_members(stream: IO[bytes], patterns: Sequence[str], *, strip_root: bool) -> dict[str, bytes]:
    """Read the files of an archive that match the patterns.

    `strip_root` drops the top folder, which GitHub names after the revision.
    """
    members = {}
    for path, read in _entries(stream):
        name = path.partition("/")[2] if strip_root else path
        if any(fnmatchcase(name, pattern) for pattern in patterns):
            members[name] = read()
    return members


def _entries(stream: IO[bytes]) -> Iterator[tuple[str, Callable[[], bytes]]]:
    """Yield the path of each file in a zip or gzipped tar archive, with a function that reads it."""
    zipped = stream.read(2) == b"PK"
    stream.seek(0)
    if zipped:
        with zipfile.ZipFile(stream) as files:
            yield from ((path, partial(files.read, path)) for path in files.namelist())
        return
    with tarfile.open(fileobj=stream, mode="r:gz") as archive:
        for member in archive:
            if member.isfile() and (content := archive.extractfile(member)):
                yield member.name, content.read


def _digest(members: Mapping[str, bytes]) -> str:
    """Return the SHA-256 of what `sha256sum` prints for the members, in order of their paths."""
    lines = (f"{hashlib.sha256(members[name]).hexdigest()}  {name}\n" for name in sorted(members))
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def _pack(members: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=6) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()
