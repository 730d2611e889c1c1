"""A tag set too large for one chain."""

import random

import pytest

import nlpstruct
from nlpstruct import Sentence

CASES, CLASSES = "abcdefghijklmn", "opqrstuvwxyz"


def corpus(count, seed):
    """Each noun ends in the letters of its class and its case, which together are its XPOS."""
    rng, sentences = random.Random(seed), []
    for _ in range(count):
        endings = [(rng.choice(CLASSES), rng.choice(CASES)) for _ in range(4)]
        sentence = Sentence([*(rng.choice(["lup", "ros", "mar"]) + "".join(pair) for pair in endings), "est"])
        sentence.upos = [*["NOUN"] * 4, "VERB"]
        sentence.xpos = [*(f"N|class={kind}|case={case}" for kind, case in endings), "V"]
        sentences.append(sentence)
    return sentences


@pytest.fixture(scope="module")
def tagger():
    return nlpstruct.train("tagging", corpus(400, 0), epochs=4)


def test_the_chain_has_only_the_upos_and_the_xpos_follows(tagger):
    task = tagger.model.task("tagging")
    assert len(task.labels()["xpos"]) > 150 and task.main_step.widths()["labels"] == 2
    assert nlpstruct.evaluate(tagger, corpus(50, 1)).scores["tagging"]["xpos"] > 95


def test_a_given_xpos_stands_and_decides_the_upos(tagger):
    sentence = Sentence(["lupoa", "lupoa", "lupoa"])
    sentence.xpos = ["V", "unheard-of", None]
    (tagged,) = tagger.annotate([sentence], keep=["tagging"])
    assert tagged.xpos == ["V", "unheard-of", "N|class=o|case=a"] and tagged.upos[0] == "VERB"


def test_further_training_on_few_tags_keeps_the_factored_model(tagger, tmp_path):
    tagger.save(tmp_path / "old.model")
    further = nlpstruct.train("tagging", corpus(5, 2), init=tmp_path / "old.model", epochs=1)
    assert nlpstruct.evaluate(further, corpus(50, 1)).scores["tagging"]["xpos"] > 95
