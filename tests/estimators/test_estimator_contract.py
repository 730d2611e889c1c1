"""What all three estimators promise."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score

from nlpstruct import InputError, ModelError, UsageError
from nlpstruct.estimators import ArcParser, ConstrainedClassifier, SequenceLabeler, compare
from nlpstruct.learning import TRAINERS
from nlpstruct.structures import Chain, Tree
from nlpstruct.structures.assignment import Assignment


def lists(outputs):
    return [list(output) for output in outputs]


@pytest.mark.parametrize("trainer", TRAINERS)
def test_every_trainer_learns_and_predicts_legal_outputs(case, trainer):
    model = case.make(trainer=trainer).fit(case.X, case.y)
    assert model.score(case.X_test, case.y_test) > 0.7
    assert all(model.is_legal(case.X_test, model.predict(case.X_test)))


@pytest.mark.parametrize("scores", ["perceptron", "softmax"])
def test_local_training_and_prediction_never_call_a_decoder(case, scores, monkeypatch):
    model = case.make(trainer="local", scores=scores)
    with monkeypatch.context() as patch:
        for structure in (Chain, Tree, Assignment):
            patch.delattr(structure, "sum_over")
            # A classifier first checks that its constraints can be met, on scores that are all 0.
            decode = structure.decode
            patch.setattr(structure, "decode", lambda s, x, d=decode: pytest.fail() if x.any() else d(s, x))
        model.fit(case.X, case.y, case.X_test, case.y_test)
        model.set_params(inference=False).predict(case.X_test)
    noise = np.random.default_rng(0)
    model._scorer.weights[:] = noise.normal(size=len(model._scorer.weights))
    assert not all(model.is_legal(case.X, model.predict(case.X)))
    assert all(model.is_legal(case.X, model.set_params(inference=True).predict(case.X)))


@pytest.mark.parametrize("trainer", ["crf", "ibt", "m3n", "local"])
def test_unknown_labels_teach_nothing_and_do_not_count(case, trainer):
    rng = np.random.default_rng(0)
    partial = [[None if rng.random() < 0.3 else label for label in labels] for labels in case.y]
    model = case.make(trainer=trainer).fit(case.X, partial)
    assert model.score(case.X_test, case.y_test) > 0.65
    assert model.score(case.X, [[None, *labels[1:]] for labels in lists(model.predict(case.X))]) == 1


@pytest.mark.parametrize("inference", [True, False])
def test_marginals_are_the_sums_over_the_k_best_list_of_all_outputs(case, inference):
    model = case.make(inference=inference, epochs=1).fit(case.X, case.y)
    X = [next(x for x, labels in zip(case.X, case.y, strict=True) if len(labels) == 3)]
    [outputs], [marginals] = model.predict_k_best(X, 1000), model.predict_marginals(X)
    scores = np.array([score for _, score in outputs])
    assert list(outputs[0][0]) == list(model.predict(X)[0]) and (np.diff(scores) < 1e-5).all()
    assert len({tuple(output) for output, _ in outputs}) == len(outputs) > 3
    assert all(model.is_legal(X * len(outputs), [output for output, _ in outputs])) == inference
    probabilities = np.exp(scores - np.logaddexp.reduce(scores))
    for place, label in enumerate(outputs[-1][0]):
        expected = probabilities @ [output[place] == label for output, _ in outputs]
        if isinstance(model, SequenceLabeler):
            found = marginals[place][label]
        elif isinstance(model, ArcParser):
            found = marginals[label, place + 1]
        else:
            found = marginals[place] if label else 1 - marginals[place]
        assert found == pytest.approx(expected, abs=1e-5)


def test_an_explanation_adds_up_to_the_lead_over_the_alternative(case):
    model = case.make().fit(case.X, case.y)
    x = next(x for x, labels in zip(case.X, case.y, strict=True) if len(labels) == 3)
    [[(best, top), *others]] = model.predict_k_best([x], 1000)
    rival, score = next((output, score) for output, score in others if output[1] != best[1])
    explanation = model.explain(x, 2 if isinstance(model, ArcParser) else 1)
    assert (explanation.label, explanation.alternative) == (best[1], rival[1])
    assert sum(amount for _, amount in explanation.contributions) == pytest.approx(top - score, abs=1e-4)
    assert explanation.margin == pytest.approx(top - score, abs=1e-4)
    assert list(pd.DataFrame(model.weights(top=2)).columns) == ["feature", "label", "weight"]


def test_scikit_learns_tools_work(case):
    model = case.make(epochs=2)
    assert clone(model).get_params() == model.get_params()
    assert cross_val_score(model, case.X, case.y, cv=2, error_score="raise").min() > 0.5
    held_out = cross_val_predict(model, case.X, case.y, cv=2)
    assert list(map(len, held_out)) == list(map(len, case.y))
    grid = {"trainer": ["crf", "ibt"], "epochs": np.arange(1, 3)}
    search = GridSearchCV(model, grid, cv=2, error_score="raise").fit(case.X, case.y)
    assert search.score(case.X_test, case.y_test) > 0.6


def test_a_saved_or_pickled_model_predicts_the_same(case, tmp_path):
    model = case.make(trainer="ibt", seed=np.int64(3)).fit(case.X, case.y)
    model.save(tmp_path / "model")
    for copy in (type(model).load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert lists(copy.predict(case.X_test)) == lists(model.predict(case.X_test))
        assert repr(copy.predict_marginals(case.X_test)) == repr(model.predict_marginals(case.X_test))
        assert copy.get_params() == model.get_params()
        assert clone(copy).fit(case.X, case.y).weights() == model.weights()


def test_files_of_format_1_still_open():
    folder = Path(__file__).parent / "format1"
    labeler = SequenceLabeler.load(folder / "sequences.model")
    assert labeler.predict_single([{"w": "new"}, {"w": "york"}, {"w": "is"}]) == ["B-LOC", "I-LOC", "O"]
    parser = ArcParser.load(folder / "trees.model")
    assert parser.predict([{(h, d): {"step": str(d - h)} for h in range(4) for d in range(4)}]) == [[0, 1, 2]]
    classifier = ConstrainedClassifier.load(folder / "labels.model")
    assert classifier.predict([[1, 0], [0, 1], [5, 5]]).tolist()[:2] == [[1, 0], [0, 1]]
    assert not classifier.is_legal([[0, 0]], [[1, 1]])[0]


def test_bad_files_are_refused(tmp_path):
    path = tmp_path / "model"
    with pytest.raises(ModelError, match="no such"):
        SequenceLabeler.load(path)
    SequenceLabeler(epochs=1).fit([[{"word": "a"}]], [["x"]]).save(path)
    with pytest.raises(ModelError, match=r"SequenceLabeler\.load"):
        ArcParser.load(path)
    data = path.read_bytes()
    for damaged, message in (
        (data[:-5], "cut short"),
        (pickle.dumps([1]), "not a saved estimator"),
        (data.replace(b"word:a", b"word:b"), "checksum"),
        (data.replace(rb"format\": 1", rb"format\": 9"), "upgrade"),
    ):
        path.write_bytes(damaged)
        with pytest.raises(ModelError, match=message):
            SequenceLabeler.load(path)


def test_dev_data_selects_the_epoch(case):
    model = case.make(epochs=30, patience=2, trainer="ibt").fit(case.X, case.y, case.X_test, case.y_test)
    assert model.dev_score_ == model.score(case.X_test, case.y_test)
    again = case.make(epochs=model.n_iter_, trainer="ibt").fit(case.X, case.y)
    assert again.weights() == model.weights()


def test_mistakes_in_calls_are_named(case):
    with pytest.raises(NotFittedError):
        case.make().predict(case.X)
    for parameters, message in (
        ({"trainer": "lbfgs"}, "unknown trainer"),
        ({"epochs": 2.5}, "epochs must be a whole number"),
        ({"c": "1"}, "c must be a number"),
        ({"c": -1}, "above 0"),
    ):
        with pytest.raises(UsageError, match=message):
            case.make(**parameters).fit(case.X, case.y)
    for y, message in (
        (case.y[1:], "X has 90 examples, but y has 89"),
        ([*case.y[:-1], [*case.y[-1], case.y[-1][0]]], r"y\[89\] has"),
        ([[np.nan, *case.y[0][1:]], *case.y[1:]], r"y\[0\]\[0\] is NaN.*None"),
        ([[None] * len(labels) for labels in case.y], "no known label"),
        ([labels[0] for labels in case.y], r"y\[0\] must be a list"),
    ):
        with pytest.raises(InputError, match=message):
            case.make().fit(case.X, y)
    with pytest.raises(InputError, match="no examples"):
        case.make().fit([], [])
    assert not len(case.make(epochs=1).fit(case.X, case.y).predict([]))


def test_compare_gives_rows_for_pandas(case):
    data = case.X, case.y, case.X_test, case.y_test
    rows = compare(case.make(epochs=2), *data, methods="lo,l+i,ibt,crf+rich", sizes=[10, None], seeds=2)
    table = pd.DataFrame(rows).set_index(["method", "size", "seed"]).sort_index()
    assert len(table) == 16 and (table.drop("lo").illegal == 0).all()
    assert (table.loc["lo"].illegal == table.loc["ibt"].kappa).all()
    assert table.xs(90, level="size").score.mean() > table.xs(10, level="size").score.mean()
    dev = {"X_dev": case.X[:20], "y_dev": case.y[:20]}
    [row] = compare(
        case.make(epochs=2), *data, **dev, methods=["m3n"], seeds=1, tune=True, metric=lambda a, b: len(b)
    )
    assert row["score"] == 60 and row["dev_score"] > 0 and row["c"] > 0


def test_the_estimators_do_not_import_spacy():
    code = (
        "import sys; from nlpstruct.estimators import SequenceLabeler;"
        "SequenceLabeler(epochs=1).fit([[['a']]], [['x']]).predict([[['a']]]);"
        "assert 'spacy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
