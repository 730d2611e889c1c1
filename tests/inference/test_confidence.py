"""Confidences and k-best lists, as users get them."""

import json

import numpy as np
import pytest

import nlpstruct
from nlpstruct import Frame, Sentence, Span
from nlpstruct.metrics.confidence import calibration_error, precision_curve
from nlpstruct.scoring.probabilities import Curve
from nlpstruct.task import Run, task_class

TEXT = "The clerk said that Kim saw the man with a telescope on Friday."


def decisions(sentence):
    spans = [*sentence.chunks, *sentence.frames, *(a for frame in sentence.frames for a in frame.arguments)]
    return [token.confidence for token in sentence.tokens] + [span.confidence for span in spans]


def test_every_decision_gets_a_probability_and_none_changes(either):
    (plain,), (rated,) = either(TEXT), nlpstruct.Pipeline(either.model, confidence=True)(TEXT)
    assert set(decisions(plain)) == {None}
    assert all(0 < confidence < 1 for confidence in decisions(rated))
    assert (rated.heads, rated.deprels, rated.chunks, rated.frames) == (
        plain.heads,
        plain.deprels,
        plain.chunks,
        plain.frames,
    )
    assert rated.confidences[0] > 0.9 > rated.confidences[rated.words.index("telescope")]
    assert set(decisions(next(either.annotate([rated])))) == {None}


def test_what_is_given_is_certain(either):
    (sentence,), rating = either(TEXT), nlpstruct.Pipeline(either.model, confidence=True)
    assert set(decisions(next(rating.annotate([sentence], "chunking,parsing,srl")))) == {1}
    sentence.heads[10] = sentence.deprels[12] = None
    found = next(rating.annotate([sentence], "parsing"))
    assert [i for i, confidence in enumerate(found.confidences) if confidence < 1] == [10, 12]


def test_asking_tasks_without_confidences_for_them_gives_a_warning(caplog):
    nlpstruct.load(tasks="tagging", confidence=True)
    assert "none of the tasks gives confidences: tagging" in caplog.text


def test_a_curve_recovers_a_known_distortion():
    random = np.random.default_rng(0)
    chances = random.random(20_000)
    true = chances**2 / (chances**2 + (1 - chances) ** 0.5 * np.exp(0.5))
    right = random.random(len(true)) < true
    curve = Curve.fit(chances, right)
    assert curve == pytest.approx((2, 0.5, -0.5), abs=0.15)
    before, after = (calibration_error(list(zip(p, right, strict=True))) for p in (chances, curve(chances)))
    assert after < 0.01 < 0.1 < before


def test_the_measures_by_hand():
    judged = [(0.95, True), (0.91, False), (0.25, False), (0.5, True)]
    assert calibration_error(judged) == pytest.approx((0.86 + 0.25 + 0.5) / 4)
    assert precision_curve(judged) == pytest.approx([100, 50, 200 / 3, 50])


def test_calibration_learns_how_noisy_the_data_is(cli, toy, tmp_path):
    """A third of the held-out subjects have another label, and no feature can tell which."""
    train, dev = toy(60), toy(150, seed=1)
    for sentence in dev[::3]:
        sentence.chunks[0].label = "OTHER"
    nlpstruct.train(["chunking"], train, epochs=3).save(tmp_path / "a.model")
    nlpstruct.write(dev, tmp_path / "dev.conllu")
    assert "not calibrated" in cli("tag", "-m", tmp_path / "a.model", "--confidence", stdin=b"Hi").err
    assert (
        cli(
            "calibrate", tmp_path / "dev.conllu", "-m", tmp_path / "a.model", "-o", tmp_path / "b.model"
        ).status
        == 0
    )
    errors = [
        json.loads(
            cli("evaluate", tmp_path / "dev.conllu", "-m", tmp_path / name, "--confidence", "--json").out
        )["chunking"]["confidence"]["chunks"]["calibration_error"]
        for name in ("a.model", "b.model")
    ]
    assert errors[1] < 0.04 < errors[0]


@pytest.mark.parametrize(("order", "count"), [(1, 4**3), (2, 30)])
def test_the_k_best_trees_are_all_the_trees_in_order(toy, order, count):
    """Four words have 64 trees, of which 30 are projective."""
    nlp = nlpstruct.train(["parsing"], toy(8), order=order, epochs=1, keep=["tagging"])
    found = list(nlp.k_best(Sentence(["The", "baker", "lifted", "it"]), 100, "parsing"))
    assert [sentence.rank for sentence in found] == list(range(1, count + 1))
    assert len({tuple(sentence.heads) for sentence in found}) == count
    assert [s.score for s in found] == sorted((s.score for s in found), reverse=True)
    predictor = nlp.model.task("parsing").main_predictor
    for sentence in found if order == 1 else ():
        problem = predictor.build_problem([sentence], Run())
        assert sentence.score == pytest.approx(
            predictor.calibration.inverse_temperature
            * predictor.scorer.score(problem)[problem.compatible].sum(),
            abs=1e-3,
        )


@pytest.mark.parametrize("task", ["tagging", "chunking", "parsing", "srl"])
def test_the_k_best_are_distinct_and_legal_and_start_with_the_best(cli, tmp_path, task):
    def tagged(*flags):
        assert (
            cli("tag", "--tasks", task, *flags, "-o", tmp_path / "out.conllu", stdin=TEXT.encode()).status
            == 0
        )
        return nlpstruct.read(tmp_path / "out.conllu")

    def content(s):
        return repr((s.upos, s.xpos, s.heads, s.deprels, s.chunks, s.frames))

    found = tagged("--k-best", 6)
    assert [s.rank for s in found] == [1, 2, 3, 4, 5, 6] and len(set(map(content, found))) == 6
    assert content(found[0]) == content(tagged()[0]) and found[0].score > found[-1].score
    assert not any(any(task_class(task).violations(s)) for s in found)


def test_the_k_best_obey_the_rules_and_what_is_kept(either):
    given = Sentence(["Kim", "gave", "Lee", "a", "book"])
    given.partial_chunks = [None, "S-VP", None, None, None]
    strict = nlpstruct.Pipeline(either.model, ["chunking"], constraints={"chunking": {"at_most": {"NP": 2}}})
    found = list(strict.k_best(given, 10, keep=["chunking"]))
    assert len({repr(s.chunks) for s in found}) == 10
    assert all([c.label for c in s.chunks].count("NP") <= 2 and "<VP 1:2" in repr(s.chunks) for s in found)


def test_the_k_best_skip_answers_that_read_alike_or_cannot_be_finished(nlp):
    foreign = Sentence(["Kim", "left"])
    foreign.upos, foreign.xpos = ["PROPN", "VERB"], ["NP", "VVD"]
    assert len(list(nlp.k_best(foreign, 3, "tagging", "tagging"))) == 1
    s = Sentence(["the", "man", "who", "left"])
    s.frames, s.partial_roles = [Frame(s, 3, (3,), None, [Span(s, 2, 3, "R-ARG0")])], True
    found = list(nlp.k_best(s, 12, keep="srl"))
    assert len({tuple(one.heads) for one in found}) == 12
    assert all({"ARG0", "R-ARG0"} <= {a.label for a in one.frames[-1].arguments} for one in found)
