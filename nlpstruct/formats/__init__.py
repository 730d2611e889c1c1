"""Reading and writing sentences: a module for each format, behind one set of functions."""

from nlpstruct.formats.decoding import open_source
from nlpstruct.formats.folders import find_files
from nlpstruct.formats.losses import losses
from nlpstruct.formats.reading import Reading
from nlpstruct.formats.registry import (
    INPUT_FORMATS,
    OUTPUT_FORMATS,
    RAW_FORMATS,
    detect,
    drafts,
    ending_for,
    format_for,
    parse,
    read,
    write,
    write_drafts,
)
from nlpstruct.formats.source import Source
from nlpstruct.formats.words import is_masked

__all__ = [
    "INPUT_FORMATS",
    "OUTPUT_FORMATS",
    "RAW_FORMATS",
    "Reading",
    "Source",
    "detect",
    "drafts",
    "ending_for",
    "find_files",
    "format_for",
    "is_masked",
    "losses",
    "open_source",
    "parse",
    "read",
    "write",
    "write_drafts",
]
