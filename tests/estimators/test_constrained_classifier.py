"""`ConstrainedClassifier`, against enumeration."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import cross_val_score

from nlpstruct import InputError, UsageError
from nlpstruct.estimators import AtMostOne, ConstrainedClassifier, Excludes, Implies, LegalOutputs, Linear
from nlpstruct.structures import assignment
from nlpstruct.training.comparison.synthetic_data import Concept

ALL = list(product((0, 1), repeat=4))
RULES = [
    (AtMostOne(0, 1, 3), lambda y: y[0] + y[1] + y[3] <= 1),
    (Implies(2, 0), lambda y: y[0] or not y[2]),
    (Implies((1, 0), 2), lambda y: y[1] or y[2]),
    (Excludes(1, 2), lambda y: not (y[1] and y[2])),
    (Linear({0: 0.1, 1: 0.2, 3: -0.1}, at_most=0.3, at_least=0.1), lambda y: y[0] + 2 * y[1] - y[3] >= 1),
    (LegalOutputs(ALL[3:13]), lambda y: y in ALL[3:13]),
]


@pytest.mark.parametrize("by_ilp", [False, True])
def test_the_outputs_are_exactly_those_that_obey_the_constraints(by_ilp, monkeypatch, tmp_path):
    if by_ilp:
        monkeypatch.setattr(assignment, "MOST_EDGES", 0)
    for seed in range(8 if by_ilp else 30):
        rng = np.random.default_rng(seed)
        rules = [rule for rule in RULES if rng.random() < 0.4]
        legal = [y for y in ALL if all(holds(y) for _, holds in rules)]
        X = rng.normal(size=(len(legal), 2))
        model = ConstrainedClassifier([rule for rule, _ in rules], trainer="ibt", epochs=1).fit(X, legal)
        model.save(tmp_path / "model")
        loaded = ConstrainedClassifier.load(tmp_path / "model")
        assert loaded.constraints == model.constraints
        [outputs] = loaded.predict_k_best(X[:1], 20)
        assert sorted(tuple(output) for output, _ in outputs) == legal
        assert (np.diff([score for _, score in outputs]) < 1e-5).all()


def test_a_large_taxonomy_and_a_cardinality_bound_still_have_exact_marginals():
    children = {parent: range(5 + 8 * parent, 13 + 8 * parent) for parent in range(5)}
    constraints = [Implies(child, parent) for parent in children for child in children[parent]]
    constraints += [*map(AtMostOne, children.values()), Linear(dict.fromkeys(range(45), 1), 4, 2)]
    y = np.eye(45, dtype=int)[[[(child - 5) // 8, child] for child in range(5, 45)]].sum(1)
    model = ConstrainedClassifier(constraints, epochs=10).fit(np.eye(40), y)
    marginals = model.predict_marginals(np.eye(40))
    assert model.score(np.eye(40), y) == 1 and ((marginals.sum(1) >= 2) & (marginals.sum(1) <= 4)).all()
    assert (marginals[:, 5:13].sum(1) <= marginals[:, 0]).all()


def test_constraints_too_tangled_for_marginals_are_still_solved():
    rng = np.random.default_rng(0)
    costs, X = rng.random(40), rng.normal(size=(4, 3))
    model = ConstrainedClassifier(Linear(dict(enumerate(costs)), at_most=8), epochs=1)
    y = (rng.random((4, 40)) < 0.25).astype(int)
    with pytest.raises(UsageError, match=r"exact marginals.*ibt"):
        model.fit(X, y)
    assert (model.set_params(trainer="ibt").fit(X, y).predict(-9 * X) @ costs <= 8).all()


def test_tables_name_the_features_and_the_labels_and_values_may_be_anything():
    X = pd.DataFrame({"legs": [2, 4, 4, 0] * 5, "skin": ["feathers", "fur", "fur", "scales"] * 5})
    y = pd.DataFrame(
        {"kind": ["bird", "mammal", "mammal", "fish"] * 5, "flies": [True, False, False, False] * 5}
    )
    model = ConstrainedClassifier([Implies("flies", ("kind", "bird"))]).fit(X, y)
    assert model.predict(X[:2]).tolist() == [["bird", True], ["mammal", False]]
    assert model.score(X, y[["flies", "kind"]]) == 1
    kinds, flies = model.predict_marginals(X)
    assert model.classes_[0].tolist() == ["bird", "fish", "mammal"] and kinds.shape == (20, 3)
    assert (flies[:, 1] <= kinds[:, 0]).all()
    assert model.weights("flies", top=1)[0].label == ("flies", True)
    assert model.explain(X.iloc[3], "kind").label == "fish"


def test_sparse_matrices_and_scikit_learns_metrics_work():
    X = np.random.default_rng(0).normal(size=(60, 3))
    y = (X > 0).astype(int)
    model = ConstrainedClassifier(epochs=5)
    assert cross_val_score(model, sparse.csr_matrix(X), y, scoring="f1_micro", cv=2).min() > 0.8
    assert model.fit(X, sparse.csr_matrix(y)).explain(sparse.csr_matrix(X)[0], 1).label == y[0, 1]


def test_inference_based_training_wins_where_the_local_problems_are_not_separable():
    rng = np.random.default_rng(0)
    concept = Concept(10, rng)
    train, test = concept.sample(400, 1.0, rng), concept.sample(400, 1.0, rng)
    lo, with_inference, ibt = (
        ConstrainedClassifier(LegalOutputs(concept.legal), trainer=trainer, inference=inference, epochs=5)
        .fit(train.vectors, train.labels)
        .score(test.vectors, test.labels)
        for trainer, inference in (("local", False), ("local", True), ("ibt", True))
    )
    assert lo + 0.1 < with_inference < ibt - 0.05


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (lambda: [Implies("a", "c")], "unknown label 'c': the labels are 'a', 'b'"),
        (lambda: [Implies("a", "b")], r"not binary.*\('b', 'x'\)"),
        (lambda: [Linear({"a": 1}, at_least=2)], "contradict"),
        (lambda: [LegalOutputs([[1, "x"]]), Excludes("a", ("b", "x"))], "contradict"),
        (lambda: [LegalOutputs([[1]])], "all 2 labels"),
        (lambda: [Linear({"a": 1})], "at_most or at_least"),
        (lambda: [Linear({"a": np.nan}, 1)], "finite"),
        (lambda: [AtMostOne("a")], "two terms"),
        (lambda: ["a -> b"], "not a constraint"),
    ],
)
def test_bad_constraints_are_refused(constraints, message):
    with pytest.raises(UsageError, match=message):
        ConstrainedClassifier(constraints(), ["a", "b"]).fit(np.eye(2), [[0, "x"], [1, "y"]])


def test_an_unseen_value_in_a_constraint_gets_a_warning():
    with pytest.warns(UserWarning, match="value 'z'"):
        ConstrainedClassifier([Excludes(0, (1, "z"))], epochs=1).fit(np.eye(2), [[0, "x"], [1, "y"]])


def test_vectors_for_each_label_must_match_the_labels():
    with pytest.raises(InputError, match="3 vectors for each example, but y has 2"):
        ConstrainedClassifier().fit(np.ones((2, 3, 4)), np.eye(2))
    with pytest.raises(InputError, match="the model has 2"):
        ConstrainedClassifier(epochs=1).fit(np.ones((2, 2, 4)), np.eye(2)).predict(np.ones((2, 4)))
