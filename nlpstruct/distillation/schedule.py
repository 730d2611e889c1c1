"""The order in which a student reads the labelled text, a few files at a time."""

from collections.abc import Sequence
from functools import partial
from math import ceil
from pathlib import Path

import numpy as np

from nlpstruct import formats
from nlpstruct.arrays import Indices
from nlpstruct.document import Sentence
from nlpstruct.runtime.batching import gc_paused
from nlpstruct.training.encoder.batches import Schedule, shuffled_batches

BATCH_WORDS = 1500
_MIN_UPDATES = 200
"""An epoch over little text gets smaller batches, so that it still has about this many updates."""
_FILES_AT_ONCE = 4
"""A shard mixes several files, since each may come from one document."""
_GOLD_SHARE, _MAX_GOLD_PASSES = 0.2, 5
"""An epoch has this many words of annotated data for each labelled word, within 1 to 5 passes over it."""


def batch_size(labelled_words: int) -> int:
    return max(100, min(BATCH_WORDS, labelled_words // _MIN_UPDATES))


def read_part(path: Path) -> list[Sentence]:
    with gc_paused():
        return list(formats.read(path, formats.ReadOptions("conllu")))


def plan(
    parts: Sequence[Path], labelled_words: int, gold: Sequence[Sentence], epochs: int, seed: int
) -> Schedule:
    """Return a schedule in which each epoch has all the parts, with the annotated data spread among them."""
    random = np.random.default_rng(seed)
    wanted = _GOLD_SHARE * labelled_words / max(sum(map(len, gold)), 1)
    passes, count = min(max(round(wanted), 1), _MAX_GOLD_PASSES), ceil(len(parts) / _FILES_AT_ONCE)

    def load(files: Indices, annotated: Indices, shard_seed: int) -> list[list[Sentence]]:
        sentences = [s for number in files for s in read_part(parts[number])] + [gold[i] for i in annotated]
        lengths = np.array(list(map(len, sentences)), np.int64)
        batches = shuffled_batches(lengths, batch_size(labelled_words), np.random.default_rng(shard_seed))
        return [[sentences[i] for i in batch] for batch in batches]

    schedule = []
    for _ in range(epochs):
        files = np.array_split(random.permutation(len(parts)), count)
        annotated = np.array_split(
            np.concatenate([random.permutation(len(gold)) for _ in range(passes)]), count
        )
        shards = zip(files, annotated, random.integers(1 << 31, size=count), strict=True)
        schedule.append([partial(load, *shard) for shard in shards])
    return schedule
