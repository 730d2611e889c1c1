"""Inputs with a document of raw text in each row: CSV, TSV, workbooks and JSON."""

from collections.abc import Iterable, Iterator

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError
from nlpstruct.formats.documents import delimited, json_documents
from nlpstruct.formats.io.source import Source, Text
from nlpstruct.formats.reading import ReadOptions

TABLE_FORMATS = ("csv", "tsv", "xlsx", "json")


def texts(source: Source, format: str, reading: ReadOptions, rest: Iterable[str] = ()) -> Iterable[Text]:
    """Return the documents of a source. `rest` continues its text, so that a long table can stream."""
    if source.documents is not None:
        return source.documents
    if format == "xlsx":
        from nlpstruct.formats.documents import workbooks

        return workbooks.texts(source, reading)
    if format in ("json", "jsonl"):
        return json_documents.texts(source, reading)
    return delimited.texts(source, rest, reading)


def read(source: Source, format: str, reading: ReadOptions) -> Iterator[Sentence]:
    """Yield the documents' sentences, which `reading.split` tokenises."""
    for document in texts(source, format, reading):
        if reading.split is None:
            raise InputError("this is a table of raw text, with no tokens or annotation", source.name)
        for number, sentence in enumerate(reading.split(document.text), 1):
            sentence.id = str(number)
            assign(sentence, document, source.name)
            yield sentence


def assign(sentence: Sentence, document: Text, source: str) -> None:
    """Mark a sentence, whose id is its number within the document, as a part of that document."""
    sentence.source, sentence.line, sentence.document = source, document.line, document.id
    sentence.id = f"{document.id}-{sentence.id}"
    sentence.meta = dict(document.meta)
