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
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from urllib.request import getproxies, proxy_bypass

import urllib3

from nlpstruct.errors import InputError, UsageError
from nlpstruct.files import atomic_path

from .catalogue import File

Progress = Callable[[int, int | None], None]
"""A callback that takes the number of bytes received so far, and the total if the server reports it."""

logger = logging.getLogger(__name__)

_TIMEOUT = 60
_LONGEST_WAIT = 300
_ARCHIVE_ERRORS = (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, gzip.BadGzipFile)


class _Retry(urllib3.Retry):
    """Says why it waits, and gives up if the server asks for too long."""

    RETRY_AFTER_STATUS_CODES = frozenset({403, 429, 503})  # GitHub's rate limit answers 403.

    def sleep(self, response: urllib3.BaseHTTPResponse | None = None) -> None:
        wait = (response and self.get_retry_after(response)) or self.get_backoff_time() or 1
        cause = f"the server answered {response.status}" if response else "the connection broke"
        if wait > _LONGEST_WAIT:
            raise InputError(f"{cause}; it asks you to try again in {wait:,.0f} s")
        logger.warning("%s; trying again in %.0f s", cause, wait)
        time.sleep(wait)


_RETRY = _Retry(
    total=None,
    connect=0,
    other=0,
    read=3,
    status=3,
    redirect=10,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    backoff_factor=1,
    raise_on_status=False,
)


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
    """urllib3 repeats a request by itself, but not one that breaks off while its body is being read."""
    retry = _RETRY
    while True:
        output.seek(0)
        output.truncate()
        with _request(url) as response:
            try:
                while block := response.read1(1 << 16):
                    output.write(block)
                    done, remaining = output.tell(), response.length_remaining
                    progress(done, None if remaining is None else done + remaining)
                return
            except urllib3.exceptions.HTTPError as error:
                if not retry.read:
                    raise InputError(
                        f"the connection broke after {output.tell():,} bytes; try again", url
                    ) from None
                retry = retry.increment("GET", url, error=error)
                retry.sleep()


def _request(url: str) -> urllib3.BaseHTTPResponse:
    try:
        address = urllib3.util.parse_url(url)
        pool = urllib3.PoolManager()
        if (proxy := getproxies().get(address.scheme or "")) and not proxy_bypass(address.host or ""):
            login = urllib3.make_headers(proxy_basic_auth=urllib3.util.parse_url(proxy).auth)
            pool = urllib3.ProxyManager(proxy, proxy_headers=login)
        response = pool.request("GET", url, retries=_RETRY, timeout=_TIMEOUT, preload_content=False)
    except urllib3.exceptions.HTTPError as error:
        reason = getattr(error, "reason", error)
        raise InputError(f"cannot connect ({reason}); check the network, or see --mirror", url) from None
    if response.status != 200:
        response.close()
        raise InputError(f"the server answered {response.status} {response.reason}", url)
    return response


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
