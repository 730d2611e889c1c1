"""How a task's examples are read: as sentences, or as whole files."""

import hashlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from nlpstruct import formats
from nlpstruct.batching import batches, sentence_batches
from nlpstruct.document import Sentence, Span
from nlpstruct.errors import UsageError
from nlpstruct.formats.in_memory import validate_sentences
from nlpstruct.formats.masked_words import require_words
from nlpstruct.formats.tables.records import read_rows

logger = logging.getLogger(__name__)


class CorpusFiles(NamedTuple):
    """Files and folders with the options for reading them. This is how the commands pass data to the API."""

    paths: Sequence[str | Path]
    reading: formats.ReadOptions

    def sentences(self) -> Iterator[Sentence]:
        skipped_before = self.reading.skipped
        for path in formats.find_files(self.paths):
            yield from formats.read(path, self.reading)
        report_skipped(self.reading.skipped - skipped_before)


def report_skipped(count: int, unit: str = "sentence") -> None:
    if count:
        logger.warning("skipped %d malformed %s%s", count, unit, "" if count == 1 else "s")


class CorpusReader(ABC):
    """All that the engine does differently for each kind of example.

    Attributes:
        few_examples: whether a corpus has too few examples to hold some out or to draw learning curves.
    """

    few_examples: ClassVar[bool] = False

    @property
    @abstractmethod
    def given(self) -> list[str]:
        """What a model is given in evaluation."""

    @abstractmethod
    def read(self, data: Any) -> Iterator[Any]:
        """Yield the annotated examples of `CorpusFiles`, or of whatever a Python caller passed."""

    @abstractmethod
    def training_copies(self, examples: Iterable[Any]) -> list[Any]:
        """Return copies that training may change."""

    @abstractmethod
    def read_for_scoring(self, files: CorpusFiles, gold: Sequence[Any] | None) -> list[Any]:
        """Read a system's output for the examples `gold`, or with None the gold examples themselves."""

    @abstractmethod
    def require_sentences(self, feature: str) -> None:
        """Raise `UsageError` if the examples are not sentences, which the named feature needs."""

    @abstractmethod
    def _content(self, example: Any) -> object:
        """Return the example's text and annotation, without the name of its file."""

    def batches(self, examples: Iterable[Any]) -> Iterator[list[Any]]:
        """Yield the examples in batches, for all tasks to annotate in turn."""
        return batches(examples, len)

    def fingerprint(self, conditions: object, *corpora: Iterable[Any]) -> str:
        """Return a hash of the corpora and of `repr(conditions)`, by which saved work is recognised."""
        digest = hashlib.sha256(ascii(conditions).encode())
        for corpus in corpora:
            for example in corpus:
                digest.update(ascii(self._content(example)).encode())
            digest.update(b"end")
        return digest.hexdigest()


@dataclass(frozen=True)
class SentenceReader(CorpusReader):
    @property
    def given(self) -> list[str]:
        return ["tokens", "sentences"]

    def read(self, data: Any) -> Iterator[Sentence]:
        return require_words(data.sentences() if isinstance(data, CorpusFiles) else validate_sentences(data))

    def batches(self, examples: Iterable[Sentence]) -> Iterator[list[Sentence]]:
        return sentence_batches(examples)

    def training_copies(self, examples: Iterable[Sentence]) -> list[Sentence]:
        """The copies share equal strings and offsets, which halves their size in memory."""
        shared: dict[Any, Any] = {}
        copies = []
        for sentence in filter(len, examples):
            copy = sentence.copy()
            for name, column in vars(copy).items():
                if name == "offsets":
                    copy.offsets = [shared.setdefault(pair, pair) for pair in map(tuple, column)]
                elif type(column) in (list, tuple):
                    cells = [shared.setdefault(cell, cell) if type(cell) is str else cell for cell in column]
                    setattr(copy, name, type(column)(cells))
            copies.append(copy)
        return copies

    def read_for_scoring(self, files: CorpusFiles, gold: Sequence[Any] | None) -> list[Sentence]:
        """Unlike `read`, this accepts files that lack their words."""
        return list(files.sentences())

    def require_sentences(self, feature: str) -> None:
        pass

    def _content(self, example: Sentence) -> object:
        def cells(spans: Iterable[Span] | None) -> object:
            return None if spans is None else [(s.start, s.end, s.label, s.head_word) for s in spans]

        s = example
        frames = [
            (f.predicate, f.predicate_tokens, f.roleset, cells(f.arguments), f.complete)
            for f in s.frames or ()
        ]
        return (
            (s.words, s.text, s.new_document, s.new_paragraph, s.extra_rows, s.comments, s.deps, s.misc),
            (s.lemmas, s.upos, s.xpos, s.feats, s.heads, s.deprels, s.constituency),
            (cells(s.chunks), s.partial_chunks, s.partial_spans, s.frames is None, frames, s.partial_roles),
            {name: cells(layer) for name, layer in s.spans.items()},
            (cells(s.mentions), [mention.chain for mention in s.mentions or ()], s.partial_mentions),
        )


@dataclass(frozen=True)
class FileReader(CorpusReader):
    """Reads the examples of a `FileTask`, through that task's own functions."""

    task: str
    unit: str
    find_files: Callable[[Iterable[str | Path]], Iterable[str | Path]]
    read_file: Callable[[str | Path, str | None], Any]
    with_output: Callable[[Any, Iterable[dict[str, str]]], Any]
    few_examples: ClassVar[bool] = True

    @property
    def given(self) -> list[str]:
        return [self.unit]

    def read(self, data: Any) -> Iterator[Any]:
        if isinstance(data, CorpusFiles):
            return self.read_files(data.paths, data.reading.encoding)
        return self.read_files(data, None)

    def read_files(self, paths: Any, encoding: str | None) -> Iterator[Any]:
        paths = [paths] if isinstance(paths, str | Path) else list(paths)
        if not all(isinstance(path, str | Path) for path in paths):
            raise UsageError(f"the task {self.task} takes the paths of {self.unit}")
        return (self.read_file(path, encoding) for path in self.find_files(paths))

    def training_copies(self, examples: Iterable[Any]) -> list[Any]:
        return [example.copy() for example in examples]

    def read_for_scoring(self, files: CorpusFiles, gold: Sequence[Any] | None) -> list[Any]:
        """A system's output is one file of rows, as `extract` writes it."""
        if gold is None:
            return list(self.read(files))
        rows = read_rows(str(files.paths[0]), [example.source for example in gold])
        return list(map(self.with_output, gold, rows))

    def require_sentences(self, feature: str) -> None:
        raise UsageError(f"the task {self.task} reads {self.unit}, not sentences, so it cannot use {feature}")

    def _content(self, example: Any) -> object:
        return example.digest()
