"""Handle corpora that are distributed without their words, and the files that supply the words."""

import logging
from collections.abc import Iterable, Iterator, Sequence

from nlpstruct.document import Sentence, locate_words
from nlpstruct.errors import InputError
from nlpstruct.formats import tokens
from nlpstruct.formats.columns.rows import sentence_blocks
from nlpstruct.formats.io.source import Source
from nlpstruct.formats.reading import ReadOptions

MASK = "[WORD]"
"""Stands for a word that the file does not give, as in the skeletons of OntoNotes and PropBank."""

logger = logging.getLogger(__name__)

_MAX_UNJOINED_SHARE = 0.05
"""A treebank changes a few sentences between its versions. More than this share means the wrong file."""


def is_masked(sentence: Sentence) -> bool:
    """Return whether the sentence came without its words."""
    return set(sentence.words) == {MASK}


def require_words(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """Yield the sentences, and raise `InputError` at one whose words are masked."""
    for sentence in sentences:
        if is_masked(sentence):
            cause = "the words are masked or missing; name a file that has them with `words=`"
            raise InputError(cause, sentence.source, sentence.line)
        yield sentence


def read(source: Source) -> Iterator[Sentence]:
    """Read a file of words. It has one word per line or, if most lines hold several, one sentence."""
    blocks = [block for block, _ in sentence_blocks(source.text)]
    first_fields = [[line.strip(" \t").split("\t")[0].strip(" ") for line in block.lines] for block in blocks]
    if sum(" " in word for words in first_fields for word in words) > sum(map(len, first_fields)) / 2:
        return tokens.read(source, ReadOptions())
    return (Sentence(words, line=block.line) for words, block in zip(first_fields, blocks, strict=True))


def supply(
    sentences: Iterable[Sentence], with_words: Sequence[Sentence], name: str, reading: ReadOptions
) -> Iterator[Sentence]:
    """Yield the sentences with the words of `with_words`, which come from the file `name`."""
    skipped = reading.skipped
    count = 0
    for sentence in sentences:
        count += 1
        position = count + reading.skipped - skipped
        if position > len(with_words):
            raise InputError(f"{name} ends after {len(with_words)} sentences", sentence.source, sentence.line)
        other = with_words[position - 1]
        if len(other) != len(sentence):
            cause = f"the sentence has {len(sentence)} rows, but {len(other)} words at {name}:{other.line}"
            raise InputError(cause, sentence.source, sentence.line)
        sentence.words, sentence.text = other.words, " ".join(other.words)
        # Stand-off CoNLL-U has only placeholders for the text and for its multiword tokens.
        sentence.comments = [c for c in sentence.comments if not c.startswith("# text")]
        sentence.misc = sentence.misc if set(sentence.misc or ()) - {"_"} else None
        sentence.extra_rows = sentence.extra_rows and [(i, list(row)) for i, row in other.extra_rows]
        sentence.offsets = locate_words(sentence.words, sentence.text)
        yield sentence
    if (total := count + reading.skipped - skipped) < len(with_words):
        raise InputError(f"words are left over after sentence {total}", name, with_words[total].line)


def join(roles: Iterable[Sentence], treebank: Iterable[Sentence], name: str) -> Iterator[Sentence]:
    """Yield the treebank's sentence for each sentence of `roles`, with that one's frames."""
    by_id = {sentence.id: sentence for sentence in treebank}
    joined, failures = [], []
    for sentence in roles:
        other = by_id.get(sentence.id)
        if other is not None and len(other) == len(sentence):
            joined.append((sentence, other))
            continue
        cause = f"{name} has no sentence with the id {sentence.id}"
        if other is not None:
            place = f"{other.source}:{other.line}"
            cause = f"the sentence has {len(sentence)} rows, but {len(other)} words at {place}"
        failures.append(InputError(cause, sentence.source, sentence.line))
    if len(failures) > _MAX_UNJOINED_SHARE * (len(joined) + len(failures)):
        first = failures[0]
        advice = "`words=` must name the matching file of the treebank, or its folder"
        raise InputError(f"{first.cause}; {advice}", first.source, first.line)
    for failure in failures:
        logger.warning("%s (skipped)", failure)
    for sentence, other in joined:
        result = other.copy()
        result.frames, result.partial_roles = sentence.frames, sentence.partial_roles
        for frame in result.frames or ():
            frame.sentence = result
            for argument in frame.arguments:
                argument.sentence = result
        result.source, result.line = sentence.source, sentence.line
        yield result
