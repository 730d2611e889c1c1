"""Capturing logged warnings, so that the main process can show a worker's warnings in input order."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import NamedTuple


class Message(NamedTuple):
    """A captured log record. Its two flags, passed to the logger as `extra`, apply to inputs read in pieces.

    Attributes:
        kind: the message's format string.
        once: show only one message of this `kind` for each input.
        throughout: show the message only if every piece of the input logs it.
    """

    level: int
    text: str
    kind: str
    once: bool
    throughout: bool


_captured: ContextVar[list[Message] | None] = ContextVar("captured", default=None)


def is_shown(record: logging.LogRecord) -> bool:
    """Return false for a record that is being captured. A handler filters on this to avoid duplicates."""
    return record.levelno < logging.WARNING or _captured.get() is None


class _CaptureHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if (messages := _captured.get()) is not None:
            flags = (hasattr(record, flag) for flag in ("once", "throughout"))
            messages.append(Message(record.levelno, record.getMessage(), str(record.msg), *flags))


@cache
def _capture_handler() -> _CaptureHandler:
    return _CaptureHandler(logging.WARNING)


@contextmanager
def capture_warnings() -> Iterator[list[Message]]:
    """Capture the warnings and errors that this thread logs, in the list that is yielded."""
    logging.getLogger("nlpstruct").addHandler(_capture_handler())
    messages: list[Message] = []
    token = _captured.set(messages)
    try:
        yield messages
    finally:
        _captured.reset(token)
