"""Which mentions a tree offers, which links are legal, and which names are variants."""

import pytest

from nlpstruct.semantics.names import Name, NameIndex
from nlpstruct.semantics.quotations import quoted_words
from nlpstruct.tasks.coref.candidates import Tree, find_candidates
from nlpstruct.tasks.coref.constraints import legal_choices
from nlpstruct.tasks.coref.context import Window
from nlpstruct.tasks.coref.pairs import Pairs

LEFT = "Kim/NNP/2/nsubj left/VBD/0/root"


def legal_antecedents(sentences):
    """Return the heads of the legal antecedents of the last sentence's last mention."""
    Window().give_context(sentences)
    pairs = Pairs(sentences)
    words = [word for sentence in sentences for word in sentence.words]
    rows = (pairs.owners == pairs.owners[-1]) & legal_choices(pairs) & ~pairs.is_first
    return [words[head] for head in pairs.antecedent["head"][rows]]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["He/PRP/2/nsubj left/VBD/0/root", LEFT, "She/PRP/2/nsubj ran/VBD/0/root"], ["Kim"]),
        (["I/PRP/2/nsubj left/VBD/0/root", LEFT, "She/PRP/2/nsubj ran/VBD/0/root"], ["Kim"]),
        (["Boys/NNS/2/nsubj left/VBD/0/root", LEFT, "He/PRP/2/nsubj ran/VBD/0/root"], ["Kim"]),
        ([LEFT, "Lee/NNP/2/nsubj saw/VBD/0/root herself/PRP/2/obj"], ["Lee"]),
        ([LEFT, "Lee/NNP/2/nsubj saw/VBD/0/root her/PRP/2/obj"], ["Kim"]),
        ([LEFT, "Lee/NNP/2/nsubj saw/VBD/0/root her/PRP$/4/nmod:poss boat/NN/2/obj"], ["boat", "Lee", "Kim"]),
    ],
    ids=["gender", "person", "number", "reflexive", "object", "possessive"],
)
def test_agreement_and_binding(parse, texts, expected):
    assert legal_antecedents(list(map(parse, texts))) == expected


def test_a_quoted_first_person_may_be_a_speaker_who_is_named_later(parse):
    quotation = parse(
        "“/``/3/punct I/PRP/3/nsubj left/VBD/6/ccomp ”/''/3/punct she/PRP/6/nsubj said/VBD/0/root/say"
    )
    assert legal_antecedents([quotation]) == ["she"]


def test_the_candidates_are_whole_phrases_and_coordinations(parse):
    sentence = parse(
        "The/DT/2/det mayor/NN/8/nsubj of/IN/4/case Oslo/NNP/2/nmod and/CC/7/cc her/PRP$/7/nmod:poss "
        "son/NN/2/conj left/VBD/0/root"
    )
    assert [" ".join(sentence.words[c.start : c.end]) for c in find_candidates(Tree(sentence))] == [
        "The mayor of Oslo and her son",
        "The mayor of Oslo",
        "Oslo",
        "her son",
        "her",
    ]


def test_a_quotation_runs_on_to_the_end_of_its_paragraph(nlp):
    sentences = nlp.split('Kim said: "It rained. We left. Nobody came.\n\nLee ran.')
    Window().give_context(sentences)
    assert [quoted_words(sentence)[0] for sentence in sentences] == [False, True, True, False]


@pytest.mark.parametrize(
    ("full", "short", "label", "expected"),
    [
        ("Ola Berg", "Berg", "PER", True),
        ("Ola Berg", "Dr Berg", "PER", True),
        ("Recep Tayyip Erdoğan", "Erdogan", "PER", True),
        ("Mr Ola Berg", "Mrs Berg", "PER", False),
        ("Ola Berg", "Tom Berg", "PER", False),
        ("Presidency of Ola Berg", "Berg", "PER", False),
        ("World Health Organization", "WHO", "ORG", True),
        ("the United States", "U.S.", "LOC", True),
        ("Acme Corp.", "Acme", "ORG", True),
        ("Bank of America", "America", "ORG", False),
        ("Department of Justice", "Department of State", "ORG", False),
    ],
)
def test_variants_of_a_name(full, short, label, expected):
    names = Name.of(full, label), Name.of(short, label)
    assert names[0].is_variant_of(names[1]) == names[1].is_variant_of(names[0]) == expected
    index = NameIndex()
    index.add(names[0], "chain")
    assert not expected or index.find(names[1]) == ["chain"]


def test_the_oldest_names_are_forgotten():
    index = NameIndex()
    for number in range(20_000):
        index.add(Name.of(f"N{number}", "PER"), number)
    assert [index.find(Name.of(name, "PER")) for name in ("N0", "N19999")] == [[], [19_999]]
