import conllu
import pytest

import nlpstruct
from nlpstruct import InputError, Sentence
from nlpstruct.formats.in_memory import validate_sentences


def test_every_layer_survives_the_round_trip(rated, parsed, sample, written):
    for sentence in [rated, *parsed(sample)]:
        back = Sentence.from_conllu(sentence.to_conllu())
        assert written([back]) == written([sentence]).replace("  a remark,  spaced", "a remark,  spaced")
        assert (back.chunks, back.frames, back.spans) == (sentence.chunks, sentence.frames, sentence.spans)
        assert (back.words, back.text, back.heads) == (sentence.words, sentence.text, sentence.heads)


def test_the_fields_have_the_values_that_the_library_gives_them(parsed, sample):
    text = sample.replace("Cxn=a=b", "Cxn=a").replace("#   a remark,  spaced  oddly\n", "")
    assert [sentence.to_conllu() for sentence in parsed(text)] == list(conllu.parse(text))


def test_what_the_library_would_cut_is_kept(parsed):
    (sentence,) = parsed("# a remark\n1\tNew  York\t_\t_\t_\t_\t0\troot\t_\tCxn=a=b\n")
    tokens = sentence.to_conllu()
    assert (tokens[0]["form"], tokens[0]["misc"]) == ("New  York", {"Cxn": "a=b"})
    back = Sentence.from_conllu(tokens)
    assert (back.words, back.misc, back.comments) == (["New  York"], ["Cxn=a=b"], ["# a remark"])


@pytest.mark.parametrize(("frames", "partial"), [(None, False), ([], False), ([], True)])
def test_unknown_roles_stay_distinct_from_no_roles(frames, partial):
    sentence = Sentence(["Hello"])
    sentence.frames, sentence.partial_roles = frames, partial
    back = Sentence.from_conllu(sentence.to_conllu())
    assert (back.frames, back.partial_roles) == (frames, partial)


def test_tokens_may_have_any_fields_in_any_order():
    tokens = conllu.TokenList([{"upostag": "NOUN", "form": "Dogs", "ner": "O"}, {"form": "bark", "deps": []}])
    sentence = Sentence.from_conllu(tokens)
    assert (sentence.words, sentence.upos, sentence.source) == (["Dogs", "bark"], ["NOUN", None], None)


def test_token_lists_are_read_like_the_file_that_they_came_from(parsed, sample, tmp_path):
    text = sample + "1\tHello\t_\t_\t_\t_\t0\troot\t_\t_\n\n"
    token_lists = conllu.parse(text)
    expected = [(s.words, s.feats, s.frames, s.id) for s in parsed(text)]
    for given in (token_lists, iter(token_lists)):
        assert [(s.words, s.feats, s.frames, s.id) for s in validate_sentences(given)] == expected
    assert [len(s) for s in validate_sentences([token_lists[0], Sentence(["Hi"]), token_lists[1]])] == [
        7,
        1,
        4,
    ]
    nlpstruct.write(token_lists[0], tmp_path / "a.conllu")
    assert conllu.parse((tmp_path / "a.conllu").read_text("utf-8"))[0] == token_lists[0]


@pytest.mark.parametrize(
    ("tokens", "cause"),
    [
        ([], "there are no tokens"),
        ([{"lemma": "a"}], "token 1 has no form"),
        ([{"form": "a", "head": 5}], "HEAD: 5 is out of range"),
        ([{"form": "a\n\nb"}], "CoNLL-U cannot hold the line break"),
    ],
)
def test_a_bad_token_list_is_named(tokens, cause):
    with pytest.raises(InputError, match=f"TokenList 2: {cause}"):
        list(validate_sentences([conllu.TokenList([{"form": "Hi"}]), conllu.TokenList(tokens)]))


def test_training_annotation_and_evaluation_take_token_lists(toy):
    token_lists = conllu.SentenceList([sentence.to_conllu() for sentence in toy(20)])
    nlp = nlpstruct.train("tagging", token_lists, epochs=2)
    (tagged,) = nlp.annotate(token_lists[0])
    assert tagged.xpos == [token["xpos"] for token in token_lists[0]]
    assert [s.xpos for s in nlpstruct.evaluate(nlp, token_lists).system] == [s.xpos for s in toy(20)]
