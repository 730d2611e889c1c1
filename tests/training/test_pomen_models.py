"""Models that PoMEN trained predict by the expected score, wherever they are used."""

import numpy as np
import pytest

import nlpstruct
from nlpstruct.estimators import SequenceLabeler
from nlpstruct.task import Run
from nlpstruct.training.comparison.hidden_states import Sample


@pytest.mark.parametrize("trainer", ["pomen", "m3n"])
def test_a_stored_model_follows_its_trainers_rule(toy, tmp_path, trainer):
    options = {"hidden": 2, "keep": "tagging", "epochs": 3}
    nlpstruct.train("chunking", toy(20), trainer=trainer, output=tmp_path / "model", **options)
    predictor = nlpstruct.load(tmp_path / "model").model.task("chunking").main_predictor
    [sentence] = toy(1, 5)
    sentence.chunks = None
    problem = predictor.build_problem([sentence], Run())
    scores = predictor.scorer.score(problem)
    if trainer == "pomen":
        scores = problem.structure.averaged_scores(scores)
    [(_, score)] = predictor.k_best(sentence, 1, Run())
    best = scores[problem.structure.best(scores)].sum()
    assert score == pytest.approx(predictor.calibration.inverse_temperature * best, rel=1e-4)


def sequences(problem, count, seed):
    sample = Sample.generate(problem, count, np.random.default_rng(seed))
    rows = [zip(a, b, strict=True) for a, b in zip(sample.a, sample.b, strict=True)]
    return [[{"a": str(a), "b": str(b)} for a, b in row] for row in rows], sample.labels.tolist()


@pytest.mark.parametrize("options", [{"epochs": 20}, {"tolerance": 0.05}], ids=["epochs", "converged"])
@pytest.mark.slow
def test_an_estimator_solves_xor_and_explains_its_expected_score(options, tmp_path):
    SequenceLabeler(trainer="pomen", hidden=4, **options).fit(*sequences("xor", 60, 0)).save(
        tmp_path / "model"
    )
    labeler, (x, y) = SequenceLabeler.load(tmp_path / "model"), sequences("xor", 50, 1)
    assert labeler.score(x, y) > 0.99
    [[(best, top), (other, second)]] = labeler.predict_k_best(x[:1], 2)
    position = next(i for i in range(len(best)) if best[i] != other[i])
    assert labeler.explain(x[0], position).margin == pytest.approx(top - second, abs=1e-3)


@pytest.mark.parametrize("options", [{}, {"tolerance": 0.05}], ids=["defaults", "converged"])
def test_hidden_states_do_not_spoil_a_chunker_without_dev_data(corpora, options):
    sentences = nlpstruct.read(corpora / "conll2000" / "train.txt")

    def f1(states):
        flags = {"trainer": "pomen", "hidden": states, "features": "spelling", "keep": "tagging", **options}
        nlp = nlpstruct.train("chunking", sentences[:300], **flags)
        return nlpstruct.evaluate(nlp, sentences[-400:], keep="tagging").scores["chunking"]["f1"]

    assert f1(2) > f1(1) - 1.5
