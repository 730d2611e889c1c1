"""The trainers for hidden variables, against computations that enumerate every y and z."""

from itertools import product

import highspy
import numpy as np
import pytest

from nlpstruct import Sentence
from nlpstruct.learning import Settings, fit
from nlpstruct.learning.pomen import PoMEN
from nlpstruct.scoring import Block, Items, LinearScorer, Problem, word_table
from nlpstruct.scoring.hidden_states import blocks_with_states, problem_with_states
from nlpstruct.structures import Chain
from nlpstruct.training.comparison import hidden_states

BLOCKS = {"labels": Block({"all": ["here.word"]}, 2, 3), "transitions": Block({"all": ["bias"]}, 4, 1)}
UNTRAINED = LinearScorer(blocks_with_states(BLOCKS, "labels", 2))
SIZE = len(UNTRAINED.weights)
DATA = [("ab", (0, 1)), ("bba", (0, 1, 0)), ("ca", (1, 0)), ("aa", (0, 0)), ("cb", (1, 1))]
C = 0.7


def build_problem(word, labels, states=2):
    table = word_table([Sentence(list(word))])
    items = {"labels": Items.of(table, {"here": np.arange(len(word))}), "transitions": Items.single(table)}
    problem = Problem(
        Chain(table.offsets, 2), items, compatible=np.r_[np.eye(2)[list(labels)].ravel(), [1] * 4] > 0
    )
    return problem_with_states(problem, states) if states > 1 else problem


class Enumerated:
    """f(y, z) for all y and z, the gold's row, and each y's loss."""

    def __init__(self, word, labels):
        self.problem = build_problem(word, labels)
        s = self.problem.structure
        of_parts = np.array(
            [UNTRAINED.with_weights(w).score(self.problem) for w in np.eye(SIZE, dtype=np.float32)]
        ).T

        def features(y, z):
            parts = [s.part("transitions", 0, 2 * y[i - 1] + y[i]) for i in range(1, len(y))]
            for i, pair in enumerate(2 * a + b for a, b in zip((0, *z), z, strict=False)):
                parts += [
                    s.part("labels", i, y[i]),
                    s.part("states", i, 2 * y[i] + z[i]),
                    s.part("gates", i, z[i]),
                ]
                parts += [s.part("links", 0, 4 * y[i] + pair), s.part("gate_links", 0, pair)]
            return of_parts[parts].sum(0, dtype=float), of_parts[
                [p for p in parts if p >= s.starts["gates"]]
            ].sum(0)

        self.vectors = list(product((0, 1), repeat=len(word)))
        self.f = np.array([[features(y, z)[0] for z in self.vectors] for y in self.vectors])
        self.gates = np.array([features(labels, z)[1] for z in self.vectors])
        self.gold = self.vectors.index(labels)
        self.loss = (np.array(self.vectors) != labels).sum(1)

    def belief(self, chances):
        """The marginals of neighbouring states, from a probability for each z."""
        belief = np.zeros((len(self.vectors[0]), 2, 2))
        for z, chance in zip(self.vectors, chances, strict=True):
            belief[range(len(z)), (0, *z[:-1]), z] += chance
        return belief


def solve_qp(margins, variances=1.0):
    """Minimise ½·wᵀΣ⁻¹w + C·Σξ by HiGHS, given each example's rows of Δf and Δℓ."""
    solver, total = highspy.Highs(), SIZE + len(margins)
    solver.silent()
    solver.addVars(total, np.r_[[-np.inf] * SIZE, np.zeros(len(margins))], np.full(total, np.inf))
    solver.changeColsCost(len(margins), np.arange(SIZE, total), np.full(len(margins), C))
    for number, rows in enumerate(margins):
        for difference, loss in zip(*rows, strict=True):
            used = np.flatnonzero(np.abs(difference) > 1e-9)
            solver.addRow(loss, np.inf, len(used) + 1, np.r_[used, SIZE + number], np.r_[difference[used], 1])
    solver.passHessian(
        total, SIZE, 1, np.minimum(np.arange(total), SIZE), np.arange(SIZE), np.ones(SIZE) / variances
    )
    solver.run()
    assert solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return np.array(solver.getSolution().col_value[:SIZE])


@pytest.fixture(scope="module")
def examples():
    return [Enumerated(*example) for example in DATA]


def optimiser(examples, trainer, weights=None, **settings):
    weights = np.zeros(SIZE, np.float32) if weights is None else weights
    return Settings(trainer, c=C, hidden=2, **settings).optimiser(
        UNTRAINED.with_weights(weights), [e.problem for e in examples]
    )


