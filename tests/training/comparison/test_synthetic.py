"""The synthetic experiment and its parts, against enumeration, the ILP and closed forms."""

import csv
from functools import partial

import numpy as np
import pytest

from nlpstruct.errors import Infeasible, UsageError
from nlpstruct.scoring.linear.dense import DenseScorer
from nlpstruct.structures.listed import Listed
from nlpstruct.training.comparison import synthetic
from nlpstruct.training.comparison.bounds import global_bound, local_bound, min_informative_size
from nlpstruct.training.comparison.synthetic_data import Concept

OUTPUTS = [(0, 1, 2), (2, 2, 0), (1, 0, 0), (1, 1, 1)]


def test_listed_outputs_agree_with_enumeration_and_the_ilp():
    structure = Listed([*OUTPUTS, OUTPUTS[0]], 3, members=4)
    scores = np.random.default_rng(0).standard_normal((4, 3, 3), np.float32)
    scores[1, 0, 1] = -np.inf
    totals = np.array([[member[range(3), output].sum() for output in OUTPUTS] for member in scores])
    best = structure.best(scores.ravel())
    assert (structure.labels(best, "labels").reshape(4, 3) == np.array(OUTPUTS)[totals.argmax(1)]).all()
    assert sorted(structure.best_by_ilp(scores.ravel())) == sorted(best)
    partitions, marginals = structure.sum_over(scores.ravel())
    assert partitions == pytest.approx(np.log(np.exp(totals).sum(1)), abs=1e-5)
    expected = np.zeros((4, 3, 3))
    for member, k in np.ndindex(totals.shape):
        expected[member, range(3), OUTPUTS[k]] += np.exp(totals[member, k] - partitions[member])
    assert marginals == pytest.approx(expected.ravel(), abs=1e-5)


@pytest.mark.parametrize("method", ["best", "sum_over"])
def test_forbidding_every_listed_output_is_infeasible(method):
    with pytest.raises(Infeasible):
        getattr(Listed([(0, 1)], 2), method)(np.array([0, 0, 0, -np.inf], np.float32))


def test_the_dense_gradient_is_that_of_the_scores():
    random = np.random.default_rng(0)
    problem = Concept(4, random).sample(3, 0.5, random).unlabelled_batch()
    scorer = DenseScorer(5, 2, 4)
    parts, amounts = np.array([0, 10, 10, 3, 29]), np.array([1, 2, -0.5, -1, 3], np.float32)
    indices, values = scorer.gradient(problem, parts, amounts)
    gradient = np.zeros(40)
    gradient[indices] = values
    expected = [scorer.with_weights(w).score(problem)[parts] @ amounts for w in np.eye(40, dtype=np.float32)]
    assert gradient == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("kappa", [0, 0.15, 1])
def test_samples_reach_kappa_and_are_labelled_with_the_best_legal_output(kappa):
    concept = Concept(10, np.random.default_rng(0))
    sample = concept.sample(2000, kappa, np.random.default_rng(1))
    legal = set(map(tuple, concept.legal))
    values = (sample.vectors * concept.functions).sum(2)
    assert len(legal) == 16
    illegal = np.mean([tuple(row > 0) not in legal for row in values])
    assert illegal == pytest.approx(kappa, abs=0.03 if 0 < kappa < 1 else 0)
    for row, labels in zip(values[:100], sample.labels, strict=False):
        assert tuple(labels) == max(legal, key=row.dot)
    assert (concept.sample(50, kappa, np.random.default_rng(1)).vectors == sample.vectors[:50]).all()


def test_the_bounds_match_independently_computed_values():
    # 32·(100·(1 + ln 100) + ln 80) = 18076.8 and 32·(500·(1 + ln 20) + 2500 + ln 80) = 144071.9.
    assert local_bound(10_000, 100, 0.1) == pytest.approx(0.1 + 1.80768**0.5, abs=1e-4)
    assert global_bound(10_000, 100, 5) == pytest.approx(14.40719**0.5, abs=1e-4)
    for bound in partial(local_bound, d=100), partial(global_bound, d=100, c=5):
        first = min_informative_size(bound)
        assert bound(first) < 1 <= min(map(bound, range(1, first)))


def test_only_inference_based_training_learns_what_is_not_locally_separable():
    errors = {result.method: result.output_error for result in synthetic.learning_curve(1.0, 3, 0, [500])}
    assert errors["IBT"] < 0.1
    assert errors["IBT"] < errors["L+I"] < errors["LO"]


def test_without_matplotlib_the_table_is_still_written(tmp_path, monkeypatch):
    monkeypatch.setattr(synthetic, "SETTINGS", ((0.0, 4), (1.0, 4)))
    monkeypatch.setattr(synthetic, "find_spec", lambda name: None)
    lines = synthetic.run(tmp_path / "new", 2, [60, 5])
    rows = list(csv.DictReader((tmp_path / "new/results.csv").read_text().splitlines()))
    assert len(rows) == 2 * 2 * 2 * 3
    errors = [
        float(r["output_error"]) for r in rows if (r["kappa"], r["size"], r["method"]) == ("0.0", "60", "LO")
    ]
    assert any(f"{100 * np.mean(errors):.1f} ± {100 * np.std(errors, ddof=1):.1f}" in line for line in lines)
    assert "pip install matplotlib" in lines[-1]


def test_plots_are_written(tmp_path, monkeypatch):
    pytest.importorskip("matplotlib")
    monkeypatch.setattr(synthetic, "SETTINGS", ((0.0, 4), (1.0, 4)))
    synthetic.run(tmp_path, 1, [20])
    assert [path.read_bytes()[1:4] for path in tmp_path.glob("*.png")] == [b"PNG", b"PNG"]


def test_a_size_of_zero_is_refused(tmp_path):
    with pytest.raises(UsageError, match="at least 1"):
        synthetic.run(tmp_path, 1, [0])
