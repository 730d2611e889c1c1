"""Statuses, keys, speakers and the other columns, from raw text. The expected values are model-labelled."""

import json

import pytest
import spacy

import nlpstruct
from nlpstruct.semantics.factuality import WEIGHTS_FILE


def cells(nlp, text, pattern, columns, **options):
    rows = nlpstruct.events(nlp(text), pattern, **options)
    return [tuple(row[name] for name in columns.split()) for row in rows]


@pytest.mark.parametrize(
    ("text", "lemma", "status"),
    [
        ("Rebels attacked the village.", "attack", "asserted"),
        ('"No comment," the minister said.', "say", "asserted"),
        ("The team managed to win the cup.", "win", "asserted"),
        ("Kim wants the boat that Lee built.", "build", "asserted"),
        ("Police said that a driver hit the wall.", "hit", "reported"),
        ("The driver allegedly hit the wall.", "hit", "reported"),
        ("Police prevented the marchers from reaching the square.", "reach", "negated"),
        ("The firm avoided paying the tax.", "pay", "negated"),
        ("Officials were unable to find the boat.", "find", "negated"),
        ("If Russia invades Poland, NATO will defend it.", "invade", "conditional"),
        ("If Russia invades Poland, NATO will defend it.", "defend", "future"),
        ("The mayor is expected to sign the bill.", "sign", "future"),
        ("The mayor said that she would sign the bill.", "sign", "future"),
        ("The court may overturn the law.", "overturn", "possible"),
        ("The storm could destroy the harvest.", "destroy", "possible"),
        ("The government did not promise to raise taxes.", "raise", "wanted"),
        ("I ask Congress to pass the bill.", "pass", "wanted"),
        ("Congress must pass the bill and cut the tax.", "cut", "wanted"),
        ("Protesters demanded that the army release the prisoners.", "release", "wanted"),
        ("Protesters called for the release of the prisoners.", "release", "wanted"),
        ("The army went north to capture the city.", "capture", "wanted"),
        ("Close the door.", "close", "wanted"),
        ("Did the council sell the hall?", "sell", "question"),
        ("Nobody knows whether the council sold the hall.", "sell", "question"),
    ],
)
def test_status(nlp, text, lemma, status):
    assert cells(nlp, text, lemma, "status") == [(status,)]


@pytest.mark.parametrize(
    ("text", "lemma", "speaker"),
    [
        ("According to the ministry, six people died.", "die", "ministry"),
        ("The ministry said that six people died.", "die", "ministry"),
        ("Six people died, the ministry said.", "die", "ministry"),
        ("The paper reported that the mayor said that six people died.", "die", "mayor"),
        ("Russia accused Ukraine of attacking the bridge.", "attack", "Russia"),
        ('"We sold the mill. We built a school," said Ola Berg.', "sell", "Ola Berg"),
        ('Ola Berg said: "We sold the mill. We built a school."', "build", "Ola Berg"),
        ('"We sold the mill," Berg said. "We built a school."', "build", "Berg"),
        ("Berg said: “We sold the mill.\n\n“We built a school.”", "build", "Berg"),
        ('"We sold the mill," Berg said.\n\n"We built a school," Lund said.', "build", "Lund"),
        ('"We sold the mill," Berg said.\n\n"We built a school."', "build", ""),
    ],
)
def test_speakers(nlp, text, lemma, speaker):
    assert cells(nlp, text, lemma, "status speaker") == [("reported", speaker)]


@pytest.mark.parametrize(
    ("text", "lemma", "keys"),
    [
        ("Trump met Kim Jong-un.", "meet", ("Trump", "Kim Jong-un")),
        ("Al-Qaeda attacked Coca-Cola.", "attack", ("Al-Qaeda", "Coca-Cola")),
        (
            "Bank of America sued the Department of Justice.",
            "sue",
            ("Bank of America", "Department of Justice"),
        ),
        ("Trinidad and Tobago signed the treaty.", "sign", ("Trinidad and Tobago", "treaty")),
        ("Ola Berg runs the mill. Dr. Berg hired a cook.", "hire", ("Ola Berg", "cook")),
        (
            "Recep Tayyip Erdoğan spoke. Erdogan praised the U.S.",
            "praise",
            ("Recep Tayyip Erdoğan", "United States"),
        ),
        (
            "The World Health Organization met. The WHO hired a cook.",
            "hire",
            ("World Health Organization", "cook"),
        ),
        ("The mayor, Ola Berg, hired a cook.", "hire", ("Ola Berg", "cook")),
        ('"I hired a cook," said Ola Berg.', "hire", ("Ola Berg", "cook")),
        ("They invested $50 million.", "invest", ("they", "$50 million")),
        ("A number of people left the hall.", "leave", ("people", "hall")),
        ("The ministry counted the number of cases.", "count", ("ministry", "number")),
        ("They like each other.", "like", ("they", "each other")),
        ("Police prevented the marchers from reaching the square.", "reach", ("marcher", "square")),
        ("Russia accused Ukraine of attacking the bridge.", "attack", ("Ukraine", "bridge")),
        ("The coach blamed the keeper for losing the match.", "lose", ("keeper", "match")),
        ("The driver was accused of hiding the car.", "hide", ("driver", "car")),
    ],
)
def test_keys(nlp, text, lemma, keys):
    assert cells(nlp, text, lemma, "agent_key patient_key", split_coordination=True) == [keys]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Kim voted against the bill.", ("vote against", "", "")),
        ("Kim voted for the bill.", ("vote for", "", "")),
        ("Kim gave a book to Lee.", ("give", "", "")),
        ("The president went to Paris.", ("go", "Paris", "")),
        ("Britain sent troops to Iraq.", ("send", "Iraq", "")),
        ("The council sold the hall for $2 million.", ("sell", "", "price paid: for $2 million")),
        ("The price rose to $10.", ("rise", "", "end point: to $10")),
    ],
)
def test_nothing_is_dropped(nlp, text, expected):
    assert cells(nlp, text, "*", "relation destination more") == [expected]


