"""Max-margin training on short binary chains by HiGHS, with a constraint for each output."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import highspy
import numpy as np
from scipy import sparse

from nlpstruct.arrays import Indices, Reals, Scores
from nlpstruct.scoring import Problem
from nlpstruct.scoring.linear.sparse import SparseScorer


class Margins(NamedTuple):
    """The constraints w·Δf ≥ Δℓ - ξ, as a row of Δf, a loss and an example's number for each."""

    differences: Reals
    losses: Reals
    examples: Indices


def margin_rows(scorer: SparseScorer, problems: Sequence[Problem]) -> Margins:
    differences, losses = [], []
    for problem in problems:
        assert problem.compatible is not None
        gold = problem.structure.view(problem.compatible, "labels").argmax(1)
        of_parts = np.zeros((problem.structure.size, len(scorer.weights)))
        for part, row in enumerate(of_parts):
            indices, values = scorer.gradient(problem, np.array([part]), np.ones(1, np.float32))
            row[indices] = values
        outputs = np.array([gold, *product((0, 1), repeat=len(gold))])
        labels = 2 * np.arange(len(gold)) + outputs
        transitions = problem.structure.starts["transitions"] + 2 * outputs[:, :-1] + outputs[:, 1:]
        features = of_parts[np.hstack([labels, transitions])].sum(1)
        differences.append(features[0] - features[1:])
        losses.append((outputs[1:] != gold).sum(1))
    examples = np.repeat(np.arange(len(problems)), list(map(len, losses)))
    return Margins(np.vstack(differences), np.concatenate(losses).astype(float), examples)


def solve_l1(margins: Margins, c: float) -> Scores:
    """Minimise Σ|w| + C·Σξ, with w split into its positive and its negative part."""
    both = margins._replace(differences=np.hstack([margins.differences, -margins.differences]))
    positive, negative = np.split(_solve(both, c, quadratic=False), 2)
    weights: Scores = (positive - negative).astype(np.float32)
    return weights


def solve_l2(margins: Margins, c: float) -> Reals:
    """Minimise ½‖w‖² + C·Σξ, which is M3N's primal problem."""
    return _solve(margins, c, quadratic=True)


def _solve(margins: Margins, c: float, quadratic: bool) -> Reals:
    """Solve by cutting planes: add each example's most violated constraint, until none is violated."""
    size, count = margins.differences.shape[1], margins.examples[-1] + 1
    solver: Any = highspy.Highs()  # type: ignore[no-untyped-call]
    solver.silent()
    lowest = np.r_[np.full(size, -np.inf if quadratic else 0), np.zeros(count)]
    solver.addVars(size + count, lowest, np.full(size + count, np.inf))
    solver.changeColsCost(
        size + count, np.arange(size + count), np.r_[np.full(size, not quadratic), np.full(count, c)]
    )
    if quadratic:
        solver.passHessian(
            size + count, size, 1, np.minimum(np.arange(size + count), size), np.arange(size), np.ones(size)
        )
    weights, slacks = np.zeros(size), np.zeros(count)
    while True:
        violations = (margins.losses - margins.differences @ weights - slacks[margins.examples]).reshape(
            count, -1
        )
        worst = (violations.argmax(1) + violations.shape[1] * np.arange(count))[violations.max(1) > 1e-5]
        if not len(worst):
            return weights
        rows = sparse.csr_array(
            np.hstack([margins.differences[worst], np.eye(count)[margins.examples[worst]]])
        )
        bounds = margins.losses[worst], np.full(len(worst), np.inf)
        solver.addRows(len(worst), *bounds, rows.nnz, rows.indptr[:-1], rows.indices, rows.data)
        solver.run()
        if solver.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            raise RuntimeError(f"HiGHS ended with {solver.getModelStatus()}")
        weights, slacks = np.split(np.array(solver.getSolution().col_value), [size])
