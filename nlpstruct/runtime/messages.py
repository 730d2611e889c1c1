"""Holding back the warnings of some work, so that they can be shown in their turn and in another process."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import NamedTuple


class Message(NamedTuple):
    """A log record. Two marks, given to the logger as `extra`, matter where an input is read in pieces.

    Attributes:
        once: one message of this `kind` is enough for an input.
        throughout: the message is true of an input only if it is true of every piece.
    """

    level: int
    text: str
    kind: str
    once: bool
    throughout: bool


_held: ContextVar[list[Message] | None] = ContextVar("held", default=None)


def is_shown(record: logging.LogRecord) -> bool:
    """The filter for a handler that would otherwise show a held message twice."""
    return record.levelno < logging.WARNING or _held.get() is None


class _Holder(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if (messages := _held.get()) is not None:
            marks = (hasattr(record, mark) for mark in ("once", "throughout"))
            messages.append(Message(record.levelno, record.getMessage(), str(record.msg), *marks))


@cache
def _holder() -> _Holder:
    return _Holder(logging.WARNING)


@contextmanager
def held() -> Iterator[list[Message]]:
    """Collects what this thread logs as warnings and errors."""
    logging.getLogger("nlpstruct").addHandler(_holder())
    messages: list[Message] = []
    token = _held.set(messages)
    try:
        yield messages
    finally:
        _held.reset(token)
