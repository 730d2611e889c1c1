"""The options that every reader receives."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError
from nlpstruct.formats.io.feed import STDIN

logger = logging.getLogger(__name__)

_EXCERPT_CHARS = 150


@dataclass
class ReadOptions:
    """The options for reading an input, and a record of what was skipped.

    Attributes:
        format, encoding: detected if None.
        columns: the comma-separated names of a file's columns, if their order is not the usual one.
        words: a file that holds the words which the input lacks, or the folder of its treebank; or from
            `pair_words`, one of those for each input.
        skip_bad: whether a malformed sentence is skipped with a warning instead of raising an error.
        split: a function that splits raw text into sentences and words.
        need_words: whether it is an error that the words are masked or missing.
        text_field, id_field: where each row or line has a document, the names of its raw text and its id.
            With several names of text, each cell is a document.
        left_out: the input's layers that a `Sentence` cannot hold.
        has_used_words: whether an input needed `words`, after which other inputs may have their own.
    """

    format: str | None = None
    encoding: str | None = None
    columns: str | None = None
    words: str | Path | dict[Path, str | Path] | None = None
    skip_bad: bool = False
    split: Callable[[str], list[Sentence]] | None = None
    need_words: bool = False
    text_field: str | Sequence[str] | None = None
    id_field: str | None = None
    skipped: int = 0
    left_out: set[str] = field(default_factory=set)
    has_used_words: bool = False

    @property
    def text_fields(self) -> list[str]:
        names = self.text_field or "text"
        return [names] if isinstance(names, str) else list(dict.fromkeys(names))

    @property
    def word_files(self) -> list[str | Path]:
        if isinstance(self.words, dict):
            return list(self.words.values())
        return [self.words] if self.words else []

    def words_for(self, name: str) -> str | Path | None:
        """Return the words for the file of this name, which is an input or lies in a folder that is one."""
        if not isinstance(self.words, dict):
            return self.words
        path = Path("-" if name == STDIN else name)
        return next((self.words[own] for own in (path, *path.parents) if own in self.words), None)

    def refuse_row(self, cause: str, source: str, line: int) -> None:
        """Raise or log the error of a table's row, with the way to go on without it."""
        hint = "" if self.skip_bad else " (`skip_bad=True` skips such rows)"
        self.skip_or_raise(InputError(cause + hint, source, line))

    def skip_or_raise(self, error: InputError) -> None:
        """Raise a sentence's error or, with `skip_bad`, log and count it."""
        cause = error.cause
        if len(cause) > 3 * _EXCERPT_CHARS:  # It may quote a field of any length.
            error = InputError(
                f"{cause[:_EXCERPT_CHARS]} … {cause[-_EXCERPT_CHARS:]}", error.source, error.line
            )
        if not self.skip_bad:
            raise error
        self.skipped += 1
        logger.warning("%s (skipped)", error)


def pair_words(
    words: Sequence[str | Path], inputs: Sequence[str | Path]
) -> str | Path | dict[Path, str | Path] | None:
    """Return the value of `ReadOptions.words`, given one file of words in all, or one for each input."""
    if len(words) < 2:
        return words[0] if words else None
    if len(words) != len(inputs):
        listed = ", ".join(map(str, inputs)) or "standard input"
        raise UsageError(
            f"there are {len(words)} files of words; give one, or one for each of {listed}, in order"
        )
    return dict(zip(map(Path, inputs), words, strict=True))
