"""Planning the batches of each epoch of an encoder's training."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from nlpstruct.arrays import Indices
from nlpstruct.document import Sentence

Shard = Callable[[], list[list[Sentence]]]
"""A function that loads some batches. Training holds one shard in memory, and saves between shards."""
Schedule = Sequence[Sequence[Shard]]
"""The shards of each epoch."""


def batch_by_length(
    lengths: Indices, size: int, random: np.random.Generator | None = None
) -> Iterator[list[int]]:
    """Yield batches of indices of similar length, which padded are within `size`. `random` adds jitter."""
    keys = lengths if random is None else lengths * random.uniform(0.95, 1.05, len(lengths))
    batch: list[int] = []
    longest = 0
    for number in np.argsort(keys, kind="stable").tolist():
        if batch and max(longest, lengths[number]) * (len(batch) + 1) > size:
            yield batch
            batch, longest = [], 0
        batch.append(number)
        longest = max(longest, lengths[number])
    if batch:
        yield batch


def shuffled_batches(lengths: Indices, size: int, random: np.random.Generator) -> list[list[int]]:
    batches = list(batch_by_length(lengths, size, random))
    return [batches[number] for number in random.permutation(len(batches))]


def plan_epochs(
    lengths: Indices, size: int, main_count: int, epochs: int, seed: int
) -> list[list[list[int]]]:
    """Return each epoch's batches, as indices into `lengths`.

    The first `main_count` sentences are in every epoch. The others are auxiliary data: each is seen once, and
    never in the last of several epochs, so that training ends on the main data.
    """
    random = np.random.default_rng(seed)
    shares = np.array_split(random.permutation(np.arange(main_count, len(lengths))), max(epochs - 1, 1))
    plan = []
    for epoch in range(epochs):
        chosen = np.concatenate([np.arange(main_count), *shares[epoch : epoch + 1]])
        plan.append([chosen[batch].tolist() for batch in shuffled_batches(lengths[chosen], size, random)])
    return plan


def in_memory(sentences: Sequence[Sentence], plan: list[list[list[int]]]) -> Schedule:
    """Return a plan's schedule, in which each batch is a shard."""

    def shard(batch: list[int]) -> Shard:
        return lambda: [[sentences[i] for i in batch]]

    return [list(map(shard, epoch)) for epoch in plan]
