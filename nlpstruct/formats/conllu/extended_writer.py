"""Write CoNLL-U with the roles in further columns, as Universal Propositions has them."""

from collections.abc import Callable, Iterable, Iterator
from typing import TextIO

from nlpstruct.document import Sentence
from nlpstruct.formats.conllu import propositions, writer
from nlpstruct.formats.conllu.extensions import COLUMNS


def write_version_1(sentences: Iterable[Sentence], stream: TextIO) -> None:
    writer.write(_drafts(sentences, propositions.write_version_1, len(COLUMNS)), stream)


def write_version_2(sentences: Iterable[Sentence], stream: TextIO) -> None:
    """Write the stand-off form, which has only the IDs of the standard columns."""
    _write_declared(sentences, stream, 1)


def write_plus(sentences: Iterable[Sentence], stream: TextIO) -> None:
    """Write CoNLL-U Plus with the ten standard columns and those of version 2.0."""
    _write_declared(sentences, stream, len(COLUMNS))


def _write_declared(sentences: Iterable[Sentence], stream: TextIO, width: int) -> None:
    stream.write(f"# global.columns = {' '.join([*COLUMNS[:width], *propositions.COLUMNS])}\n")
    writer.write(_drafts(sentences, propositions.write_version_2, width), stream)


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
