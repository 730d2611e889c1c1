"""Descriptions of numbered roles, read from PropBank's frame files if they have been fetched."""

import gzip
import logging
import re
import zlib
from functools import cache, lru_cache
from pathlib import Path
from xml.etree import ElementTree

from .catalogue import corpora_folder, find_corpus

logger = logging.getLogger(__name__)

_ROLESET_TAG = re.compile(rb"""<roleset\s[^>]*?\bid=["']([^"']+)""")


def descriptions(roleset: str) -> dict[str, str]:
    """Return the description of each numbered role, as in {"ARG0": "giver", ...}."""
    return _read_descriptions(corpora_folder() / find_corpus("propbank").files[1].path, roleset)


@lru_cache(maxsize=20_000)
def _read_descriptions(archive: Path, roleset: str) -> dict[str, str]:
    content, starts = _index(archive)
    if roleset not in starts:
        return {}
    start = content.find(b"<roles>", starts[roleset], content.find(b"</roleset>", starts[roleset]))
    if start < 0:
        return {}
    roles = ElementTree.fromstring(content[start : content.find(b"</roles>", start)] + b"</roles>")
    return {f"ARG{role.get('n')}": " ".join(role.get("descr", "").split()) for role in roles.iter("role")}


@cache
def _index(archive: Path) -> tuple[bytes, dict[str, int]]:
    """Return the decompressed archive and each roleset's offset in it, since parsing it all is slow."""
    try:
        content = gzip.decompress(archive.read_bytes())
    except FileNotFoundError:
        return b"", {}
    except (OSError, EOFError, zlib.error):
        logger.warning("%s cannot be read; run: nlpstruct corpus fetch propbank", archive)
        return b"", {}
    return content, {match[1].decode(): match.start() for match in _ROLESET_TAG.finditer(content)}
