"""Roles on the constituents of a given tree, and the files that hold such trees."""

import json
import random

import pytest

import nlpstruct
from nlpstruct import InputError, UsageError
from nlpstruct.options import TaskOptions
from nlpstruct.task import Run, task_class

# "Crews closed the road and opened a detour in May ."
COORDINATED = """\
Crews NNS (S(NP*) - (A0*)
closed VBD (VP(VP* - *
the DT (NP* - *
road NN *)) - *
and CC * - *
opened VBD (VP* open (V*)
a DT (NP* - (A1*
detour NN *) - *)
in IN (PP* - (AM-TMP*
May NNP (NP*)))) - *)
. . *) - *
"""


def props(count, seed=0):
    """CoNLL-2005's layout, in which only the tree says whether the PP belongs to the verb."""
    chance, blocks = random.Random(seed), []
    for _ in range(count):
        if chance.random() < 0.5:
            rest = ["cakes * NNS * * (NP*) - - (A1*)", "at * IN * * (PP* - - (AM-LOC*"]
            rest.append("home * NN * *) (NP*)))) - - *)")
        else:
            rest = ["cakes * NNS * * (NP(NP*) - - (A1*", "at * IN * * (PP* - - *"]
            rest.append("home * NN * *) (NP*))))) - - *)")
        rows = ["Kim (PER*) NNP (NP*) (S* (S(NP*) - - (A0*)", "sold * VBD (VP*) * (VP* 01 sell (V*)", *rest]
        blocks.append("\n".join(rows) + "\n")
    return "\n".join(blocks)


def written(path, text):
    path.write_text(text, "utf-8")
    return path


def candidates(sentence):
    srl = task_class("srl")
    step = srl(srl.build_state([sentence], TaskOptions({"candidates": "constituents"}))).main_step
    step.erase(sentence)
    spans = step.build_problem([sentence], Run()).notes
    return [" ".join(sentence.words[start:end]) for start, end in zip(spans.starts, spans.ends, strict=True)]


def test_pruning_keeps_sisters_and_the_children_of_pps_but_no_conjunct(tmp_path):
    [sentence] = nlpstruct.read(written(tmp_path / "a.props", COORDINATED))
    assert sentence.constituency[:2] == [("NNS", "(S(NP*)"), ("VBD", "(VP(VP*")]
    assert candidates(sentence) == ["Crews", "and", "a detour", "in", "in May", "May"]


@pytest.mark.slow
def test_the_commands_take_their_candidates_from_the_tree(cli, tmp_path):
    train, test = written(tmp_path / "train.props", props(30)), written(tmp_path / "test.props", props(10, 1))
    model, flags = tmp_path / "model", ("--candidates", "constituents", "--train", train)
    assert cli("train", "srl", *flags, "-o", model).status == 0
    scores = json.loads(cli("evaluate", test, "-m", model, "--gold-predicates", "--json").out)["srl"]
    assert (scores["f1"], scores["ceiling"]) == (100, 100)
    assert "phrase-structure trees with their tags" in scores["conditions"]["given"]
    grid = "--methods", "ibt", "--sizes", "all", "--seeds", 1, "--jobs", 1
    compared = cli("compare", "srl", *flags, "--test", test, *grid, "-o", tmp_path / "results")
    assert "trees with their tags: given by the corpus" in compared.out and "100.00" in compared.out
    assert cli("tag", test, "-m", model, "--jobs", 2).out.count("B-ARGM-LOC") == props(10, 1).count("(AM-LOC")
    refused = cli("tag", "-m", model, stdin=b"Kim sold cakes.")
    assert refused.status == 1 and "needs each sentence's phrase-structure tree" in refused.err
    assert "phrase-structure trees with their tags: given" in cli("info", model).out


def test_an_argument_that_is_no_constituent_is_learned_from_and_counts_as_missed(tmp_path):
    text = COORDINATED.replace("(A1*\n", "*\n").replace("NN *) - *)", "NN *) - (A1*)")
    sentences = nlpstruct.read(written(tmp_path / "a.props", text))
    sentences[0].frames[0].arguments[0].end = 2
    nlp = nlpstruct.train("srl", sentences, candidates="constituents", epochs=1)
    assert nlpstruct.evaluate(nlp, sentences, keep="predicates").scores["srl"]["ceiling"] == pytest.approx(
        100 / 3
    )


def test_missing_and_broken_trees_are_named_before_training(toy, tmp_path):
    with pytest.raises(InputError, match="phrase-structure tree"):
        nlpstruct.train("srl", toy(3), candidates="constituents")
    sound = nlpstruct.read(written(tmp_path / "sound.props", COORDINATED))
    with pytest.raises(InputError, match="phrase-structure tree"):
        nlpstruct.train("srl", sound, toy(3), candidates="constituents", checkpoint=tmp_path / "checkpoint")
    assert not (tmp_path / "checkpoint").exists()
    broken = nlpstruct.read(written(tmp_path / "a.props", COORDINATED.replace(". . *)", ". . *")))
    with pytest.raises(InputError, match=r"a.props:1: the bracket \(S is never closed"):
        nlpstruct.train("srl", broken, candidates="constituents")
    with pytest.raises(UsageError, match="unknown candidates"):
        nlpstruct.train("srl", toy(3), candidates="chunks")


def test_conll_2012_keeps_the_tree_and_other_formats_report_its_loss(cli, tmp_path):
    source = written(tmp_path / "a.props", COORDINATED)
    assert "constituent trees" not in cli("convert", source, "-o", tmp_path / "a.conll2012").err
    assert nlpstruct.read(tmp_path / "a.conll2012")[0].constituency == nlpstruct.read(source)[0].constituency
    assert "constituent trees" in cli("convert", source, "--to", "jsonl").err


def test_each_file_gets_its_own_words(cli, tmp_path):
    (tmp_path / "more").mkdir()
    files = [written(tmp_path / name, "- (A0*)\nsleep (V*)\n") for name in ("a.props", "more/b.props")]
    words = [written(tmp_path / name, f"{name}\nslept\n") for name in ("Kim", "Lee")]
    assert [sentence.text for sentence in nlpstruct.read(files, words=words)] == ["Kim slept", "Lee slept"]
    flags = "--words", words[0], "--words", words[1]
    for command in ("convert", "tag"):
        lines = cli(command, files[0], tmp_path / "more", *flags, "--to", "jsonl").out.splitlines()
        assert [json.loads(line)["text"] for line in lines] == ["Kim slept", "Lee slept"]
    # The dev file is read first, and has another length.
    dev = written(tmp_path / "dev.props", "- (A0*\n- *)\nsleep (V*)\n")
    flags = "--words", words[0], "--dev", dev, "--words", written(tmp_path / "dev.words", "The\ncat\nslept\n")
    assert cli("train", "srl", "--train", files[0], *flags, "-o", tmp_path / "model").status == 0
    refused = cli("convert", files[0], "--words", words[0], "--words", words[1])
    assert refused.status == 2 and "there are 2 files of words; give one, or one for each" in refused.err
