"""What a worker does with one piece of input."""

import gc
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from nlpstruct import formats
from nlpstruct.document import Sentence
from nlpstruct.errors import InputError
from nlpstruct.inference.pipeline import Pipeline
from nlpstruct.inference.splitting import is_raw
from nlpstruct.model import Model
from nlpstruct.runtime.messages import Message, capture_warnings

Piece = formats.Source | list[Sentence]


@dataclass
class Done:
    """A piece's sentences as drafts of the output, up to its `error` if it has one.

    `count` is how many sentences were read, and `skipped` how many more were malformed.
    """

    drafts: list[Any] = field(default_factory=list)
    count: int = 0
    skipped: int = 0
    messages: list[Message] = field(default_factory=list)
    error: InputError | None = None


@dataclass
class Job:
    """All that decides the output, besides the input. `options` are those of `Pipeline`."""

    model: Model
    options: dict[str, Any]
    reading: formats.ReadOptions
    to: str
    keep: str = ""
    k_best: int | None = None
    rank: str | None = None

    @cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline(self.model, **self.options)

    def check(self) -> None:
        """Raise the errors of wrong options, before any input is read."""
        self._annotated([], fresh=False)

    def warm_up(self) -> None:
        """Unpack and compile once what copies of this process would each need."""
        with capture_warnings():
            for name in self.pipeline.tasks:
                self.model.task(name)
            plain = Pipeline(self.model, self.pipeline.tasks)
            plain("Kim's dog did not see Lee. It was asleep.")

    def tag(self, piece: Piece) -> Done:
        with capture_warnings():  # What making a pipeline has to say was said by `check`.
            reading = replace(self.reading, split=self.pipeline.split, skipped=0)
        done = Done()
        with capture_warnings() as done.messages:
            fresh = not isinstance(piece, list) and is_raw(piece, reading)
            found = piece if isinstance(piece, list) else self.pipeline.sentences(piece, reading)
            try:
                done.drafts.extend(formats.drafts(self._annotated(_until_error(found, done), fresh), self.to))
            except InputError as error:
                done.error = error
        done.skipped = reading.skipped
        # Sentences and their spans form cycles. Left to itself, the collector lets a million words' pile up.
        gc.collect(1)
        return done

    def _annotated(self, sentences: Iterable[Sentence], fresh: bool) -> Iterator[Sentence]:
        pipeline = self.pipeline
        if self.k_best is not None:
            return pipeline.k_best(sentences, self.k_best, self.rank, self.keep)
        if fresh and not self.keep and not pipeline.run().whole:  # They need no check and no copy.
            return pipeline.fill(sentences, pipeline.run())
        return pipeline.annotate(sentences, self.keep)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "pipeline"}


def _until_error(sentences: Iterable[Sentence], done: Done) -> Iterator[Sentence]:
    """So that the sentences before a malformed one are not lost with its batch."""
    try:
        for sentence in sentences:
            done.count += 1
            yield sentence
    except InputError as error:
        done.error = error
