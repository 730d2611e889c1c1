"""Which sentences each epoch of an encoder's training sees, and in which batches."""

from collections.abc import Iterator

import numpy as np

from nlpstruct.arrays import Indices

BATCH_PIECES = 500
"""The word pieces in a batch, with its padding."""


def by_length(lengths: Indices, random: np.random.Generator | None = None) -> Iterator[list[int]]:
    """Batches of sentences of about the same length, so that little is padding. `random` varies them."""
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


def plan_epochs(lengths: Indices, main: int, epochs: int, seed: int) -> list[list[list[int]]]:
    """The batches of each epoch, in order, as positions in `lengths`.

    The first `main` sentences are in every epoch. The others are auxiliary data: each is seen once, and
    never in the last of several epochs, so that training ends on the data that it is judged by.
    """
    random = np.random.default_rng(seed)
    shares = np.array_split(random.permutation(np.arange(main, len(lengths))), max(epochs - 1, 1))
    plan = []
    for epoch in range(epochs):
        chosen = np.concatenate([np.arange(main), *shares[epoch : epoch + 1]])
        batches = [chosen[batch].tolist() for batch in by_length(lengths[chosen], random)]
        plan.append([batches[number] for number in random.permutation(len(batches))])
    return plan
