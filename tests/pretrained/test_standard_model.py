import subprocess
import sys

import pytest

import nlpstruct
from nlpstruct import Sentence
from nlpstruct.scoring.encoder.layers import BiLSTM


def roles(nlp, text):
    [frame] = nlp(text).sentences[0].frames
    return frame.roleset, {argument.label: argument.text.lower() for argument in frame.arguments}


def test_it_is_the_default_and_needs_no_extra():
    blocked = "import sys; sys.modules.update(dict.fromkeys(['torch', 'onnxruntime', 'tokenizers']))"
    code = "import nlpstruct; nlp = nlpstruct.load(); print(nlp.model.name, len(nlp('Kim left.').sentences))"
    assert (
        subprocess.check_output([sys.executable, "-c", f"{blocked}; {code}"], text=True) == "en-standard 1\n"
    )


@pytest.mark.parametrize(
    "text", ["The dog bit the man.", "the dog bit the man", "THE DOG BIT THE MAN", "The Dog Bit the Man"]
)
def test_case_and_a_missing_stop_do_not_change_the_roles(nlp, text):
    assert roles(nlp, text) == ("bite.01", {"ARG0": "the dog", "ARG1": "the man"})


@pytest.mark.parametrize(
    ("upos", "xpos", "root"),
    [
        ("NOUN VERB ADP DET NOUN PUNCT", "NN VBZ IN DT NN .", 1),
        ("NOUN NOUN VERB DET NOUN PUNCT", "NN NNS VBP DT NN .", 2),
    ],
)
def test_given_tags_steer_the_tree(nlp, upos, xpos, root):
    given = Sentence(["Fruit", "flies", "like", "a", "banana", "."])
    given.upos, given.xpos = upos.split(), xpos.split()
    [sentence] = nlp.annotate([given], keep="tagging")
    assert sentence.heads.index(-1) == root


def test_gold_tags_give_better_trees(nlp, corpora):
    gold = nlpstruct.read(corpora / "ud-english-ewt" / "en_ewt-ud-dev.conllu")
    predicted, given = (
        nlpstruct.evaluate(nlp, gold, tasks=["parsing"], keep=keep).scores["parsing"]["las"]
        for keep in ([], ["tagging"])
    )
    assert given > predicted + 0.5


def test_one_pass_of_each_layer_serves_every_task(monkeypatch):
    passes, run = [], BiLSTM.__call__
    monkeypatch.setattr(
        BiLSTM, "__call__", lambda layer, *inputs: passes.append(layer) or run(layer, *inputs)
    )
    assert nlpstruct.load(confidence=True)("Kim sold the farm. Lee bought it.").sentences[1].frames
    assert len(passes) == len(set(passes)) == 3
