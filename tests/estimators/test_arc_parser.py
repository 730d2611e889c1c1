"""`ArcParser` on each form of its input."""

from itertools import product

import numpy as np
import pytest
from scipy import sparse

from nlpstruct import InputError
from nlpstruct.decoders import chu_liu_edmonds, eisner
from nlpstruct.estimators import ArcParser

RANDOM = np.random.default_rng(0)
X = [RANDOM.normal(size=(n, n, 3)) for n in (1, 2, *[7] * 20)]
Y = [chu_liu_edmonds(arcs @ [2, -1, 0]).tolist() for arcs in X]


@pytest.mark.filterwarnings("ignore:.*break the constraints")
@pytest.mark.parametrize(("name", "decode"), [("cle", chu_liu_edmonds), ("eisner", eisner)])
def test_it_decodes_the_scores_of_the_weights_that_it_shows(name, decode):
    model = ArcParser(decoder=name, epochs=5).fit(X, Y)
    weights = {feature: weight for feature, _, weight in model.weights()}
    vector = [weights[f"x{column}"] for column in range(3)]
    assert model.predict(X) == [decode(arcs @ vector).tolist() for arcs in X]


def test_all_forms_of_input_give_the_same_model():
    def pairs(arcs):
        return product(range(len(arcs)), repeat=2)

    expected = ArcParser(epochs=2).fit(X, Y).predict_marginals(X)[-1]
    for convert in (
        np.ndarray.tolist,
        lambda arcs: sparse.csr_matrix(arcs.reshape(-1, 3)),
        lambda arcs: {(h, d): arcs[h, d] for h, d in pairs(arcs)},
        lambda arcs: {(h, d): dict(zip("abc", arcs[h, d], strict=True)) for h, d in pairs(arcs) if d},
        lambda arcs: [
            [dict(enumerate(v)) if d != h else None for d, v in enumerate(r)] for h, r in enumerate(arcs)
        ],
    ):
        converted = list(map(convert, X))
        model = ArcParser(epochs=2).fit(converted, [heads[1:] for heads in Y])
        assert model.predict_marginals(converted)[-1] == pytest.approx(expected, abs=1e-4)
        assert model.predict(converted[:2]) == [[], [0]]


def test_only_candidate_arcs_are_predicted():
    arcs = {(0, 1): ["a"], (0, 2): ["b"], (1, 2): ["c"]}
    with pytest.warns(UserWarning, match=r"lacks an arc that y has, and X\[1\]"):
        model = ArcParser().fit([arcs, arcs], [[0, 1], [2, None]])
    assert [heads for heads, _ in model.predict_k_best([arcs], 5)[0]] == [[0, 1]]
    assert model.explain(arcs, 2) == (1, None, np.inf, [])
    with pytest.raises(InputError, match=r"X\[1\] has no output"):
        model.predict([arcs, {(0, 1): ["a"], (0, 2): ["b"]}])


def test_a_gold_cycle_gets_a_warning():
    with pytest.warns(UserWarning, match=r"1 of the 2 training examples.*y\[1\]"):
        ArcParser(epochs=1).fit(X[2:4], [Y[2], [2, 1, 0, 3, 3, 3]])


@pytest.mark.parametrize(
    ("example", "heads", "message"),
    [
        (np.ones((3, 2, 1)), [0, 1], r"shape \(nodes, nodes, features\)"),
        (sparse.eye(5), [0, 1], "not a square"),
        ([[None, ["a"]]], [0], "must be square"),
        ({(0, 2): ["a"]}, [2, 0], "no arc into word 1"),
        ({(-1, 0): ["a"]}, [0], "0 is the root"),
        ({(0, 1): {"a": np.nan}}, [0], "arc from 0 to 1: the feature 'a' is NaN"),
        (np.ones((3, 3, 1)), [0, 3], "gives word 2 the head 3"),
        (np.ones((3, 3, 1)), [1, 0], "gives word 1 the head 1"),
    ],
)
def test_bad_examples_are_located(example, heads, message):
    with pytest.raises(InputError, match=message):
        ArcParser().fit([example], [heads])
