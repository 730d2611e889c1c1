"""Read and write sentences. Every format is reached through the functions exported here."""

from nlpstruct.formats.io.decoding import open_source
from nlpstruct.formats.io.folders import find_files
from nlpstruct.formats.io.source import Source
from nlpstruct.formats.losses import losses
from nlpstruct.formats.masked_words import is_masked
from nlpstruct.formats.reading import ReadOptions
from nlpstruct.formats.registry import (
    EVENT_FORMATS,
    INPUT_FORMATS,
    OUTPUT_FORMATS,
    RAW_FORMATS,
    detect,
    drafts,
    ending_for,
    format_for,
    has_documents,
    parse,
    read,
    write,
    write_drafts,
)

__all__ = [
    "EVENT_FORMATS",
    "INPUT_FORMATS",
    "OUTPUT_FORMATS",
    "RAW_FORMATS",
    "ReadOptions",
    "Source",
    "detect",
    "drafts",
    "ending_for",
    "find_files",
    "format_for",
    "has_documents",
    "is_masked",
    "losses",
    "open_source",
    "parse",
    "read",
    "write",
    "write_drafts",
]
