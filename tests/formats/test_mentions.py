"""Names, chains and referents in files."""

import subprocess
import sys
from pathlib import Path

import pytest

import nlpstruct
from nlpstruct import InputError, Mention, Referent, Sentence

GUM_LAYOUT = """\
# newdoc id = one
# global.Entity = GRP-etype-infstat-link
# sent_id = 1
# text = Her boat sank
1\tHer\ther\tPRON\t_\t_\t2\tnmod:poss\t_\tEntity=(1-object-new-sgl(2-person-new-ana)
2\tboat\tboat\tNOUN\t_\t_\t3\tnsubj\t_\tBridge=2<1|Entity=1)
3\tsank\tsink\tVERB\t_\t_\t0\troot\t_\t_

"""
ONTONOTES = """\
#begin document (one); part 000
one 0 0 Ola NNP (TOP(S(NP* - - - - (PERSON* (3
one 0 1 Berg NNP *) - - - - *) 3)
one 0 2 lost VBD (VP* - - - - * -
one 0 3 her PRP$ (NP* - - - - * (3)|(4
one 0 4 Volvo NNP *)))) - - - - (PRODUCT) 4)

#end document
"""


def chains(sentences):
    return [[(m.text, m.chain) for m in s.mentions] if s.mentions is not None else None for s in sentences]


@pytest.fixture
def annotated(stories):
    sentences = stories(3)
    first = sentences[0]
    first.mentions.insert(1, Mention(first, 1, 2, "a (kind)-of|thing", 0.5, 1, chain=9))
    first.mentions[1].referent = Referent("Ola, (Berg)-5% | x=y", 0, 8)
    return sentences


@pytest.mark.parametrize("ending", ["conllu", "jsonl", "spacy", "conll2012"])
def test_a_round_trip(annotated, ending, tmp_path):
    nlpstruct.write(annotated, tmp_path / f"a.{ending}")
    read = nlpstruct.read(tmp_path / f"a.{ending}")
    assert chains(read) == chains(annotated)
    assert [s.spans["entities"] for s in read] == [s.spans["entities"] for s in annotated]
    assert [s.new_document for s in read] == [s.new_document for s in annotated]
    if ending != "conll2012":
        odd = read[0].mentions[1]
        assert (odd.label, odd.confidence, odd.referent) == (
            "a (kind)-of|thing",
            0.5,
            ("Ola, (Berg)-5% | x=y", 0, 8),
        )


@pytest.mark.parametrize("ending", ["conllu", "jsonl"])
def test_unknown_and_partial_mentions_are_not_empty_ones(annotated, ending, tmp_path):
    annotated[1].mentions, annotated[2].mentions, annotated[3].partial_mentions = None, [], True
    nlpstruct.write(annotated, tmp_path / f"a.{ending}")
    read = nlpstruct.read(tmp_path / f"a.{ending}")
    assert chains(read) == chains(annotated)
    assert [s.partial_mentions for s in read[:5]] == [False, False, False, True, False]


def test_another_layout_of_corefud_is_read_and_kept(cli, tmp_path):
    path = tmp_path / "gum.conllu"
    path.write_text(GUM_LAYOUT, "utf-8")
    [sentence] = nlpstruct.read(path)
    assert [(m.text, m.chain, m.label) for m in sentence.mentions] == [
        ("Her boat", 1, "object"),
        ("Her", 2, "person"),
    ]
    assert cli("convert", path, "--to", "conllu").out == GUM_LAYOUT


def test_the_columns_of_ontonotes(tmp_path):
    (tmp_path / "a.conll2012").write_text(ONTONOTES, "utf-8")
    [sentence] = nlpstruct.read(tmp_path / "a.conll2012")
    assert chains([sentence]) == [[("Ola Berg", 3), ("her Volvo", 4), ("her", 3)]]
    assert [(s.text, s.label) for s in sentence.spans["entities"]] == [
        ("Ola Berg", "PERSON"),
        ("Volvo", "PRODUCT"),
    ]


def test_a_posts_own_mentions_are_metadata(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"tokens": ["Hi"], "mentions": [{"user": "kim"}]}\n', "utf-8")
    [sentence] = nlpstruct.read(tmp_path / "a.jsonl")
    assert (sentence.mentions, sentence.meta) == (None, {"mentions": [{"user": "kim"}]})


def test_a_mention_outside_its_sentence_is_refused(tmp_path):
    sentence = Sentence(["Hi"])
    sentence.mentions = [Mention(sentence, 0, 2, chain=1)]
    with pytest.raises(InputError, match="outside"):
        nlpstruct.write([sentence], tmp_path / "a.conllu")


@pytest.mark.slow
def test_the_output_passes_the_validator_of_corefud(cli, story_model, stories, tmp_path):
    nlpstruct.write(stories(3), tmp_path / "in.conllu")
    cli("tag", tmp_path / "in.conllu", "-m", story_model, "-o", tmp_path / "out.conllu")
    command = [Path(sys.executable).with_name("udvalidate"), "--lang", "en", "--level", "2", "--coref"]
    result = subprocess.run([*command, tmp_path / "out.conllu"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
