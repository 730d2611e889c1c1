"""The rules that turn frames into events, on analyses that are written out here and not predicted."""

import re

import networkx
import pytest

import nlpstruct
from nlpstruct import Frame, InputError, Sentence, Span, UsageError

UPOS = {
    "NNP": "PROPN",
    "NNPS": "PROPN",
    "NN": "NOUN",
    "NNS": "NOUN",
    "PRP": "PRON",
    "WP": "PRON",
    "IN": "ADP",
}


def analysis(words, *frames):
    """Words are `form/tag/head/relation[/lemma]`, and frames `predicate LABEL=first-last ...`, from 1."""
    rows = [word.split("/") for word in words.split()]
    s = Sentence([row[0] for row in rows])
    s.xpos, s.deprels = [row[1] for row in rows], [row[3] for row in rows]
    s.upos = ["VERB" if tag.startswith("V") else UPOS.get(tag, "X") for tag in s.xpos]
    s.heads = [int(row[2]) - 1 for row in rows]
    s.lemmas = [row[4] if len(row) > 4 else row[0] for row in rows]
    s.frames = []
    for frame in frames:
        predicate, *arguments = frame.split()
        at, spans = int(predicate) - 1, []
        for label, _, extent in (argument.partition("=") for argument in arguments):
            spans.append(Span(s, int(extent.split("-")[0]) - 1, int(extent.split("-")[-1]), label))
        s.frames.append(Frame(s, at, (at,), f"{s.lemmas[at]}.01", spans))
    return s


def cells(sentences, columns, *pattern, **options):
    rows = nlpstruct.events(sentences, *pattern, **options)
    return [tuple(row[name] for name in columns.split()) for row in rows]


PASSIVE = analysis(
    "Farms/NNS/3/nsubj:pass/farm were/VBD/3/aux:pass/be attacked/VBN/0/root/attack by/IN/5/case "
    "rebels/NNS/3/obl:agent/rebel in/IN/7/case May/NNP/3/obl",
    "2",
    "3 ARG1=1 ARG0=4-5 ARGM-TMP=6-7",
)
COORDINATED = analysis(
    "Rebels/NNS/5/nsubj/rebel and/CC/4/cc the/DT/4/det army/NN/1/conj attacked/VBD/0/root/attack "
    "farms/NNS/5/obj/farm ,/,/8/punct mills/NNS/6/conj/mill",
    "5 ARG0=1-4 ARG1=6-8",
)
DENIED = analysis(
    "No/DT/2/det rebel/NN/3/nsubj attacked/VBD/0/root/attack farms/NNS/3/obj/farm", "3 ARG0=1-2 ARG1=4"
)


def test_a_participant_loses_its_preposition_and_a_time_keeps_it():
    columns = "lemma class agent agent_head agent_type patient patient_head other time negated confidence"
    assert cells(PASSIVE, columns) == [
        ("attack", "verbs", "rebels", "rebel", "noun", "Farms", "farm", "", "in May", False, None)
    ]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("the/DT/2/det army/NN/4/nmod:poss 's/POS/2/case", ("the army", "army", "noun")),
        ("because/IN/3/case of/IN/1/fixed rain/NN/4/obl", ("rain", "rain", "noun")),
        ("some/DT/4/nsubj of/IN/3/case them/PRP/1/nmod/they", ("some of them", "they", "pronoun")),
        ("Dr./NNP/4/nsubj Ola/NNP/1/flat Berg/NNP/1/flat", ("Dr. Ola Berg", "Berg", "name")),
        (
            "the/DT/3/det United/NNP/3/amod States/NNPS/4/nsubj/State",
            ("the United States", "United States", "name"),
        ),
        ("\"/``/2/punct wolves/NNS/4/nsubj/wolf \"/''/2/punct", ("wolves", "wolf", "noun")),
        ("that/IN/3/mark Kim/NNP/3/nsubj left/VBD/4/csubj/leave", ("that Kim left", "leave", "clause")),
    ],
)
def test_phrases_and_heads(words, expected):
    sentence = analysis(f"{words} hurt/VBD/0/root", "4 ARG0=1-3")
    assert cells(sentence, "agent agent_head agent_type") == [expected]


@pytest.mark.parametrize("frame", ["4 ARG0=1-2 R-ARG0=3", "4 ARG0=3", "4 R-ARG0=3"])
def test_a_relative_pronoun_gives_way_to_its_antecedent(frame):
    words = "the/DT/2/det rebels/NNS/0/root/rebel who/WP/4/nsubj fled/VBD/2/acl:relcl/flee"
    assert cells(analysis(words, frame), "agent agent_head") == [("the rebels", "rebel")]


