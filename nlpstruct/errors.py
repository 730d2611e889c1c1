"""The errors that a user's input can cause. The command line prints each as one line."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

_LONGEST_CAUSE = 240


class NlpstructError(Exception):
    """Base of every error that is not a bug in nlpstruct."""


class InputError(NlpstructError, ValueError):
    """A file or an example that cannot be used, with the place and the cause."""

    def __init__(self, cause: str, source: str | None = None, line: int | None = None) -> None:
        super().__init__(cause, source, line)
        self.cause = cause
        self.source = source
        self.line = line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.source, self.line) if part is not None)
        return f"{place}: {self.cause}" if place else self.cause


class ModelError(NlpstructError):
    """A model that is missing, damaged, or unable to do what was asked."""


class UsageError(NlpstructError, ValueError):
    """An argument that names nothing known, or arguments that contradict each other."""


class Infeasible(NlpstructError):
    """No structure obeys all the constraints and masks."""


class OutOfTime(NlpstructError):
    """The solver ran into its time limit. `parts` is the best legal output that it had found, if any."""

    def __init__(self, parts: Any = None) -> None:
        super().__init__("the solver ran into its time limit")
        self.parts = parts


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """Import a module, or raise `ModelError` with the command that installs its extra."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        cause = f"{purpose} needs {(error.name or module).partition('.')[0]}, which is not installed"
        raise ModelError(f'{cause}: pip install "nlpstruct[{extra}]"') from None


@contextmanager
def reporting_damage(source: str | None) -> Iterator[None]:
    """Re-raise any failure in the block as a `ModelError` about the file `source`, unless that is None."""
    try:
        yield
    except BaseException as error:
        # Rust extensions raise PanicException, which is not an Exception and cannot be imported.
        failed = isinstance(error, Exception) or type(error).__name__ == "PanicException"
        if source is None or not failed or isinstance(error, ModelError | MemoryError):
            raise
        cause = str(error) or type(error).__name__
        if isinstance(error, KeyError):
            cause = f"{error} is missing"
        line = "".join(c if c.isprintable() else " " for c in cause[:_LONGEST_CAUSE]).strip()
        raise ModelError(f"{source}: the model file is damaged ({line})") from error
