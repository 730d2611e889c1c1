"""From a saved page to its markup: its size, its encoding and its depth."""

import codecs
import logging
import re
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Any

from nlpstruct.errors import InputError, UsageError
from nlpstruct.extras import from_extra
from nlpstruct.formats.decoding import marked_encoding, refuse_other_kinds
from nlpstruct.formats.feed import feed, name_of

logger = logging.getLogger(__name__)

LARGEST_PAGE = 20_000_000
DEEPEST = 1000
"""Parsing HTML takes time in proportion to the depth for each tag. Browsers stop nesting at about 500."""

_FEW_TAGS = 15_000
_DECLARED = re.compile(
    rb"""<!--.*?(?:-->|\Z)|(?:<meta\s[^<>]{0,500}?charset|<\?xml\s[^<>]{0,99}?encoding)\s*=\s*["']?\s*([-\w:.]+)""",
    re.IGNORECASE | re.DOTALL,
)
_TAG = re.compile(r"<(/?)([a-z][^\s/<>]*)")
_VOID = frozenset(
    [
        "area",
        "base",
        "br",
        "col",
        "embed",
        "hr",
        "img",
        "input",
        "link",
        "meta",
        "param",
        "source",
        "track",
        "wbr",
    ]
)
_SELF_ENDING = frozenset(["a", "dd", "dt", "li", "option", "p", "path", "td", "th", "tr"])
_LISTS = frozenset(["dl", "ol", "table", "ul"])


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
        if not (broken or (lenient.isascii() and declared)):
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


def _check_depth(markup: str, name: str) -> None:
    """A rough count of open elements, before the parser can spend minutes on them."""
    if markup.count("<") < _FEW_TAGS:
        return
    stack: list[str] = []
    opened: Counter[str] = Counter()
    for closes, tag in _TAG.findall(markup.lower()):
        if opened[tag] and (closes or (tag in _SELF_ENDING and _is_open_here(tag, stack))):
            while (last := stack.pop()) != tag:
                opened[last] -= 1
            opened[tag] -= 1
        if not closes and tag not in _VOID:
            stack.append(tag)
            opened[tag] += 1
            if len(stack) > 3 * DEEPEST:  # The count errs on the high side where end tags are missing.
                raise too_deep(name)


def _is_open_here(tag: str, stack: list[str]) -> bool:
    return next((other == tag for other in reversed(stack[-20:]) if other == tag or other in _LISTS), False)
