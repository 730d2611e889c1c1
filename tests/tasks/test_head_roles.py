"""Roles on head words: their formats, conversions, scores and models."""

import json
import logging

import pytest

import nlpstruct
from nlpstruct import InputError, Span
from nlpstruct.metrics import score_roles
from nlpstruct.semantics.head_words import with_heads


def tabbed(*lines):
    return "\n".join(line if line.startswith("#") else "\t".join(line.split()) for line in lines) + "\n\n"


CONLL2009 = tabbed(
    "1 The the the DT DT _ _ 3 3 det det _ _ _ _",
    "2 old old old JJ JJ _ _ 3 3 amod amod _ _ _ _",
    "3 baker baker baker NN NN _ _ 4 4 nsubj nsubj Y baker.01 A0 A0|A2",
    "4 sold sell sell VBD VBD _ _ 0 0 root root Y sell.01 _ _",
    "5 a a a DT DT _ _ 6 6 det det _ _ _ _",
    "6 cake cake cake NN NN _ _ 4 4 obj obj _ _ _ A1",
)
TREEBANK = tabbed(
    "# sent_id = b",
    "1 Rain _ NOUN _ _ 0 root _ _",
    "",
    "# sent_id = a",
    "1 Old _ ADJ _ _ 2 amod _ _",
    "2 owls _ NOUN _ _ 3 nsubj _ _",
    "3 hunt _ VERB _ _ 0 root _ _",
    "4 mice _ NOUN _ _ 3 obj _ _",
)
STAND_OFF = tabbed(
    "# global.columns = ID UP:PRED UP:ARGHEADS UP:ARGSPANS",
    "# sent_id = a",
    "1 _ _ _",
    "2 _ _ _",
    "3 hunt.01 A0:2|A1:4 A0:1-2|A1:3-4",
    "4 _ _ _",
)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="in.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return save


def roles(sentence):
    return [(f.roleset, [(a.label, a.text, a.head_word) for a in f.arguments]) for f in sentence.frames]


@pytest.mark.parametrize("format", ["conllu", "jsonl", "conll2009", "conllup", "up1"])
def test_own_arguments_and_several_roles_of_a_word_survive_each_format(cli, saved, format):
    assert roles(nlpstruct.read(saved(CONLL2009))[0]) == [
        ("baker.01", [("ARG0", "baker", 2)]),
        ("sell.01", [("ARG0", "baker", 2), ("ARG2", "baker", 2), ("ARG1", "cake", 5)]),
    ]
    converted = cli("convert", saved(CONLL2009), "--to", format).out
    assert cli("convert", saved(converted, "other.txt"), "--to", "conll2009").out == CONLL2009


@pytest.mark.parametrize("format", ["pretty", "html", "csv", "events", "graphml"])
def test_head_word_roles_can_be_shown(cli, saved, format):
    result = cli("convert", saved(CONLL2009), "--to", format)
    assert result.status == 0 and "cake" in result.out


def test_conll2008_is_read_by_its_split_forms(saved):
    text = tabbed(
        "1 Oslo-based oslo-based JJ NNP Oslo oslo NNP 3 HMOD _ AM-LOC",
        "2 _ _ _ _ - - HYPH 1 HYPH _ _",
        "3 _ _ _ _ based base VBN 4 NMOD base.01 _",
        "4 firms firm NNS NNS firms firm NNS 0 ROOT _ A1",
    )
    (sentence,) = nlpstruct.read(saved(text))
    assert (sentence.words, sentence.heads) == (["Oslo", "-", "based", "firms"], [2, 0, 3, -1])
    assert roles(sentence) == [("base.01", [("ARGM-LOC", "Oslo", 0), ("ARG1", "firms", 3)])]


