import textwrap
from itertools import product

import pytest

from nlpstruct import Sentence
from nlpstruct.tasks.tagging import lemmas, tags
from nlpstruct.tasks.tagging.tokeniser import tokeniser

PROSE = [
    "Dr. Okoye flew to the U.S. on Monday and met President Ito of the Harbour Society in New York.",
    "Nobody had expected the two of them to agree on anything, but I am told that they did.",
    "Was it luck?",
    "The talks, which cost $3.5 million, ended at 5 p.m. with a short statement.",
]


@pytest.mark.parametrize(
    "words",
    [
        "I do|n't|, we ca|n’t|, DO|N'T|, DID|N’T|, can|not",
        "Kim|'s e-mail is non-stop and well|-|known|!!!",
        "call 555-010-0199 at 7:30|PM|, etc. ****|now|****",
        "(|see https://example.org/a-b?c=1|) 👍🏽|🇳🇿",
        "yes|--|no|—|they|’d go in the ’90s|, #blessed|, @sam_b et al.",
        "cafe\u0301|-|bar caf\xe9|-|bar",
    ],
)
def test_words_follow_universal_dependencies(words):
    assert tokeniser("en")(words.replace("|", "")) == words.replace("|", " ").split()


def sentences_of(nlp, text):
    return [" ".join(sentence.text.split()) for sentence in nlp.split(text)]


@pytest.mark.parametrize("width", [30, 45, 60, 72, 80, 1000])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_wrapped_lines_join(nlp, width, line_end):
    assert sentences_of(nlp, line_end.join(textwrap.wrap(" ".join(PROSE), width))) == PROSE


@pytest.mark.parametrize("headline", ["Storm Closes Harbour", "Council votes to reopen the library"])
@pytest.mark.parametrize("width", [72, 1000])
def test_a_headline_stands_alone(nlp, headline, width):
    assert sentences_of(nlp, f"{headline}\n{textwrap.fill(' '.join(PROSE), width)}") == [headline, *PROSE]


@pytest.mark.parametrize("gap", ["\n\n", "\r\n\r\n", "\n \t\n", "\r\r", "\u2029"])
def test_a_blank_line_always_ends_a_sentence(nlp, gap):
    assert sentences_of(nlp, f"She gave it to{gap}the baker.") == ["She gave it to", "the baker."]


@pytest.mark.parametrize(
    "lines",
    [["To do:", "* buy milk", "* call the bank"], ["1. apples", "2. pears", "3. plums"], ["- one", "- two"]],
)
def test_each_list_item_stands_alone(nlp, lines):
    assert sentences_of(nlp, "\n".join(lines)) == lines


def test_footnote_marks_stay_with_their_sentence(nlp):
    sentences = ["It was built in 1990.[1]", "It is long,[2] and old.[3][4]", "Kim agreed."]
    assert sentences_of(nlp, " ".join(sentences)) == sentences


def test_tags_that_only_half_annotated_data_has_are_kept():
    whole, half = Sentence(["a"]), Sentence(["a", "b"])
    whole.upos, whole.xpos, half.xpos = ["DET"], ["DT"], ["DT", "NN"]
    assert tags.build_state([whole, half])["tags"] == [("DET", "DT"), (None, "NN")]


def test_a_line_is_a_sentence_when_asked(nlp):
    assert [s.text for s in nlp.split("One. Two.\r\n\r\nand\nthree", by_line=True)] == [
        "One. Two.",
        "and",
        "three",
    ]


def test_contractions_are_multiword_tokens(nlp):
    (sentence,) = nlp.split("Kim's dog shouldn't've left.")
    assert [row[:2] for _, row in sentence.extra_rows] == [["1-2", "Kim's"], ["4-6", "shouldn't've"]]


def test_lemmas_generalise_by_ending_and_keep_exceptions():
    pairs = {"cities": "city", "ponies": "pony", "Cats": "cat", "dogs": "dog", "owls": "owl", "mice": "mouse"}
    sentence = Sentence(list(pairs))
    sentence.lemmas, sentence.upos = list(pairs.values()), ["NOUN"] * len(pairs)
    find = lemmas.Lemmatiser(lemmas.build_state([sentence])["lemmas"]).find
    found = [find((word, "NOUN", None)) for word in ("berries", "Boats", "Mice", "rice")]
    assert found == ["berry", "boat", "mouse", "rice"]


def test_the_shortcut_for_plain_chunks_agrees_with_the_rules():
    english = tokeniser("en")
    marks = ["", *'.,;:?!")']
    words = ("ab", "Mr", "US", "12", "8", "etc", "id", "cant", "am", "No", "xD", "Inc", "it")
    for chunk in map("".join, product(("", "(", '"'), words, ("", "'s"), marks, marks)):
        assert english(chunk) == [token.text for token in english._spacy(chunk)]


def test_lemmas_of_words_that_the_treebank_lacks(nlp):
    doc = nlp("She smiled and tiptoed away. They had misled the thieves, who were fined.")
    lemmas = {lemma for sentence in doc for lemma in sentence.lemmas}
    assert {"smile", "tiptoe", "mislead", "thief", "fine"} <= lemmas
    assert nlp("They co-sponsored the bill.").sentences[0].lemmas[1] == "co-sponsor"


CHANGES = {"lower": str.lower, "upper": str.upper, "bullet": "- {}".format, "emoji": "{} 😂".format}


@pytest.mark.parametrize("model", ["nlp", "fast"])
@pytest.mark.parametrize("style", CHANGES)
def test_the_tree_survives_the_way_people_type(request, model, style):
    nlp, change = request.getfixturevalue(model), CHANGES[style]

    def analysis(text):
        (sentence,) = nlp(text)
        words = [token for token in sentence.tokens if token.text.isalpha()]
        return [(t.upos, t.deprel, t.head is not None and sentence.words[t.head].lower()) for t in words]

    text = "Send the tickets to John before he leaves for Paris"
    assert analysis(change(text)) == analysis(text)


def test_a_headline_in_title_case_keeps_its_verb(nlp):
    (sentence,) = nlp("City Council Reopens Its Library")
    assert sentence.upos[2:] == ["VERB", "PRON", "NOUN"] and sentence.lemmas[2] == "reopen"
