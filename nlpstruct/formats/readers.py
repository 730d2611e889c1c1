"""The table of input formats, and format detection. To add a format, write a module and add a row here."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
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
from nlpstruct.formats.documents import delimited
from nlpstruct.formats.io.decoding import BINARY_FORMATS, open_source
from nlpstruct.formats.io.endings import TEXT_FORMATS, refuse_other_kinds
from nlpstruct.formats.io.feed import input_name
from nlpstruct.formats.io.folders import find_files
from nlpstruct.formats.io.source import OPENING, Source
from nlpstruct.formats.jsonl import layouts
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
_MAY_LACK_WORDS = ("props", "conll2012", "conllu", "conllup", "up2")
_JSON_LINE = re.compile(r"^\s*\{", re.MULTILINE)

RAW_FORMATS = ("text", "lines", "markdown")
"""The formats of untokenised text, which a model must split into words."""
INPUT_FORMATS = (*RAW_FORMATS, *documents.TABLE_FORMATS, *_READERS)


def detect(source: Source, reading: ReadOptions | None = None) -> str:
    """Return the format that is requested, or that the ending or else the content shows, or "text"."""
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
            return "json" if name == "jsonl" and layouts.recognise_array(opening) else name
    named = TEXT_FORMATS.get(ending)
    if named and (named != "tsv" or reading.text_field):  # Corpora with a word in each row are often .tsv.
        return named
    refuse_other_kinds(source.name)
    if layouts.recognise_array(opening):
        return "json"
    if reading.text_field:
        return "jsonl" if _JSON_LINE.search(opening) else "csv"
    for name, reader in _READERS.items():
        if reader.recognise and reader.recognise(opening):
            return name
    return named or ("csv" if delimited.recognise(opening) else "text")


def check_name(path: str | Path, reading: ReadOptions) -> None:
    """Refuse a file by its ending, before its bytes give a less helpful error."""
    if not (reading.format or reading.columns):
        refuse_other_kinds(input_name(path))


def with_format(source: Source, rest: Iterable[str], reading: ReadOptions) -> tuple[Source, Iterator[str]]:
    """Decide an input's format, once. Return its opening, and the blocks of text that follow `source.text`.

    JSON is rewritten as JSON Lines. It keeps the format "json" only if it is an array of documents.
    """
    format, blocks = detect(source, reading), iter(rest)
    if format != "json" or source.from_array:
        return replace(source, format=format), blocks
    blocks, from_array = layouts.as_lines(chain([source.text], blocks), source.name, reading)
    opening = ""
    while len(opening) < OPENING and (block := next(blocks, None)) is not None:
        opening += block
    if not from_array or (not reading.text_field and jsonl_reader.has_annotation(opening, reading)):
        format = "jsonl"
    if source.head is None:
        return Source(source.name, opening + "".join(blocks), format=format, from_array=from_array), blocks
    return replace(source, format=format, head=opening[:OPENING], from_array=from_array), chain(
        [opening] if opening else [], blocks
    )


def open_input(path: str | Path, reading: ReadOptions) -> Source:
    """Read the whole of a file, or of standard input for "-", and decide its format."""
    check_name(path, reading)
    return with_format(open_source(path, reading.encoding), (), reading)[0]


def has_documents(format: str, reading: ReadOptions) -> bool:
    """Return whether an input in this format has a document of raw text in each row or line."""
    return format in documents.TABLE_FORMATS or (format == "jsonl" and reading.text_field is not None)


def parse(source: Source, reading: ReadOptions | None = None) -> Iterator[Sentence]:
    """Return the sentences of a source in a tokenised format."""
    reading = reading or ReadOptions()
    format = reading.format
    if format is not None and format not in INPUT_FORMATS:
        raise UsageError(f"unknown input format {format!r}; choose from {', '.join(INPUT_FORMATS)}")
    source, _ = with_format(source, (), reading)
    format = str(source.format)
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
        if reading.format is not None or format in BINARY_FORMATS or "`format=" in error.cause:
            raise
        cause = f"{error.cause} (the format was detected as {format}; `format=` names another)"
        raise InputError(cause, error.source, error.line) from None


def read(path: str | Path, reading: ReadOptions | None = None) -> Iterator[Sentence]:
    """Return the sentences of a file, or of standard input for "-"."""
    reading = reading or ReadOptions()
    return parse(open_input(path, reading), reading)
