"""Submitting pieces of input to an executor, and joining the results in input order."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path
from typing import Any

from nlpstruct import formats
from nlpstruct.bulk.job import Job, Piece, PieceResult
from nlpstruct.errors import InputError
from nlpstruct.formats.io.feed import input_name
from nlpstruct.formats.io.source import RelativeId
from nlpstruct.formats.pieces import pieces
from nlpstruct.runtime.batching import batches
from nlpstruct.runtime.messages import Message
from nlpstruct.runtime.workers import Executor

logger = logging.getLogger(__name__)

_NOTHING_LEFT = "nothing was left after skipping what is malformed"


class _Marker(Enum):
    """Marks a pause in an input such as a pipe, or the end of an input."""

    PAUSE = auto()
    END = auto()


_Ready = PieceResult | _Marker


class TaggingStream:
    """Tags several inputs in order. It reads only far enough ahead to keep the workers busy.

    Attributes:
        skipped, unit: the number of malformed items skipped so far, and what they are called.
    """

    def __init__(
        self, job: Job, paths: Sequence[Path | str], executor: Executor, progress: Callable[[int], None]
    ) -> None:
        """`progress` is called with the number of bytes in each read from a file."""
        self.skipped, self.unit = 0, "document" if job.reading.text_field else "sentence"
        self._job, self._executor, self._progress = job, executor, progress
        self._names = list(map(input_name, paths))
        self._current_input = 0
        self._results = self._ordered_results(paths)

    def next_input(self, before_waiting: Callable[[], None] | None = None) -> Iterator[Any]:
        """Iterate over the next input's formatted sentences. A bad input raises `InputError`."""
        self._current_input += 1
        return self._drafts(before_waiting)

    def _drafts(self, before_waiting: Callable[[], None] | None) -> Iterator[Any]:
        count, skipped, log = 0, 0, _InputLog()
        for number, result in self._results:
            if number < self._current_input:  # This result belongs to an earlier input that failed.
                continue
            if result is _Marker.END:
                if count == skipped > 0:
                    raise InputError(_NOTHING_LEFT, self._names[number - 1])
                log.close()
                return
            if isinstance(result, PieceResult):
                log.add(result)
                for draft in result.drafts:
                    if type(draft.id) is RelativeId:
                        draft.id = str(count + int(draft.id))
                    yield draft
                count += result.count + result.skipped
                skipped += result.skipped
                self.skipped += result.skipped
                if result.error:
                    raise result.error
            if before_waiting:
                before_waiting()

    def _ordered_results(self, paths: Sequence[Path | str]) -> Iterator[tuple[int, _Ready]]:
        pending: deque[tuple[int, Any]] = deque()

        def results(max_pending: int) -> Iterator[tuple[int, _Ready]]:
            while len(pending) > max_pending or (pending and isinstance(pending[0][1], _Ready)):
                number, item = pending.popleft()
                yield number, item if isinstance(item, _Ready) else item.result()

        for number, path in enumerate(paths, 1):
            try:
                for piece in self._pieces(path):
                    if number < self._current_input:
                        break
                    item = _Marker.PAUSE if piece is None else self._executor.submit(Job.tag, piece)
                    pending.append((number, item))
                    yield from results(0 if piece is None else self._executor.capacity - 1)
            except InputError as error:
                pending.append((number, PieceResult(error=error)))
            pending.append((number, _Marker.END))
            yield from results(self._executor.capacity - 1)
        yield from results(0)

    def _pieces(self, path: Path | str) -> Iterator[Piece | None]:
        reading = replace(self._job.reading, skipped=0)
        # --words is matched by position, and a DocBin is one compressed block, so both are read whole.
        if reading.words:
            sources: Iterable[formats.Source | None] = [formats.open_source(path, reading.encoding)]
        else:
            sources = pieces(path, reading, self._progress)
        is_empty = True
        for piece in sources:
            if piece is not None and (reading.words or piece.data):
                is_empty = False
                yield from batches(formats.parse(piece, reading), len)
                continue
            if piece is not None and piece.documents is not None:
                is_empty, self.unit = is_empty and not piece.documents, "document"
            yield piece
        self.skipped += reading.skipped
        if reading.skipped and is_empty:
            raise InputError(_NOTHING_LEFT, input_name(path))


class _InputLog:
    """Logs the messages from an input's pieces as if the input had been read whole."""

    def __init__(self) -> None:
        self._shown_kinds: set[str] = set()
        self._in_every_piece: list[Message] | None = None

    def add(self, result: PieceResult) -> None:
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

    def close(self) -> None:
        for message in self._in_every_piece or ():
            logger.log(message.level, "%s", message.text)
