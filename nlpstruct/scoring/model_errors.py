"""Reporting the exceptions that a damaged model causes as errors that name its file."""

from collections.abc import Iterator
from contextlib import contextmanager

from nlpstruct.errors import ModelError

_LONGEST_CAUSE = 240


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
