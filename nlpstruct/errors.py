"""The errors that a user's input can cause. The command line prints each as one line."""

from typing import Any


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
