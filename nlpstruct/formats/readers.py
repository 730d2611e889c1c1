"""The table of input formats, and format detection. To add a format, write a module and add a row here."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError
from nlpstruct.files import ending_of
from nlpstruct.formats import documents, masked_words, tokens
from nlpstruct.formats.columns import conll2000, conll2009, conll2012, conllx, props, table
from nlpstruct.formats.conllu import reader as conllu_reader
from nlpstruct.formats.conllu.extensions import Layout
from nlpstruct.formats.documents import delimited, json_documents
from nlpstruct.formats.io.decoding import BINARY_FORMATS, open_source
from nlpstruct.formats.io.folders import find_files
from nlpstruct.formats.io.source import Source
from nlpstruct.formats.jsonl import reader as jsonl_reader
from nlpstruct.formats.prose import require_prose
from nlpstruct.formats.reading import ReadOptions

_Item = TypeVar("_Item")


class _Reader(NamedTuple):
    read: Callable[[Source, ReadOptions], Iterator[Sentence]]
    recognise: Callable[[str], bool] | None = None
    endings: tuple[str, ...] = ()


def _read_docbin(source: Source, reading: ReadOptions) -> Iterator[Sentence]:
    from nlpstruct.formats.spacy import docbin  # spaCy is slow to import.

    return docbin.read(source, reading)


_READERS = {
    "tokens": _Reader(tokens.read),
    "spacy": _Reader(_read_docbin, None, (".spacy",)),
    "jsonl": _Reader(jsonl_reader.read, jsonl_reader.recognise, (".jsonl", ".ndjson")),
    "conll2009": _Reader(conll2009.read, conll2009.recognise, (".conll2009", ".conll09")),
    "conll2008": _Reader(conll2009.read, None, (".conll2008", ".conll08")),
    "conllx": _Reader(conllx.read, conllx.recognise, (".conllx",)),
    "conllu": _Reader(conllu_reader.read, conllu_reader.recognise, (".conllu", ".conllup")),
    **dict.fromkeys(("conllup", "up1", "up2"), _Reader(conllu_reader.read)),
    "conll2012": _Reader(conll2012.read, conll2012.recognise, (".conll2012", ".gold_conll", ".gold_skel")),
    "props": _Reader(props.read, props.recognise, (".props",)),
    "conll2000": _Reader(conll2000.read, conll2000.recognise, (".conll2000",)),
}
_TABLE_ENDINGS = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".xlsx": "xlsx", ".json": "jsonl"}
_MAY_LACK_WORDS = ("props", "conll2012", "conllu", "conllup", "up2")
_JSON_LINE = re.compile(r"^\s*\{", re.MULTILINE)

RAW_FORMATS = ("text", "lines")
"""The formats of untokenised text, which a model must split into words."""
INPUT_FORMATS = (*RAW_FORMATS, *documents.TABLE_FORMATS, *_READERS)


def detect(source: Source, reading: ReadOptions | None = None) -> str:
    """Return the requested format, or else the one that the name or content shows, or else "text"."""
    reading = reading or ReadOptions()
    if source.data:
        format = source.format or "spacy"
        if reading.format not in (None, format) or reading.columns:
            raise InputError(
                f"this is {BINARY_FORMATS[format]}, not {reading.format or 'a table'}", source.name
            )
        return format
    if requested := source.format or reading.format:
        return requested
    if reading.columns:
        return "conll2000"
    ending, opening = ending_of(source.name), source.opening
    for name, reader in _READERS.items():
        if ending in reader.endings:
            return name
    if json_documents.recognise_array(opening) or (ending == ".json" and opening.lstrip().startswith("[")):
        return "json"
    if reading.text_field:
        return _TABLE_ENDINGS.get(ending, "jsonl" if _JSON_LINE.search(opening) else "csv")
    if ending == ".csv" and delimited.recognise(opening):
        return "csv"
    for name, reader in _READERS.items():
        if reader.recognise and reader.recognise(opening):
            return name
    # Corpora with a word in each row often have these endings too, so they come last.
    return _TABLE_ENDINGS.get(ending, "csv" if delimited.recognise(opening) else "text")


def has_documents(format: str, reading: ReadOptions) -> bool:
    """Return whether an input in this format has a document of raw text in each row or line."""
    return format in documents.TABLE_FORMATS or (format == "jsonl" and reading.text_field is not None)


def parse(source: Source, reading: ReadOptions | None = None) -> Iterator[Sentence]:
    """Return the sentences of a source in a tokenised format."""
    reading = reading or ReadOptions()
    format = reading.format
    if format is not None and format not in INPUT_FORMATS:
        raise UsageError(f"unknown input format {format!r}; choose from {', '.join(INPUT_FORMATS)}")
    format = detect(source, reading)
    if reading.columns and format in (*RAW_FORMATS, *documents.TABLE_FORMATS, "tokens", "jsonl"):
        raise UsageError(f"`columns=` is for files with one word per row, which {format} is not")
    may_lack_words = format in _MAY_LACK_WORDS or bool(reading.columns)
    words = reading.words_for(source.name)
    if isinstance(reading.words, str | Path) and not may_lack_words and not reading.has_used_words:
        raise UsageError(f"`words=` is for props, conll2012 and conllup, but {source.name} is {format}")
    if has_documents(format, reading):
        return naming_format(documents.read(source, format, reading), format, reading)
    if format in _READERS:
        if reading.columns:
            sentences = table.read(source, reading, table.parse_columns(reading.columns))
        else:
            sentences = naming_format(_READERS[format].read(source, reading), format, reading)
        if words and may_lack_words:
            sentences = _with_words(sentences, words, source, format, reading)
        return masked_words.require_words(sentences) if reading.need_words else sentences
    if not source.text.strip():
        return iter(())
    if reading.format is None:
        require_prose(source)
    cause = f"this is raw text, with no tokens or annotation; expected {', '.join(_READERS)} (see `format=`)"
    raise InputError(cause, source.name)


def _with_words(
    sentences: Iterator[Sentence], words: str | Path, source: Source, format: str, reading: ReadOptions
) -> Iterator[Sentence]:
    """Add the words that `words` names: by sentence id to stand-off CoNLL-U, or else in order."""
    is_conllu = format in ("conllu", "conllup", "up2") and not reading.columns
    if is_conllu and "FORM" in Layout.of(source.opening).columns and masked_words.MASK not in source.opening:
        return sentences
    reading.has_used_words = True
    paths = [words]
    if is_conllu and Path(words).is_dir():
        paths = [path for path in find_files(paths) if ending_of(path) == ".conllu"]
    sources = [open_source(path, reading.encoding) for path in paths]
    if is_conllu and "sent_id" in source.opening and all("sent_id" in own.opening for own in sources):
        return masked_words.join(sentences, chain.from_iterable(map(parse, sources)), str(words))
    with_words = (masked_words.read(own) if detect(own) == "text" else parse(own) for own in sources)
    return masked_words.supply(sentences, list(chain.from_iterable(with_words)), str(words), reading)


def naming_format(items: Iterable[_Item], format: str, reading: ReadOptions) -> Iterator[_Item]:
    """Pass on what a reader yields. If its format was detected, an error says which one that was."""
    try:
        yield from items
    except InputError as error:
        if reading.format is not None or format in BINARY_FORMATS or "`format=`" in error.cause:
            raise
        cause = f"{error.cause} (the format was detected as {format}; `format=` names another)"
        raise InputError(cause, error.source, error.line) from None


def read(path: str | Path, reading: ReadOptions | None = None) -> Iterator[Sentence]:
    """Return the sentences of a file, or of standard input for "-"."""
    return parse(open_source(path, reading.encoding if reading else None), reading)
