"""scikit-learn's contract: its own checks, the names of features, probabilities, routing and scorers."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import metrics
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from nlpstruct import InputError
from nlpstruct.estimators import ArcParser, ConstrainedClassifier, SequenceLabeler, f1_score, f1_scorer

WORDING = "The input is refused, but in other words than the check expects."
SHAPE = "It expects the probabilities of a single label."
CANNOT_APPLY = {
    "check_n_features_in_after_fitting": WORDING,
    "check_estimators_empty_data_messages": WORDING,
    "check_fit2d_predict1d": WORDING,
    "check_complex_data": "It gives a flat y, where each example needs a row of labels.",
    "check_estimator_sparse_array": SHAPE,
    "check_estimator_sparse_matrix": SHAPE,
    "check_methods_sample_order_invariance": SHAPE,
}
X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["heat", "noise"])
Y = (X.to_numpy() > 0).astype(int)


@pytest.mark.slow
def test_check_estimator():
    results = estimator_checks.check_estimator(
        ConstrainedClassifier(epochs=5), expected_failed_checks=CANNOT_APPLY, on_skip=None
    )
    assert sum(result["status"] == "passed" for result in results) > 25


@pytest.mark.parametrize("estimator", [SequenceLabeler(), ArcParser()], ids=repr)
def test_the_checks_that_need_no_table(estimator):
    """The others give a table as X, where these take sequences or arcs."""
    for check in (
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
    ):
        assert check(repr(estimator), estimator) is None


@pytest.mark.parametrize(
    ("kind", "wrap"), [(ConstrainedClassifier, lambda x: x), (SequenceLabeler, lambda x: [x])]
)
def test_the_columns_of_data_frames_are_checked(kind, wrap, tmp_path):
    y = Y if kind is ConstrainedClassifier else [Y[:, 0]]
    kind(epochs=10).fit(wrap(X), y).save(tmp_path / "model")
    model = kind.load(tmp_path / "model")
    assert (model.feature_names_in_.tolist(), model.n_features_in_) == (["heat", "noise"], 2)
    assert model.score(wrap(X[["noise", "heat"]]), y) == model.score(wrap(X), y) > 0.8
    with pytest.raises(InputError, match="X lacks heat and has the unseen warmth"):
        model.predict(wrap(X.rename(columns={"heat": "warmth"})))
    with pytest.raises(InputError, match="X lacks noise"):
        model.predict(wrap(X[["heat"]]))
    assert not hasattr(model.fit(wrap(X.to_numpy()), y), "feature_names_in_") and model.n_features_in_ == 2


def test_probabilities_exist_where_training_gives_them():
    assert ConstrainedClassifier(epochs=3).fit(X, Y).predict_proba(X).shape == (60, 2)
    [probabilities] = SequenceLabeler(epochs=3).fit([X], [Y[:, 0]]).predict_proba([X])
    assert probabilities.sum(1) == pytest.approx(np.ones(60))
    assert not hasattr(SequenceLabeler(trainer="m3n"), "predict_proba")


def test_a_pipeline_scores_with_metadata_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        model = ConstrainedClassifier(epochs=1).set_score_request(sample_weight=True)
        pipeline = make_pipeline(StandardScaler(), model).fit(X, Y)
        weights = np.arange(60)
        expected = metrics.accuracy_score(Y, pipeline.predict(X), sample_weight=weights)
        assert pipeline.score(X, Y, sample_weight=weights) == pytest.approx(expected)
        assert pipeline.score(X, Y) == pytest.approx(metrics.accuracy_score(Y, pipeline.predict(X)))


@pytest.mark.parametrize("average", ["micro", "macro", "weighted"])
def test_the_f1_of_labels_is_that_of_scikit_learn(average):
    gold, predicted = np.random.default_rng(0).choice(list("abc"), (2, 10, 5))
    expected = metrics.f1_score(gold.ravel(), predicted.ravel(), average=average)
    assert f1_score(gold, predicted, average=average) == pytest.approx(expected)


def test_the_scorers_work_in_cross_validation_with_unknown_labels():
    sequences = [[{"word": word} for word in ("Ola", "Berg", "left", "Oslo")[: 3 + n % 2]] for n in range(8)]
    tags = [["B-PER", "I-PER", "O", "B-LOC" if n > 1 else None][: 3 + n % 2] for n in range(8)]
    for over in ("labels", "spans"):
        assert cross_val_score(SequenceLabeler(), sequences, tags, scoring=f1_scorer(over), cv=2).min() == 1
    partial = [[None, second] for _, second in Y[:2].tolist()] + Y[2:].tolist()
    assert cross_val_score(ConstrainedClassifier(epochs=5), X, partial, cv=2).min() > 0.7
