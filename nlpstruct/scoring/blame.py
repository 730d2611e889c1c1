"""Turning what a wrong model raises into an error that names its file."""

from collections.abc import Iterator
from contextlib import contextmanager

from nlpstruct.errors import ModelError

_LONGEST_CAUSE = 240


@contextmanager
def blamed(source: str | None) -> Iterator[None]:
    """Whatever goes wrong inside is the fault of the model file `source`. With None, nothing is caught."""
    try:
        yield
    except BaseException as error:
        # A library written in Rust raises a class of its own, which is no Exception and has no module.
        failed = isinstance(error, Exception) or type(error).__name__ == "PanicException"
        if source is None or not failed or isinstance(error, ModelError | MemoryError):
            raise
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error) or type(error).__name__
        line = "".join(c if c.isprintable() else " " for c in cause[:_LONGEST_CAUSE]).strip()
        raise ModelError(f"{source}: the model file is damaged ({line})") from error