@pytest.mark.parametrize("prior", ["gaussian", "laplace"])
def test_pomen_step_one_is_maxendnet_on_expected_features(examples, prior, monkeypatch):
    """p(z) changes once on the way, so the weights must follow it from the α that they had."""
    pomen, random = optimiser(examples, "pomen", prior=prior, state_prior="uniform"), np.random.default_rng(0)
    chances = [random.dirichlet(np.ones(len(e.vectors))) for e in examples]
    beliefs = {id(e.problem): e.belief(p) for e, p in zip(examples, chances, strict=True)}
    monkeypatch.setattr(
        PoMEN, "update_posterior", lambda self, example, truth, scores: beliefs[id(example.problem)]
    )
    for epoch in range(500):
        if epoch == 5:
            pomen.between_epochs()
        for number in range(len(examples)):
            pomen.learn(number)
    margins = [
        (np.einsum("z,yzk->yk", p, e.f[e.gold] - e.f), e.loss) for e, p in zip(examples, chances, strict=True)
    ]
    expected = solve_qp(margins, pomen.variances.astype(float))
    assert np.abs(expected).max() > 0.2 and (prior == "gaussian") == (pomen.variances == 1).all()
    assert pomen.average() == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_pomen_step_two_minimises_the_normaliser(examples, seed, monkeypatch):
    monkeypatch.setattr(PoMEN, "STEPS", 300)
    weights = np.random.default_rng(seed).normal(size=SIZE).astype(np.float32)
    pomen, moved = optimiser(examples, "pomen", weights), 0
    for number, e in enumerate(examples):
        prior, slack = e.gates @ weights, (e.f[e.gold] - e.f) @ weights - e.loss[:, None]
        beta = np.full(len(slack), C / len(slack))
        for _ in range(3000):  # Exponentiated gradient over all of β.
            chances = np.exp(prior + beta @ slack - np.logaddexp.reduce(prior + beta @ slack))
            beta *= np.exp(-0.1 * slack @ chances)
            beta *= C / beta.sum()
        block, _, _ = pomen._complete_gold(number)
        found = pomen.update_posterior(pomen._latent[number], block.gold, pomen.scorer.score(e.problem))
        assert found == pytest.approx(e.belief(chances), abs=0.02)
        moved = max(moved, np.abs(found - e.belief(np.exp(prior - np.logaddexp.reduce(prior)))).max())
    assert moved > 0.1


@pytest.mark.parametrize("prior", ["gaussian", "laplace"])
def test_pomen_with_nothing_hidden_is_maxendnet(prior):
    def weights(trainer):
        problems = [build_problem(*example, states=1) for example in DATA]
        return fit(LinearScorer(BLOCKS), problems, Settings(trainer, 20, prior=prior, c=C)).scorer.weights

    assert weights("pomen").any() and np.array_equal(weights("pomen"), weights("maxendnet"))


def test_m3n_settles_where_the_latent_structural_svm_does(examples):
    """The weights solve the problem with the best completions fixed, in which rivals choose their own z."""
    m3n = optimiser(examples, "m3n")
    for _ in range(700):
        for number in range(len(examples)):
            m3n.learn(number)
    weights, margins = m3n.scorer.weights, []
    for number, e in enumerate(examples):
        parts = m3n._blocks[number].gold
        truth = e.f[e.gold, e.vectors.index(tuple(e.problem.structure.labels(parts, "gates")))]
        assert truth @ weights >= (e.f[e.gold] @ weights).max() - 0.02
        margins.append(((truth - e.f).reshape(-1, SIZE), np.repeat(e.loss, len(e.vectors))))
    assert weights == pytest.approx(solve_qp(margins), abs=0.05)


def test_crf_follows_the_slope_of_the_likelihood_with_z_summed_out(examples):
    weights = np.random.default_rng(0).normal(size=SIZE).astype(np.float32)
    crf = optimiser(examples, "crf", weights)
    for e, example in zip(examples, crf.examples, strict=True):
        odds, scores = np.exp(e.f @ weights), crf.scorer.score(e.problem)
        expected = odds[e.gold] @ e.f[e.gold] / odds[e.gold].sum() - np.tensordot(odds, e.f, 2) / odds.sum()
        crf.objective.direction(example, scores)  # The first visit draws z.
        where, values = crf.scorer.gradient(e.problem, *crf.objective.direction(example, scores))
        assert np.bincount(where, values, SIZE) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("method", ["crf", "m3n", "pomen, gaussian", "pomen, laplace"])
@pytest.mark.slow
def test_hidden_states_solve_xor_on_held_out_data(method, monkeypatch):
    monkeypatch.setattr(hidden_states, "_COSTS", (0.3,))
    without, hidden = (hidden_states.trial("xor", method, states, 100, seed=1).accuracy for states in (1, 4))
    assert without < 80 and hidden > 99
