"""The work of tagging one piece of input."""

import gc
import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, groupby
from typing import Any

from nlpstruct import formats
from nlpstruct.document import Sentence
from nlpstruct.errors import InputError
from nlpstruct.inference.pipeline import Pipeline
from nlpstruct.inference.splitting import is_raw
from nlpstruct.model import Model
from nlpstruct.runtime.files import file_digest
from nlpstruct.runtime.messages import Message, capture_warnings
from nlpstruct.semantics.rows import EventOptions

Piece = formats.Source | list[Sentence]


@dataclass
class PieceResult:
    """The result of tagging a piece. If there is an `error`, it covers the sentences before that.

    `drafts` are the formatted sentences. `count` is the number of sentences read, and `skipped` the number of
    malformed ones besides.
    """

    drafts: list[Any] = field(default_factory=list)
    count: int = 0
    skipped: int = 0
    messages: list[Message] = field(default_factory=list)
    error: InputError | None = None


@dataclass
class Job:
    """Everything that a worker needs, besides the input.

    `options` are the arguments of `Pipeline`. With `reuse_roles`, sentences that have roles are not tagged.
    """

    model: Model
    options: dict[str, Any]
    reading: formats.ReadOptions
    to: str
    keep: str = ""
    k_best: int | None = None
    rank: str | None = None
    events: EventOptions | None = None
    reuse_roles: bool = False

    @cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline(self.model, **self.options)

    def validate(self) -> None:
        """Raise an error if an option is wrong, before any input is read."""
        self._annotate([], from_raw_text=False)

    def settings(self) -> str:
        """Describe all that decides an output besides its input. Files count by content, not by name."""
        options = {
            name: value.text if isinstance(value, formats.Source) else value
            for name, value in sorted(self.options.items())
            if value is not None and value is not False and name != "encoder"
        }
        words = " ".join(str(file_digest(path)) for path in formats.find_files(self.reading.word_files))
        reading = replace(
            self.reading, words=words or None, split=None, skipped=0, left_out=set(), has_used_words=False
        )
        model = hashlib.sha256(self.model.to_bytes()).hexdigest()
        return ascii((model, options, reading, self.to, self.keep, self.k_best, self.rank, self.events))

    def warm_up(self) -> None:
        """Unpack the model and compile the kernels now, so that each worker need not do so again."""
        with capture_warnings():
            for name in self.pipeline.tasks:
                self.pipeline.model.task(name)
            default_pipeline = Pipeline(self.pipeline.model, self.pipeline.tasks)
            with suppress(InputError):  # A model may need more than raw text, such as given trees.
                default_pipeline("Kim's dog did not see Lee. It was asleep.")

    def tag(self, piece: Piece) -> PieceResult:
        with capture_warnings():  # `validate` has already shown the warnings from building the pipeline.
            reading = replace(self.reading, split=self.pipeline.split, skipped=0)
        result = PieceResult()
        with capture_warnings() as result.messages:
            from_raw_text = not isinstance(piece, list) and is_raw(piece, reading)
            sentences = piece if isinstance(piece, list) else self.pipeline.sentences(piece, reading)
            try:
                annotated = self._annotate(_until_error(sentences, result), from_raw_text)
                result.drafts.extend(formats.drafts(annotated, self.to, self.events))
            except InputError as error:
                result.error = error
        result.skipped = reading.skipped
        # Sentences and their spans form reference cycles, which would pile up between automatic collections.
        gc.collect(1)
        return result

    def _annotate(self, sentences: Iterable[Sentence], from_raw_text: bool) -> Iterator[Sentence]:
        pipeline = self.pipeline
        if self.k_best is not None:
            return pipeline.k_best(sentences, self.k_best, self.rank, self.keep)
        if from_raw_text and not self.keep and not pipeline.run().whole:  # Skip validating and copying.
            return pipeline.fill(sentences, pipeline.run())
        if self.reuse_roles:
            runs = groupby(sentences, lambda sentence: sentence.frames is None)
            return chain.from_iterable(pipeline.annotate(run) if untagged else run for untagged, run in runs)
        return pipeline.annotate(sentences, self.keep)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "pipeline"}


def _until_error(sentences: Iterable[Sentence], result: PieceResult) -> Iterator[Sentence]:
    """Yield sentences and count them. An error is recorded, not raised, so that its batch is not lost."""
    try:
        for sentence in sentences:
            result.count += 1
            yield sentence
    except InputError as error:
        result.error = error