@pytest.mark.parametrize("ending", ["", " _"])
def test_a_blind_conll2009_file_gets_senses_and_roles_for_its_predicates(cli, saved, ending):
    rows = [
        "1 Ann Ann Ann NNP NNP _ _ 2 2 SBJ SBJ _",
        "2 tried try try VBD VBD _ _ 0 0 ROOT ROOT _",
        "3 selling sell sell VBG VBG _ _ 2 2 OPRD OPRD Y",
        "4 cakes cake cake NNS NNS _ _ 3 3 OBJ OBJ _",
    ]
    blind = saved(tabbed(*(row + ending for row in rows)))
    result = cli("tag", blind, "--keep", "predicates", "--to", "conll2009")
    (sentence,) = nlpstruct.read(saved(result.out, "system.txt"))
    assert roles(sentence) == [("sell.01", [("ARG0", "Ann", 0), ("ARG1", "cakes", 3)])]


def test_a_missed_predicate_without_arguments_is_not_a_perfect_proposition(cli, saved):
    row = "1 Go go go VB VB _ _ 0 0 root root "
    gold, system = (
        saved(tabbed(row + "Y go.01 _") + CONLL2009),
        saved(tabbed(row + "_ _") + CONLL2009, "b.txt"),
    )
    scores = json.loads(cli("score", "srl", gold, system, "--json").out)
    assert scores["perfect_propositions_percent"] == pytest.approx(200 / 3)


def test_conll2009_falls_back_on_its_predicted_columns(saved):
    text = tabbed("1 Ann _ Ann _ NNP _ _ _ 2 _ SBJ _ _ A0", "2 rows _ row _ VBZ _ _ _ 0 _ ROOT Y row.01 _")
    (sentence,) = nlpstruct.read(saved(text))
    assert (sentence.xpos, sentence.heads, sentence.lemmas) == (["NNP", "VBZ"], [1, -1], ["Ann", "row"])


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        (["Old - B-A0", "owls - I-A0", "hunt hunt B-V", "mice - B-A1"], None),
        (["Old B-ARG0", "owls I-ARG0", "hunt B-V", "mice B-ARG1"], "word,roles"),
        (
            [
                *("d 0 0 Old JJ * - - B-ARG0", "d 0 1 owls NNS * - - I-ARG0"),
                *("d 0 2 hunt VBP * hunt hunt.01 B-V", "d 0 3 mice NNS * - - B-ARG1"),
            ],
            None,
        ),
    ],
)
def test_role_columns_in_bio_form(saved, rows, columns):
    (sentence,) = nlpstruct.read(saved(tabbed(*rows)), columns=columns)
    assert sentence.frames[0].predicate == 2
    assert roles(sentence)[0][1] == [("ARG0", "Old owls", None), ("ARG1", "mice", None)]


def test_stand_off_roles_join_their_treebank_by_id(cli, saved):
    folder = saved(TREEBANK, "treebank/xx-ud-train.conllu").parent
    saved("Not a treebank.", "treebank/LICENSE.txt")
    path = saved(STAND_OFF, "roles.conllup")
    (sentence,) = nlpstruct.read(path, words=folder)
    assert sentence.heads == [1, 2, -1, 2]
    assert roles(sentence) == [("hunt.01", [("ARG0", "Old owls", 1), ("ARG1", "mice", 3)])]
    joined = cli("convert", path, "--words", folder, "--to", "conllu")
    assert "spans that overlap their predicate" in joined.err
    again = cli("convert", saved(joined.out), "--to", "up2").out
    assert "3\thunt.01\tA0:2|A1:4\tA0:1-2|A1:4-4\n" in again and "owls\t" not in again


def test_the_wrong_treebank_is_an_error_and_one_missing_sentence_a_warning(saved, caplog):
    treebank, changed = saved(TREEBANK, "tb.conllu"), STAND_OFF.replace("= a", "= z")
    with pytest.raises(InputError, match=r"roles.conllup:1: .* no sentence with the id z"):
        nlpstruct.read(saved(changed, "roles.conllup"), words=treebank)
    assert len(nlpstruct.read(saved(STAND_OFF * 30 + changed, "roles.conllup"), words=treebank)) == 30
    assert "the id z (skipped)" in caplog.text


