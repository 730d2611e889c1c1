"""Cutting a stream into batches of bounded size."""

import gc
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

_Item = TypeVar("_Item")

BATCH_WORDS = 4000
"""Enough to spread Python's overhead thin, and few enough for a batch's scores to stay in the cache."""


def batches(items: Iterable[_Item], size: Callable[[_Item], int]) -> Iterator[list[_Item]]:
    """Lists of consecutive items, each of about `BATCH_WORDS` by the measure `size`."""
    batch, total = [], 0
    for item in items:
        batch.append(item)
        total += size(item) + 1
        if total >= BATCH_WORDS:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


@contextmanager
def collector_paused() -> Iterator[None]:
    """A batch makes many small objects that all live on. Collecting among them took a fifth of the time."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
