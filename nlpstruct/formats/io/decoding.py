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
from nlpstruct.files import ending_of
from nlpstruct.formats.io.endings import TEXT_FORMATS
from nlpstruct.formats.io.feed import Progress, feed, input_name
from nlpstruct.formats.io.source import Source

logger = logging.getLogger(__name__)

BINARY_FORMATS = {"spacy": "a spaCy DocBin", "xlsx": "a workbook"}
GUESSED_ENCODING = "%s: not UTF-8, so read as %s; if that is wrong, pass `encoding=`"

MAX_WHOLE_CHARS = 50_000_000
"""The limit on a line of a file that is read whole. A compressed file can expand almost without end."""
_MAX_BINARY_BYTES = 1 << 30
# With more candidates, a detector misreads English in which only a sign or two lie beyond ASCII.
_OTHER_ENCODINGS = ["utf_16", "utf_32", "cp1252"]
_MARK = re.compile(rb"\xff\xfe(?:\0\0)?|(?:\0\0)?\xfe\xff")
UTF8_CHARACTER = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}")
_CONTROL = re.compile(rb"[\x00-\x06\x0e-\x1a]")


def open_source(path: str | Path, encoding: str | None = None) -> Source:
    """Read and decode the whole of a file, compressed or not, or of standard input for "-"."""
    stream = open_text(path, encoding)
    return (
        stream
        if isinstance(stream, Source)
        else Source(input_name(path), whole_text(stream, input_name(path)))
    )


def whole_text(blocks: Iterable[str], name: str) -> str:
    texts, line_length = [], 0
    for text in blocks:
        texts.append(text)
        line_length = 0 if "\n" in text or "\r" in text else line_length + len(text)
        if line_length > MAX_WHOLE_CHARS:
            cause = f"this line is longer than the limit of {MAX_WHOLE_CHARS:,} characters"
            raise InputError(cause, name, sum(text.count("\n") for text in texts) + 1)
    return "".join(texts)


def open_text(
    path: str | Path, encoding: str | None, progress: Progress | None = None
) -> Iterator[str] | Source:
    """Return an iterator over a file's text, with "" for each pause in a pipe, or a binary format whole."""
    name, named_format = input_name(path), TEXT_FORMATS.get(ending_of(path))
    first, rest = feed(path, progress)
    if format := _binary_format(first, named_format):
        data = bytearray(first)
        for block in rest:
            data += block
            if len(data) > _MAX_BINARY_BYTES:
                raise InputError(f"this is {BINARY_FORMATS[format]} larger than the limit of 1 GB", name)
        return Source(name, "", data=bytes(data), format=format)
    if encoding is not None:
        check_encoding(encoding)
    else:
        refuse_binary(first, name)
    return _without_nuls(_decoded(chain([first], rest), name, encoding), name, named_format in ("csv", "tsv"))


def check_encoding(encoding: str) -> None:
    try:
        " ".encode(encoding)  # This also refuses codecs such as base64, which are not for text.
    except (LookupError, ValueError):
        raise UsageError(f"unknown encoding {encoding!r}; try utf-8, utf-16, cp1252 or latin-1") from None


def undecodable(error: UnicodeError, encoding: str, name: str, line: int = 1) -> InputError:
    """Return the error for bytes that do not decode. `line` is that on which the error's bytes begin."""
    cause = f"not {encoding}: {error}"
    if isinstance(error, UnicodeDecodeError):
        line += error.object[: error.start].decode(encoding, "replace").count("\n")
        cause = f"byte 0x{error.object[error.start]:02X} is not valid {encoding}"
    return InputError(f"{cause}; mend the file, or name its encoding with `encoding=`", name, line)


def refuse_binary(data: bytes, name: str) -> None:
    """Raise `InputError` if more than one in 25 of the first bytes are control characters."""
    opening = data[:4096]
    if not _MARK.match(opening) and len(_CONTROL.findall(opening)) > 1 + len(opening) / 25:
        hint = 'if it is UTF-16 without a byte-order mark, pass `encoding="utf-16-le"` or utf-16-be'
        raise InputError(f"this is a binary file, not text ({hint})", name)


def _binary_format(first: bytes, named_format: str | None) -> str | None:
    if (named_format == "xlsx" and first) or re.match(rb"(?s)PK\x03\x04.*xl/(?:work|theme|_rels)", first):
        return "xlsx"
    try:  # A DocBin is a zlib stream of a MessagePack map whose first key is "version".
        return "spacy" if zlib.decompressobj().decompress(first[:4096], 9)[1:] == b"\xa7version" else None
    except zlib.error:
        return None


def _decoded(blocks: Iterable[bytes], name: str, encoding: str | None) -> Iterator[str]:
    """Text is UTF-8, unless its first bytes beyond ASCII are not. Then they decide what it is."""
    is_decided, encoding, line = encoding is not None, encoding or "UTF-8", 1
    decoder = codecs.getincrementaldecoder(encoding)()
    not_utf8 = None
    for block in chain(blocks, [None]):
        data = block or b""
        try:
            try:
                text = decoder.decode(data, final=block is None)
            except UnicodeDecodeError as error:
                if is_decided or not (detected := _detect(error.object)):
                    raise
                if detected == "cp1252":
                    not_utf8 = undecodable(error, encoding, name, line)
                    logger.warning(GUESSED_ENCODING, f"{name}:{not_utf8.line}", detected)
                is_decided, encoding, data = True, detected, error.object
                decoder = codecs.getincrementaldecoder(encoding)()
                text = decoder.decode(data, final=block is None)
        except UnicodeError as error:
            raise undecodable(error, encoding, name, line) from None
        if not_utf8 and UTF8_CHARACTER.search(data):  # A mixture, of which one part would be garbled.
            raise not_utf8
        is_decided = is_decided or not text.isascii()
        line += text.count("\n")
        if text or block == b"":
            yield text


def _detect(data: bytes) -> str | None:
    from charset_normalizer import from_bytes

    mark = _MARK.match(data)  # It is enough, and the block may end within a wide character.
    match = from_bytes(mark[0] if mark else data, cp_isolation=_OTHER_ENCODINGS, threshold=math.inf).best()
    return match.encoding if match else None


def _without_nuls(blocks: Iterable[str], name: str, is_table: bool) -> Iterator[str]:
    """Drop a byte-order mark, and refuse a NUL anywhere but in a table, whose cells may hold anything."""
    line, is_first = 1, True
    for text in blocks:
        if "\0" in text and not is_table:
            line += text.count("\n", 0, text.index("\0"))
            hint = f"line {line} has a NUL character; if the rest is text, remove those"
            raise InputError(f"this is a binary file, not text ({hint})", name)
        line += text.count("\n")
        yield text.removeprefix("\ufeff") if is_first else text
        is_first = is_first and not text
