"""Small data sets for each estimator, whose outputs follow from noisy features."""

from types import SimpleNamespace

import numpy as np
import pytest

from nlpstruct.decoders import chu_liu_edmonds
from nlpstruct.estimators import ArcParser, AtMostOne, ConstrainedClassifier, Implies, SequenceLabeler


def sequences(rng, count):
    """Spans of two types. A word shows its span's type, and only sometimes whether it is the first."""
    X, y = [], []
    for _ in range(count):
        tags = []
        for kind in rng.choice(["O", "A", "B"], 3):
            tags += ["O"] if kind == "O" else [f"B-{kind}", f"I-{kind}"][: rng.integers(1, 3)]
        X.append([{"type": t[-1], "first": float(t[0] == "B") + rng.normal(0, 0.25)} for t in tags])
        y.append(tags)
    return X, y


def trees(rng, count):
    X = [rng.normal(size=(n, n, 3)) for n in rng.integers(2, 6, count)]
    return X, [chu_liu_edmonds(arcs @ [2, -1, 0])[1:].tolist() for arcs in X]


def assignments(rng, count):
    X = rng.normal(size=(count, 3))
    cat, dog = (X[:, 0] > 0) & (X[:, 0] > X[:, 1]), (X[:, 1] > 0) & (X[:, 1] > X[:, 0])
    return X, np.column_stack([cat, dog, cat | (X[:, 2] > 0.5)]).astype(int).tolist()


def classifier(**parameters):
    return ConstrainedClassifier(
        [AtMostOne("cat", "dog"), Implies("cat", "fed")], ["cat", "dog", "fed"], **parameters
    )


CASES = {
    "sequences": (lambda **parameters: SequenceLabeler(scheme="iob", **parameters), sequences),
    "trees": (ArcParser, trees),
    "assignments": (classifier, assignments),
}


@pytest.fixture(params=CASES)
def case(request):
    """`make` builds an estimator, and the rest is its training and test data."""
    make, generate = CASES[request.param]
    rng = np.random.default_rng(0)
    (X, y), (X_test, y_test) = generate(rng, 90), generate(rng, 60)
    return SimpleNamespace(
        make=lambda epochs=8, **parameters: make(epochs=epochs, **parameters),
        X=X,
        y=y,
        X_test=X_test,
        y_test=y_test,
    )
