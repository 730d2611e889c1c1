"""From paths to text: finding files, refusing binary ones and decoding the rest."""

import codecs
import gzip
import logging
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from nlpstruct.errors import InputError, UsageError

logger = logging.getLogger(__name__)

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32-LE",
    codecs.BOM_UTF32_BE: "UTF-32-BE",
    codecs.BOM_UTF16_LE: "UTF-16-LE",
    codecs.BOM_UTF16_BE: "UTF-16-BE",
    codecs.BOM_UTF8: "UTF-8",
}
_SIGNATURES: dict[bytes | tuple[bytes, ...], str] = {
    b"%PDF-": "a PDF file, not plain text; export its text first",
    b"PK\x03\x04": "a zip archive or an office document, not plain text; unpack it or save it as text",
    (b"\xd0\xcf\x11\xe0", b"{\\rtf1"): "an office document, not plain text; save it as text first",
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"): "an image, not text",
    (b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): "a compressed file, not plain text; unpack it first",
}
_CONTROLS = re.compile(r"[\x01-\x06\x0e-\x19]")


@dataclass(frozen=True)
class Source:
    """A decoded input, with its line ends as they were, and the name that messages call it by."""

    name: str
    text: str = field(repr=False)
    # The bytes of a spaCy DocBin, the one binary format, whose text is empty.
    data: bytes = field(default=b"", repr=False)


def open_source(path: str | Path, encoding: str | None = None) -> Source:
    """Read and decode a file, gzipped or not, or standard input for "-"."""
    # A file name that is not valid Unicode could not be written into the output.
    name = "<stdin>" if path == "-" else os.fsencode(path).decode(sys.getfilesystemencoding(), "replace")
    if path != "-" and os.path.isdir(path):
        raise InputError("this is a folder, not a file", name)
    try:
        data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    except OSError as error:
        raise _unreadable(error, name) from None
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.decompress(data)
        except (OSError, EOFError, zlib.error):
            raise InputError("the compressed file is damaged or incomplete", name) from None
    if _is_docbin(data):
        return Source(name, "", data=data)
    if data[257:263] in (b"ustar\0", b"ustar "):
        raise InputError("this is a tar archive; unpack it, and name the folder", name)
    return Source(name, _decode(data, name, encoding).removeprefix("\ufeff"))


def find_files(paths: Iterable[str | Path]) -> Iterator[Path | str]:
    """The given files and "-", with each folder replaced by the visible files under it, in sorted order."""
    for path in paths:
        if path == "-":
            yield "-"
        elif os.path.isdir(path):
            files = list(_walk(Path(path), frozenset()))
            if not files:
                logger.warning("%s: the folder holds no files", path)
            yield from files
        elif os.path.lexists(path):
            yield Path(path)
        else:
            raise InputError("no such file or folder", str(path))


def _is_docbin(data: bytes) -> bool:
    """Whether this is a zlib stream of a MessagePack map whose first key is "version"."""
    try:
        return zlib.decompressobj().decompress(data[:4096], 9)[1:] == b"\xa7version"
    except zlib.error:
        return False


def _walk(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real in ancestors:  # a link back up the tree
        return
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except OSError as error:
        raise _unreadable(error, str(folder)) from None
    for entry in entries:
        if os.path.isdir(entry):
            yield from _walk(entry, ancestors | {real})
        else:
            yield entry


def _unreadable(error: OSError, name: str) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError("no such file or folder", name)
    return InputError(f"cannot be read: {(error.strerror or str(error)).lower()}", name)


def _decode(data: bytes, name: str, encoding: str | None) -> str:
    for signature, kind in _SIGNATURES.items():
        if data.startswith(signature):
            raise InputError(f"this is {kind}", name)
    encoding = encoding or next((codec for mark, codec in _MARKS.items() if data.startswith(mark)), None)
    if encoding is None:
        _refuse_binary(data.decode("latin-1"), name)
        return _decode_unmarked(data, name)
    try:
        text = data.decode(encoding)
    except LookupError:
        raise UsageError(f"unknown encoding {encoding!r}; try utf-8, utf-16, cp1252 or latin-1") from None
    except UnicodeDecodeError as error:
        raise _undecodable(error, encoding, name) from None
    _refuse_binary(text, name)
    return text


def _decode_unmarked(data: bytes, name: str) -> str:
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError as error:
        failure = _undecodable(error, "UTF-8", name)
    # Any well-formed UTF-8 beyond ASCII means damage or a mixture, which Windows-1252 would garble.
    if not data.decode("utf-8", "ignore").isascii():
        raise failure
    try:
        text = data.decode("cp1252")
    except UnicodeDecodeError:
        raise failure from None
    logger.warning(
        "%s:%s: not UTF-8, so read as Windows-1252; if that is wrong, pass --encoding", name, failure.line
    )
    return text


def _refuse_binary(text: str, name: str) -> None:
    opening = text[:4096]
    if "\0" in text or len(_CONTROLS.findall(opening)) > 3 + len(opening) // 25:
        hint = "if it is UTF-16 without a byte-order mark, pass --encoding utf-16-le or utf-16-be"
        raise InputError(f"this is a binary file, not text ({hint})", name)


def _undecodable(error: UnicodeDecodeError, encoding: str, name: str) -> InputError:
    line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
    cause = f"byte 0x{error.object[error.start]:02X} is not valid {encoding}"
    return InputError(f"{cause}; mend the file, or name its encoding with --encoding", name, line)
