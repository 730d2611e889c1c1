"""Decode input files block by block, and refuse those that are not text."""

import codecs
import logging
import math
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from nlpstruct.errors import InputError, UsageError
from nlpstruct.formats.io.feed import Progress, feed, input_name
from nlpstruct.formats.io.source import Source

logger = logging.getLogger(__name__)

BINARY_FORMATS = {"spacy": "a spaCy DocBin", "xlsx": "an Excel workbook"}
GUESSED_ENCODING = "%s: not UTF-8, so read as %s; if that is wrong, pass `encoding=`"

_MAX_LINE_CHARS = 50_000_000
"""The limit on a line of a file that is read whole. A compressed file can expand almost without end."""
_MAX_BINARY_BYTES = 1 << 30

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_BYTE_ORDER_MARKS = {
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
    b"\x28\xb5\x2f\xfd": "a compressed file, not plain text; unpack it first",
}
# With more candidates, detectors misread English in which only a sign or two lie beyond ASCII.
_LEGACY_ENCODINGS = ["cp1252"]
_SHEET = re.compile(rb"xl/(?:workbook|worksheets|theme|_rels)")
_CONTROLS = re.compile(r"[\x01-\x06\x0e-\x19]")


def open_source(path: str | Path, encoding: str | None = None) -> Source:
    """Read and decode the whole of a file, compressed or not, or of standard input for "-"."""
    stream = open_text(path, encoding)
    if isinstance(stream, Source):
        return stream
    texts, line_length = [], 0
    for text in stream:
        texts.append(text)
        line_length = 0 if "\n" in text or "\r" in text else line_length + len(text)
        if line_length > _MAX_LINE_CHARS:
            cause = f"this line is longer than the limit of {_MAX_LINE_CHARS:,} characters"
            raise InputError(cause, input_name(path), sum(text.count("\n") for text in texts) + 1)
    return Source(input_name(path), "".join(texts))


def open_text(
    path: str | Path, encoding: str | None, progress: Progress | None = None
) -> Iterator[str] | Source:
    """Return an iterator over a file's text, with "" for each pause in a pipe, or a binary format whole."""
    name = input_name(path)
    first, rest = feed(path, progress)
    if format := _binary_format(first, name):
        data = bytearray(first)
        for block in rest:
            data += block
            if len(data) > _MAX_BINARY_BYTES:
                raise InputError(f"this is {BINARY_FORMATS[format]} larger than the limit of 1 GB", name)
        return Source(name, "", data=bytes(data), format=format)
    check_signature(first, name)
    encoding = encoding or bom_encoding(first)
    if encoding is None:
        _check_not_binary(first.decode("latin-1"), name)
    return _decode_blocks(chain([first], rest), _Decoder(name, encoding))


def check_signature(first: bytes, name: str) -> None:
    """Raise `InputError` if a file's first bytes are those of a known binary format."""
    if first[257:263] in (b"ustar\0", b"ustar "):
        raise InputError("this is a tar archive; unpack it, and name the folder", name)
    for signature, description in _SIGNATURES.items():
        if first.startswith(signature):
            raise InputError(f"this is {description}", name)


def bom_encoding(first: bytes) -> str | None:
    """Return the encoding that a leading byte-order mark gives, if there is one."""
    return next((codec for mark, codec in _BYTE_ORDER_MARKS.items() if first.startswith(mark)), None)


def _detect_encoding(block: bytes) -> str | None:
    """Return the legacy encoding of a block that is not UTF-8, or None if none of them fits."""
    from charset_normalizer import from_bytes

    match = from_bytes(block, cp_isolation=_LEGACY_ENCODINGS, threshold=math.inf).best()
    return match.encoding if match else None


def unknown_encoding(encoding: str | None) -> UsageError:
    return UsageError(f"unknown encoding {encoding!r}; try utf-8, utf-16, cp1252 or latin-1")


def _binary_format(first: bytes, name: str) -> str | None:
    if first.startswith(b"PK\x03\x04") and (
        name.lower().endswith((".xlsx", ".xlsm")) or _SHEET.search(first)
    ):
        return "xlsx"
    return "spacy" if _is_docbin(first) else None


def _is_docbin(data: bytes) -> bool:
    """Return whether this is a zlib stream of a MessagePack map whose first key is "version"."""
    try:
        return zlib.decompressobj().decompress(data[:4096], 9)[1:] == b"\xa7version"
    except zlib.error:
        return False


class _Decoder:
    """An incremental decoder. If no encoding is given, the first block that is not ASCII decides it."""

    def __init__(self, name: str, encoding: str | None) -> None:
        self.name = name
        self.line = 1
        self._encoding = encoding or "UTF-8"
        self._undecided = encoding is None
        self._utf8_error: InputError | None = None
        self._utf8_filter = codecs.getincrementaldecoder("utf-8")("ignore")
        try:
            " ".encode(self._encoding)  # Refuses codecs such as base64, which are not for text.
            self._decoder = codecs.getincrementaldecoder(self._encoding)()
        except (LookupError, ValueError):
            raise unknown_encoding(encoding) from None

    def decode(self, block: bytes, final: bool = False) -> str:
        if self._utf8_error:
            return self._decode_detected(block, final, self._utf8_error)
        try:
            text = self._decoder.decode(block, final)
        except UnicodeDecodeError as error:
            line = self.line + error.object[: error.start].decode(self._encoding, "replace").count("\n")
            cause = f"byte 0x{error.object[error.start]:02X} is not valid {self._encoding}"
            advice = "mend the file, or name its encoding with `encoding=`"
            failure = InputError(f"{cause}; {advice}", self.name, line)
            encoding = _detect_encoding(error.object) if self._undecided else None
            if encoding is None:
                raise failure from None
            self._decoder = codecs.getincrementaldecoder(encoding)()
            self._utf8_error = failure
            text = self._decode_detected(error.object, final, failure)
            logger.warning(GUESSED_ENCODING, f"{self.name}:{line}", encoding)
        except UnicodeError as error:
            raise InputError(f"not {self._encoding}: {error}", self.name, self.line) from None
        self._undecided = self._undecided and text.isascii()
        self.line += text.count("\n")
        return text

    def _decode_detected(self, block: bytes, final: bool, failure: InputError) -> str:
        # Well-formed UTF-8 beyond ASCII suggests a damaged or mixed file, which a guess would garble.
        if not self._utf8_filter.decode(block).isascii():
            raise failure from None
        try:
            return self._decoder.decode(block, final)
        except UnicodeError:
            raise failure from None


def _decode_blocks(blocks: Iterable[bytes], decoder: _Decoder) -> Iterator[str]:
    started = False
    for block in chain(blocks, [None]):
        line = decoder.line
        text = decoder.decode(block or b"", final=block is None)
        if "\0" in text or not started:
            _check_not_binary(text, decoder.name, line)
        if text and not started:
            started = True
            text = text.removeprefix("\ufeff")
        if text or block == b"":
            yield text


def _check_not_binary(text: str, name: str, line: int = 1) -> None:
    opening = text[:4096]
    if "\0" in text or len(_CONTROLS.findall(opening)) > 3 + len(opening) // 25:
        hint = 'if it is UTF-16 without a byte-order mark, pass `encoding="utf-16-le"` or utf-16-be'
        if 0 < text.count("\0") < len(text) / 20 and not _CONTROLS.search(opening):
            line += text.count("\n", 0, text.index("\0"))
            hint = f"line {line} has a NUL character; if the rest is text, remove those"
        raise InputError(f"this is a binary file, not text ({hint})", name)
