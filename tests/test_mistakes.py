"""Slips in Python and on the command line get the right result or a clear error."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import nlpstruct
from nlpstruct import Sentence, Span
from nlpstruct.errors import InputError, UsageError
from nlpstruct.predictor import Predictor


def test_wrong_types_are_named():
    with pytest.raises(UsageError, match="not by None"):
        nlpstruct.load(None)
    with pytest.raises(TypeError, match="a list of words"):
        Sentence("Ann rows")


def test_numpy_heads_and_spaces_around_labels(nlp, tmp_path):
    sentence = Sentence(["Ann", "rows"])
    sentence.heads, sentence.deprels = np.array([1, -1]), [" nsubj", "root "]
    sentence.chunks = [Span(sentence, 0, 1, "NP ")]
    (found,) = nlp.annotate(sentence, keep="parsing,chunking")
    nlpstruct.write(sentence, tmp_path / "a.jsonl")
    for result in (found, *nlpstruct.read(tmp_path / "a.jsonl")):
        assert (result.heads, result.deprels, result.chunks[0].label) == ([1, -1], ["nsubj", "root"], "NP")
    assert sentence.deprels[0] == " nsubj"


def test_a_lone_surrogate_is_tagged_but_not_written(nlp, tmp_path):
    document = nlp("Ann \ud83d rows.")
    assert document.sentences[0].words[1] == "\ud83d"
    with pytest.raises(InputError, match=r"surrogate.*Ann"):
        nlpstruct.write(document, tmp_path / "a.conllu")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def corpus(toy, tmp_path):
    nlpstruct.write(toy(5), tmp_path / "a.conllu")
    return tmp_path / "a.conllu"


@pytest.mark.parametrize(
    "options", ["--margin 1e308", "--trainer crf --c 1e-300", "--trainer maxendnet --lambda 1e-40"]
)
def test_extreme_settings_are_usage_errors(cli, corpus, tmp_path, options):
    status, _, err = cli("train", "tagging", "--train", corpus, "-o", tmp_path / "m", *options.split())
    assert status == 2 and "the weights overflow" in err


def test_an_empty_dev_file_gets_a_warning(cli, corpus, tmp_path):
    (dev := tmp_path / "dev.conllu").touch()
    status, _, err = cli("train", "tagging", "--train", corpus, "--dev", dev, "-o", tmp_path / "m")
    assert status == 0 and "dev.conllu: the dev data is empty" in err


def test_a_pipeline_with_rules_can_be_pickled():
    nlp = nlpstruct.load(tasks="chunking", constraints={"chunking": {"at_most": {"NP": 1}}})
    (sentence,) = pickle.loads(pickle.dumps(nlp))("Ann gave Bo an oar.")
    assert [chunk.label for chunk in sentence.chunks].count("NP") == 1


def test_a_report_survives_an_output_that_is_not_utf8(toy, tmp_path):
    sentences = toy(3)
    sentences[0].chunks[0].label = "名詞"
    nlpstruct.write(sentences, path := tmp_path / "a.jsonl")
    command = [sys.executable, "-m", "nlpstruct", "score", "chunking", path, path, "--details"]
    result = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert result.returncode == 0 and b"\\u540d\\u8a5e" in result.stdout


def test_blas_has_one_thread_only_during_a_call(accurate, monkeypatch):
    def threads():
        return min(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    during, score = set(), Predictor.masked_scores

    def watched(self, *arguments):
        during.add(threads())
        return score(self, *arguments)

    monkeypatch.setattr(Predictor, "masked_scores", watched)
    with threadpool_limits(2, "blas"):
        accurate(["Ann", "rows"])
        next(accurate.k_best(Sentence(["Ann", "rows"]), 2))
        assert (during, threads()) == ({1}, 2)
