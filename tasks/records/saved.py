"""From a saved page to its markup: its size, its encoding and its depth."""

import codecs
import logging
import re
from itertools import chain
from pathlib import Path
from typing import Any

from nlpstruct.errors import InputError, UsageError
from nlpstruct.formats.io.decoding import marked_encoding, refuse_other_kinds
from nlpstruct.formats.io.feed import feed, name_of
from nlpstruct.runtime.extras import from_extra

logger = logging.getLogger(__name__)

LARGEST_PAGE = 20_000_000
DEEPEST = 1000
"""Parsing HTML takes time in proportion to the depth for each tag. Browsers stop nesting at about 500."""
MOST_TAGS = 500_000

_FEW_TAGS, _USUAL_DEPTH = 15_000, 50
_SOME_TAGS = re.compile(r"(?:<[^<]*+){1,8000}")
_DECLARED = re.compile(
    rb"""<!--.*?(?:-->|\Z)|(?:<meta\s[^<>]{0,500}?charset|<\?xml\s[^<>]{0,99}?encoding)\s*=\s*["']?\s*([-\w:.]+)""",
    re.IGNORECASE | re.DOTALL,
)


def library(name: str) -> Any:
    return from_extra(name, "records", "reading web pages")


def read_markup(path: str | Path, encoding: str | None = None) -> str:
    """A page's text; "-" is standard input."""
    name, (first, rest), data = name_of(path), feed(path), bytearray()
    refuse_other_kinds(first, name)
    for block in chain([first], rest):
        data += block
        if len(data) > LARGEST_PAGE:
            raise InputError(f"this page is larger than the limit of {LARGEST_PAGE // 10**6} MB", name)
    markup = _decoded(bytes(data), name, encoding).removeprefix("\ufeff")
    if markup.count("\0") > len(markup) // 1000:
        raise InputError(
            "this is a binary file, not a page (for UTF-16 without a mark, see --encoding)", name
        )
    _check_depth(markup, name)
    return markup


def _decoded(data: bytes, name: str, encoding: str | None) -> str:
    """As browsers do, but that valid UTF-8 wins: editors change a page's encoding and leave its <meta>."""
    encoding = encoding or marked_encoding(data)
    if encoding is None:
        lenient = data.decode("utf-8", "replace")
        declared, broken = _declared(data), lenient.count("\ufffd") - data.count("\ufffd".encode())
        if not (broken or (lenient.isascii() and declared not in (None, "utf-8"))):
            return lenient
        is_utf8 = len(lenient) - len(lenient.encode("ascii", "ignore")) > 3 * broken
        encoding = declared if declared not in (None, "utf-8") else "utf-8" if is_utf8 else None
    if encoding is None:
        encoding = _detected(data)
        logger.warning("%s: not UTF-8, so read as %s; if that is wrong, pass --encoding", name, encoding)
    try:
        return data.decode(encoding)
    except LookupError:
        raise UsageError(f"unknown encoding {encoding!r}; try utf-8, utf-16, cp1252 or latin-1") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        logger.warning("%s:%d: bytes that are not valid %s are read as U+FFFD", name, line, encoding)
        return data.decode(encoding, "replace")


def _declared(data: bytes) -> str | None:
    label = next((match[1] for match in _DECLARED.finditer(data, 0, 1 << 16) if match[1]), b"")
    found = library("webencodings").lookup(label.decode("ascii"))
    # A declaration that can be read as ASCII is not in UTF-16.
    if found is None or found.name.startswith(("utf-16", "x-user", "replacement")):
        return None
    return {"shift_jis": "cp932", "euc_kr": "cp949", "gbk": "gb18030"}.get(
        codec := codecs.lookup(found.codec_info.name).name, codec
    )


def _detected(data: bytes) -> str:
    """Letters beyond ASCII that stand alone are a Western language's, on which detectors do badly."""
    runs = re.findall(rb"[\x80-\xff]+", data)
    if sum(map(len, runs)) < 1.4 * len(runs) and not re.search(rb"[\x81\x8d\x8f\x90\x9d]", data):
        return "cp1252"
    text = b" ".join(piece for piece in re.split(rb"[<>]", data[:2_000_000]) if not piece.isascii())
    best = library("charset_normalizer").from_bytes(text).best()
    return "cp1252" if best is None else str(best.encoding)


def too_deep(name: str) -> InputError:
    return InputError(f"this page nests its elements deeper than the limit of {DEEPEST:,}", name)


def parse(markup: str) -> Any:
    return library("selectolax.lexbor").LexborHTMLParser(markup)


def _check_depth(markup: str, name: str) -> None:
    """The parser could spend hours on a deep page, so a long one is first parsed in parts, which is quick."""
    if (tags := markup.count("<")) > MOST_TAGS:
        raise InputError(f"this page has more tags than the limit of {MOST_TAGS:,}", name)
    excess = 0
    for part in _SOME_TAGS.finditer(markup if tags > _FEW_TAGS else ""):
        depths: dict[int, int] = {}
        for element in parse(part[0]).root.traverse():
            depths[element.mem_id] = depths.get(element.parent.mem_id, 0) + 1
        if (excess := excess + max(max(depths.values()) - _USUAL_DEPTH, 0)) > DEEPEST:
            raise too_deep(name)
