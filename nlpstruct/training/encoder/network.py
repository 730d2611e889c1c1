"""The trainable PyTorch counterparts of the heads in `scoring.encoder`."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nlpstruct.arrays import Indices, Scores, offsets_of, owners_of
from nlpstruct.predictor import Predictor
from nlpstruct.scoring import Block, Head, Items, NeuralScorer, Problem
from nlpstruct.scoring.encoder.layers import Floats
from nlpstruct.scoring.encoder.scorer import HeadLayers
from nlpstruct.structures import Structure
from nlpstruct.training.encoder.dropout import ByteDropout

_DROPOUT = 0.15


class HeadNetwork(nn.Module):
    """A trainable `Head`. As in the linear scorer, a label's weights are the sum of its facets' weights."""

    def __init__(self, head: Head, block: Block, inputs: int) -> None:
        super().__init__()
        self.head = head
        size = head.width + head.product
        self.bias = nn.Parameter(torch.zeros(block.labels))
        if not head.words:
            return
        self.words = nn.Linear(inputs, len(head.words) * size)
        self.nothing = nn.Parameter(0.2 * torch.randn(1, len(head.words) * size))
        self.output = nn.Linear(size, block.width, bias=False)
        self.facets = torch.zeros(block.labels, block.width)
        self.facets[owners_of(block.facets[0]), block.facets[1].astype(np.int64)] = 1
        if head.label_classes:
            self.classes = nn.Parameter(torch.zeros(head.classes, size))
        if head.features:
            self.vectors = nn.Parameter(torch.zeros(1 << head.bits, head.embedding))
            self.features = nn.Linear(len(head.features) * head.embedding, size, bias=False)

    def project(self, padded: Tensor, count: int) -> Tensor:
        """Return each of `count` words' projections, a row for each field, and then a missing word's."""
        projected = torch.cat([self.words(padded)[:count].float(), self.nothing])
        return projected.view(-1, self.head.width + self.head.product)

    def forward(self, projected: Tensor, rows: Tensor, slots: Tensor, classes: Tensor) -> Tensor:
        first, *others = torch.unflatten(projected.index_select(0, rows.flatten()), 0, rows.shape).unbind()
        if self.head.features:
            others.append(self.features(functional.embedding(slots, self.vectors).flatten(1)))
        rest = sum(others[1:], others[0]) if others else torch.zeros_like(first)
        sizes = [self.head.width, self.head.product]
        first_summed, first_factor = torch.split(first, sizes, 1)
        summed, factor = torch.split(rest, sizes, 1)
        hidden = torch.cat([torch.relu(first_summed + summed), first_factor * factor], 1)
        scores = hidden @ self._output().T + self.bias
        if self.head.label_classes:
            labels = torch.tensor([label for label, _ in self.head.label_classes], device=scores.device)
            scores = scores.index_add(1, labels, (hidden @ self.classes.T).gather(1, classes))
        return scores

    def _output(self) -> Tensor:
        return self.facets.to(self.bias.device) @ self.output.weight

    def load(self, weights: Mapping[str, Floats], old: Block, new: Block) -> None:
        """Start from a head for the labels of `old`. Labels that only `new` has get their facets' weights."""
        numbers = {facets: number for number, facets in enumerate(_label_facets(new))}
        known = [numbers[facets] for facets in _label_facets(old)]
        saved = {name: torch.tensor(array, device=self.bias.device) for name, array in weights.items()}
        with torch.no_grad():
            self.bias[known] = saved["bias"]
            if not self.head.words:
                return
            self.words.weight.copy_(saved["words"].flatten(0, 1))
            self.words.bias.copy_(saved["shift"].flatten())
            self.nothing.copy_(saved["nothing"].flatten())
            # A file has only the sum of each label's facets.
            of_facets = np.linalg.lstsq(self.facets.numpy()[known].astype(float), weights["output"], None)[0]
            self.output.weight.copy_(torch.tensor(of_facets))
            if "classes" in saved:
                self.classes[: len(saved["classes"])] = saved["classes"]
            if self.head.features:
                self.vectors.copy_(saved["vectors"])
                self.features.weight.copy_(saved["features"])

    def weights(self) -> dict[str, Floats]:
        """Return the weights as arrays, for `NeuralScorer`."""
        tensors: dict[str, Tensor] = {"bias": self.bias}
        if count := len(self.head.words):
            tensors |= {
                "words": self.words.weight.reshape(count, -1, self.words.in_features),
                "shift": self.words.bias.reshape(count, -1),
                "nothing": self.nothing.reshape(count, -1),
                "output": self._output(),
            }
            if self.head.label_classes:
                tensors["classes"] = self.classes
            if self.head.features:
                tensors |= {"vectors": self.vectors, "features": self.features.weight}
        return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def _label_facets(block: Block) -> list[tuple[Hashable, ...]]:
    offsets, facets = block.facets
    return [tuple(block.columns[facet] for facet in label) for label in np.split(facets, offsets[1:-1])]


