"""A document's metadata in comments: `# meta::year = 1990`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any
from unicodedata import normalize

from nlpstruct.formats.meta import as_text, plain_meta

COMMENT = re.compile(r"#\s*meta::([^=]+?)\s*=(.*)")


def read(comments: Sequence[str]) -> dict[str, Any]:
    return {match[1]: match[2].strip() for match in map(COMMENT.match, comments) if match}


def update(meta: Mapping[str, Any], comments: list[str]) -> list[str]:
    """Return the comments with exactly this metadata. They are untouched if it did not change."""
    if read(comments) == meta:
        return comments
    fields = plain_meta(meta).items()
    lines = (f"# meta::{key.replace('=', '_').strip() or '_'} = {as_text(value)}" for key, value in fields)
    others = [comment for comment in comments if not COMMENT.match(comment)]
    return others + [normalize("NFC", " ".join(line.split())) for line in lines]
