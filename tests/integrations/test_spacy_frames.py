"""What the component shares with the Python API, and its behaviour within spaCy's own machinery."""

import gc
import json
import weakref

import pytest
import spacy
from spacy.matcher import Matcher

import nlpstruct


def make(language="en", **config):
    pipeline = spacy.blank(language)
    pipeline.add_pipe("nlpstruct", config=config)
    return pipeline


@pytest.fixture(scope="module")
def english():
    return make()


@pytest.mark.parametrize("config", [{}, {"confidence": True}, {"keep": ["tagging"]}])
@pytest.mark.parametrize(
    "text",
    [
        "Voters re-elected the mayor.",
        "Kim co-founded a well-known non-profit. The anti-co-op ex-mayor e-mailed her.",
    ],
)
def test_hyphenated_words_get_the_analysis_of_the_api(nlp, text, config):
    doc, sentences = make(**config)(text), nlp(text).sentences
    assert [token.text for token in doc] == [token.text for token in spacy.blank("en")(text)]
    expected = [
        (f.roleset, f.text, [(a.label, a.text) for a in f.arguments]) for s in sentences for f in s.frames
    ]
    assert expected[0][2][0] == ("ARG0", text.split()[0])
    assert expected == [
        (f.roleset, "".join(t.text for t in f.predicate_tokens), [(a.label_, a.text) for a in f.arguments])
        for f in doc._.frames
    ]
    assert [span.text for span in doc.spans["chunks"]] == [
        chunk.text for s in sentences for chunk in s.chunks
    ]
    assert [(t.dep_, t.head.i) for t in doc[:4]] == [("nsubj", 3), ("compound", 3), ("punct", 3), ("ROOT", 3)]
    assert all(token.tag_ and token.pos_ and token.lemma_ for token in doc)


def test_events_have_the_whole_hyphenated_words(english):
    (row,) = nlpstruct.events(english("The co-founder re-elected the mayor."), "re-elect ARG0=co-founder")
    assert (row["predicate"], row["agent_head"]) == ("re-elected", "co-founder")


def test_the_predicates_can_be_chosen():
    text = "The attack failed. Kim bought a boat."
    assert [f.roleset for f in make(predicates=["buy.01"])(text)._.frames] == ["buy.01"]
    assert [f.predicate.text for f in make(predicate_classes=["verbs"])(text)._.frames] == [
        "failed",
        "bought",
    ]


def test_frames_have_the_members_of_the_api(english, nlp):
    text = "The baker, who lives here, will not sell it."
    doc, (sentence,) = english(text), nlp(text).sentences
    lives, sell = doc._.frames
    assert (sell.negated, sell.modal, lives.negated, sell.predicate_class) == (True, True, False, "verbs")
    who = next(span for span in lives.arguments if span.label_ == "R-ARG0")
    assert who._.referent.text == lives.referent(who).text == "The baker" and sell.referent(who) is None
    assert json.loads(json.dumps([lives.to_dict(), sell.to_dict()])) == sentence.to_dict()["frames"]
    assert [row["agent"] for row in nlpstruct.events(doc)] == [
        row["agent"] for row in nlpstruct.events(sentence)
    ]


def test_spans_tokens_and_the_matcher_see_frames(english):
    doc = english("Kim gave Lee a book. The dog slept.")
    assert [[f.roleset for f in sentence._.frames] for sentence in doc.sents] == [["give.01"], ["sleep.01"]]
    assert (doc[1]._.frames[0].arguments[0].text, doc[0]._.frames) == ("Kim", [])
    matcher = Matcher(english.vocab)
    agent = {"_": {"roles": {"INTERSECTS": ["ARG0"]}}, "OP": "+"}
    matcher.add("sleeper", [[agent, {"_": {"roleset": "sleep.01"}}]], greedy="LONGEST")
    assert [span.text for span in matcher(doc, as_spans=True)] == ["The dog slept"]
    with doc.retokenize() as retokeniser:
        retokeniser.merge(doc[3:5])
    assert (doc[3]._.roles, doc[7]._.roleset) == (["ARG1"], "sleep.01")
    reference = weakref.ref(doc)
    del doc, retokeniser
    gc.collect()
    assert reference() is None


def test_a_span_as_a_doc_has_its_noun_chunks_and_no_frames(english):
    sentence = list(english("It rained. The old baker gave Lee a book in the garden.").sents)[1]
    alone = sentence.as_doc()
    assert [chunk.text for chunk in alone.noun_chunks] == ["The old baker", "Lee", "a book", "the garden"]
    assert alone._.frames is None and alone[3]._.frames is None
    assert english(alone)._.frames[0].roleset == "give.01"


@pytest.mark.parametrize("handler_first", [False, True])
def test_the_error_handler_gets_only_the_bad_doc(handler_first):
    failures = []
    pipeline = spacy.blank("en")
    steps = [
        lambda: pipeline.add_pipe("nlpstruct", config={"keep": ["chunking"]}),
        lambda: pipeline.set_error_handler(
            lambda name, _, docs, error: failures.append((name, docs, type(error)))
        ),
    ]
    for step in reversed(steps) if handler_first else steps:
        step()
    bad = pipeline.make_doc("The chunks overlap.")
    bad.spans["chunks"] = [spacy.tokens.Span(bad, 0, 2, "NP"), spacy.tokens.Span(bad, 1, 3, "NP")]
    docs = list(pipeline.pipe(["Kim slept.", bad, "Lee left."]))
    assert [doc._.frames[0].predicate.text for doc in docs] == ["slept", "left"]
    assert failures == [("nlpstruct", [bad], nlpstruct.InputError)]


def test_a_model_of_another_language_gets_a_warning(recwarn):
    make("xx")("Kim slept.")
    assert not [warning for warning in recwarn if "language" in str(warning.message)]
    with pytest.warns(UserWarning, match="for the language 'en', but the pipeline is for 'de'"):
        make("de")("Kim schlief.")
