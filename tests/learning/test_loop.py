import numpy as np
import pytest

from nlpstruct import Sentence, UsageError
from nlpstruct.learning import Settings, fit
from nlpstruct.scoring import Block, Items, LinearScorer, Problem, word_table
from nlpstruct.structures import AtMostOne, Chain, Constrained, Rules

BLOCKS = {"labels": Block({"all": ["here.word"]}, 2, 16), "transitions": Block({"all": ["bias"]}, 4, 1)}
UNTRAINED = LinearScorer(BLOCKS)
DATA = [("ab", [0, 1]), ("bba", [0, 1, 0]), ("ca", [1, 0]), ("cb", [1, 0]), ("abc", [0, 0, 1])]


def build_problem(word, labels=None, rules=None):
    table = word_table([Sentence(list(word))])
    structure = Chain(table.offsets, 2)
    items = {"labels": Items.of(table, {"here": np.arange(len(word))}), "transitions": Items.single(table)}
    problem = Problem(Constrained(structure, Rules(rules)) if rules else structure, items)
    if labels:
        problem.compatible = np.ones(structure.size, bool)
        structure.view(problem.compatible, "labels")[:] = np.eye(2)[labels]
    return problem


def letter_weights(scorer):
    return scorer.score(build_problem("abc"))[:6].reshape(3, 2)


def test_local_training_is_the_averaged_multiclass_perceptron():
    weights, history, rng = np.zeros((3, 2)), [], np.random.default_rng(3)
    for _ in range(4):
        for word, labels in (DATA[i] for i in rng.permutation(len(DATA))):
            rows = ["abc".index(letter) for letter in word]
            for row, label, guess in zip(rows, labels, weights[rows].argmax(1), strict=True):
                weights[row, label] += 1
                weights[row, guess] -= 1
            history.append(weights.copy())
    scorer = fit(
        UNTRAINED, [build_problem(*example) for example in DATA], Settings("local", epochs=4, seed=3)
    ).scorer
    assert letter_weights(scorer) == pytest.approx(np.mean(history, 0), abs=1e-5)
    assert not scorer.score(build_problem("a"))[2:].any()


def test_local_training_never_decodes(monkeypatch):
    monkeypatch.setattr(Chain, "decode", None)
    assert letter_weights(fit(UNTRAINED, [build_problem(*e) for e in DATA], Settings("local")).scorer).any()


def test_inference_based_training_learns_what_no_local_decision_can():
    data = [("abbb", [0, 1, 0, 1]), ("cbbb", [1, 0, 1, 0])]
    for trainer, learns in (("ibt", True), ("local", False)):
        scorer = fit(
            UNTRAINED, [build_problem(*example) for example in data], Settings(trainer, epochs=20)
        ).scorer
        problems = [build_problem(word) for word, _ in data]
        found = [p.structure.labels(p.structure.best(scorer.score(p)), "labels").tolist() for p in problems]
        assert (found == [labels for _, labels in data]) == learns


def test_a_margin_keeps_learning_after_the_errors_end():
    plain, wide = (
        fit(UNTRAINED, [build_problem("a", [0])], Settings(epochs=50, margin=m)).scorer for m in (0, 4)
    )
    assert not plain.weights.any()
    assert np.subtract(*letter_weights(wide)[0]) > 3.9


def test_annotation_that_breaks_the_constraints_is_counted():
    problems = [build_problem("ab", labels, [AtMostOne(1)]) for labels in ([1, 1], [0, 1])]
    gold = problems[0].compatible.copy()
    assert fit(UNTRAINED, problems, Settings()).unreachable == 1
    assert np.array_equal(problems[0].compatible, gold)


def test_early_stopping_returns_the_best_epoch():
    scores, seen = iter([1.0, 5.0, 4.0, 3.0, 9.0]), []

    def measure(scorer):
        seen.append(scorer)
        return next(scores)

    outcome = fit(UNTRAINED, [build_problem(*example) for example in DATA], Settings(patience=2), measure)
    assert (outcome.epochs, outcome.dev_score, len(seen)) == (2, 5.0, 4)
    assert np.array_equal(outcome.scorer.weights, seen[1].weights)
    assert not np.array_equal(outcome.scorer.weights, seen[-1].weights)


@pytest.mark.parametrize("wrong", [{"trainer": "magic"}, {"epochs": 0}, {"margin": -1}, {"seed": -1}])
def test_bad_settings_are_refused(wrong):
    with pytest.raises(UsageError):
        Settings(**wrong)
