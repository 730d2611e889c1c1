"""The trainers' optima on a tiny chain, against solvers that know only its enumerated outputs."""

from itertools import product

import highspy
import numpy as np
import pytest

from nlpstruct import Sentence, UsageError
from nlpstruct.learning import Settings, fit
from nlpstruct.learning.objectives import Direction
from nlpstruct.scoring import Block, Items, LinearScorer, Problem, word_table
from nlpstruct.structures import AtMostOne, Chain, Constrained, Rules
from nlpstruct.training.comparison.bounds import kl_divergence, margin_error

UNTRAINED = LinearScorer(
    {"labels": Block({"all": ["here.word"]}, 2, 6), "transitions": Block({"all": ["bias"]}, 4, 1)}
)
SIZE = len(UNTRAINED.weights)
DATA = [
    ("ab", (0, 1)),
    ("bba", (0, 1, 0)),
    ("ca", (1, 0)),
    ("cb", (1, 0)),
    ("abc", (0, 0, 1)),
    ("aa", (0, 0)),
]


def build_problem(word, labels):
    table = word_table([Sentence(list(word))])
    structure = Chain(table.offsets, 2)
    items = {"labels": Items.of(table, {"here": np.arange(len(word))}), "transitions": Items.single(table)}
    compatible = np.ones(structure.size, bool)
    structure.view(compatible, "labels")[:] = np.eye(2)[list(labels)]
    return Problem(structure, items, compatible=compatible)


def margins(word, labels):
    """Δf(y) and Δℓ(y) for every output y."""
    problem = build_problem(word, labels)
    of_parts = np.array([UNTRAINED.with_weights(w).score(problem) for w in np.eye(SIZE, dtype=np.float32)]).T

    def features(y):
        steps = [2 * len(y) + 2 * y[i - 1] + y[i] for i in range(1, len(y))]
        return of_parts[[2 * i + label for i, label in enumerate(y)] + steps].sum(0, dtype=float)

    outputs = list(product((0, 1), repeat=len(word)))
    return np.array([features(labels) - features(y) for y in outputs]), (np.array(outputs) != labels).sum(1)


def solve_qp(c, variances):
    """Minimise ½·wᵀΣ⁻¹w + C·Σξ under every margin, by HiGHS. Returns w and the objective."""
    solver, total = highspy.Highs(), SIZE + len(DATA)
    solver.silent()
    solver.addVars(total, np.r_[[-np.inf] * SIZE, np.zeros(len(DATA))], np.full(total, np.inf))
    solver.changeColsCost(len(DATA), np.arange(SIZE, total), np.full(len(DATA), c))
    for number, example in enumerate(DATA):
        for difference, loss in zip(*margins(*example), strict=True):
            used = np.flatnonzero(difference)
            solver.addRow(loss, np.inf, len(used) + 1, np.r_[used, SIZE + number], np.r_[difference[used], 1])
    solver.passHessian(total, SIZE, 1, np.minimum(np.arange(total), SIZE), np.arange(SIZE), 1 / variances)
    solver.run()
    assert solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return np.array(solver.getSolution().col_value[:SIZE]), solver.getObjectiveValue()


def train(trainer, epochs, **settings):
    return fit(
        UNTRAINED, [build_problem(*example) for example in DATA], Settings(trainer, epochs, **settings)
    )


@pytest.mark.parametrize("c", [0.1, 1.0])
def test_m3n_reaches_the_optimum_of_a_qp_solver(c):
    expected, least = solve_qp(c, np.ones(SIZE))
    early, late = train("m3n", 3, c=c), train("m3n", 800, c=c)
    assert late.scorer.weights == pytest.approx(expected, abs=0.02)
    assert late.gap < 0.01 < early.gap
    for outcome in (early, late):  # The gap is a true bound.
        w = outcome.scorer.weights
        primal = w @ w / 2 + c * sum(max(loss - df @ w) for df, loss in (margins(*e) for e in DATA))
        assert primal * (1 - outcome.gap) - 1e-4 <= least <= primal + 1e-4


@pytest.mark.parametrize("tolerance", [0.05, 0.002])
def test_a_tolerance_ends_training_that_near_to_the_optimum(tolerance):
    least = solve_qp(1.0, np.ones(SIZE))[1]
    problems, scores = [build_problem(*example) for example in DATA], []
    settings = Settings("m3n", 2000, c=1.0, tolerance=tolerance)
    outcome = fit(UNTRAINED, problems, settings, lambda scorer: scores.append(scorer) or 7.0)
    w = outcome.scorer.weights
    primal = w @ w / 2 + sum(max(loss - df @ w) for df, loss in (margins(*e) for e in DATA))
    assert outcome.gap <= tolerance and primal * (1 - tolerance) <= least + 1e-5
    assert outcome.epochs < 2000 and train("m3n", outcome.epochs, c=1.0).gap > outcome.gap
    assert outcome.dev_score == 7 and len(scores) == 1


