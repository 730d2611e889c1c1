"""The work of tagging one piece of input."""

import gc
import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from nlpstruct import formats, output
from nlpstruct.batching import BATCH_WORDS, Batch, Memory, one_blas_thread, sentence_batches
from nlpstruct.document import Sentence
from nlpstruct.errors import InputError
from nlpstruct.files import file_digest
from nlpstruct.inference.markup import with_marks, without_marks
from nlpstruct.inference.messages import Message, capture_warnings
from nlpstruct.inference.pipeline import Pipeline
from nlpstruct.inference.splitting import is_raw
from nlpstruct.model import Model
from nlpstruct.semantics.rows import EventOptions
from nlpstruct.step import Run


@dataclass
class Piece:
    """A part of an input. Each input ends with a piece that has no content.

    Attributes:
        input: the input's position among all the inputs.
        content: text or rows, or the sentences of a file that has to be read whole.
        skipped, error: in the last piece, the malformed items that were skipped, and why reading stopped.
    """

    input: int
    content: formats.Source | Batch | None = None
    skipped: int = 0
    error: InputError | None = None


@dataclass
class Result:
    """What tagging a piece gave. If there is an `error`, the rest covers the sentences before that.

    Attributes:
        is_last: whether the input ends here.
        drafts: the formatted sentences.
        sentences: the annotated sentences instead, without their marks, if they must wait for `Job.finish`.
        count, skipped: the number of sentences that were read, and of malformed items besides.
    """

    input: int
    is_last: bool
    skipped: int
    error: InputError | None
    drafts: list[Any] = field(default_factory=list)
    sentences: list[Sentence] = field(default_factory=list)
    count: int = 0
    messages: list[Message] = field(default_factory=list)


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
        if self.k_best is None:
            self.pipeline.annotate([], self.keep)
        else:
            self.pipeline.k_best([], self.k_best, self.rank, self.keep)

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

    def tag(self, piece: Piece) -> Result:
        """Read a piece's sentences, annotate them in batches, and format them."""
        result = Result(piece.input, piece.content is None, piece.skipped, piece.error)
        if piece.content is None:
            return result
        # Earlier pieces' sentences and spans form cycles, which would pile up between automatic collections.
        gc.collect(1)
        with capture_warnings():  # `validate` has already shown the warnings from building the pipeline.
            run = self.pipeline.run(self.keep)
        with capture_warnings() as result.messages:
            try:
                sentences = self._read(piece.content, run, result)
                limit = BATCH_WORDS // (self.k_best or 1)
                for batch in sentence_batches(sentences, piece.content.ends_document, limit):
                    if self.pipeline.document_tasks and self.k_best is None:
                        batch[:] = [without_marks(sentence, run) for sentence in batch]
                        result.sentences += self._annotate(batch, run)
                    else:
                        result.drafts += output.drafts(self._annotate(batch, run), self.to, self.events)
            except InputError as error:
                result.error = error
        return result

    def finish(self, result: Result, memory: Memory) -> list[Any]:
        """Return a piece's drafts, after joining its sentences to those of the input's earlier pieces."""
        if not result.sentences:
            return result.drafts
        with one_blas_thread():
            for task in self.pipeline.document_tasks:
                task.join_piece(result.sentences, memory, self.pipeline.run(self.keep))
        return output.drafts(list(map(with_marks, result.sentences)), self.to, self.events)

    def _read(self, content: formats.Source | Batch, run: Run, result: Result) -> Iterable[Sentence]:
        """Return the sentences to annotate. An error in reading is recorded, so that they are not lost."""
        pipeline, sentences = self.pipeline, list[Sentence]()
        reading = replace(self.reading, split=pipeline.split, skipped=0)
        try:
            sentences += content if isinstance(content, Batch) else pipeline.sentences(content, reading)
        except InputError as error:
            result.error = error
        result.count, result.skipped = len(sentences), reading.skipped
        if self.reuse_roles:
            return [pipeline.erased(s, run) if s.frames is None else s for s in sentences]
        is_new = not isinstance(content, Batch) and is_raw(str(content.format), reading)
        if is_new and not run.keep and not run.whole and self.k_best is None:  # There is nothing to check.
            return sentences
        return pipeline.inputs(sentences, run)

    def _annotate(self, batch: Batch, run: Run) -> list[Sentence]:
        pipeline = self.pipeline
        if self.k_best is not None:
            return pipeline.rank_batch(batch, run, self.k_best, pipeline.task_to_rank(self.k_best, self.rank))
        if self.reuse_roles:
            untagged = [sentence for sentence in batch if sentence.frames is None]
            pipeline.annotate_batch(Batch(untagged, batch.ends_document, batch.memory), run)
        else:
            pipeline.annotate_batch(batch, run)
        return batch

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "pipeline"}
