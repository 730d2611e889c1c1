"""`SequenceLabeler`, against CRFsuite and scikit-learn."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pycrfsuite
import pytest
import sklearn_crfsuite
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from nlpstruct import InputError, UsageError
from nlpstruct.estimators import SequenceLabeler
from nlpstruct.estimators.features import Vocabulary
from nlpstruct.estimators.name_index import NameIndex


def test_features_get_the_names_and_values_that_crfsuite_gives_them():
    words = [
        {"w": "Café", "empty": "", "title": True, "digit": False, "length": 4, "x": -0.25, "raw": b"ab"},
        {"near": {"left": "a", "deep": {"n": 2.5, "on": True}}, "parts": ["x", "y"], "set": {"p", "q"}},
        ["bias", "w:Café"],
        {},
    ]
    vocabulary, matrix = Vocabulary.learn([words], str, 1)
    assert (matrix != vocabulary.encode([words], str)).nnz == 0
    for row, expected in zip(matrix.toarray(), pycrfsuite.ItemSequence(words).items(), strict=True):
        found = {name: value for name, value in zip(vocabulary.keys, row[1:], strict=True) if value}
        assert found == {name: value for name, value in expected.items() if value}


def test_the_name_index_agrees_with_a_dictionary():
    names = ["".join(letters) for n in range(6) for letters in product("a\0é😀\ud800", repeat=n)]
    known = {name: number for number, name in enumerate(names[::3])}
    assert NameIndex(list(known)).find(names).tolist() == [known.get(name, -1) for name in names]


def noisy_chains(count=60):
    rng = np.random.default_rng(0)
    y = [(np.cumsum(rng.random(8) < 0.25) % 3) for _ in range(count)]
    return [np.eye(3)[labels] + rng.normal(0, 0.8, (8, 3)) for labels in y], y


def test_the_crf_reaches_the_marginals_of_crfsuite():
    vectors, numbers = noisy_chains()
    X = [[{"bias": 1, **dict(zip("abc", row, strict=True))} for row in rows.tolist()] for rows in vectors]
    y = [list(map(str, labels)) for labels in numbers]
    peer = sklearn_crfsuite.CRF(
        c2=0.5, all_possible_states=True, all_possible_transitions=True, min_freq=-1e9
    )
    ours = SequenceLabeler(c=1, standardize=False).fit(X, y)
    found, expected = (
        pd.DataFrame([word for words in model.predict_marginals(X) for word in words]).sort_index(axis=1)
        for model in (ours, peer.fit(X, y))
    )
    assert np.abs(found - expected).to_numpy().mean() < 0.01
    # A constant that is added to all transitions changes no probability.
    differences = [w - peer.transition_features_[pair] for pair, w in ours.transition_features_.items()]
    assert np.std(differences) < 0.1 < np.std(ours.transitions_)
    lead, peer_lead = (m.state_features_["a", "0"] - m.state_features_["a", "1"] for m in (ours, peer))
    assert lead == pytest.approx(peer_lead, abs=0.1)


def test_without_transitions_it_is_logistic_regression():
    X, y = noisy_chains()
    found = SequenceLabeler(transitions=False, c=100).fit(X, y).predict_marginals_single(X[0])
    expected = LogisticRegression(C=100).fit(np.vstack(X), np.hstack(y)).predict_proba(X[0])
    assert pd.DataFrame(found).to_numpy() == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("trainer", ["crf", "m3n"])
def test_the_form_and_the_units_of_the_features_do_not_matter(trainer):
    X, y = noisy_chains(20)

    def marginals(convert):
        converted = [convert(rows) for rows in X]
        model = SequenceLabeler(trainer=trainer, epochs=3).fit(converted, y)
        return pd.DataFrame(model.predict_marginals(converted)[0]).to_numpy()

    expected = marginals(np.array)
    for convert in (
        sparse.csr_matrix,
        sparse.coo_array,
        pd.DataFrame,
        np.ndarray.tolist,
        lambda rows: [{"v": dict(enumerate(row))} for row in rows.astype(np.float32)],
        lambda rows: rows * [1e-6, 1, 1e6] + [0, 1.7e9, 0],
    ):
        assert marginals(convert) == pytest.approx(expected, abs=2e-3)


WELL_FORMED = {
    "IOB": ("BI", r"(O |B-(\w) (I-\2 )*)*"),
    "iob1": ("BI", r"(O |I-(\w) ([BI]-\2 )*)*"),
    "bioes": ("BIES", r"(O |S-\w |B-(\w) (I-\2 )*E-\2 )*"),
    "bilou": ("BILU", r"(O |U-\w |B-(\w) (I-\2 )*L-\2 )*"),
}


@pytest.mark.parametrize(("scheme", "hidden"), list(product(WELL_FORMED, [1, 2])))
def test_a_scheme_allows_exactly_the_well_formed_sequences(scheme, hidden):
    prefixes, pattern = WELL_FORMED[scheme]
    labels = ["O", *(f"{prefix}-{kind}" for prefix in prefixes for kind in "xy")]
    y = [list(tags) for tags in product(labels, repeat=3) if re.fullmatch(pattern, " ".join(tags) + " ")]
    X = [[{"tag": tag} for tag in tags] for tags in y]
    model = SequenceLabeler(scheme=scheme, hidden=hidden, epochs=1).fit(X, y)
    assert sorted(output for output, _ in model.predict_k_best(X[:1], 1000)[0]) == sorted(y)


def test_ill_formed_training_labels_get_a_warning():
    with pytest.warns(UserWarning, match=r"1 of the 2 training examples.*y\[1\]"):
        model = SequenceLabeler(scheme="iob").fit([[["a"], ["b"]], [["b"]]], [["B-x", "I-x"], ["I-x"]])
    assert model.predict([[["b"]]]) == [["B-x"]]


@pytest.mark.parametrize("trainer", ["crf", "m3n", "pomen"])
def test_hidden_states_learn_what_a_linear_model_cannot(trainer):
    bits = np.random.default_rng(0).integers(2, size=(60, 4, 2))
    X = [[{"a": str(a), "b": str(b)} for a, b in rows] for rows in bits]
    y = bits[..., 0] ^ bits[..., 1]
    model = SequenceLabeler(trainer=trainer, c=3, epochs=15, prior="gaussian")
    assert model.fit(X, y).score(X, y) < 0.85
    assert model.set_params(hidden=4).fit(X, y).score(X, y) > 0.95
    [(_, best), (_, second)] = model.predict_k_best([X[0][:1]], 5)[0]
    assert model.explain(X[0][:1], 0).margin == pytest.approx(best - second, abs=1e-4)


def test_empty_sequences_and_unseen_or_rare_features_are_harmless():
    X, y = [[], [{"w": "a"}, {"w": "b", "rare": 1}], [{"w": "a"}, {"w": "b"}]], [[], [1, 2], [1, 2]]
    model = SequenceLabeler(min_freq=2).fit(iter(X), iter(y))
    assert {weight.feature for weight in model.weights(2)} - {"(intercept)"} == {"w:a", "w:b"}
    assert model.predict([[], [{"w": "b", "new": "x"}], []]) == [[], [2], []]
    assert model.predict_marginals([[]]) == [[]] and model.predict_k_best([[]], 2) == [[([], 0)]]


@pytest.mark.parametrize(
    ("sequence", "message"),
    [
        ([{"a": 1}, {"a": {"b": np.nan}}], r"X\[1\]\[1\]: the feature 'a:b' is NaN"),
        ([{"a": 1}, {"a": None}], r"X\[1\]\[1\]: the feature 'a' is None"),
        ([{"a": [0.5, 0.2]}, {}], r"X\[1\]\[0\]: the list 'a' holds 0.5"),
        (["the", "cat"], r"X\[1\]\[0\]: expected a dictionary.*'the'"),
        ({"a": 1, "b": 2}, r"X\[1\] must be a list"),
        (np.ones((2, 3)), "named features, but the model has vectors of 3"),
    ],
)
def test_bad_named_features_are_located(sequence, message):
    with pytest.raises(InputError, match=message):
        SequenceLabeler().fit([[{"a": 1}], sequence], [["x"], ["x", "y"]])


@pytest.mark.parametrize(
    ("sequence", "message"),
    [
        (np.array([[0, 1], [np.inf, 0]]), r"X\[1\]\[1\]: the feature in column 0 is inf"),
        (sparse.csr_matrix([[0, np.nan]]), r"X\[1\]\[0\]: the feature in column 1 is NaN"),
        (np.ones((2, 3)), r"X\[1\]\[0\] has vectors of 3 features, but the model has vectors of 2"),
        (np.ones(2), r"X\[1\] must have the shape \(rows, features\)"),
        ([[1, 2], [3]], "one length"),
    ],
)
def test_bad_vectors_are_located(sequence, message):
    model = SequenceLabeler(epochs=1).fit([np.eye(2)], [["x", "y"]])
    with pytest.raises(InputError, match=message):
        model.predict([np.eye(2), sequence])


def test_a_scheme_must_fit_the_labels():
    with pytest.raises(InputError, match="'NN', but the scheme iob"):
        SequenceLabeler(scheme="iob").fit([[["a"]]], [["NN"]])
    with pytest.raises(UsageError, match="unknown scheme"):
        SequenceLabeler(scheme="io").fit([[["a"]]], [["O"]])
