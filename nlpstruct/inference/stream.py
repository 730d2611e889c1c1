"""Tagging files of any size: read pieces, tag them in parallel, and write the results in order."""

import gc
import logging
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Protocol

from nlpstruct import formats
from nlpstruct.batching import Batch, Memory, sentence_batches
from nlpstruct.errors import InputError
from nlpstruct.formats.corpus_readers import report_skipped
from nlpstruct.formats.io.feed import input_name
from nlpstruct.formats.io.source import RelativeId
from nlpstruct.formats.pieces import pieces
from nlpstruct.inference.job import Job, Piece, Result
from nlpstruct.inference.messages import Message
from nlpstruct.inference.workers import Executor
from nlpstruct.output import Write

logger = logging.getLogger(__name__)


class Destination(Protocol):
    """Where each input's sentences go. Inputs are named by their positions."""

    def open(self, input: int) -> AbstractContextManager[Write]: ...

    def fail(self, input: int, error: InputError | OSError) -> None:
        """Report why an input was not finished, or raise the error if the others should not be tagged."""


def tag_files(
    job: Job,
    paths: Sequence[Path | str],
    executor: Executor,
    destination: Destination,
    progress: Callable[[int], None],
) -> None:
    """Tag the inputs in order. `progress` is called with the number of bytes in each read from a file."""
    reader = _PieceReader(job.reading, progress)
    failed: set[int] = set()
    skipped = 0
    results = _freed_after_use(executor.map(Job.tag, reader.read(paths, failed)))
    for number, own_results in groupby(results, attrgetter("input")):
        joined = _JoinedResults(job, input_name(paths[number]))
        try:
            with destination.open(number) as write:
                joined.write(own_results, write)
        except (InputError, OSError) as error:
            failed.add(number)
            destination.fail(number, error)
        skipped += joined.skipped
    report_skipped(skipped, reader.unit)


def _freed_after_use(results: Iterable[Result]) -> Iterator[Result]:
    """Collect each result's sentences, which live too long for the collector's young generations."""
    try:
        for number, result in enumerate(results):
            yield result
            result.sentences.clear()
            if number:
                gc.collect()
            else:
                gc.freeze()  # The model has been loaded by now, and need not be scanned again.
    finally:
        gc.unfreeze()


class _PieceReader:
    """Cuts the inputs into pieces. `unit` is what a malformed item among them is called."""

    def __init__(self, reading: formats.ReadOptions, progress: Callable[[int], None]) -> None:
        self._reading, self._progress = reading, progress
        self.unit = "document" if reading.text_field else "sentence"

    def read(self, paths: Sequence[Path | str], failed: Container[int]) -> Iterator[Piece | None]:
        """Yield the pieces, and None where a pipe pauses. The rest of a failed input is not read."""
        for number, path in enumerate(paths):
            reading, last = replace(self._reading, skipped=0), Piece(number)
            try:
                for content in self._contents(path, reading):
                    if number in failed:
                        break
                    yield None if content is None else Piece(number, content)
            except InputError as error:
                last.error = error
            last.skipped = reading.skipped
            yield last

    def _contents(
        self, path: Path | str, reading: formats.ReadOptions
    ) -> Iterator[formats.Source | Batch | None]:
        if reading.words:  # They are matched by position, so the file is read whole.
            yield from sentence_batches(formats.read(path, reading))
            return
        for source in pieces(path, reading, self._progress):
            if source and source.data:  # A DocBin is one compressed block.
                yield from sentence_batches(formats.parse(source, reading))
                continue
            if source and formats.has_documents(str(source.format), reading):
                self.unit = "document"
            yield source


class _JoinedResults:
    """Numbers the sentences and logs the messages of an input's pieces as if it had been read whole."""

    def __init__(self, job: Job, name: str) -> None:
        self._job, self._name = job, name
        self._memory: Memory = {}
        self._count = self.skipped = 0
        self._shown_kinds: set[str] = set()
        self._in_every_piece: list[Message] | None = None

    def write(self, results: Iterable[Result], write: Write) -> None:
        for result in results:
            self._log(result)
            drafts = self._job.finish(result, self._memory)
            for draft in drafts:
                if type(draft.id) is RelativeId:
                    draft.id = str(self._count + self.skipped + int(draft.id))
            self._count += result.count
            self.skipped += result.skipped
            write(drafts)
            if result.error:
                raise result.error
            if result.is_last:
                break
        if self.skipped and not self._count:
            raise InputError("nothing was left after skipping what is malformed", self._name)
        for message in self._in_every_piece or ():
            logger.log(message.level, "%s", message.text)

    def _log(self, result: Result) -> None:
        for message in result.messages:
            if not message.throughout and message.kind not in self._shown_kinds:
                logger.log(message.level, "%s", message.text)
            if message.once:
                self._shown_kinds.add(message.kind)
        if result.count:
            candidates = result.messages if self._in_every_piece is None else self._in_every_piece
            self._in_every_piece = [
                message for message in candidates if message.throughout and message in result.messages
            ]
