"""Read tokenised text: one sentence per line, with spaces between the words."""

import logging
import re
from collections.abc import Iterator

from nlpstruct.document import Sentence
from nlpstruct.formats.columns.rows import DOCUMENT_MARK
from nlpstruct.formats.io.source import Source, count_lines
from nlpstruct.formats.reading import ReadOptions

logger = logging.getLogger(__name__)

_LINE = re.compile(r"([^\r\n]*)(?:\r\r?\n|[\r\n]|\Z)")
# A no-break space joins what stands on both sides of it, as in "10 000".
_WORD = re.compile(r"[^\s\ufeff]+(?:[\xa0\u2007\u202f]+[^\s\ufeff]+)*")
_JOINED_WORDS = re.compile(r"\xa0[^\W\d]+\xa0")


def read(source: Source, reading: ReadOptions) -> Iterator[Sentence]:
    """Yield the sentences, with offsets into the source's text. A blank line starts a paragraph."""
    if "\xa0" in source.text and (joined := _JOINED_WORDS.search(source.text)):
        number = source.line + count_lines(source.text, 0, joined.start())
        message = "%s:%d: words joined by no-break spaces are read as one token"
        logger.warning(message, source.name, number, extra={"once": True})
    count = 0
    new_document = new_paragraph = not source.before
    for number, line in enumerate(_LINE.finditer(source.text), source.line):
        if source.before and number == source.line:  # The end of the last piece's line.
            continue
        spans = [word.span() for word in _WORD.finditer(line[1])]
        if not spans or DOCUMENT_MARK.match(line[1], spans[0][0]):
            new_paragraph = True
            new_document = new_document or bool(spans)
            continue
        count += 1
        first = spans[0][0]
        sentence = Sentence(
            [line[1][start:end] for start, end in spans],
            line[1][first : spans[-1][1]],
            [(start - first, end - first) for start, end in spans],
            start_char=source.start_char + line.start() + first,
            source=source.name,
            line=number,
            id=source.id(count),
        )
        sentence.new_document, sentence.new_paragraph = new_document, new_paragraph
        new_document = new_paragraph = False
        yield sentence
