"""Messages, progress bars and tables. Control characters from a user's files are always escaped."""

import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from nlpstruct.inference.messages import is_shown
from nlpstruct.options import with_flags

if TYPE_CHECKING:
    from rich.progress import Progress

_Item = TypeVar("_Item")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """Return the text with its control characters escaped."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text))


def report(problem: object, level: str = "error") -> None:
    print(f"{level}: {printable(with_flags(str(problem)))}", file=sys.stderr)


def interruption_status(error: BaseException | None) -> int | None:
    """Return the exit status if the error is Ctrl-C or SIGTERM. Numba wraps those in a `SystemError`."""
    while isinstance(error, SystemError):
        error = error.__cause__
    if isinstance(error, SystemExit) and isinstance(error.code, int):
        return error.code
    return 130 if isinstance(error, KeyboardInterrupt) else None


class _StderrHandler(logging.Handler):
    has_errors = False

    def emit(self, record: logging.LogRecord) -> None:
        is_error = record.levelno >= logging.ERROR
        self.has_errors |= is_error
        prefix = "error: " if is_error else "warning: " if record.levelno >= logging.WARNING else ""
        # `sys.stderr` is looked up each time, because a progress bar replaces it while it is shown.
        print(prefix + printable(with_flags(record.getMessage())), file=sys.stderr, flush=True)


@contextmanager
def show_log() -> Iterator[None]:
    """Print log messages to standard error. If an error was logged, the command's exit status is 1."""
    logger, handler = logging.getLogger("nlpstruct"), _StderrHandler()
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
    """Yield a function that advances a bar towards `size`. There is no bar for size 0, or off a terminal."""
    if not size or not sys.stderr.isatty():
        yield lambda step: None
        return
    with _new_progress() as bar:
        yield partial(bar.advance, bar.add_task(title, total=size))


def track(items: Sequence[_Item], title: str) -> Iterable[_Item]:
    """Iterate over the items, with a progress bar if standard error is a terminal."""
    return _track_with_bar(items, title) if sys.stderr.isatty() else items


def _track_with_bar(items: Sequence[_Item], title: str) -> Iterator[_Item]:
    with _new_progress() as bar:
        yield from bar.track(items, description=title)


def _new_progress() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    return Progress(console=Console(stderr=True, soft_wrap=True), transient=True, redirect_stdout=False)


def print_table(rows: Sequence[Sequence[object]], indent: str = "") -> None:
    """Print a table whose first column is left-aligned, and whose others are right-aligned."""
    cells = [[_format_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *others in cells:
        print(indent + "  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]).rstrip())


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.2f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "-" if value is None else printable(value)
