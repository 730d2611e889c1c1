"""Write CoNLL-U with the roles in further columns, as Universal Propositions has them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TextIO

from nlpstruct.document import Sentence
from nlpstruct.formats.conllu import propositions, writer
from nlpstruct.formats.conllu.extensions import COLUMNS


def drafts_version_1(sentences: Iterable[Sentence]) -> Iterator[writer.Draft]:
    return _drafts(sentences, propositions.write_version_1, len(COLUMNS))


def drafts_version_2(sentences: Iterable[Sentence], width: int) -> Iterator[writer.Draft]:
    """The stand-off form has a `width` of 1, for the IDs. CoNLL-U Plus has all ten standard columns."""
    return _drafts(sentences, propositions.write_version_2, width)


def writer_version_2(
    stream: TextIO, width: int
) -> AbstractContextManager[Callable[[Sequence[writer.Draft]], None]]:
    stream.write(f"# global.columns = {' '.join([*COLUMNS[:width], *propositions.COLUMNS])}\n")
    return writer.writer(stream)


def _drafts(
    sentences: Iterable[Sentence], role_columns: Callable[[Sentence], list[list[str]]], width: int
) -> Iterator[writer.Draft]:
    """Yield drafts whose rows have the first `width` standard columns, and then the roles."""
    for sentence in filter(len, sentences):
        columns, bare = role_columns(sentence), sentence.copy()
        bare.frames = None if sentence.frames is None else []
        bare.comments = [comment for comment in bare.comments if "global.columns" not in comment]
        (draft,) = writer.drafts([bare])
        rows = []
        for line in draft.rows.rstrip("\n").split("\n"):
            cells = line.split("\t")[:width]
            cells += [column[int(cells[0]) - 1] if cells[0].isdecimal() else "_" for column in columns]
            rows.append("\t".join(cells))
        draft.rows, draft.mentions_roles = "\n".join([*rows, "\n"]), True
        yield draft
