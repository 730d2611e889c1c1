"""Corpora that are handed out without their words, and the files that supply them."""

from collections.abc import Iterable, Iterator, Sequence

from nlpstruct.document import Sentence, locate_words
from nlpstruct.errors import InputError
from nlpstruct.formats import tokens
from nlpstruct.formats.columns.rows import sentence_blocks
from nlpstruct.formats.io.source import Source
from nlpstruct.formats.reading import Reading

MASK = "[WORD]"
"""Stands for a word that the file does not give, as in the skeletons of OntoNotes and PropBank."""


def is_masked(sentence: Sentence) -> bool:
    """Whether the sentence came without its words."""
    return set(sentence.words) == {MASK}


def required(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """The sentences, which must have their words."""
    for sentence in sentences:
        if is_masked(sentence):
            cause = "the words are masked or missing; name a file that has them with --words"
            raise InputError(cause, sentence.source, sentence.line)
        yield sentence


def read(source: Source) -> Iterator[Sentence]:
    """The sentences of a file with a word a line or, if most lines hold several, a sentence a line."""
    blocks = [block for block, _ in sentence_blocks(source.text)]
    firsts = [[line.strip(" \t").split("\t")[0].strip(" ") for line in block.lines] for block in blocks]
    if sum(" " in word for words in firsts for word in words) > sum(map(len, firsts)) / 2:
        return tokens.read(source, Reading())
    return (Sentence(words, line=block.line) for words, block in zip(firsts, blocks, strict=True))


def supply(
    sentences: Iterable[Sentence], given: Sequence[Sentence], name: str, reading: Reading
) -> Iterator[Sentence]:
    """The sentences with the words of `given`, which come from the file `name`."""
    skipped, count = reading.skipped, 0
    for sentence in sentences:
        count += 1
        position = count + reading.skipped - skipped
        if position > len(given):
            raise InputError(f"{name} ends after {len(given)} sentences", sentence.source, sentence.line)
        other = given[position - 1]
        if len(other) != len(sentence):
            cause = f"the sentence has {len(sentence)} rows, but {len(other)} words at {name}:{other.line}"
            raise InputError(cause, sentence.source, sentence.line)
        sentence.words, sentence.text = other.words, " ".join(other.words)
        sentence.offsets = locate_words(sentence.words, sentence.text)
        yield sentence
    if (total := count + reading.skipped - skipped) < len(given):
        raise InputError(f"words are left over after sentence {total}", name, given[total].line)
