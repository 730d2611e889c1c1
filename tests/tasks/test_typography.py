"""Typography does not change an analysis, and the sentence model decides where a full stop belongs."""

import pytest
import spacy

import nlpstruct
from nlpstruct import Sentence


def analysis(document):
    return [(s.lemmas, s.xpos, s.heads, s.deprels, s.chunks, s.frames) for s in document]


@pytest.mark.parametrize("mark", "´`‘’ʼ′\x92")
def test_a_lookalike_apostrophe_keeps_the_negation(either, mark):
    plain = "Kim's firm didn't pay, and they won't."
    document = either(plain.replace("'", mark))
    assert analysis(document) == analysis(either(plain))
    assert [frame.negated for frame in document.sentences[0].frames if frame.lemma == "pay"] == [True]


@pytest.mark.parametrize(
    "typeset",
    [
        "The ofﬁcers ﬁnally conﬁrmed the well-known agreement.",
        "The officers finally con-\nfirmed the well-known agree-\r\n  ment.",
        "The of\xadfi\xadcers finally con\xad\nfirmed the well-\nknown agreement.",
        "The officers\u200bfinally con\u200bfirmed the well-known agree\u2060ment.",
        "\u200eThe officers fi\u200cnally confirmed the well\u2011known agreement.",
    ],
)
def test_typesetting_changes_neither_the_analysis_nor_the_offsets(either, typeset):
    document = either(typeset)
    assert analysis(document) == analysis(either("The officers finally confirmed the well-known agreement."))
    assert all(typeset[t.start_char : t.end_char] == t.text for t in document.sentences[0].tokens)


def test_given_words_are_normalised_too(either):
    given = either(["\ufeffThe", "crew", "did", "n´t", "ﬂee", "."])
    assert analysis(given) == analysis(either(["The", "crew", "did", "n't", "flee", "."]))


def test_a_word_over_two_lines_survives_conllu(nlp, tmp_path):
    document = nlp("The board con-\nfirmed it.")
    nlpstruct.write(document, tmp_path / "a.conllu")
    assert analysis(nlp.annotate(nlpstruct.read(tmp_path / "a.conllu"))) == analysis(document)


@pytest.mark.parametrize(
    ("text", "roleset", "negated"),
    [
        ("The firm didn´t sell it.", "sell.01", True),
        ("The firm won\x92t sell it.", "sell.01", True),
        ("\ufeffDon't sell.\u200b", "sell.01", True),
        ("\x93We didn\x92t sell,\x94", "sell.01", True),
        ("The board ﬁnally con-\nfirmed it.", "confirm.01", False),
        ("The board con\xadﬁrmed it.", "confirm.01", False),
    ],
)
def test_the_spacy_component_sees_the_plain_words(text, roleset, negated):
    nlp = spacy.blank("en")
    nlp.add_pipe("nlpstruct")
    doc = nlp(text)
    frame = doc._.frames[-1]
    assert (doc.text, len(list(doc.sents))) == (text, 1)
    assert (frame.roleset, "ARGM-NEG" in [a.label_ for a in frame.arguments]) == (roleset, negated)


@pytest.mark.parametrize(
    "marked",
    [
        "The ferry left late|.¶We slept on deck|.",
        "The mill closed in 1987|.¶The town shrank|.",
        'She called it a "|miracle|"|.¶The doctors disagreed|.',
        "Is it far|?¶It is not|.",
        "We took route B|. ¶Nobody followed us|.",
        "Limes are rich in vitamin C|. ¶They keep well|.",
        "He wrote to his Pa|. ¶She never did|.",
        "Bring it to Bldg. C and sign|.",
        "The Govt. of Fiji thanked Dr. Okoye and J. R. Hill of the U.S. Navy|.",
        "Fit part K900G to the XJ-40T|.",
        "Walk 4|–|6 km between 9|am|–|5|pm|.",
        "Stir 200|ml of stock into 80|g of rice|.",
        "See example.org|, notes.Final.txt or ann.Lee@example.org|.",
    ],
)
def test_words_and_sentences(either, marked):
    expected = [sentence.replace("|", " ").split() for sentence in marked.split("¶")]
    assert [s.words for s in either.split(marked.replace("|", "").replace("¶", ""))] == expected


def test_a_line_is_one_sentence_and_keeps_its_abbreviations(nlp):
    (sentence,) = nlp.split("Ask Dr. Okoye. She is in Bldg. C now.", by_line=True)
    assert sentence.words == ["Ask", "Dr.", "Okoye", ".", "She", "is", "in", "Bldg.", "C", "now", "."]


def test_given_abbreviations_can_end_a_sentence(nlp):
    words = ["Dr.", "Okoye", "took", "route", "B.", "Nobody", "followed", "Mr.", "Hill", "."]
    assert nlp.split_words([Sentence(words)]) == [[(0, 5), (5, 10)]]


def test_training_learns_a_treebanks_own_abbreviations(toy):
    sentences = toy(60)
    for sentence in sentences[::2]:
        sentence.words[1] = "zq."
    rebuilt = []
    for old in sentences:
        rebuilt.append(new := Sentence(old.words, " ".join(old.words[:-1]) + "."))
        new.upos = old.upos
    model = nlpstruct.train("tagging", rebuilt, epochs=3)
    found = model.split("The zq. lifted a cake. The pilot wanted a boat.")
    assert [s.words[1::4] for s in found] == [["zq.", "."], ["pilot", "."]]
