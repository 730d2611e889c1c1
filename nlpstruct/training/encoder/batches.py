"""Planning the batches of each epoch of an encoder's training."""

from collections.abc import Iterator

import numpy as np

from nlpstruct.arrays import Indices

BATCH_PIECES = 500
"""The maximum number of word pieces in a batch, including padding."""


def batch_by_length(lengths: Indices, random: np.random.Generator | None = None) -> Iterator[list[int]]:
    """Yield batches of indices of similar length, to limit padding. `random` jitters the lengths."""
    keys = lengths if random is None else lengths * random.uniform(0.95, 1.05, len(lengths))
    batch: list[int] = []
    longest = 0
    for number in np.argsort(keys, kind="stable").tolist():
        if batch and max(longest, lengths[number]) * (len(batch) + 1) > BATCH_PIECES:
            yield batch
            batch, longest = [], 0
        batch.append(number)
        longest = max(longest, lengths[number])
    if batch:
        yield batch


def plan_epochs(lengths: Indices, main_count: int, epochs: int, seed: int) -> list[list[list[int]]]:
    """Return each epoch's batches, as indices into `lengths`.

    The first `main_count` sentences are in every epoch. The others are auxiliary data: each is seen once, and
    never in the last of several epochs, so that training ends on the main data.
    """
    random = np.random.default_rng(seed)
    shares = np.array_split(random.permutation(np.arange(main_count, len(lengths))), max(epochs - 1, 1))
    plan = []
    for epoch in range(epochs):
        chosen = np.concatenate([np.arange(main_count), *shares[epoch : epoch + 1]])
        batches = [chosen[batch].tolist() for batch in batch_by_length(lengths[chosen], random)]
        plan.append([batches[number] for number in random.permutation(len(batches))])
    return plan
