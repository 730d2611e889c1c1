"""The formats by name, and how one is chosen. A new format is a module and a row in a table here."""

from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import Path, PurePath
from typing import Any, NamedTuple, TextIO

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError
from nlpstruct.formats import masked_words as words
from nlpstruct.formats import tokens
from nlpstruct.formats.columns import conll2000, conll2012, conllx, props, table
from nlpstruct.formats.conllu import reader as conllu_reader
from nlpstruct.formats.conllu import writer as conllu_writer
from nlpstruct.formats.io.decoding import open_source
from nlpstruct.formats.io.source import Source
from nlpstruct.formats.jsonl import reader as jsonl_reader
from nlpstruct.formats.jsonl import writer as jsonl
from nlpstruct.formats.reading import Reading


class _Reader(NamedTuple):
    read: Callable[[Source, Reading], Iterator[Sentence]]
    recognise: Callable[[str], bool] | None = None
    endings: tuple[str, ...] = ()


class _Writer(NamedTuple):
    """With `draft`, which does all that depends on one sentence alone, `write` takes what that makes."""

    write: Callable[[Iterable[Any], TextIO], None]
    endings: tuple[str, ...] = ()
    draft: Callable[[Iterable[Sentence]], Iterable[Any]] | None = None


def _lazy(module: str, function: str) -> Callable[..., Any]:
    """A function of a format whose libraries are slow to import."""
    return lambda *arguments: getattr(import_module(f"nlpstruct.formats.{module}"), function)(*arguments)


_READERS = {
    "tokens": _Reader(tokens.read),
    "spacy": _Reader(_lazy("spacy.docbin", "read"), None, (".spacy",)),
    "jsonl": _Reader(jsonl_reader.read, jsonl_reader.recognise, (".jsonl", ".ndjson")),
    "conllx": _Reader(conllx.read, conllx.recognise, (".conllx",)),
    "conllu": _Reader(conllu_reader.read, conllu_reader.recognise, (".conllu", ".conllup")),
    "conll2012": _Reader(conll2012.read, conll2012.recognise, (".conll2012", ".gold_conll", ".gold_skel")),
    "props": _Reader(props.read, props.recognise, (".props",)),
    "conll2000": _Reader(conll2000.read, conll2000.recognise, (".conll2000",)),
}
_WRITERS = {
    "pretty": _Writer(_lazy("render.pretty", "write"), (".txt",)),
    "conllu": _Writer(conllu_writer.write, (".conllu",), conllu_writer.drafts),
    "jsonl": _Writer(jsonl.write, (".jsonl", ".ndjson"), jsonl.drafts),
    "conll2000": _Writer(conll2000.write, (".conll2000",)),
    "conll2012": _Writer(conll2012.write, (".conll2012", ".gold_conll")),
    "props": _Writer(props.write, (".props",)),
    "csv": _Writer(_lazy("tables.frames", "write"), (".csv",)),
    "html": _Writer(_lazy("render.html", "write"), (".html", ".htm")),
    "spacy": _Writer(_lazy("spacy.docbin", "write"), (".spacy",)),
}

RAW_FORMATS = ("text", "lines")
"""The formats that a model splits into words."""
INPUT_FORMATS = (*RAW_FORMATS, *_READERS)
OUTPUT_FORMATS = tuple(_WRITERS)


def detect(source: Source, reading: Reading | None = None) -> str:
    """The format that was asked for, or else that the name or the content gives; "text" if none does."""
    if source.data:
        if reading and (reading.format not in (None, "spacy") or reading.columns):
            raise InputError(f"this is a spaCy DocBin, not {reading.format or 'a table'}", source.name)
        return "spacy"
    if reading and reading.text_field:
        return "jsonl"
    if given := source.format or (reading and reading.format):
        return given
    if reading and reading.columns:
        return "conll2000"
    ending = _ending(source.name)
    for name, reader in _READERS.items():
        if ending in reader.endings:
            return name
    for name, reader in _READERS.items():
        if reader.recognise and reader.recognise(source.opening):
            return name
    return "text"


def parse(source: Source, reading: Reading | None = None) -> Iterator[Sentence]:
    """The sentences of a source in a format that brings its own tokens."""
    reading = reading or Reading()
    format = reading.format
    if format is not None and format not in INPUT_FORMATS:
        raise UsageError(f"unknown input format {format!r}; choose from {', '.join(INPUT_FORMATS)}")
    format = detect(source, reading)
    if reading.columns and format in (*RAW_FORMATS, "tokens", "jsonl"):
        raise UsageError(f"--columns is for files with a word to a row, which {format} is not")
    if reading.words and format not in ("props", "conll2012") and not reading.columns:
        raise UsageError(f"--words is for props and conll2012, but {source.name} is {format}")
    if format in _READERS:
        if reading.columns:
            sentences = table.read(source, reading, table.named_columns(reading.columns))
        else:
            sentences = _READERS[format].read(source, reading)
        if reading.words:
            given = open_source(reading.words, reading.encoding)
            known = words.read(given) if detect(given) == "text" else parse(given)
            sentences = words.supply(sentences, list(known), given.name, reading)
        return words.required(sentences) if reading.need_words else sentences
    if not source.text.strip():
        return iter(())
    cause = f"this is raw text, with no tokens or annotation; expected {', '.join(_READERS)} (see --from)"
    raise InputError(cause, source.name)


def read(path: str | Path, reading: Reading | None = None) -> Iterator[Sentence]:
    """The sentences of a file, or of standard input for "-"."""
    return parse(open_source(path, reading.encoding if reading else None), reading)


def write(sentences: Iterable[Sentence], stream: TextIO, format: str) -> None:
    """Write sentences to a stream as they arrive."""
    if format not in _WRITERS:
        raise UsageError(f"unknown output format {format!r}; choose from {', '.join(OUTPUT_FORMATS)}")
    write_drafts(drafts(sentences, format), stream, format)


def drafts(sentences: Iterable[Sentence], format: str) -> Iterable[Any]:
    """The sentences, as far towards their text as each can get alone. A draft's `id` may still change."""
    draft = _WRITERS[format].draft
    return draft(sentences) if draft else sentences


def write_drafts(drafts: Iterable[Any], stream: TextIO, format: str) -> None:
    _WRITERS[format].write(drafts, stream)


def ending_for(format: str) -> str:
    return _WRITERS[format].endings[0]


def _ending(path: str | Path) -> str:
    return PurePath(str(path).lower().removesuffix(".gz")).suffix


def format_for(path: str | Path) -> str | None:
    """The output format that a file's ending asks for, if any."""
    ending = _ending(path)
    return next((name for name, writer in _WRITERS.items() if ending in writer.endings), None)
