import json
import pickle
import sys
from itertools import combinations
from pathlib import Path

import pytest
import spacy

import nlpstruct
from nlpstruct import ModelError, Sentence, Span
from nlpstruct.scoring.encoder.pretrained import PretrainedEncoder

STORY = (Path(__file__).parents[2] / "examples" / "story.txt").read_text("utf-8")


def analysis(sentence):
    return sentence.xpos, sentence.feats, sentence.heads, sentence.deprels, sentence.chunks, sentence.frames


def is_legal(nlp, sentence):
    return not any(any(nlp.model.task(name).violations(sentence)) for name in nlp.tasks)


def test_the_card_gives_the_encoders_licence(accurate):
    assert "Apache" in accurate.model.card.read_text(encoding="utf-8")


def test_one_pass_serves_every_layer_and_option(monkeypatch):
    passes, encode = [], PretrainedEncoder.encode
    monkeypatch.setattr(
        PretrainedEncoder, "encode", lambda self, new: passes.append(new) or encode(self, new)
    )
    rules = {"srl": {"at_most": {"ARG0|ARG1": 1}}}
    nlp = nlpstruct.load("en-accurate", confidence=True, joint=True, constraints=rules)
    sentences = nlp(STORY).sentences
    assert len(list(nlp.k_best(sentences, 2))) == 2 * len(sentences)
    assert passes == [[tuple(sentence.words) for sentence in sentences]]


def test_a_sentence_of_many_windows_is_analysed_to_its_end(accurate):
    clause = ["the", "baker", "sold", "a", "cake", ",", "and"]
    [sentence] = accurate([*clause * 100, "Lee", "slept", "."]).sentences
    assert is_legal(accurate, sentence)
    assert sentence.upos == ["DET", "NOUN", "VERB", "DET", "NOUN", "PUNCT", "CCONJ"] * 100 + [
        "PROPN",
        "VERB",
        "PUNCT",
    ]
    assert sentence.frames[-1].roleset == "sleep.01"


@pytest.mark.parametrize("missing", ["onnxruntime", "tokenizers"])
def test_without_the_extra_the_error_gives_the_command(cli, monkeypatch, missing):
    monkeypatch.setitem(sys.modules, missing, None)
    result = cli("tag", "-m", "en-accurate", stdin=b"Kim left.")
    assert (result.status, result.out) == (1, "")
    assert 'pip install "nlpstruct[accurate]"' in result.err
    assert "encoder" in json.loads(cli("info", "en-accurate", "--json").out)["tasks"]["srl"]["conditions"]
    with pytest.raises(ModelError, match=missing):
        nlpstruct.load("en-accurate")


def test_the_spacy_component_agrees_and_survives_pickling(accurate):
    nlp = spacy.blank("en")
    nlp.add_pipe("nlpstruct", config={"model": "en-accurate"})
    text = "The clerk who sold Lee a van has left."
    [sentence] = accurate(text).sentences
    for doc in (nlp(text), pickle.loads(pickle.dumps(nlp))(text)):
        assert [-1 if token.head == token else token.head.i for token in doc] == sentence.heads
        assert [frame.roleset for frame in doc._.frames] == [frame.roleset for frame in sentence.frames]


def test_it_can_be_the_base_of_a_linear_model_but_not_its_start(accurate, toy, tmp_path):
    roles = toy(30)
    for sentence in roles:
        accurate.model.task("parsing").erase(sentence, accurate.run())
    nlpstruct.train("srl", roles, base="en-accurate", epochs=3).save(tmp_path / "model")
    [sentence] = nlpstruct.load(tmp_path / "model")("The pilot painted a boat.").sentences
    assert sentence.heads == accurate(sentence.words).sentences[0].heads
    assert [argument.label for argument in sentence.frames[0].arguments] == ["ARG0", "ARG1"]


def test_the_arguments_have_the_highest_expected_gain_of_all_legal_sets(accurate):
    [sentence] = accurate(["Kim", "left", "it", "there"], predicates=[1]).sentences
    predictor, bare = accurate.model.task("srl").main_predictor, sentence.copy()
    step, inverse_temperature = predictor.step, predictor.calibration.decoding_inverse_temperature
    step.erase(bare)
    problem = predictor.build_problem([bare], accurate.run())
    marginals = problem.structure.marginals(inverse_temperature * predictor.scorer.score(problem))[1]
    marginals, spans = problem.structure.view(marginals, "labels"), problem.notes
    likely = [
        (
            marginals[row, label] + 0.15 * (1 - marginals[row, 0] - marginals[row, label]) - 0.4,
            Span(sentence, spans.starts[row], spans.ends[row], step.columns[label][0]),
        )
        for row, label in zip(*(marginals > 0.1).nonzero(), strict=True)
        if label
    ]
    gains = {}
    for chosen in (some for size in range(len(likely) + 1) for some in combinations(likely, size)):
        bare.frames[0].arguments = sorted((span for _, span in chosen), key=lambda span: span.start)
        if is_legal(accurate, bare):
            gains[tuple(bare.frames[0].arguments)] = sum(gain for gain, _ in chosen)
    assert tuple(sentence.frames[0].arguments) == max(gains, key=gains.get)
    [best] = accurate.k_best([sentence], 1, "srl")
    assert best.score == pytest.approx(max(gains.values()), abs=1e-4)


def test_given_heads_may_cross(accurate):
    given = Sentence(["A", "man", "came", "who", "sang"])
    given.heads = [None, 2, -1, None, 1]
    [sentence] = accurate.annotate([given], "parsing")
    assert sentence.heads == [1, 2, -1, 4, 1]


def test_calibrating_again_changes_no_answer(accurate, toy, cli, tmp_path):
    noisy = toy(20)
    for sentence in noisy:
        sentence.frames[0].arguments[0].label = "ARG2"
    nlpstruct.write(noisy, tmp_path / "dev.conllu")
    assert cli("calibrate", tmp_path / "dev.conllu", "-m", "en-accurate", "-o", tmp_path / "new").status == 0
    new = nlpstruct.load(tmp_path / "new")
    before, after = (nlp.model.task("srl").main_predictor.calibration for nlp in (accurate, new))
    assert after.inverse_temperature < 0.8 * before.inverse_temperature
    assert list(map(analysis, new(STORY).sentences)) == list(map(analysis, accurate(STORY).sentences))
