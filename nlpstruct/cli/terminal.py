"""Messages, progress bars and tables. Whatever comes from a user's file is shown as plain text."""

import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from nlpstruct.runtime.messages import is_shown

if TYPE_CHECKING:
    from rich.progress import Progress

_Item = TypeVar("_Item")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text))


def report(problem: object, level: str = "error") -> None:
    print(f"{level}: {printable(problem)}", file=sys.stderr)


def stopped_with(error: BaseException | None) -> int | None:
    """The exit status of Ctrl-C or a kill, which inside a compiled kernel become a `SystemError`."""
    while isinstance(error, SystemError):
        error = error.__cause__
    if isinstance(error, SystemExit) and isinstance(error.code, int):
        return error.code
    return 130 if isinstance(error, KeyboardInterrupt) else None


class _Handler(logging.Handler):
    has_errors = False

    def emit(self, record: logging.LogRecord) -> None:
        is_error = record.levelno >= logging.ERROR
        self.has_errors |= is_error
        prefix = "error: " if is_error else "warning: " if record.levelno >= logging.WARNING else ""
        # Looked up each time, since a progress bar stands in for standard error while it shows.
        print(prefix + printable(record.getMessage()), file=sys.stderr, flush=True)


@contextmanager
def show_log() -> Iterator[None]:
    """An error that is logged lets the command go on, and makes its exit status 1."""
    logger, handler = logging.getLogger("nlpstruct"), _Handler()
    handler.addFilter(is_shown)
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    except SystemExit as stop:
        sys.exit(stop.code or int(handler.has_errors))
    finally:
        logger.removeHandler(handler)


@contextmanager
def progress_bar(title: str, size: int) -> Iterator[Callable[[int], None]]:
    """A function that moves a bar towards `size`. It shows if that is known, and on a terminal."""
    if not size or not sys.stderr.isatty():
        yield lambda step: None
        return
    with _bar() as bar:
        yield partial(bar.advance, bar.add_task(title, total=size))


def track(items: Sequence[_Item], title: str) -> Iterable[_Item]:
    """The items, with a progress bar if standard error is a terminal."""
    return _with_bar(items, title) if sys.stderr.isatty() else items


def _with_bar(items: Sequence[_Item], title: str) -> Iterator[_Item]:
    with _bar() as bar:
        yield from bar.track(items, description=title)


def _bar() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    return Progress(console=Console(stderr=True, soft_wrap=True), transient=True, redirect_stdout=False)


def print_table(rows: Sequence[Sequence[object]], indent: str = "") -> None:
    """The first column is set to the left, and the others to the right."""
    cells = [[_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *others in cells:
        print(indent + "  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.2f}"
    return f"{value:,}" if isinstance(value, int) else "-" if value is None else printable(value)