@pytest.mark.parametrize(
    ("text", "lemma", "expected"),
    [
        ("The storm killed at least six people.", "kill", ("kill", "at least six people", "")),
        ("Police said at least six people died.", "say", ("say", "at least six people died", "")),
        ("Police arrested a man on suspicion of murder.", "arrest", ("arrest", "a man", "murder")),
        ("Police arrested a man in connection with the theft.", "arrest", ("arrest", "a man", "theft")),
    ],
)
def test_set_phrases_are_neither_relations_nor_keys(nlp, text, lemma, expected):
    assert cells(nlp, text, lemma, "relation patient other_key") == [expected]


def test_patterns_find_keys_and_relations(nlp):
    text = "Bank of America voted against the bill. Ola Berg voted for it. Berg left. The U.S. left."
    for pattern, count in {
        "ARG0=Bank_of_America": 1,
        "vote against": 1,
        "ARG0=Ola_Berg": 2,
        "ARG0=USA": 1,
    }.items():
        assert len(cells(nlp, text, pattern, "lemma")) == count


def test_pronouns_take_the_keys_of_their_chains(story_model, nlp):
    text = "Ola Berg lifted a cake. Tom Lund painted a boat. She cleaned it."
    linked = nlpstruct.load(story_model)(text)
    sentences = list(nlp.annotate(linked, keep="ner,coref"))
    columns = ("agent", "agent_key", "agent_entity", "patient_key")
    [row] = nlpstruct.events(sentences, "clean ARG0=Berg")
    assert [row[name] for name in columns] == ["She", "Ola Berg", "PER", "boat"]
    assert nlpstruct.event_graph(sentences).has_edge("Ola Berg", "boat")
    sentences[2].mentions[0].referent = None
    assert next(nlpstruct.events(sentences, "clean"))["agent_key"] == "she"
    assert "she" not in nlpstruct.event_graph(sentences)
    assert "she" in nlpstruct.event_graph(sentences, pronouns=True)


def test_the_graph_takes_only_facts_and_says_so(nlp, caplog):
    document = nlp("Rebels attacked the town. Rebels may attack the port. Rebels did not attack the camp.")
    assert list(nlpstruct.event_graph(document).edges) == [("rebel", "town")]
    assert "2 (1 possible, 1 negated)" in caplog.text
    assert nlpstruct.event_graph(document, status="all").number_of_edges() == 3


def test_documents_without_an_id_are_numbered_by_their_position(nlp):
    texts = ["Kim sold a boat.", "", "It rained. Lee sold a car."]
    rows = nlpstruct.events(nlp.pipe(texts), "sell")
    assert [(row["document"], row["sentence_id"]) for row in rows] == [(0, "1"), (2, "2")]


def test_a_spacy_doc_gives_its_entities_and_its_spans_select_events():
    english = spacy.blank("en")
    english.add_pipe("entity_ruler").add_patterns([{"label": "ORG", "pattern": "Marks and Spencer"}])
    english.add_pipe("nlpstruct")
    first, second = english.pipe(["Marks and Spencer sold a shop. No one bought a hat.", "Lee left."])
    rows = nlpstruct.events([first, second], split_coordination=True)
    assert [(r["document"], r["sentence_id"], r["agent_key"], r["agent_entity"]) for r in rows] == [
        (0, "1", "Marks and Spencer", "ORG"),
        (0, "2", "one", ""),
        (1, "1", "Lee", ""),
    ]
    last = list(first.sents)[1]
    assert [row["lemma"] for row in nlpstruct.events(last)] == ["buy"]
    assert [row["lemma"] for row in nlpstruct.events(first.sents)] == ["sell", "buy"]
    assert [frame.predicate.text for frame in first._.frames if frame.negated] == ["bought"]


def test_the_bundled_weights_are_those_that_the_ratings_give(cli, corpora, tmp_path):
    """A change in the features would show here."""
    if not (corpora / "it-happened").is_dir():
        pytest.skip("the ratings of It Happened are missing")
    assert cli("corpus", "build", "factuality", "-o", tmp_path).status == 0
    bundled = nlpstruct.load().model.card.with_name(WEIGHTS_FILE)
    built, expected = (json.loads(path.read_bytes()) for path in (tmp_path / WEIGHTS_FILE, bundled))
    assert max(abs(built.get(key, 0) - expected.get(key, 0)) for key in {*built, *expected}) < 0.02
