"""The readers and writers of corpora and tables. `nlpstruct.output` has the table of the writers."""

from nlpstruct.formats.io.decoding import open_source
from nlpstruct.formats.io.folders import find_files
from nlpstruct.formats.io.source import Source
from nlpstruct.formats.losses import losses
from nlpstruct.formats.masked_words import is_masked
from nlpstruct.formats.readers import (
    INPUT_FORMATS,
    RAW_FORMATS,
    detect,
    has_documents,
    open_input,
    parse,
    read,
    with_format,
)
from nlpstruct.formats.reading import ReadOptions

__all__ = [
    "INPUT_FORMATS",
    "RAW_FORMATS",
    "ReadOptions",
    "Source",
    "detect",
    "find_files",
    "has_documents",
    "is_masked",
    "losses",
    "open_input",
    "open_source",
    "parse",
    "read",
    "with_format",
]
