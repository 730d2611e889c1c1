"""Training an encoder, and exporting it so that it runs without PyTorch."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from nlpstruct.document import Sentence
from nlpstruct.errors import ModelError
from nlpstruct.learning import Outcome
from nlpstruct.model.encoders import EncoderOptions, open_encoder
from nlpstruct.model.packing import unpacked
from nlpstruct.predictor import Predictor
from nlpstruct.scoring import NeuralScorer, word_table
from nlpstruct.scoring.encoder.adapters import Adapters
from nlpstruct.scoring.encoder.scorer import WordEncoder
from nlpstruct.scoring.encoder.torch_devices import check_device
from nlpstruct.scoring.words import words_of
from nlpstruct.task import Task
from nlpstruct.tensor_files import Tensors
from nlpstruct.training.config import SMALL_ENCODER, EncoderConfig
from nlpstruct.training.encoder.adapted import AdaptedTransformer
from nlpstruct.training.encoder.base import TrainableEncoder
from nlpstruct.training.encoder.batches import Schedule
from nlpstruct.training.encoder.documents import train_on_documents
from nlpstruct.training.encoder.saved_graph import SavedGraph
from nlpstruct.training.encoder.small import SmallNetwork
from nlpstruct.training.encoder.trainer import Trainer
from nlpstruct.training.encoder.transformer import Transformer
from nlpstruct.training.session import TrainingSession

logger = logging.getLogger(__name__)

_AGREEMENT = 0.98
"""The least mean cosine between a word's vectors before and after export."""
_FEW_WORDS, _CAUTIOUS_PACE = 20_000, 0.08
"""On fewer words, a bundled model continues with smaller batches and this share of the learning rates."""


class FineTuned(NamedTuple):
    """The result of fine-tuning.

    Attributes:
        encoder: the exported encoder.
        outcomes: each step's heads on that encoder, with their epoch and dev score.
        conditions: how the encoder was trained, for the model file.
    """

    encoder: Tensors
    outcomes: dict[Predictor[Any], Outcome[NeuralScorer]]
    conditions: dict[str, Any]


class FineTuner:
    """Tries the device, the encoder and its export when it is made, so that none fails after hours.

    `start` holds the encoder of a model that is trained further.
    """

    def __init__(self, config: EncoderConfig, seed: int = 0, start: Tensors | None = None) -> None:
        self._config, self._start = config, start
        check_device(config.device)
        self._transformer: TrainableEncoder | None = None
        if config.adapter:
            self._transformer = AdaptedTransformer(config, seed, Adapters(start) if start else None)
        elif start and "graph" in start:
            self._transformer = SavedGraph(start)
        elif config.name != SMALL_ENCODER:
            self._transformer = transformer = Transformer(config)
            transformer.check_export()

    def fit(
        self,
        session: TrainingSession,
        tasks: Sequence[Task[Any]],
        predictors: Sequence[Predictor[Any]],
        train: Sequence[Sentence],
        auxiliary: Sequence[Sentence],
        dev: Sequence[Sentence],
    ) -> FineTuned:
        """Train the encoder with heads for `predictors`, which belong to `tasks`."""
        encoder = self._transformer
        if encoder is None:
            counts, seed = Counter(words_of([*train, *auxiliary])), session.config.settings.seed
            encoder = SmallNetwork(counts, seed=seed, bfloat16=self._config.bfloat16)
            if self._start:
                encoder.continue_from(self._start)
        pace, init = 1.0, session.base.init
        if init and init.card and (words := sum(map(len, train))) < _FEW_WORDS:
            encoder.batch_size, pace = max(100, encoder.batch_size * words // _FEW_WORDS), _CAUTIOUS_PACE
        settings, keep = session.config.settings, session.run.keep
        trainer = Trainer(
            encoder, tasks, predictors, settings=settings, config=self._config, keep=keep, pace=pace
        )
        for task in tasks:
            for predictor in filter(trainer.networks.__contains__, task.predictors):
                if old := session.base.initial_predictor(task.name, predictor):
                    trainer.networks[predictor].continue_from(old, predictor)
        tuned = self.run(session, trainer, trainer.schedule(train, auxiliary), dev, dev or train)
        tuned.conditions["auxiliary_words"] = sum(map(len, auxiliary))
        return tuned

    def fit_on_documents(
        self, session: TrainingSession, name: str, train: list[Sentence], dev: list[Sentence]
    ) -> None:
        """Add a task that reads documents to the session's model, whose encoder stays as it is."""
        self._transformer = None  # Its memory is needed for the vectors.
        train_on_documents(session, self._config, name, train, dev)

    def run(
        self,
        session: TrainingSession,
        trainer: Trainer,
        schedule: Schedule,
        dev: Sequence[Sentence],
        sample: Sequence[Sentence],
    ) -> FineTuned:
        """Train on a schedule, and export the encoder. The export is checked on `sample`."""
        progress = trainer.fit(schedule, dev, session.checkpoint("encoder"), session.track)
        logger.info("encoder: kept epoch %d", progress.best_epoch)
        arrays, encoder, agreement = self._export(trainer.encoder, sample)
        outcomes = {}
        for task in trainer.tasks:
            for predictor in task.predictors:
                if predictor in trainer.networks:
                    network = trainer.networks[predictor]
                    weights = {name: head.weights() for name, head in network.arrays.items()}
                    scorer = NeuralScorer(network.heads, weights, encoder)
                    dev_score = progress.best_scores.get(f"{task.name} {predictor.step.name}")
                    outcomes[predictor] = Outcome(scorer, progress.best_epoch, dev_score)
        conditions = {
            "name": self._config.short_name,
            "learning_rate": trainer.learning_rate,
            "frozen_layers": self._config.frozen_layers,
            "layers": self._config.layers,
            "adapter": self._config.adapter,
            "dropout": self._config.dropout,
            "agreement": round(agreement, 4),
        }
        return FineTuned(arrays, outcomes, conditions)

    def _export(
        self, trained: TrainableEncoder, sentences: Sequence[Sentence]
    ) -> tuple[Tensors, WordEncoder, float]:
        """Return the first export whose vectors agree with the trained encoder's."""
        name, sample = self._config.name, sentences[:: len(sentences) // 100 + 1]
        trained.cpu().float().eval()
        trained.mixed_precision = False
        with torch.no_grad():
            expected = np.concatenate([trained.word_vectors([sentence]).numpy() for sentence in sample])
        for arrays in trained.export(sample):
            encoder = open_encoder(unpacked(arrays), name, EncoderOptions(folder=self._config.folder))
            exported = encoder(word_table(sample))
            lengths = np.linalg.norm(expected, axis=1) * np.linalg.norm(exported, axis=1)
            if (agreement := float(np.mean((expected * exported).sum(1) / lengths))) >= _AGREEMENT:
                logger.info("encoder: exported; its vectors agree with the trained ones at %.4f", agreement)
                return arrays, encoder, agreement
            logger.warning(
                "encoder: as exported, its vectors agree with the trained ones at only %.4f", agreement
            )
        raise ModelError(f"{name}: the exported encoder does not agree with the trained one")