@pytest.mark.parametrize("laplace", [None, 9.0])
def test_the_kl_term_agrees_with_numerical_integration(laplace):
    w = np.linspace(-40, 40, 400_001)
    log_prior = -(w**2) / 2 if laplace is None else -np.sqrt(laplace) * np.abs(w)
    means, total = [0.0], 0.0
    for eta in (0.5, -2.0):
        p, prior = (np.exp(logs - np.logaddexp.reduce(logs)) for logs in (log_prior + eta * w, log_prior))
        means.append(p @ w)
        total += p[prior > 0] @ np.log((p + 1e-300) / (prior + 1e-300))[prior > 0]
    assert kl_divergence(np.array(means), laplace) == pytest.approx(total, rel=1e-4)


@pytest.mark.parametrize("margin", [0.0, 0.5, 5.0])
def test_the_margin_error_agrees_with_enumeration(margin):
    scorer = train("m3n", 20, c=3.0).scorer
    leads = [min((df @ scorer.weights)[loss > 0]) for df, loss in (margins(*e) for e in DATA)]
    problems = [build_problem(*example) for example in DATA]
    assert margin_error(scorer, problems, margin) == np.mean(np.array(leads) <= margin)


def test_maxendnet_with_the_gaussian_prior_is_m3n():
    weights = train("maxendnet", 400, prior="gaussian", c=0.3).scorer.weights
    assert weights == pytest.approx(solve_qp(0.3, np.ones(SIZE))[0], abs=0.02)
    assert np.array_equal(weights, train("m3n", 400, c=0.3).scorer.weights)


def test_maxendnet_with_the_laplace_prior_reaches_its_fixed_point():
    c, laplace = 0.5, 4.0
    problems = [build_problem(*example) for example in DATA]
    optimiser = Settings("maxendnet", c=c, laplace=laplace).optimiser(
        UNTRAINED.with_weights(np.zeros(SIZE, np.float32)), problems
    )
    for _ in range(600):
        optimiser.between_epochs()
        for number in range(len(problems)):
            optimiser.learn(number)
    eta = np.zeros(SIZE)
    for number, problem in enumerate(problems):
        where, values = UNTRAINED.gradient(problem, *optimiser._blocks[number].direction)
        eta[where] += values
    mean = optimiser.scorer.weights
    assert np.abs(mean).max() > 0.2
    assert mean == pytest.approx(eta / (laplace - eta**2), abs=0.005)
    assert mean == pytest.approx(solve_qp(c, optimiser.variances.astype(float))[0], abs=0.02)


def test_crf_reaches_the_optimum_of_gradient_descent_by_enumeration():
    w, differences = np.zeros(SIZE), [margins(*example)[0] for example in DATA]
    for _ in range(2000):
        odds = [np.exp(-df @ w) for df in differences]
        w += 0.03 * (2 * sum(p @ df / p.sum() for p, df in zip(odds, differences, strict=True)) - w)
    assert train("crf", 2000, c=2).scorer.weights == pytest.approx(w, abs=0.03)


def test_local_softmax_learns_each_letters_frequencies_and_never_infers(monkeypatch):
    monkeypatch.setattr(Chain, "decode", None)
    monkeypatch.setattr(Chain, "sum_over", None)
    problem = build_problem("b", [0])
    scores = train("local", 300, scores="softmax", c=1000).scorer.score(problem)
    assert problem.structure.local_marginals(scores)[:2] == pytest.approx([0.6, 0.4], abs=0.02)
    assert not scores[2:].any()


def test_a_missing_ability_is_named_before_training():
    problem = build_problem("ab", (0, 1))
    problem.structure = Constrained(problem.structure, Rules([AtMostOne(1)]))
    with pytest.raises(UsageError, match="no marginals"):
        fit(UNTRAINED, [problem], Settings("crf"))


def test_a_sparsified_direction_is_sparse_and_the_same_on_average():
    amounts = np.array([0.5, -0.49, *[-1e-4] * 100], np.float32)
    direction, random, total, kept = Direction.from_dense(amounts), np.random.default_rng(0), np.zeros(102), 0
    for _ in range(2000):
        parts, values = direction.sparsified(random)
        total[parts] += values / 2000
        kept += len(parts)
    assert kept < 2000 * 15
    np.testing.assert_allclose(total, amounts, atol=3e-5)
