"""Splitting raw text into sentences, and recording where each one is in the input."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from nlpstruct import formats
from nlpstruct.batching import batches
from nlpstruct.document import Sentence
from nlpstruct.formats import documents
from nlpstruct.formats.io.source import Text, count_lines
from nlpstruct.formats.pieces import opens_paragraph
from nlpstruct.formats.prose import require_prose

logger = logging.getLogger(__name__)


class Splitter(Protocol):
    expands_tokens: bool
    hides_markup: bool

    def split(self, texts: Sequence[str], by_line: bool = False) -> Iterator[tuple[int, Sentence, bool]]:
        """Yield each sentence with its text's index, and whether a run-on passage was cut after it."""

    def split_tokens(self, texts: Sequence[str]) -> list[list[str]]: ...

    def expand(self, sentences: Sequence[Sentence]) -> list[Sentence]: ...

    def split_words(self, texts: Sequence[Sentence]) -> list[list[tuple[int, int]]]: ...


def is_raw(format: str, reading: formats.ReadOptions) -> bool:
    """Return whether an input in this format is raw text, which a model has to tokenise."""
    raw = format in formats.RAW_FORMATS or formats.has_documents(format, reading)
    return raw and not (reading.columns or reading.words)


def numbered_sentences(
    splitter: Splitter, texts: Sequence[str], by_line: bool = False
) -> Iterator[tuple[int, Sentence]]:
    """Yield each sentence with the index of its text. Sentence ids count from 1 in each text."""
    last, count, warned = -1, 0, False
    for number, sentence, forced_break in splitter.split(texts, by_line):
        count = count + 1 if number == last else 1
        last = number
        sentence.id, sentence.new_document = str(count), count == 1
        yield number, sentence
        if forced_break and not warned:  # By now the caller has set the sentence's source and line.
            warned = True
            place = f"{sentence.source}:{sentence.line}: " if sentence.source else ""
            message = "%sthe text runs on without a sentence end, and is split at the likeliest points"
            logger.warning(message, place, extra={"once": True})


def split_source(
    splitter: Splitter, source: formats.Source, format: str, reading: formats.ReadOptions
) -> Iterator[Sentence]:
    if formats.has_documents(format, reading):
        return _split_documents(splitter, documents.texts(source, format, reading), source.name)
    if format == "markdown":
        from nlpstruct.formats.markdown import prose  # Its parser is slow to import.

        return _split_text(splitter, source, list(prose(source.text)), False)
    if reading.format is None and not source.before:
        require_prose(source)
    return _split_text(splitter, source, [(0, source.text)], format == "lines")


def _split_text(
    splitter: Splitter, source: formats.Source, parts: Sequence[tuple[int, str]], by_line: bool
) -> Iterator[Sentence]:
    """`parts` are the stretches of the source to split, each with its offset."""
    line, position = source.line, 0
    sentences = numbered_sentences(splitter, [text for _, text in parts], by_line)
    for count, (part, sentence) in enumerate(sentences, 1):
        start = parts[part][0] + sentence.start_char
        line += count_lines(source.text, position, start)
        position = start
        sentence.source, sentence.line, sentence.id = source.name, line, source.id(count)
        sentence.start_char = source.start_char + start
        sentence.new_document = count == 1 and not source.before
        if count == 1:
            sentence.new_paragraph &= opens_paragraph(source, position)
        yield sentence


def _split_documents(splitter: Splitter, texts: Iterable[Text], source: str) -> Iterator[Sentence]:
    for batch in batches(texts, lambda document: len(document.text) // 4):
        for number, sentence in numbered_sentences(splitter, [document.text for document in batch]):
            documents.assign(sentence, batch[number], source)
            yield sentence
