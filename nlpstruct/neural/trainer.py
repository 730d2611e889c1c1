"""Training all tasks together on one encoder, through the shared structures and objectives."""

import logging
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..document import Sentence
from ..learning import Checkpoint, Settings, Track
from ..learning.objectives import Hinge, Likelihood, Objective
from ..scoring.pieces import Layout
from ..task import Run, Step, Task
from .checkpoints import Progress, restore, state_of
from .network import Batch, Reader, StepNetwork
from .pretrained import Pretrained

logger = logging.getLogger(__name__)

_PIECES = 500
"""In a batch, with its padding."""
_HEAD_RATE, _VECTOR_RATE = 2e-3, 1e-2
_WARM_UP = 0.04
_MASKED, _LOWERED = 0.06, 0.04
"""The shares of pieces that are hidden in training, and of sentences that lose their capitals."""


def default_rate(size: int) -> float:
    """Larger encoders need smaller steps: 3e-4 at MiniLM's 384 dimensions, and 5e-5 at BERT's 768."""
    return float(min(1e-3, 3e-4 * (384 / size) ** 2.5))


class Trainer:
    """Each task learns from what the earlier ones, as they stand, predict for the batch.

    Args:
        tasks: all that run, in order.
        steps: those of their steps that are to learn, which are given a network as their scorer.
        keep: the tasks whose annotation later ones learn from as it is.
    """

    def __init__(
        self,
        pretrained: Pretrained,
        tasks: Sequence[Task[Any]],
        steps: Sequence[Step[Any]],
        settings: Settings,
        keep: frozenset[str],
        device: torch.device,
    ) -> None:
        torch.manual_seed(settings.seed)
        self._pretrained, self._tasks, self._settings, self._keep = pretrained, tasks, settings, keep
        self._batch = Batch()
        self.reader = Reader(pretrained.encoder)
        self.size: int = pretrained.encoder.config.hidden_size
        self.networks = {
            step: StepNetwork(step.heads(), step.blocks(), self.size, self._batch) for step in steps
        }
        for step, network in self.networks.items():
            step.scorer = network
        self._all = nn.ModuleList([self.reader, *self.networks.values()]).to(device)

    def fit(
        self,
        train: Sequence[Sentence],
        dev: Sequence[Sentence],
        rate: float,
        checkpoint: Checkpoint | None,
        track: Track,
    ) -> Progress:
        """AdamW, with a step that rises and then falls in a line to 0. Keeps the best epoch on `dev`."""
        epochs, learned = self._settings.epochs, dict(self._learned())
        rates = {
            name: rate if name.startswith("0.encoder") else _VECTOR_RATE if "vectors" in name else _HEAD_RATE
            for name in learned
        }
        groups = [
            {"params": [learned[name] for name in rates if rates[name] == peak], "peak": peak}
            for peak in sorted(set(rates.values()))
        ]
        optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.02, fused=True)
        progress, sizes = Progress(), self._sizes(train)
        if checkpoint and (state := checkpoint.load()):
            progress = restore(state, learned, optimiser)
            logger.info("encoder: resuming after epoch %d", progress.done)
            del state
        while progress.done < epochs and progress.done - progress.kept < self._settings.patience:
            random = np.random.default_rng([self._settings.seed, progress.done])
            torch.manual_seed(int(random.integers(1 << 31)))
            batches = list(_alike(sizes, sizes * random.uniform(0.9, 1.1, len(sizes))))
            self._all.train()
            title = f"encoder, epoch {progress.done + 1}"
            for number, chosen in enumerate(track(random.permutation(len(batches)).tolist(), title)):
                time = (progress.done + (number + 0.5) / len(batches)) / epochs
                for group in optimiser.param_groups:
                    group["lr"] = group["peak"] * min(time / _WARM_UP, (1 - time) / (1 - _WARM_UP))
                if terms := self._gain([train[i] for i in batches[chosen]], random):
                    optimiser.zero_grad()
                    torch.autograd.backward(-torch.stack(terms).sum() / _PIECES)
                    nn.utils.clip_grad_norm_(learned.values(), 2.0, foreach=True)
                    optimiser.step()
            scores = self.measure(dev, self.predict(dev))
            listed = ", ".join(f"{name} {score:.2f}" for name, score in scores.items())
            logger.info("%s: %s", title, f"on dev, {listed}" if scores else "done")
            progress.done += 1
            if not scores or fmean(scores.values()) >= fmean(progress.scores.values() or [0]):
                progress.kept, progress.scores = progress.done, scores
                progress.weights = {name: weights.detach().clone() for name, weights in learned.items()}
            if checkpoint:
                checkpoint.save(state_of(progress, learned, optimiser))
        self._all.load_state_dict(progress.weights, strict=False)
        return progress

    def _learned(self) -> Iterator[tuple[str, Tensor]]:
        return ((name, weights) for name, weights in self._all.named_parameters() if weights.requires_grad)

    def _sizes(self, sentences: Sequence[Sentence]) -> Any:
        layouts = (self._pretrained.pieces.lay_out([sentence.words]) for sentence in sentences)
        return np.array([sum(window.shape[1] for window in layout.windows) for layout in layouts])

    def _objective(self) -> Objective:
        """A new one for each problem, since an objective remembers problems by their identity."""
        local = self._settings.trainer == "local"
        if self._settings.family == "likelihood":
            # Small amounts are mostly rivals'. Without them all scores drift up, and Adam makes that a rush.
            return Likelihood(local, least=0.0)
        # Without a margin, a network would shrink its scores towards 0.
        return Hinge(local, self._settings.margin or 1)

    def _disturbed(self, sentences: Sequence[Sentence], random: np.random.Generator) -> Layout:
        words = [list(map(str.lower, s.words)) if random.random() < _LOWERED else s.words for s in sentences]
        layout = self._pretrained.pieces.lay_out(words)
        for pieces, shapes in layout.windows:
            pieces[(shapes > 0) & (random.random(len(pieces)) < _MASKED)] = self._pretrained.mask
        return layout

    def _gain(self, gold: Sequence[Sentence], random: np.random.Generator) -> list[Tensor]:
        """Terms whose sum has the slope that the objective wants."""
        self._batch.hold([s.words for s in gold], self.reader.words(self._disturbed(gold, random)))
        sentences, terms = [sentence.copy() for sentence in gold], []
        for task in self._tasks:
            annotated = list(filter(task.is_annotated, sentences))
            for step in task.steps:
                if step in self.networks and (lessons := step.lessons(annotated)):
                    problem, objective = step.problem(lessons, Run()), self._objective()
                    if problem.compatible is None or not problem.structure.size:
                        continue
                    objective.prepare(problem)
                    if direction := objective.direction(problem, step.scorer.score(problem)):
                        terms += self.networks[step].gain(problem, *direction.thinned(random))
            if any(task.name in later.requires for later in self._tasks):
                task.redo(sentences, Run(self._keep))
        return terms

    def predict(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Copies in which every layer is predicted."""
        self._all.eval()
        system, sizes = [sentence.copy() for sentence in sentences], self._sizes(sentences)
        with torch.no_grad():
            for chosen in _alike(sizes, sizes):
                words = [system[i].words for i in chosen]
                self._batch.hold(words, self.reader.words(self._pretrained.pieces.lay_out(words)))
                for task in self._tasks:
                    task.redo([system[i] for i in chosen], Run())
        return system

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> dict[str, float]:
        """The score of each step that learns, on the sentences that have its layer."""
        scores = {}
        for task in self._tasks:
            known = [i for i, sentence in enumerate(gold) if task.is_annotated(sentence)]
            for step in (step for step in task.steps if known and step in self.networks):
                scores[f"{task.name} {step.name}"] = step.measure(
                    *([s[i] for i in known] for s in (gold, system))
                )
        return scores


def _alike(sizes: Any, keys: Any) -> Iterator[list[int]]:
    """Batches of sentences that are near in `keys`, so that little is padding."""
    batch: list[int] = []
    longest = 0
    for number in np.argsort(keys, kind="stable").tolist():
        if batch and max(longest, sizes[number]) * (len(batch) + 1) > _PIECES:
            yield batch
            batch, longest = [], 0
        batch.append(number)
        longest = max(longest, sizes[number])
    if batch:
        yield batch
