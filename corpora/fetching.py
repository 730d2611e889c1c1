"""Downloading a corpus's files. Each is verified before it takes its place."""

import gzip
import hashlib
import io
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from fnmatch import fnmatchcase
from functools import partial
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from urllib.error import HTTPError, URLError
from urllib.request import urlopen

from nlpstruct.errors import InputError, UsageError
from nlpstruct.runtime.files import replacing

from .catalogue import File

Progress = Callable[[int, int | None], None]
"""Is told the bytes received so far, and their total if the server gives it."""

_TIMEOUT = 60
_DAMAGED = (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, gzip.BadGzipFile)


def is_intact(file: File, folder: Path) -> bool:
    """Whether the file is in the folder of corpora, with the pinned content."""
    target = folder / file.path
    if not target.is_file():
        return False
    try:
        if file.members:
            with target.open("rb") as stream:
                return _digest(_members(stream, file.members, enclosed=False)) == file.checksum
        content = gzip.decompress(target.read_bytes()) if file.compressed else target.read_bytes()
        return hashlib.sha256(content).hexdigest() == file.checksum
    except _DAMAGED:
        return False


def fetch(file: File, folder: Path, host: str, progress: Progress = lambda done, total: None) -> None:
    """Download a file from GitHub or a mirror of it. A failure leaves what was there before."""
    if not host.lower().startswith(("http://", "https://")):
        raise UsageError(f"the mirror {host!r} must start with http:// or https://")
    target = folder / file.path
    target.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        downloads: dict[str, IO[bytes]] = {}
        for address in (file.address, *file.other_addresses):
            url = f"{host.rstrip('/')}/{address}"
            # A download has no name on disk, so even a killed process leaves none of it behind.
            downloads[url] = stack.enter_context(TemporaryFile(dir=target.parent))
            _download(url, downloads[url], progress)
            downloads[url].seek(0)
        content = _verified(file, downloads)
    with replacing(target) as temporary:
        temporary.write_bytes(content)


def _download(url: str, output: IO[bytes], progress: Progress) -> None:
    try:
        with urlopen(url, timeout=_TIMEOUT) as response:
            total = response.length
            while block := response.read1(1 << 16):
                output.write(block)
                progress(output.tell(), total)
            if total is not None and output.tell() < total:
                raise IncompleteRead(b"")
    except HTTPError as error:
        error.close()
        raise InputError(f"the server answered {error.code} {error.reason}", url) from None
    except URLError as error:
        reason = getattr(error.reason, "strerror", None) or error.reason
        raise InputError(f"cannot connect ({reason}); check the network, or see --mirror", url) from None
    except TimeoutError:
        raise InputError(f"the server sent nothing for {_TIMEOUT} seconds; try again", url) from None
    except (IncompleteRead, ConnectionError):
        raise InputError(f"the connection broke after {output.tell():,} bytes; try again", url) from None
    except (HTTPException, ValueError) as error:
        raise InputError(f"cannot download ({error})", url) from None


def _verified(file: File, downloads: Mapping[str, IO[bytes]]) -> bytes:
    """The file's content, from what each of its URLs gave."""
    if file.members:
        members: dict[str, bytes] = {}
        for url, download in downloads.items():
            try:
                members |= _members(download, file.members, enclosed=True)
            except _DAMAGED:
                raise InputError("the download is not an archive, or is cut short; try again", url) from None
        content, found = _packed(members), _digest(members)
    else:
        [download] = downloads.values()
        content = download.read()
        found = hashlib.sha256(content).hexdigest()
    if found != file.checksum:
        cause = f"the checksum is {found}, not {file.checksum}; the download was discarded"
        raise InputError(cause, " and ".join(downloads))
    return gzip.compress(content, mtime=0) if file.compressed else content


def _members(stream: IO[bytes], patterns: Sequence[str], *, enclosed: bool) -> dict[str, bytes]:
    """The wanted files of an archive. GitHub encloses them in a folder that is named after the revision."""
    return {
        name: read()
        for path, read in _entries(stream)
        for name in [path.partition("/")[2] if enclosed else path]
        if any(fnmatchcase(name, pattern) for pattern in patterns)
    }


def _entries(stream: IO[bytes]) -> Iterator[tuple[str, Callable[[], bytes]]]:
    """Each file of a zip or a gzipped tar archive: its path, and what reads it."""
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
    """The SHA-256 of what `sha256sum` prints for the members, in order of their paths."""
    lines = (f"{hashlib.sha256(members[name]).hexdigest()}  {name}\n" for name in sorted(members))
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def _packed(members: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=6) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()