def test_spans_convert_to_heads_and_back(cli, toy, tmp_path):
    nlpstruct.write(toy(20), tmp_path / "spans.conllu")
    cli("convert", tmp_path / "spans.conllu", "--arguments", "heads", "-o", tmp_path / "heads.conllu")
    heads = nlpstruct.read(tmp_path / "heads.conllu")
    assert {s.upos[a.start] for s in heads for a in s.frames[0].arguments} == {"NOUN", "ADV"}
    cli("convert", tmp_path / "heads.conllu", "--arguments", "spans", "-o", tmp_path / "back.conllu")
    assert list(map(roles, nlpstruct.read(tmp_path / "back.conllu"))) == list(map(roles, toy(20)))


def test_a_span_leaves_out_the_clause_of_its_predicate(nlp):
    text = "The man who left is a good doctor."
    expected = [[(a.label, a.text) for a in frame.arguments] for frame in nlp(text).sentences[0].frames]
    (heads,) = nlpstruct.load(arguments="heads")(text)
    assert [a.text for frame in heads.frames for a in frame.arguments] == ["man", "who", "man", "doctor"]
    (spans,) = nlpstruct.load(arguments="spans").annotate([heads], keep="tagging,parsing,srl")
    assert [[(a.label, a.text) for a in frame.arguments] for frame in spans.frames] == expected


def test_spans_are_scored_by_their_heads_against_head_words(toy):
    system = toy(10)
    gold = list(map(with_heads, system))
    system[0].frames[0].arguments[0].start += 1  # The span is wrong, and its head right.
    system[1].frames[0].arguments[0].end -= 1
    system[2].frames[0].roleset, system[3].frames[0].roleset = "other.1", "other.02"
    scores = score_roles(gold, system)
    assert (scores["gold"] - scores["correct"], scores["senses"]["correct"]) == (1, 9)
    assert scores["labelled_f1"] == pytest.approx(100 * (1 - 2 / (scores["gold"] + 10)))


def test_the_counts_are_those_of_eval09(cli, corpora):
    cases = corpora / "scorer-cases"
    files = (cases / f"srl-heads.{side}.conll2009" for side in ("gold", "system"))
    scores = json.loads(cli("score", "srl", *files, "--json").out)
    expected = json.loads((cases / "srl-heads.expected.json").read_text("utf-8"))
    assert expected["arguments"].items() <= scores.items()
    assert expected["senses"].items() <= scores["senses"].items()
    assert scores["labelled_f1"] == pytest.approx(expected["labelled_f1"], abs=0.005)


@pytest.mark.parametrize("trainer", ["local", "ibt", "crf", "m3n"])
@pytest.mark.slow
def test_a_model_learns_head_words_and_relaxes_what_the_data_does_not_obey(toy, trainer, caplog):
    def corpus(count, seed):
        sentences = list(map(with_heads, toy(count, seed)))
        for sentence in sentences:
            (frame,) = sentence.frames
            for argument in frame.arguments:
                argument.label = argument.label.replace("ARGM-LOC", "ARG1")
            word = frame.predicate
            frame.arguments.append(Span(sentence, word, word + 1, "ARG2", head_word=word))
        return sentences

    with caplog.at_level(logging.INFO):
        nlp = nlpstruct.train("srl", corpus(60, 0), trainer=trainer, epochs=4, folds=2)
    assert "ARG1 more than once" in caplog.text and "its own argument" in caplog.text
    assert nlp.model.task("srl").state["core"] == ["ARG0", "ARG2"]
    scores = nlpstruct.evaluate(nlp, corpus(20, 1)).scores["srl"]
    assert (scores["labelled_f1"], scores["ceiling"]) == (100, 100)


def test_a_corpus_whose_feature_columns_are_empty_trains_no_morphology(cli, saved, tmp_path):
    path = saved(CONLL2009 * 3)
    log = cli("train", "tagging", "--train", path, "--dev", path, "-o", tmp_path / "my.model").err
    assert "tagging tags" in log and "morphology" not in log
