"""A document's metadata in comments: `# meta::year = 1990`.

Each later sentence of the document has `# meta = previous` in their place.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import dropwhile, takewhile
from typing import Any
from unicodedata import normalize

from nlpstruct.formats.columns.rows import split_lines
from nlpstruct.formats.meta import as_text, plain_meta

COMMENT = re.compile(r"#\s*meta::([^=]+?)\s*=(.*)")
SAME = "# meta = previous"


def read(comments: Sequence[str]) -> dict[str, Any]:
    return {match[1]: match[2].strip() for match in map(COMMENT.match, comments) if match}


def own_comments(comments: Sequence[str]) -> list[str]:
    return list(filter(COMMENT.match, comments))


def last_comments(text: str) -> list[str]:
    """Return the comments on metadata of the last sentence in a text that has some."""
    if "meta::" not in text:
        return []
    lines = dropwhile(lambda line: not COMMENT.match(line), reversed(split_lines(text)))
    return own_comments(list(takewhile(lambda line: line.startswith("#"), lines))[::-1])


def formatted(meta: Mapping[str, Any]) -> list[str]:
    fields = plain_meta(meta).items()
    lines = (f"# meta::{key.replace('=', '_').strip() or '_'} = {as_text(value)}" for key, value in fields)
    return [normalize("NFC", " ".join(line.split())) for line in lines]


def update(meta: Mapping[str, Any], comments: list[str]) -> list[str]:
    """Return the comments, with `SAME` to stand for any metadata that they do not already spell out."""
    if (read(comments) == meta and SAME not in comments) or (meta and SAME in comments):
        return comments
    others = [comment for comment in comments if comment != SAME and not COMMENT.match(comment)]
    return [*others, SAME] if meta else others
