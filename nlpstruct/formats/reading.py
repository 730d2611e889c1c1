"""The choices that every reader is given."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError

logger = logging.getLogger(__name__)

_SHOWN = 150


@dataclass
class Reading:
    """How to read, and how many bad sentences were passed over.

    Attributes:
        format, encoding: detected if None.
        columns: the names of a file's columns, with commas, where their order is not the usual one.
        words: a file that holds the words which the input lacks.
        skip_bad: whether a malformed sentence is left out, with a warning, and not an error.
        split: finds the sentences and words of a text that brings no tokens.
        need_words: whether it is an error that the words are masked or missing.
        text_field, id_field: for JSON Lines with a document a line, the keys of its raw text and its id.
        left_out: the layers that the input had and a `Sentence` has no place for.
    """

    format: str | None = None
    encoding: str | None = None
    columns: str | None = None
    words: str | Path | None = None
    skip_bad: bool = False
    split: Callable[[str], list[Sentence]] | None = None
    need_words: bool = False
    text_field: str | None = None
    id_field: str | None = None
    skipped: int = 0
    left_out: set[str] = field(default_factory=set)

    def bad(self, error: InputError) -> None:
        """Raise the error of one sentence or, with `skip_bad`, report and count it."""
        if len(cause := error.cause) > 3 * _SHOWN:  # It quotes a field, which may be of any length.
            error = InputError(f"{cause[:_SHOWN]} … {cause[-_SHOWN:]}", error.source, error.line)
        if not self.skip_bad:
            raise error
        self.skipped += 1
        logger.warning("%s (skipped)", error)
