"""A document's metadata: the fields of its row other than the text."""

import json
import logging
import math
import re
from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from typing import Any

from nlpstruct.formats.io.source import Text

logger = logging.getLogger(__name__)

_UNWRITABLE = re.compile("[\0\ud800-\udfff]")
_MAX_DEPTH = 50


def writable(text: str) -> str:
    """Replace NULs by spaces and unpaired surrogates by U+FFFD, which leaves the offsets unchanged."""
    return _UNWRITABLE.sub("\ufffd", text.replace("\0", " "))


def plain_meta(fields: Mapping[Any, Any]) -> dict[str, Any]:
    """Return the fields as values that JSON and MessagePack hold. NaN becomes null, and a date a string."""
    return {writable(str(key)): _plain(value, 0) for key, value in fields.items()}


def _plain(value: Any, depth: int) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Integral):
        return int(value) if abs(int(value)) < 2**63 else str(value)
    if isinstance(value, Real):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping) and depth < _MAX_DEPTH:
        return {writable(str(key)): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple) and depth < _MAX_DEPTH:
        return [_plain(item, depth + 1) for item in value]
    return writable(str(value))


def as_text(value: Any) -> str:
    """Return a value for a format that holds only text."""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def new_texts(
    id: str, texts: Mapping[str, str], fields: Mapping[str, Any], source: str, line: int
) -> Iterator[Text]:
    """Yield a row's documents, in a form that every output format can hold. `texts` has their columns."""
    meta = plain_meta(fields)
    key = "field" if "field" not in meta else "text_field"
    for column, text in texts.items():
        if _UNWRITABLE.search(text):
            message = "%s:%d: a NUL is read as a space, and half of a surrogate pair as U+FFFD"
            logger.warning(message, source, line, extra={"once": True})
        if len(texts) == 1:
            yield Text(writable(id), line, writable(text), meta)
        else:
            yield Text(writable(f"{id}-{column}"), line, writable(text), {**meta, key: writable(column)})
