"""The table of output formats. To add one, write a module and add a row here.

Writing has two steps. Each sentence is first made into a *draft*, which needs no other sentence and so can be
made by a worker. A *writer* then takes the drafts in order, and adds whatever depends on earlier ones.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from nlpstruct.document import Sentence
from nlpstruct.errors import UsageError
from nlpstruct.files import atomic_text_file, ending_of
from nlpstruct.formats import allennlp, label_studio
from nlpstruct.formats.columns import conll2000, conll2009, conll2012, props
from nlpstruct.formats.conllu import extended_writer
from nlpstruct.formats.conllu import writer as conllu
from nlpstruct.formats.conllu.extensions import COLUMNS
from nlpstruct.formats.jsonl import writer as jsonl
from nlpstruct.formats.tables import events, frames
from nlpstruct.semantics.rows import EventOptions, draft_of

Write = Callable[[Sequence[Any]], None]
Writer = Callable[[TextIO], AbstractContextManager[Write]]
"""Opens an output on a stream. Leaving the context completes it, unless there was an error."""


class _Format(NamedTuple):
    writer: Callable[..., AbstractContextManager[Write]]
    endings: tuple[str, ...]
    drafts: Callable[[Iterable[Sentence]], Iterable[Any]] = list
    is_implied_by_ending: bool = True


def _stateless(write: Callable[[Iterable[Any], TextIO], None]) -> Writer:
    return lambda stream: nullcontext(lambda drafts: write(drafts, stream))


def _imported_on_use(module: str) -> Writer:
    """Return the writer of a module whose libraries are slow to load."""
    return lambda stream: import_module(f"nlpstruct.{module}").writer(stream)


def _with_role_columns(width: int) -> _Format:
    writer = partial(extended_writer.writer_version_2, width=width)
    return _Format(writer, (".conllup",), partial(extended_writer.drafts_version_2, width=width))


_FORMATS = {
    "pretty": _Format(_imported_on_use("render.pretty"), (".txt",)),
    "conllu": _Format(conllu.writer, (".conllu",), conllu.drafts),
    "jsonl": _Format(_stateless(jsonl.write), (".jsonl", ".ndjson"), jsonl.drafts),
    "conll2000": _Format(_stateless(conll2000.write), (".conll2000",)),
    "conll2012": _Format(conll2012.writer, (".conll2012", ".gold_conll")),
    "props": _Format(_stateless(props.write), (".props",)),
    "conll2009": _Format(_stateless(conll2009.write), (".conll2009", ".conll09")),
    "conllup": _with_role_columns(len(COLUMNS)),
    "up1": _Format(conllu.writer, (".conllu",), extended_writer.drafts_version_1),
    "up2": _with_role_columns(1),
    "csv": _Format(frames.writer, (".csv",)),
    "html": _Format(_imported_on_use("render.html"), (".html", ".htm")),
    "spacy": _Format(_imported_on_use("formats.spacy.docbin"), (".spacy",)),
    "events": _Format(events.table_writer, (".csv",)),
    "graphml": _Format(events.graph_writer, (".graphml",)),
    # Most who name a file .json mean JSON Lines, not Label Studio's tasks.
    "label-studio": _Format(label_studio.writer, (".json",), is_implied_by_ending=False),
    "allennlp": _Format(_stateless(allennlp.write), (".jsonl",)),
}
FORMATS = tuple(_FORMATS)
EVENT_FORMATS = ("events", "graphml")
"""The formats whose drafts are events."""


def drafts(sentences: Iterable[Sentence], format: str, options: EventOptions | None = None) -> list[Any]:
    """Format each sentence as far as is possible without the others. A draft's `id` may still change."""
    if format in EVENT_FORMATS:
        return [draft_of(sentence, options or EventOptions()) for sentence in sentences]
    return list(_FORMATS[format].drafts(sentences))


def writer_for(format: str, options: EventOptions | None = None) -> Writer:
    if format not in _FORMATS:
        raise UsageError(f"unknown output format {format!r}; choose from {', '.join(FORMATS)}")
    if format in EVENT_FORMATS:
        return partial(_FORMATS[format].writer, options=options or EventOptions())
    return _FORMATS[format].writer


def write(sentences: Iterable[Sentence], stream: TextIO, format: str) -> None:
    """Write a list of sentences at once, or those of an iterator as they arrive."""
    groups = [sentences] if isinstance(sentences, Sequence) else ([sentence] for sentence in sentences)
    with writer_for(format)(stream) as write_drafts:
        for group in groups:
            write_drafts(drafts(group, format))


def write_corpus(sentences: Sequence[Sentence], path: Path, format: str = "conllu") -> str:
    """Write a corpus file, and return a one-line summary of its contents."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_text_file(path) as file:
        write(sentences, file, format)
    counts = {
        "sentences": len(sentences),
        "words": sum(map(len, sentences)),
        "predicates": sum(len(sentence.frames or ()) for sentence in sentences),
    }
    return f"{path.name}: " + ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def ending_for(format: str) -> str:
    return _FORMATS[format].endings[0]


def format_for(path: str | Path) -> str | None:
    """Return the output format that a file's ending stands for, if any."""
    for name, format in _FORMATS.items():
        if format.is_implied_by_ending and ending_of(path) in format.endings:
            return name
    return None
