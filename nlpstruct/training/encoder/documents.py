"""Training the heads of a task that reads documents, on the vectors of a finished encoder.

An encoder trains on sentences of similar length, in random order. Such a task needs each sentence with those
before it, which is affordable only if every vector is computed once.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nlpstruct.arrays import Indices
from nlpstruct.batching import Batch, batches, sentence_batches
from nlpstruct.document import Sentence
from nlpstruct.errors import UsageError
from nlpstruct.learning import Outcome
from nlpstruct.scoring import NeuralScorer, word_table
from nlpstruct.scoring.encoder.scorer import WordEncoder
from nlpstruct.task import task_class, with_requirements
from nlpstruct.tensor_files import Tensors
from nlpstruct.training.config import EncoderConfig
from nlpstruct.training.encoder.base import TrainableEncoder
from nlpstruct.training.encoder.batches import in_memory
from nlpstruct.training.encoder.trainer import Trainer
from nlpstruct.training.session import TrainingSession

_Vectors = dict[tuple[str, ...], NDArray[np.float16]]


class _StoredVectors(TrainableEncoder):
    """Stands for an encoder that no longer learns."""

    batch_size, default_rate, mixed_precision = 400, 0.0, False

    def __init__(
        self, vectors: Mapping[tuple[str, ...], NDArray[np.float16]], size: int, device: str
    ) -> None:
        super().__init__()
        self._vectors, self.size, self._device = vectors, size, device

    def lengths(self, sentences: Sequence[Sentence]) -> Indices:
        return np.array(list(map(len, sentences)), np.int64)

    def word_vectors(self, sentences: Sequence[Sentence], noise: np.random.Generator | None = None) -> Tensor:
        rows = np.concatenate([self._vectors[tuple(sentence.words)] for sentence in sentences])
        return torch.as_tensor(rows, device=self._device).float()

    def export(self, sample: Sequence[Sentence]) -> Iterator[Tensors]:
        return iter(())  # The model has the encoder already.


def train_on_documents(
    session: TrainingSession, config: EncoderConfig, name: str, train: list[Sentence], dev: list[Sentence]
) -> None:
    """Train a task on what the session's model predicts, and on the encoder of the task before it."""
    model, settings = session.model, session.config.settings
    inputs = with_requirements(task_class(name).requires)
    scorer = model.task(inputs[-1]).main_predictor.scorer
    if not isinstance(scorer, NeuralScorer):
        raise UsageError(
            f"{name} learns on the encoder of {inputs[-1]}, which has none; leave out `encoder=`"
        )
    train, dev = (list(filter(task_class(name).is_annotated, data)) for data in (train, dev))
    task = session.base.new_task(name, train)
    vectors = _prepare_inputs(session, inputs, scorer.encoder, [*train, *dev])
    train, dev = (list(task.main_step.training_examples(data)) for data in (train, dev))

    encoder = _StoredVectors(vectors, scorer.encoder.size, config.device)
    trainer = Trainer(encoder, [task], task.predictors, settings=settings, config=config)
    for predictor, network in trainer.networks.items():
        if old := session.base.initial_predictor(name, predictor):
            network.continue_from(old, predictor)
    runs = list(batches(range(len(train)), lambda number: len(train[number]), encoder.batch_size))
    random = np.random.default_rng(settings.seed)
    plan = [[runs[number] for number in random.permutation(len(runs))] for _ in range(settings.epochs)]
    progress = trainer.fit(in_memory(train, plan), dev, session.checkpoint(name), session.track)

    outcomes: dict[str, Outcome[Any]] = {}
    for predictor, network in trainer.networks.items():
        weights = {array: head.weights() for array, head in network.arrays.items()}
        trained = NeuralScorer(network.heads, weights, scorer.encoder)
        score = progress.best_scores.get(f"{name} {predictor.step.name}")
        outcomes[predictor.step.name] = Outcome(trained, progress.best_epoch, score)
    session.add_task(task, outcomes, train, dev, model.conditions[inputs[-1]]["encoder"])


def _prepare_inputs(
    session: TrainingSession, inputs: Sequence[str], encoder: WordEncoder, sentences: Sequence[Sentence]
) -> _Vectors:
    """Predict the layers that the task reads, and return the vectors of each sentence's words."""
    tasks = list(map(session.model.task, inputs))

    def prepare(batch: Batch) -> _Vectors:
        for task in tasks:
            task.reannotate(batch, session.run)
        table = word_table(batch)
        own = np.split(encoder(table).astype(np.float16), table.offsets[1:-1])
        return dict(zip(map(tuple, table.words), own, strict=True))

    vectors: _Vectors = {}
    pool = ThreadPoolExecutor(os.cpu_count())  # The encoder's kernels release the GIL.
    try:
        pending = [pool.submit(prepare, batch) for batch in sentence_batches(sentences)]
        for future in session.track(pending, "encoding the documents"):
            vectors |= future.result()
    finally:
        pool.shutdown(cancel_futures=True)
    return vectors
