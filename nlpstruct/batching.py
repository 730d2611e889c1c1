"""Cutting a stream into batches of bounded size, and the conditions under which one is processed."""

import gc
import logging
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar, cast

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError

logger = logging.getLogger(__name__)
_Item = TypeVar("_Item")
_Value = TypeVar("_Value")

BATCH_WORDS = 4000
"""Large enough to amortise Python's overhead, and small enough for a batch's scores to fit the CPU cache."""

LONGEST_SENTENCE = 1000
"""The limit on the words of an input sentence. Time and memory grow with the square of its length."""

Memory = dict[Hashable, Any]
"""What the tasks that read documents carry from each batch of a stream to the next."""


class Batch(list[Sentence]):
    """Consecutive sentences that all tasks annotate in turn, and what their steps share.

    A step only fills gaps, so whatever is computed from a complete layer stays true for the batch.

    Attributes:
        ends_document: whether the last sentence is known to end its document. The first sentence's
            `new_document` says whether it begins one.
        memory: what it shares with the other batches of its stream.
        cache: what `shared` has computed.
    """

    def __init__(
        self, sentences: Iterable[Sentence], ends_document: bool = False, memory: Memory | None = None
    ) -> None:
        super().__init__(sentences)
        self.memory = {} if memory is None else memory
        self.ends_document = ends_document
        self.cache: dict[Hashable, Any] = {}

    @property
    def documents(self) -> list[list[Sentence]]:
        """The sentences of each document. The first and the last may go on in other batches."""
        starts = [i for i, sentence in enumerate(self) if i == 0 or sentence.new_document]
        return [self[start:end] for start, end in pairwise([*starts, len(self)])]


def sentence_batches(
    sentences: Iterable[Sentence], ends_document: bool = True, limit: int = BATCH_WORDS
) -> Iterator[Batch]:
    """Yield batches of about `limit` words. `ends_document` says whether the last sentence ends one."""
    waiting: list[Sentence] = []
    words = 0
    memory: Memory = {}
    for sentence in sentences:
        if words >= limit:
            yield Batch(waiting, sentence.new_document, memory)
            waiting, words = [], 0
        waiting.append(sentence)
        words += len(sentence) + 1
    if waiting:
        yield Batch(waiting, ends_document, memory)


def shared(sentences: Sequence[Sentence], build: Callable[..., _Value], *arguments: Hashable) -> _Value:
    """Return `build(sentences, *arguments)`, which is called only once for a `Batch`."""
    if not isinstance(sentences, Batch):
        return build(sentences, *arguments)
    key = (build, *arguments)
    if key not in sentences.cache:
        sentences.cache[key] = build(sentences, *arguments)
    return cast(_Value, sentences.cache[key])


def where(sentences: Sequence[Sentence], is_wanted: Callable[[Sentence], object]) -> Sequence[Sentence]:
    """Select sentences. If all of a `Batch` are wanted, it stays one, with what it has computed."""
    wanted = list(filter(is_wanted, sentences))
    if len(wanted) == len(sentences):
        return sentences
    return Batch(wanted, memory=sentences.memory) if isinstance(sentences, Batch) else wanted


def report_if_too_long(sentence: Sentence) -> bool:
    """Return whether a sentence is too long to analyse, and log an error if it is."""
    if len(sentence) <= LONGEST_SENTENCE:
        return False
    cause = f"this sentence has {len(sentence):,} words, and the limit is {LONGEST_SENTENCE:,}"
    logger.error("%s", InputError(f"{cause}; it passes through unannotated", sentence.source, sentence.line))
    return True


def batches(
    items: Iterable[_Item], size: Callable[[_Item], int], limit: int = BATCH_WORDS
) -> Iterator[list[_Item]]:
    """Yield lists of consecutive items whose `size` sums to about `limit`."""
    batch, total = [], 0
    for item in items:
        batch.append(item)
        total += size(item) + 1
        if total >= limit:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pause the garbage collector, which would scan a batch's many long-lived objects in vain."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


class _BlasLimit:
    """The limit applies to the whole process, so the first caller sets it and the last one lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._limiter: Any = None

    @cached_property
    def _libraries(self) -> Any:
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController().select(user_api="blas")

    @contextmanager
    def held(self) -> Iterator[None]:
        """The products are tiny, so further threads only spin, which is costly on a busy machine."""
        with self._lock:
            if not self._callers:
                self._limiter = self._libraries.limit(limits=1)
            self._callers += 1
        try:
            yield
        finally:
            with self._lock:
                self._callers -= 1
                if not self._callers:
                    self._limiter.restore_original_limits()


one_blas_thread = _BlasLimit().held
