"""Handing the pieces of inputs to workers, and joining what comes back, in order."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path
from typing import Any

from nlpstruct import formats
from nlpstruct.bulk.job import Done, Job, Piece
from nlpstruct.errors import InputError
from nlpstruct.formats.io.feed import input_name
from nlpstruct.formats.io.source import RelativeId
from nlpstruct.formats.pieces import pieces
from nlpstruct.runtime.batching import batches
from nlpstruct.runtime.messages import Message
from nlpstruct.runtime.workers import Executor

logger = logging.getLogger(__name__)


class _Mark(Enum):
    PAUSE = auto()
    END = auto()


class Stream:
    """The output of several inputs. Reading runs only as far ahead as keeps the workers busy.

    Attributes:
        skipped: the malformed sentences that were left out so far.
    """

    def __init__(
        self,
        job: Job,
        paths: Sequence[Path | str],
        workers: Executor,
        progress: Callable[[int], None] = lambda size: None,
    ) -> None:
        """`progress` is told of the bytes that are read from files."""
        self.skipped = 0
        self._job, self._workers, self._progress = job, workers, progress
        self._names, self._taken = list(map(input_name, paths)), 0
        self._results = self._in_order(paths)

    def next_input(self, before_waiting: Callable[[], None] = lambda: None) -> Iterator[Any]:
        """The drafts of the next input. If that is bad, they end in an `InputError`."""
        self._taken += 1
        return self._drafts(before_waiting)

    def _drafts(self, before_waiting: Callable[[], None]) -> Iterator[Any]:
        count, skipped, log = 0, 0, _Log()
        for number, done in self._results:
            if number < self._taken:  # What was under way when an earlier input failed.
                continue
            if done is _Mark.END:
                if count == skipped > 0:
                    raise InputError(
                        "nothing was left after skipping what is malformed", self._names[number - 1]
                    )
                return log.close()
            if isinstance(done, Done):
                log.add(done)
                for draft in done.drafts:
                    if type(draft.id) is RelativeId:
                        draft.id = str(count + int(draft.id))
                    yield draft
                count += done.count + done.skipped
                skipped += done.skipped
                self.skipped += done.skipped
                if done.error:
                    raise done.error
            before_waiting()
        return None

    def _in_order(self, paths: Sequence[Path | str]) -> Iterator[tuple[int, Done | _Mark]]:
        waiting: deque[tuple[int, Any]] = deque()

        def results(left: int) -> Iterator[tuple[int, Done | _Mark]]:
            while len(waiting) > left or (waiting and isinstance(waiting[0][1], Done | _Mark)):
                number, call = waiting.popleft()
                yield number, call if isinstance(call, Done | _Mark) else call.result()

        for number, path in enumerate(paths, 1):
            try:
                for piece in self._pieces(path):
                    if number < self._taken:
                        break
                    call = _Mark.PAUSE if piece is None else self._workers.submit(Job.tag, piece)
                    waiting.append((number, call))
                    yield from results(0 if piece is None else self._workers.capacity - 1)
            except InputError as error:
                waiting.append((number, Done(error=error)))
            waiting.append((number, _Mark.END))
            yield from results(self._workers.capacity - 1)
        yield from results(0)

    def _pieces(self, path: Path | str) -> Iterator[Piece | None]:
        reading = self._job.reading
        # A file of words is matched by position, and a DocBin is one compressed block: both are read whole.
        found = [formats.open_source(path, reading.encoding)] if reading.words else None
        for piece in found or pieces(path, reading, self._progress):
            if piece is not None and (reading.words or piece.data):
                whole = replace(reading, skipped=0)
                yield from batches(formats.parse(piece, whole), len)
                self.skipped += whole.skipped
            else:
                yield piece


class _Log:
    """Shows the messages of an input's pieces as if it had been read whole."""

    def __init__(self) -> None:
        self._said: set[str] = set()
        self._throughout: list[Message] | None = None

    def add(self, done: Done) -> None:
        for message in done.messages:
            if not message.throughout and message.kind not in self._said:
                logger.log(message.level, "%s", message.text)
            if message.once:
                self._said.add(message.kind)
        if done.count:
            so_far = done.messages if self._throughout is None else self._throughout
            self._throughout = [
                message for message in so_far if message.throughout and message in done.messages
            ]

    def close(self) -> None:
        for message in self._throughout or ():
            logger.log(message.level, "%s", message.text)
