"""A frame may have all its arguments while the sentence's other predicates are unknown."""

import pytest

import nlpstruct
from nlpstruct import Frame, Sentence, Span
from nlpstruct.formats.losses import losses
from nlpstruct.metrics import score_roles


def partly_annotated(complete):
    s = Sentence(["Kim", "sold", "a", "van", "and", "left", "."])
    s.frames = [Frame(s, 1, (1,), "sell.01", [Span(s, 0, 1, "ARG0")], complete=complete)]
    s.partial_roles = True
    return s


@pytest.mark.parametrize("ending", ["conllu", "jsonl"])
@pytest.mark.parametrize("complete", [False, True])
def test_the_mark_survives_a_round_trip(tmp_path, ending, complete):
    nlpstruct.write([partly_annotated(complete)], tmp_path / f"a.{ending}")
    [sentence] = nlpstruct.read(tmp_path / f"a.{ending}")
    assert sentence.partial_roles and sentence.frames[0].complete == complete
    sentence.frames[0].complete = not complete
    nlpstruct.write([sentence], tmp_path / f"a.{ending}")
    assert nlpstruct.read(tmp_path / f"a.{ending}")[0].frames[0].complete != complete


def test_a_docbin_names_the_mark_as_lost():
    assert losses([partly_annotated(True)], "spacy") == ["the marks of complete frames"]


@pytest.mark.parametrize(("complete", "labels"), [(True, ["ARG0"]), (False, ["ARG0", "ARG1"])])
def test_a_kept_complete_frame_gains_no_argument_but_other_predicates_are_found(nlp, complete, labels):
    [sentence] = nlp.annotate([partly_annotated(complete)], keep=["srl"])
    sold, left = sentence.frames
    assert [argument.label for argument in sold.arguments] == labels
    assert left.arguments and not sold.complete and not sentence.partial_roles


@pytest.mark.parametrize(("complete", "counted"), [(True, 2), (False, 1)])
def test_an_extra_argument_counts_as_wrong_only_in_a_complete_frame(nlp, complete, counted):
    gold = [partly_annotated(complete)]
    scores = score_roles(gold, list(nlp.annotate(gold)))
    assert (scores["correct"], scores["system"]) == (1, counted)


def test_complete_frames_alone_teach_what_is_no_argument(toy):
    sentences = toy(60)
    for sentence in sentences:
        [frame] = sentence.frames
        frame.arguments, frame.complete, sentence.partial_roles = frame.arguments[:1], True, True
    nlp = nlpstruct.train("srl", sentences, keep="tagging,parsing", epochs=3)
    for sentence in nlp.annotate(toy(10, 1), keep=["predicates"]):
        assert [argument.label for argument in sentence.frames[0].arguments] == ["ARG0"]
