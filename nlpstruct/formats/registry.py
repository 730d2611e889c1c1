"""The formats by name, and how one is chosen. A new format is a module and a row in a table here."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePath
from typing import NamedTuple, TextIO

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError
from nlpstruct.formats import conll2000, conllu_reader, conllu_writer, jsonl, jsonl_reader, tokens
from nlpstruct.formats.decoding import Source, open_source
from nlpstruct.formats.reading import Reading


class _Reader(NamedTuple):
    read: Callable[[Source, Reading], Iterator[Sentence]]
    recognise: Callable[[str], bool] | None = None
    endings: tuple[str, ...] = ()


class _Writer(NamedTuple):
    write: Callable[[Iterable[Sentence], TextIO], None]
    endings: tuple[str, ...] = ()


def _write_pretty(sentences: Iterable[Sentence], stream: TextIO) -> None:
    from nlpstruct.formats import pretty  # Rich is slow to import

    pretty.write(sentences, stream)


_READERS = {
    "tokens": _Reader(tokens.read),
    "jsonl": _Reader(jsonl_reader.read, jsonl_reader.recognise, (".jsonl", ".ndjson")),
    "conllu": _Reader(conllu_reader.read, conllu_reader.recognise, (".conllu", ".conllup")),
    "conll2000": _Reader(conll2000.read, conll2000.recognise, (".conll2000",)),
}
_WRITERS = {
    "pretty": _Writer(_write_pretty, (".txt",)),
    "conllu": _Writer(conllu_writer.write, (".conllu",)),
    "jsonl": _Writer(jsonl.write, (".jsonl", ".ndjson")),
}
_OPENING = 50_000

RAW_FORMATS = ("text", "lines")
"""The formats that a model splits into words."""
INPUT_FORMATS = (*RAW_FORMATS, *_READERS)
OUTPUT_FORMATS = tuple(_WRITERS)


def detect(source: Source, reading: Reading | None = None) -> str:
    """The format that was asked for, or else that the name or the content gives; "text" if none does."""
    if reading and reading.format:
        return reading.format
    ending = PurePath(source.name).suffix.lower()
    for name, reader in _READERS.items():
        if ending in reader.endings:
            return name
    for name, reader in _READERS.items():
        if reader.recognise and reader.recognise(source.text[:_OPENING]):
            return name
    return "text"


def parse(source: Source, reading: Reading | None = None) -> Iterator[Sentence]:
    """The sentences of a source in a format that brings its own tokens."""
    reading = reading or Reading()
    format = reading.format
    if format is not None and format not in INPUT_FORMATS:
        raise UsageError(f"unknown input format {format!r}; choose from {', '.join(INPUT_FORMATS)}")
    format = detect(source, reading)
    if format in _READERS:
        return _READERS[format].read(source, reading)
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
    _WRITERS[format].write(sentences, stream)


def format_for(path: str | Path) -> str | None:
    """The output format that a file's ending asks for, if any."""
    ending = PurePath(path).suffix.lower()
    return next((name for name, writer in _WRITERS.items() if ending in writer.endings), None)
