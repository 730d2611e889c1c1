"""Training all tasks together on one encoder, through the shared structures, objectives and epoch loop."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nlpstruct.document import Sentence
from nlpstruct.learning import Checkpoint, Progress, Settings, Track, run_epochs
from nlpstruct.learning.objectives import Hinge, Likelihood, Objective
from nlpstruct.predictor import Predictor
from nlpstruct.task import Run, Task
from nlpstruct.training.config import EncoderConfig
from nlpstruct.training.encoder.base import TrainableEncoder
from nlpstruct.training.encoder.batches import Schedule, batch_by_length, in_memory, plan_epochs
from nlpstruct.training.encoder.dropout import set_dropout
from nlpstruct.training.encoder.learner import NetworkLearner
from nlpstruct.training.encoder.network import BatchVectors, StepNetwork


class Trainer:
    """The multi-task network. Each task trains on what the earlier ones currently predict for the batch.

    Args:
        tasks: all the tasks that run, in order.
        predictors: those of their predictors that are to be trained. Each gets a network as its scorer.
        keep: the tasks on whose gold annotation later tasks train.
        pace: a factor for all the default learning rates.
    """

    def __init__(
        self,
        encoder: TrainableEncoder,
        tasks: Sequence[Task[Any]],
        predictors: Sequence[Predictor[Any]],
        *,
        settings: Settings,
        config: EncoderConfig,
        keep: frozenset[str] = frozenset(),
        pace: float = 1.0,
    ) -> None:
        torch.manual_seed(settings.seed)
        self.encoder, self.tasks, self._settings, self._keep = encoder, tasks, settings, keep
        self._batch = BatchVectors(config.bfloat16)
        self._objective = _objective(settings)
        self._pace, default_rate = pace, pace * encoder.default_rate
        self.learning_rate = default_rate if config.learning_rate is None else config.learning_rate
        self.networks: dict[Predictor[Any], StepNetwork] = {}
        for predictor in predictors:
            heads = {name: encoder.adapt_head(head) for name, head in predictor.step.heads().items()}
            network = StepNetwork(heads, predictor.step.blocks(), encoder.size, self._batch)
            predictor.scorer = self.networks[predictor] = network
        self.module = nn.ModuleList([encoder, *self.networks.values()]).to(config.device)
        if config.dropout is not None:
            set_dropout(self.module, config.dropout)

    def schedule(self, train: Sequence[Sentence], auxiliary: Sequence[Sentence] = ()) -> Schedule:
        """Return the schedule of `plan_epochs`."""
        settings, sentences = self._settings, [*train, *auxiliary]
        lengths, size = self.encoder.lengths(sentences), self.encoder.batch_size
        return in_memory(sentences, plan_epochs(lengths, size, len(train), settings.epochs, settings.seed))

    def fit(
        self, schedule: Schedule, dev: Sequence[Sentence], checkpoint: Checkpoint | None, track: Track
    ) -> Progress:
        """Train, and leave the network with the weights of the best epoch on `dev`."""
        learner = NetworkLearner(
            self.module,
            schedule,
            backpropagate=self._backpropagate,
            evaluate=lambda: self.measure(dev),
            encoder_rate=self.learning_rate,
            pace=self._pace,
            seed=self._settings.seed,
        )
        progress, best = run_epochs(
            learner,
            epochs=len(schedule),
            patience=self._settings.patience,
            track=track,
            title="encoder",
            checkpoint=checkpoint,
        )
        learner.load_weights(best)
        return progress

    def _backpropagate(self, gold: Sequence[Sentence], random: np.random.Generator) -> bool:
        terms = self._surrogate_terms(self.encoder.augment(gold, random), random)
        if terms:
            torch.autograd.backward(-torch.stack(terms).sum() / self.encoder.batch_size)
        return bool(terms)

    def _surrogate_terms(self, gold: Sequence[Sentence], random: np.random.Generator) -> list[Tensor]:
        """Return terms whose sum has the negative gradient of the loss on this batch."""
        self._encode(gold, random)
        sentences, terms = [sentence.copy() for sentence in gold], []
        run = Run(inference=self._settings.uses_inference)
        for task in self.tasks:
            annotated = list(filter(task.is_annotated, sentences))
            for predictor in task.predictors:
                if predictor in self.networks and (examples := predictor.step.training_examples(annotated)):
                    problem = predictor.build_problem(examples, run)
                    if problem.compatible is None or not problem.structure.size:
                        continue
                    if not run.inference:
                        self.networks[predictor].silence_all_but_local(problem.structure)
                    example = self._objective.prepare(problem)
                    if direction := self._objective.direction(example, predictor.scorer.score(problem)):
                        terms += self.networks[predictor].weighted_scores(
                            problem, *direction.sparsified(random)
                        )
            if self._is_input(task):
                task.reannotate(sentences, self._run_for_inputs(task))
        return terms

    def _encode(self, sentences: Sequence[Sentence], noise: np.random.Generator | None = None) -> None:
        earlier = dict.fromkeys(other for sentence in sentences for other in sentence.context or ())
        read = [*sentences, *(other for other in earlier if other not in sentences)]
        self._batch.set_vectors([s.words for s in read], self.encoder.word_vectors(read, noise))

    def _is_input(self, task: Task[Any]) -> bool:
        return any(task.name in later.requires for later in self.tasks)

    def _run_for_inputs(self, task: Task[Any]) -> Run:
        if any(predictor in self.networks for predictor in task.predictors):
            return task.run_for_inputs(Run(self._keep), self._settings.trainer)
        return Run(self._keep)

    def measure(self, gold: Sequence[Sentence]) -> dict[str, float]:
        """Predict every layer, and return each trained step's score on the sentences that have its layer."""
        outputs, scores = self.predict(gold), {}
        for task, system in outputs.items():
            known = [i for i, sentence in enumerate(gold) if task.is_annotated(sentence)]
            for predictor in task.predictors:
                if known and predictor in self.networks:
                    step = predictor.step
                    scores[f"{task.name} {step.name}"] = step.measure(
                        [gold[i] for i in known], [system[i] for i in known]
                    )
        return scores

    def predict(self, sentences: Sequence[Sentence]) -> dict[Task[Any], list[Sentence]]:
        """Return each task's output. After local training, that is made without inference."""
        self.module.eval()
        system = [sentence.copy() for sentence in sentences]
        outputs = {task: list(system) for task in self.tasks}
        with torch.no_grad():
            for chosen in batch_by_length(self.encoder.lengths(sentences), self.encoder.batch_size):
                batch = [system[i] for i in chosen]
                self._encode(batch)
                for task, output in outputs.items():
                    if self._settings.uses_inference:
                        task.reannotate(batch, Run())
                        continue
                    for i in chosen:
                        output[i] = system[i].copy()
                    task.reannotate([output[i] for i in chosen], Run(inference=False))
                    if self._is_input(task):
                        task.reannotate(batch, self._run_for_inputs(task))
        return outputs


def _objective(settings: Settings) -> Objective:
    local = settings.trainer == "local"
    if settings.family == "likelihood":
        # Small amounts mostly push wrong parts down. Without them all scores drift up, which Adam amplifies.
        return Likelihood(local, threshold=0.0)
    # Without a margin, a network would shrink its scores towards 0.
    return Hinge(local, settings.margin or 1)
