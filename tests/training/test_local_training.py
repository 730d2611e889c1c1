"""Local training, and evaluation without inference, never call a decoder."""

import json

import pytest

import nlpstruct
from nlpstruct.structures import Constrained, SpanSet

pytestmark = pytest.mark.slow


@pytest.fixture
def train_and_evaluate(cli, toy, tmp_path):
    for split, count in (("train", 30), ("dev", 8)):
        nlpstruct.write(toy(count, seed=count), tmp_path / f"{split}.conllu")

    def run(task, *flags, keep=()):
        data = "--train", tmp_path / "train.conllu", "--dev", tmp_path / "dev.conllu", "--folds", 2
        trained = cli("train", task, *data, "--epochs", 2, *flags, *keep, "-o", tmp_path / "model")
        assert trained.status == 0, trained.err
        options = "-m", tmp_path / "model", "--tasks", task, "--no-inference", "--json"
        return json.loads(cli("evaluate", tmp_path / "dev.conllu", *options, *keep).out)[task]

    return run


@pytest.mark.parametrize("scores", ["perceptron", "softmax"])
@pytest.mark.parametrize(
    ("task", "metric", "flags", "keep"),
    [
        ("tagging", "upos", [], []),
        ("chunking", "f1", [], []),
        ("parsing", "las", [], []),
        ("parsing", "las", ["--order", 1], []),
        ("srl", "f1", [], ["--keep", "parsing"]),
    ],
)
def test_no_decoder_is_called(train_and_evaluate, forbid_decoders, scores, task, metric, flags, keep):
    forbid_decoders()
    assert train_and_evaluate(task, "--trainer", "local", "--scores", scores, *flags, keep=keep)[metric] > 80


def test_roles_on_predicted_trees_call_only_the_parsers_decoder(train_and_evaluate, forbid_decoders):
    forbid_decoders(Constrained, SpanSet)
    assert train_and_evaluate("srl", "--trainer", "local")["f1"] > 80


def test_the_guard_catches_another_trainer(toy, forbid_decoders):
    forbid_decoders()
    with pytest.raises(AssertionError, match="decoder of Chain"):
        nlpstruct.train("tagging", toy(5), trainer="ibt")
