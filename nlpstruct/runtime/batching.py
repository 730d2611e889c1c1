"""Cutting a stream into batches of bounded size."""

import gc
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError

logger = logging.getLogger(__name__)
_Item = TypeVar("_Item")

BATCH_WORDS = 4000
"""Large enough to amortise Python's overhead, and small enough for a batch's scores to fit the CPU cache."""

LONGEST_SENTENCE = 1000
"""The limit on the words of an input sentence. Time and memory grow with the square of its length."""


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