def test_coordination_is_split_on_request():
    assert cells(COORDINATED, "agent patient") == [("Rebels and the army", "farms , mills")]
    assert cells(COORDINATED, "agent patient_head", split_coordination=True) == [
        (agent, patient) for agent in ("Rebels", "the army") for patient in ("farm", "mill")
    ]


@pytest.mark.parametrize(
    ("words", "frame", "negated"),
    [
        ("No/DT/2/det one/NN/3/nsubj left/VBD/0/root", "3 ARG0=1-2", True),
        ("Neither/DT/2/det side/NN/3/nsubj left/VBD/0/root", "3 ARG0=1-2", True),
        ("Kim/NNP/2/nsubj saw/VBD/0/root nobody/NN/2/obj", "2 ARG0=1 ARG1=3", True),
        ("Kim/NNP/3/nsubj never/RB/3/advmod left/VBD/0/root", "3 ARG0=1 ARGM-TMP=2", True),
        ("Kim/NNP/3/nsubj never/RB/3/advmod left/VBD/0/root", "3 ARG0=1", True),
        ("Kim/NNP/3/nsubj not/RB/3/advmod eat/VB/0/root or/CC/5/cc drink/VB/3/conj", "5 ARG0=1", True),
        ("Kim/NNP/3/nsubj not/RB/3/advmod eat/VB/0/root but/CC/5/cc drank/VBD/3/conj", "5 ARG0=1", False),
        ("Kim/NNP/2/nsubj failed/VBD/0/root/fail to/TO/4/mark win/VB/2/xcomp", "4 ARG0=1", True),
        ("Kim/NNP/4/nsubj not/RB/4/advmod only/RB/4/advmod won/VBD/0/root", "4 ARG0=1 ARGM-NEG=2", False),
        (
            "No/RB/2/advmod fewer/JJR/4/advmod than/IN/2/fixed ten/CD/5/nsubj left/VBD/0/root",
            "5 ARG0=1-4",
            False,
        ),
        (
            "Kim/NNP/2/nsubj said/VBD/0/root no/DT/4/det one/NN/5/nsubj left/VBD/2/ccomp",
            "2 ARG0=1 ARG1=3-5",
            False,
        ),
    ],
)
def test_negation(words, frame, negated):
    sentence = analysis(words, frame)
    [(column, status)] = cells(sentence, "negated status")
    assert column == (status == "negated") == sentence.frames[0].negated == negated


@pytest.mark.parametrize(
    ("marker", "subject", "label", "expected"),
    [
        ("After", "nsubj", "ARG1", ("Ola", True)),
        ("For", "nsubj", "ARG1", ("", False)),
        ("After", "nsubj:pass", "ARG1", ("", False)),
        ("After", "nsubj", "ARG2", ("", False)),
    ],
)
def test_an_understood_agent_is_inferred_only_where_the_rule_holds(marker, subject, label, expected):
    words = f"{marker}/IN/2/mark selling/VBG/5/advcl it/PRP/2/obj Ola/NNP/5/{subject} paid/VBD/0/root"
    assert cells(analysis(words, f"2 {label}=3"), "agent agent_inferred") == [expected]


@pytest.mark.parametrize(
    ("pattern", "count"),
    [
        ("attack", 3),
        ("Attack.01 ARG0=rebel", 3),
        ("raid.01", 0),
        ("attack | raid", 3),
        ("ATTACK A0=rebel AM-TMP", 1),
        ("raid|attack agent=ARMY", 1),
        ("* ARG1=mills|barn", 1),
        ("ARGM-TMP", 1),
        ("attack ARGM-TMP=may ARG0", 1),
        ("attack ARG2", 0),
        ("attack ARG0=farm", 0),
    ],
)
def test_patterns(pattern, count):
    assert len(cells([PASSIVE, COORDINATED, DENIED], "lemma", pattern)) == count


@pytest.mark.parametrize("pattern", ["", "attack ARG0=", "attack ARG0 rebel", "attack =rebel"])
def test_a_malformed_pattern_is_explained(pattern):
    with pytest.raises(UsageError, match="as in 'attack"):
        nlpstruct.events([], pattern)


@pytest.mark.parametrize(
    ("pattern", "spelling"),
    [
        ("attack,raid", "attack|raid"),
        ("attack, raid", "attack|raid"),
        ("attack ARG0=rebel,army", "rebel|army"),
        ("ARGO=rebel", "write ARG0"),
        ("attack ARGM-TPM", "write ARGM-TMP"),
        ("attack subject=rebel", "write agent"),
        ("attack AGNET=rebel", "write agent"),
        ("attack.1", "attack.01"),
        ("attack.02", "choose from attack.01"),
        ("attack*", "must stand alone"),
        ("ARG0=Bank of America", "Bank_of_America"),
    ],
)
def test_a_pattern_that_cannot_match_shows_the_right_spelling(pattern, spelling):
    with pytest.raises(UsageError, match=re.escape(spelling)):
        cells([PASSIVE], "lemma", pattern)


