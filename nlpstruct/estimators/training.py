"""Training an estimator's weights with the engine's loop."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from math import ceil

import numpy as np

from nlpstruct.arrays import Indices, Reals
from nlpstruct.errors import InputError
from nlpstruct.estimators.decoding import build_problem, compatible_parts, has_output
from nlpstruct.estimators.examples import Examples
from nlpstruct.estimators.outputs import OutputSpace
from nlpstruct.estimators.scaling import scaled
from nlpstruct.learning import Outcome, Settings, fit
from nlpstruct.scoring.linear.sparse import SparseScorer

_MARGIN_FACTOR = 10
_LEARNING_RATE = 0.4
_FEWEST_UPDATES = 10_000
_FEWEST_EPOCHS, _MOST_EPOCHS = 10, 100
_EXAMPLES_PER_BATCH_MEMBER, _LARGEST_BATCH = 1000, 8


def default_c(settings: Settings) -> float:
    """Hand-written features are fewer than the bundled tasks' templates, so margins need larger weights."""
    factor = _MARGIN_FACTOR if settings.is_dual else 1
    return factor * replace(settings, c=None).effective_c


def default_epochs(examples: int) -> int:
    """Small data needs more passes, since the optimisers converge with the number of updates."""
    return min(max(ceil(_FEWEST_UPDATES / examples), _FEWEST_EPOCHS), _MOST_EPOCHS)


def default_batch(examples: int) -> int:
    """Large data is trained in small batches, which saves most of Python's overhead for each update."""
    return min(max(examples // _EXAMPLES_PER_BATCH_MEMBER, 1), _LARGEST_BATCH)


def train(
    space: OutputSpace,
    examples: Examples,
    gold: list[Indices],
    settings: Settings,
    scales: Reals,
    measure: Callable[[SparseScorer], float] | None,
) -> Outcome[SparseScorer]:
    """Train on each example's gold choices, with the features divided by `scales`.

    `measure` and the result have weights for the undivided features.
    """
    annotated = [number for number, choices in enumerate(gold) if (choices >= 0).any()]
    if not annotated:
        raise InputError("y has no known label")
    examples = replace(examples, matrix=scaled(examples.matrix, scales))

    def in_original_units(scorer: SparseScorer) -> SparseScorer:
        """Convert a scorer in place. The loop hands out copies of its weights."""
        for name, table in scorer.tables.items():
            if table.features:
                scorer.view(name)[:] /= scales[:, None]
        return scorer

    order = np.random.default_rng(settings.seed).permutation(annotated).tolist()
    problems = []
    for start in range(0, len(order), settings.batch):
        numbers = order[start : start + settings.batch]
        problem = build_problem(space, examples, numbers, constrained=settings.uses_inference)
        problem.compatible = compatible_parts(problem.structure, np.concatenate([gold[n] for n in numbers]))
        problems.append(problem)
    rows, features = examples.matrix.shape
    mean_square = float(np.vdot(examples.matrix.data, examples.matrix.data)) / rows
    initial = SparseScorer(space.tables(features), unit=mean_square)
    dev_score = None if measure is None else lambda scorer: measure(in_original_units(scorer))
    outcome = fit(initial, problems, settings, dev_score, rate=_LEARNING_RATE)
    if outcome.unreachable:
        illegal = [n for n in annotated if not has_output(space, examples.layouts[n], gold[n])]
        warnings.warn(
            f"{len(illegal)} of the {len(gold)} training examples break the constraints, and y[{illegal[0]}] "
            "is the first; each was trained towards its nearest legal output",
            stacklevel=3,
        )
    in_original_units(outcome.scorer)
    return outcome
