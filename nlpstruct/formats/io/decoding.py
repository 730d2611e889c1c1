"""From bytes to text: refusing binary files, and decoding the rest as they arrive."""

import codecs
import logging
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from nlpstruct.errors import InputError, UsageError
from nlpstruct.formats.io.feed import Progress, feed, name_of
from nlpstruct.formats.io.source import Source

logger = logging.getLogger(__name__)

_LONGEST_LINE = 50_000_000
"""The characters of one line in a file that is read whole. A gzip file can expand almost without end."""
_LARGEST_DOCBIN = 1 << 30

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


def open_source(path: str | Path, encoding: str | None = None) -> Source:
    """Read and decode the whole of a file, gzipped or not, or of standard input for "-"."""
    name, arriving = name_of(path), open_text(path, encoding)
    if isinstance(arriving, Source):
        return arriving
    texts, length = [], 0
    for text in arriving:
        texts.append(text)
        length = 0 if "\n" in text or "\r" in text else length + len(text)
        if length > _LONGEST_LINE:
            line = sum(text.count("\n") for text in texts) + 1
            raise InputError(
                f"this line is longer than the limit of {_LONGEST_LINE:,} characters", name, line
            )
    return Source(name, "".join(texts))


def open_text(
    path: str | Path, encoding: str | None, progress: Progress | None = None
) -> Iterator[str] | Source:
    """A file's text as it arrives, with an empty string for each pause; or a whole DocBin."""
    name, (first, rest) = name_of(path), feed(path, progress)
    if _is_docbin(first):
        data = bytearray(first)
        for block in rest:
            data += block
            if len(data) > _LARGEST_DOCBIN:
                raise InputError("this spaCy DocBin is larger than the limit of 1 GB", name)
        return Source(name, "", data=bytes(data))
    refuse_other_kinds(first, name)
    encoding = encoding or marked_encoding(first)
    if encoding is None:
        _refuse_binary(first.decode("latin-1"), name)
    return _decoded(chain([first], rest), _Decoder(name, encoding))


def refuse_other_kinds(first: bytes, name: str) -> None:
    """Say what a file is, if its first bytes show that it is no text."""
    if first[257:263] in (b"ustar\0", b"ustar "):
        raise InputError("this is a tar archive; unpack it, and name the folder", name)
    for signature, kind in _SIGNATURES.items():
        if first.startswith(signature):
            raise InputError(f"this is {kind}", name)


def marked_encoding(first: bytes) -> str | None:
    return next((codec for mark, codec in _MARKS.items() if first.startswith(mark)), None)


def _is_docbin(data: bytes) -> bool:
    """Whether this is a zlib stream of a MessagePack map whose first key is "version"."""
    try:
        return zlib.decompressobj().decompress(data[:4096], 9)[1:] == b"\xa7version"
    except zlib.error:
        return False


class _Decoder:
    """Decodes block by block. Without an encoding, the first bytes beyond ASCII choose one."""

    def __init__(self, name: str, encoding: str | None) -> None:
        self.name, self._encoding, self._open = name, encoding or "UTF-8", encoding is None
        try:
            " ".encode(self._encoding)  # Refuses codecs such as base64, which are not for text.
            self._decoder = codecs.getincrementaldecoder(self._encoding)()
        except (LookupError, ValueError):
            raise UsageError(f"unknown encoding {encoding!r}; try utf-8, utf-16, cp1252 or latin-1") from None
        self.line = 1
        self._not_utf8: InputError | None = None
        self._lenient = codecs.getincrementaldecoder("utf-8")("ignore")

    def decode(self, block: bytes, final: bool = False) -> str:
        if self._not_utf8:
            return self._as_windows(block, self._not_utf8)
        try:
            text = self._decoder.decode(block, final)
        except UnicodeDecodeError as error:
            line = self.line + error.object[: error.start].decode(self._encoding, "replace").count("\n")
            cause = f"byte 0x{error.object[error.start]:02X} is not valid {self._encoding}"
            failure = InputError(
                f"{cause}; mend the file, or name its encoding with --encoding", self.name, line
            )
            if not self._open:
                raise failure from None
            text, self._not_utf8 = self._as_windows(error.object, failure), failure
            message = "%s:%s: not UTF-8, so read as Windows-1252; if that is wrong, pass --encoding"
            logger.warning(message, self.name, line)
        except UnicodeError as error:
            raise InputError(f"not {self._encoding}: {error}", self.name, self.line) from None
        self._open = self._open and text.isascii()
        self.line += text.count("\n")
        return text

    def _as_windows(self, block: bytes, failure: InputError) -> str:
        # Any well-formed UTF-8 beyond ASCII means damage or a mixture, which Windows-1252 would garble.
        if not self._lenient.decode(block).isascii():
            raise failure from None
        try:
            return block.decode("cp1252")
        except UnicodeDecodeError:
            raise failure from None


def _decoded(blocks: Iterable[bytes], decoder: _Decoder) -> Iterator[str]:
    begun = False
    for block in chain(blocks, [None]):
        line, text = decoder.line, decoder.decode(block or b"", final=block is None)
        if "\0" in text or not begun:
            _refuse_binary(text, decoder.name, line)
        if text and not begun:
            begun, text = True, text.removeprefix("\ufeff")
        if text or block == b"":
            yield text


def _refuse_binary(text: str, name: str, line: int = 1) -> None:
    opening = text[:4096]
    if "\0" in text or len(_CONTROLS.findall(opening)) > 3 + len(opening) // 25:
        hint = "if it is UTF-16 without a byte-order mark, pass --encoding utf-16-le or utf-16-be"
        if 0 < text.count("\0") < len(text) / 20 and not _CONTROLS.search(opening):
            line += text.count("\n", 0, text.index("\0"))
            hint = f"line {line} has a NUL character; if the rest is text, remove those"
        raise InputError(f"this is a binary file, not text ({hint})", name)