@pytest.mark.parametrize(("pattern", "hint"), [("atack", "has 'attack'"), ("attack raid", "attack|raid")])
def test_a_predicate_that_is_probably_misspelled_gets_a_hint(pattern, hint, caplog):
    assert cells([PASSIVE], "lemma", pattern) == [] and hint in caplog.text


def test_a_row_is_as_sure_as_its_least_sure_part():
    sentence = PASSIVE.copy()
    with pytest.raises(InputError, match="no confidences"):
        cells(sentence, "lemma", min_confidence=0.5)
    frame = sentence.frames[1]
    frame.confidence = 0.9
    for argument, confidence in zip(frame.arguments, (0.8, 0.7, 0.1), strict=True):
        argument.confidence = confidence
    assert cells(sentence, "confidence", min_confidence=0.7) == [(0.7,)]
    assert cells(sentence, "confidence", min_confidence=0.71) == []


def test_the_graph_counts_what_happened(tmp_path):
    sentences = [PASSIVE, COORDINATED, DENIED]
    graph = nlpstruct.event_graph(sentences)
    edge = {"count": 2, "weight": 2, "predicates": "attack (2)"}
    assert list(graph.edges(data=True)) == [("rebel", "farm", edge)]
    assert nlpstruct.event_graph(sentences, split_coordination=True).number_of_edges() == 4
    nlpstruct.write(sentences, tmp_path / "a.graphml")
    saved = networkx.read_graphml(tmp_path / "a.graphml")
    assert saved.is_directed() and saved["rebel"]["farm"] == edge and saved.nodes["farm"]["as_patient"] == 2


@pytest.mark.parametrize(
    ("words", "frame", "expected"),
    [
        (
            "No/DT/2/det men/NNS/6/nsubj and/CC/5/cc two/CD/5/nummod boys/NNS/2/conj left/VBD/0/root",
            "6 ARG0=1-5",
            [("men", True), ("boys", False)],
        ),
        (
            "No/DT/2/det men/NNS/5/nsubj or/CC/4/cc boys/NNS/2/conj left/VBD/0/root",
            "5 ARG0=1-4",
            [("men", True), ("boys", True)],
        ),
        (
            "Neither/CC/2/cc:preconj men/NNS/5/nsubj nor/CC/4/cc boys/NNS/2/conj left/VBD/0/root",
            "5 ARG0=1-4",
            [("men", True), ("boys", True)],
        ),
        (
            "Some/DT/6/nsubj/some of/IN/3/case men/NNS/1/nmod and/CC/5/cc boys/NNS/3/conj left/VBD/0/root",
            "6 ARG0=1-5",
            [("men", False), ("boys", False)],
        ),
        (
            "no/DT/2/det men/NNS/0/root who/WP/4/nsubj left/VBD/2/acl:relcl",
            "4 ARG0=1-2 R-ARG0=3",
            [("men", False)],
        ),
        (
            "men/NNS/0/root whose/WP$/3/nmod:poss boys/NNS/4/nsubj left/VBD/1/acl:relcl",
            "4 ARG0=1 R-ARG0=2-3",
            [("boys", False)],
        ),
        (
            "men/NNS/3/nsubj not/RB/3/advmod eat/VB/0/root but/CC/5/cc drink/VB/3/conj",
            "5 ARG0=1 ARGM-NEG=2",
            [("men", False)],
        ),
        (
            "Kim/NNP/2/nsubj denied/VBD/0/root/deny men/NNS/4/nsubj left/VBD/2/ccomp",
            "4 ARG0=3",
            [("men", True)],
        ),
    ],
)
def test_negation_and_roles_keep_to_their_scope(words, frame, expected):
    assert cells(analysis(words, frame), "agent_head negated", split_coordination=True) == expected


def test_a_tree_from_spacy_gives_the_same_events():
    passive = analysis(
        "Farms/NNS/3/nsubjpass were/VBD/3/auxpass burnt/VBN/0/root by/IN/3/agent men/NNS/4/pobj ,/,/5/punct "
        "boys/NNS/5/conj and/CC/7/cc girls/NNS/7/conj",
        "3 ARG1=1 ARG0=4-9",
    )
    assert cells(passive, "agent", split_coordination=True) == [("men",), ("boys",), ("girls",)]
    unpaid = analysis(
        "Kim/NNP/2/nsubj left/VBD/0/root without/IN/2/prep paying/VBG/3/pcomp it/PRP/4/dobj", "4 ARG1=5"
    )
    assert cells(unpaid, "agent agent_inferred negated") == [("Kim", True, True)]


def test_untagged_sentences_are_refused():
    with pytest.raises(UsageError, match="tag them first"):
        list(nlpstruct.events([Sentence(["Kim", "left"])]))