class BatchVectors(nn.Module):
    """The word vectors of the current batch, which all steps share."""

    def __init__(self, bfloat16: bool = False) -> None:
        super().__init__()
        self.dropout = ByteDropout(_DROPOUT)
        self._padded, self._count, self._bfloat16 = torch.zeros(0), 0, bfloat16
        self._starts: dict[tuple[str, ...], int] = {}
        self._projected: dict[HeadNetwork, Tensor] = {}

    def set_vectors(self, sentences: Sequence[Sequence[str]], vectors: Tensor) -> None:
        # On the CPU, a bfloat16 product is compiled anew for each shape, so padding keeps the shapes few.
        self._padded = functional.pad(self.dropout(vectors), (0, 0, 0, -len(vectors) % 32))
        if self._bfloat16:
            self._padded = self._padded.bfloat16()
        self._count, self._projected = len(vectors), {}
        offsets = offsets_of(map(len, sentences)).tolist()
        self._starts = dict(zip(map(tuple, sentences), offsets, strict=False))

    def projected(self, network: HeadNetwork, items: Items) -> tuple[Tensor, Indices]:
        """Return the result of `network.project`, and its rows (words, items) that the items read."""
        if network not in self._projected:
            with torch.autocast(self._padded.device.type, torch.bfloat16, self._bfloat16):
                self._projected[network] = network.project(self._padded, self._count)
        table, fields = items.table, len(network.head.words)
        starts = np.array([self._starts[tuple(words)] for words in table.words], np.int64)
        words = np.append(np.arange(len(table)) + (starts - table.offsets[:-1])[table.owners], self._count)
        rows = fields * words[network.head.pointers(items)] + np.arange(fields)[:, None]
        return self._projected[network], rows


class StepNetwork(nn.Module):
    """The scorer of a step while it is trained."""

    def __init__(
        self, heads: Mapping[str, Head], blocks: Mapping[str, Block], inputs: int, batch: BatchVectors
    ) -> None:
        super().__init__()
        self.heads = heads
        self.arrays = {name: HeadNetwork(head, blocks[name], inputs) for name, head in heads.items()}
        self.parts = nn.ModuleList(self.arrays.values())
        self._batch = batch

    def continue_from(self, old: Predictor[Any], new: Predictor[Any]) -> None:
        """Start from the heads of a saved model's step. `new` is the step's predictor in training."""
        assert isinstance(old.scorer, NeuralScorer)
        old_blocks, new_blocks = old.step.blocks(), new.step.blocks()
        for name, network in self.arrays.items():
            network.load(old.scorer.weights[name], old_blocks[name], new_blocks[name])

    def score(self, problem: Problem) -> Scores:
        """Score every part without gradients, by the code that runs a saved model, which is faster."""
        scores = np.zeros(problem.structure.size, np.float32)
        for name, network in self.arrays.items():
            items, out, weights = problem.items[name], problem.structure.view(scores, name), network.weights()
            if network.head.words and len(out):
                projected, rows = self._batch.projected(network, items)
                terms = projected.detach().cpu().numpy()
                HeadLayers(network.head, weights).score_projected(terms, rows, items, out)
            else:
                out[:] = weights["bias"]
        return scores

    def silence_all_but_local(self, structure: Structure) -> None:
        """Zero the heads that local training never updates, whose random scores would disturb inference."""
        for name, network in self.arrays.items():
            if network.head.words and structure.local and name not in structure.local:
                nn.init.zeros_(network.output.weight)

    def weighted_scores(self, problem: Problem, parts: Indices, amounts: Scores) -> list[Tensor]:
        """Return differentiable terms that sum to Σ amounts[i]·score(parts[i]), rescoring only their rows."""
        dense, terms = np.zeros(problem.structure.size, np.float32), []
        dense[parts] = amounts
        for name, network in self.arrays.items():
            coefficients = problem.structure.view(dense, name)
            rows = np.flatnonzero(coefficients.any(1))
            if len(rows):
                scores: Tensor = network.bias
                if network.head.words:
                    every = problem.items[name]
                    items = Items(every.table, every.fields, every.values[:, rows])
                    projected, words = self._batch.projected(network, items)
                    inputs = words, network.head.slots(items), network.head.class_numbers(items)
                    scores = network(projected, *(torch.as_tensor(a, device=scores.device) for a in inputs))
                terms.append((scores * torch.as_tensor(coefficients[rows], device=scores.device)).sum())
        return terms
