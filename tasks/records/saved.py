"""Read the markup of a saved web page: decode it, and check its size and depth."""

import email
import logging
import re
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, cast

from nlpstruct.errors import InputError, import_extra
from nlpstruct.formats.io import decoding
from nlpstruct.formats.io.feed import feed, input_name

logger = logging.getLogger(__name__)

MAX_BYTES = 20_000_000
MAX_TAGS = 500_000
MAX_DEPTH = 1000
"""The limit on nesting, since parsing a tag takes time in proportion to it. Browsers stop at about 500."""

_MIN_TAGS_TO_CHECK = 15_000
_USUAL_DEPTH = 50
_RUN_OF_TAGS = re.compile(r"(?:<[^<]*+){1,8000}")
_XML_DECLARATION_BEFORE_META = re.compile(rb"(?is)\A\s*<\?xml[^>]*>(?=.*?<meta[^<>]*charset)")
_MIME_HEADERS = re.compile(rb"(?i)(?:\xef\xbb\xbf)?(?:(?:[\w-]+:|[ \t]).*\n){0,50}?MIME-Version:")
_WESTERN_URL = "https://example.uk/"
"""Never fetched. Its top-level domain makes the detector prefer Windows-1252 where evidence is weak."""


def _library(name: str) -> Any:
    return import_extra(name, "records", "reading web pages")


def read_markup(path: str | Path, encoding: str | None = None) -> str:
    """Return the decoded markup of a page, or of standard input for "-"."""
    name = input_name(path)
    first, rest = feed(path)
    data = bytearray()
    for block in chain([first], rest):
        data += block
        if len(data) > MAX_BYTES:
            raise InputError(f"this page is larger than the limit of {MAX_BYTES // 10**6} MB", name)
    page = bytes(data)
    if _MIME_HEADERS.match(page):
        page, declared = _page_in_archive(page, name)
        encoding = encoding or declared
    if page.startswith((b"%PDF-", b"\xef\xbb\xbf%PDF-")):
        raise InputError("this is a PDF file, not a page; save the page as HTML", name)
    markup = _decode(page, name, encoding).removeprefix("\ufeff")
    if markup.count("\0") > len(markup) // 1000:
        hint = "for UTF-16 without a byte-order mark, see `encoding=`"
        raise InputError(f"this is a binary file, not a page ({hint})", name)
    _check_depth(markup, name)
    return markup


def _page_in_archive(archive: bytes, name: str) -> tuple[bytes, str | None]:
    """Return the page in an MHTML file, and the encoding that the file declares for it."""
    for part in email.message_from_bytes(archive.removeprefix(b"\xef\xbb\xbf")).walk():
        if part.get_content_type() in ("text/html", "application/xhtml+xml"):
            charset = part.get_content_charset()
            return cast(bytes, part.get_payload(decode=True)), None if charset == "us-ascii" else charset
    raise InputError("this MHTML file holds no HTML page", name)


def _decode(data: bytes, name: str, encoding: str | None) -> str:
    """Decode as browsers do, except that valid UTF-8 wins: editors re-encode a page and leave its <meta>."""
    if encoding is not None:
        decoding.check_encoding(encoding)
        markup = data.decode(encoding, "replace")
        if markup.count("\ufffd") > data.count("\ufffd".encode()):
            line = markup.count("\n", 0, markup.index("\ufffd")) + 1
            logger.warning("%s:%d: bytes that are not valid %s are read as U+FFFD", name, line, encoding)
        return markup
    decoding.refuse_binary(data, name)
    with suppress(UnicodeDecodeError):
        if not data.isascii():
            return data.decode("utf-8")
    w3lib = _library("w3lib.encoding")
    evidence = _XML_DECLARATION_BEFORE_META.sub(b"", data, count=1)
    # The line break keeps a last byte from passing for truncated UTF-8.
    encoding = w3lib.html_encoding(None, evidence + b"\n", url=_WESTERN_URL)
    markup = str(w3lib.to_unicode(data, encoding))
    is_guess = not (data.isascii() or w3lib.read_bom(data)[0] or w3lib.html_body_declared_encoding(evidence))
    is_mixed = is_guess and encoding == "cp1252" and decoding.UTF8_CHARACTER.search(data)
    if is_mixed or "\ufffd" in markup:
        cause = f"some bytes are not valid {'utf-8' if is_mixed else encoding}"
        raise InputError(f"{cause}; name the page's encoding with `encoding=`", name)
    if is_guess:
        logger.warning(decoding.GUESSED_ENCODING, name, encoding)
    return markup


def too_deep(name: str) -> InputError:
    return InputError(f"this page nests its elements deeper than the limit of {MAX_DEPTH:,}", name)


def parse(markup: str) -> Any:
    return _library("selectolax.lexbor").LexborHTMLParser(markup)


def _check_depth(markup: str, name: str) -> None:
    """Estimate a long page's depth by parsing it in parts. Parsing a deep page whole could take hours."""
    tag_count = markup.count("<")
    if tag_count > MAX_TAGS:
        raise InputError(f"this page has more tags than the limit of {MAX_TAGS:,}", name)
    if tag_count <= _MIN_TAGS_TO_CHECK:
        return
    excess = 0
    for part in _RUN_OF_TAGS.finditer(markup):
        depths: dict[int, int] = {}
        for element in parse(part[0]).root.traverse():
            depths[element.mem_id] = depths.get(element.parent.mem_id, 0) + 1
        excess += max(max(depths.values()) - _USUAL_DEPTH, 0)
        if excess > MAX_DEPTH:
            raise too_deep(name)
