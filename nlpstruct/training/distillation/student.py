"""Training a small encoder on text that a teacher has labelled."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from nlpstruct import formats
from nlpstruct.arrays import Indices
from nlpstruct.batching import gc_paused
from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError
from nlpstruct.files import file_digest
from nlpstruct.formats.corpus_readers import SentenceReader
from nlpstruct.learning import Outcome, Settings, Track
from nlpstruct.model import Model
from nlpstruct.options import TaskOptions
from nlpstruct.scoring import NeuralScorer
from nlpstruct.scoring.encoder.layers import Floats
from nlpstruct.scoring.encoder.pretrained import PretrainedEncoder
from nlpstruct.scoring.words import words_of
from nlpstruct.task import Run, Task, sentence_level, task_class, with_requirements
from nlpstruct.tensor_files import Tensors
from nlpstruct.training.base_model import BaseModel
from nlpstruct.training.calibration import calibrate
from nlpstruct.training.checkpoints import Checkpoints
from nlpstruct.training.config import SMALL_ENCODER, TrainingConfig, continued_encoder
from nlpstruct.training.encoder.batches import Schedule, shuffled_batches
from nlpstruct.training.encoder.fine_tuning import FineTuner
from nlpstruct.training.encoder.small import SmallNetwork
from nlpstruct.training.encoder.trainer import Trainer
from nlpstruct.training.session import TrainingSession

logger = logging.getLogger(__name__)

BATCH_WORDS = 1500
_MIN_UPDATES = 200
"""An epoch over little text gets smaller batches, so that it still has about this many updates."""
_FILES_AT_ONCE = 4
"""A shard mixes several files, since each may come from one document."""
_GOLD_SHARE, _MAX_GOLD_PASSES = 0.2, 5
"""An epoch has this many words of annotated data for each labelled word, within 1 to 5 passes over it."""
_SAMPLE_FILES = 6
"""The files of labels from which the linear steps that the teacher lacks, and coreference, are learned."""


class Student:
    """A model with the teacher's label sets, lexicons and sentence splitter, and new weights for the rest.

    The options are checked when it is made, so that none fails after the text has been labelled.
    """

    def __init__(self, teacher: Model, config: TrainingConfig, init: Model | None = None) -> None:
        assert config.encoder is not None
        teacher.require(config.order)
        self._teacher, self._init, self._config, self._encoder_config = teacher, init, config, config.encoder
        self._tuner = FineTuner(config.encoder)
        self._tasks = [self._new_task(name, fine_tuning=True) for name in sentence_level(config.order)]
        self._neural = [p for task in self._tasks for p in task.predictors if p.step.heads()]
        if not self._neural:
            raise UsageError("no step of these tasks has heads for an encoder")
        self._start = None if init is None else self._initial_encoder(init)

    def _initial_encoder(self, init: Model) -> Tensors:
        shared = [task for task in self._tasks if task.name in init.tasks]
        encoder = continued_encoder(init, [task.name for task in shared])
        if encoder.get("name") != SMALL_ENCODER:
            raise UsageError(f"{init.name} has no small encoder for these tasks to start from")
        for task in shared:
            known = task.labels()
            for kind, labels in init.task(task.name).labels().items():
                if unknown := set(labels).difference(known[kind]):
                    raise UsageError(f"{init.name} has the label {min(unknown)}, which the teacher lacks")
        return init.encoder_arrays(encoder["key"])

    def _new_task(self, name: str, fine_tuning: bool = False) -> Task[Any]:
        """Return a task in which only the steps without heads have weights, if the teacher has those."""
        task_type, options = task_class(name), TaskOptions(encoder=True, fine_tuning=fine_tuning)
        task = task_type(task_type.student_state(self._teacher.description(name)["state"], options))
        taught = {predictor.step.name: predictor for predictor in self._teacher.task(name).predictors}
        for predictor in task.predictors:
            if not predictor.step.heads() and predictor.step.name in taught:
                predictor.scorer = taught[predictor.step.name].scorer
        return task

    def train(
        self,
        parts: Sequence[Path],
        gold: list[Sentence],
        dev: list[Sentence],
        checkpoint: Path,
        track: Track,
    ) -> Model:
        """Train on the CoNLL-U files `parts` and on `gold`. Only a few of the files are in memory at once."""
        config, settings = self._config, self._config.settings
        checkpoints = Checkpoints(checkpoint, self._fingerprint(parts, gold, dev))
        session = TrainingSession(config, BaseModel(config), checkpoints, track)
        counts, sentences = _count_words(session, parts)
        words = counts.total()
        logger.info("learning from %s model-labelled words", f"{words:,}")
        self._fit_pruners(session, parts, gold)
        encoder = SmallNetwork(
            counts + Counter(words_of(gold)),
            seed=settings.seed,
            bfloat16=self._encoder_config.bfloat16,
            batch_size=batch_size(words),
            static_vectors=None if self._start else self._static_vectors(),
        )
        if self._start:
            encoder.continue_from(self._start)
        trainer = Trainer(encoder, self._tasks, self._neural, settings=settings, config=self._encoder_config)
        self._continue_heads(trainer)
        planned = plan(parts, words, gold, settings.epochs, settings.seed)
        tuned = self._tuner.run(session, trainer, planned, dev, dev or read_part(parts[0]))

        model = session.model
        described = {"key": model.add_encoder(tuned.encoder), **tuned.conditions}
        described |= {"teacher": Path(self._teacher.name).name, "auxiliary_words": words}
        for task in self._tasks:
            outcomes: dict[str, Outcome[Any]] = {
                p.step.name: tuned.outcomes.get(p) or Outcome(p.scorer, 0, None) for p in task.predictors
            }
            own_gold, own_dev = (list(filter(task.is_annotated, data)) for data in (gold, dev))
            session.add_task(self._new_task(task.name), outcomes, own_gold, own_dev, described)
            conditions = model.conditions[task.name]
            conditions["sentences"] += sentences
            conditions["words"] += words
        for name in config.order:
            if task_class(name).reads_documents:
                documents = [sentence.copy() for sentence in (*gold, *_sample(parts))]
                self._tuner.fit_on_documents(session, name, documents, [sentence.copy() for sentence in dev])
        if dev:
            calibrate(model, dev, trained=model.tasks)
        return model

    def _fit_pruners(self, session: TrainingSession, parts: Sequence[Path], gold: list[Sentence]) -> None:
        """Train the linear steps that prune, on inputs with an earlier student's mistakes if there is one."""
        for task in self._tasks:
            for predictor in task.predictors:
                if predictor.step.prunes:
                    sample = [s.copy() for s in (*gold, *_sample(parts)) if task.is_annotated(s)]
                    for name in with_requirements(task.requires):
                        if self._init and name in self._init.tasks:
                            self._init.task(name).reannotate(sample, Run())
                    title = f"{task.name} {predictor.step.name}"
                    outcome = session.fit(task.name, predictor, sample, (), Settings(batch=8), title)
                    predictor.scorer = outcome.scorer.quantised()

    def _continue_heads(self, trainer: Trainer) -> None:
        for task in self._tasks:
            if self._init and task.name in self._init.tasks:
                saved = {old.step.name: old for old in self._init.task(task.name).predictors}
                for predictor in filter(trainer.networks.__contains__, task.predictors):
                    trainer.networks[predictor].continue_from(saved[predictor.step.name], predictor)

    def _fingerprint(self, parts: Sequence[Path], gold: list[Sentence], dev: list[Sentence]) -> str:
        digests = [*map(file_digest, parts), self._init and self._init.checksum()]
        config = replace(self._config, encoder=replace(self._encoder_config, device=""))
        return SentenceReader().fingerprint((self._teacher.checksum(), config, digests), gold, dev)

    def _static_vectors(self) -> Callable[[Sequence[str]], Floats] | None:
        """Return the word embeddings of the teacher's pretrained encoder, if it has one."""
        for task in map(self._teacher.task, self._config.order):
            scorer = task.main_predictor.scorer
            if isinstance(scorer, NeuralScorer) and isinstance(scorer.encoder, PretrainedEncoder):
                return scorer.encoder.static_vectors
        return None


def _count_words(session: TrainingSession, parts: Sequence[Path]) -> tuple[Counter[str], int]:
    """Return how often each word occurs in the files, and their number of sentences."""
    stage = session.checkpoint("vocabulary")
    if stage and (saved := stage.load()):
        return Counter(saved["counts"]), saved["sentences"]
    counts: Counter[str] = Counter()
    total = 0
    for part in session.track(parts, "counting words"):
        sentences = read_part(part)
        if not sentences:
            raise InputError("this file of labels has no sentences; delete it", str(part))
        counts.update(words_of(sentences))
        total += len(sentences)
    if stage:
        stage.save({"counts": counts, "sentences": total})
    return counts, total


def _sample(parts: Sequence[Path]) -> list[Sentence]:
    return [sentence for part in parts[:_SAMPLE_FILES] for sentence in read_part(part)]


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
