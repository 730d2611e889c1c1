"""Names and chains from end to end, with a model of a tiny grammar."""

import csv
import gc
import json

import pytest
import spacy
from spacy.tokens import DocBin

import nlpstruct
from nlpstruct import Mention, Sentence, UsageError
from nlpstruct.learning.settings import TRAINERS

TEXT = "Ola Berg lifted a cake. Tom Lund painted a boat. She cleaned it. Lund wanted a book. He lifted it."
REFERENTS = [
    ("She", "Ola Berg"),
    ("it", "a boat"),
    ("Lund", "Tom Lund"),
    ("He", "Tom Lund"),
    ("it", "a book"),
]


@pytest.fixture(scope="module")
def model(story_model):
    return nlpstruct.load(story_model)


def resolved(sentences):
    return [(m.text, m.referent.text) for s in sentences for m in s.mentions if m.is_resolved]


def test_pronouns_and_surnames_get_the_fullest_name(model):
    document = model(TEXT)
    assert resolved(document) == REFERENTS
    assert [[m.text for m in chain] for chain in document.chains.values()] == [
        ["Ola Berg", "She"],
        ["a cake"],
        ["Tom Lund", "Lund", "He"],
        ["a boat", "it"],
        ["a book", "it"],
    ]
    assert [span.text for s in document for span in s.spans["entities"]] == ["Ola Berg", "Tom Lund", "Lund"]
    for mention in (mention for sentence in document for mention in sentence.mentions):
        assert TEXT[mention.referent.start_char : mention.referent.end_char] == mention.referent.text


def test_json_lines_have_the_documented_keys(cli, story_model):
    rows = cli("tag", "-m", story_model, "--to", "jsonl", stdin=TEXT.encode()).out.splitlines()
    she = json.loads(rows[2])["mentions"][0]
    assert she.pop("confidence") > 0.5
    assert she == {
        "start": 0,
        "end": 1,
        "text": "She",
        "start_char": 49,
        "end_char": 52,
        "chain": 1,
        "head_word": 0,
        "referent": {"text": "Ola Berg", "start_char": 0, "end_char": 8},
    }


def test_the_views_show_names_and_referents(cli, story_model):
    def view(name):
        return cli("tag", "-m", story_model, "--to", name, stdin=TEXT.encode()).out

    assert "[PER Ola Berg]" in view("pretty") and "She = Ola Berg" in view("pretty")
    assert view("html").count(">referents<") == 3


def test_nothing_links_across_documents(model, cli, story_model, tmp_path):
    texts = ["Ola Berg lifted a cake.", "She painted it. Berg wanted a book."]
    assert [resolved(document) for document in model.pipe(texts)] == [[], []]
    (tmp_path / "rows.csv").write_text("\n".join(["text", *texts]), "utf-8")
    (tmp_path / "rows.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in texts), "utf-8")
    for name, flags in (("rows.csv", ["--text-field", "text"]), ("rows.jsonl", [])):
        assert not cli("tag", tmp_path / name, "-m", story_model, *flags, "-o", tmp_path / "out.jsonl").status
        assert resolved(nlpstruct.read(tmp_path / "out.jsonl")) == []


def test_a_doubtful_referent_is_withheld(story_model):
    nlp = nlpstruct.load(story_model)
    predictor = nlp.model.task("coref").main_predictor
    predictor.calibration = predictor.calibration._replace(threshold=0.9999)
    she = nlp(TEXT).sentences[2].mentions[0]
    assert (she.chain, she.referent) == (1, None) and 0.5 < she.confidence < 0.9999


def test_a_document_is_the_same_in_any_batches(model, stories):
    text = " ".join(sentence.text for sentence in stories(200, 5))
    sentences = model(text).sentences
    assert sum(map(len, sentences)) > nlpstruct.batching.BATCH_WORDS
    shifted = list(model.annotate([*model.split("Tom Vik lifted a lamp."), *model.split(text)]))[1:]
    assert resolved(shifted) == resolved(sentences)


def test_a_long_document_is_not_kept_in_memory(model, stories):
    def endless():
        for seed in range(12):
            yield from (Sentence(sentence.words) for sentence in stories(200, seed))

    alive = []
    for number, _ in enumerate(model.annotate(endless())):
        if number in (3000, 11000):
            gc.collect()
            alive.append(sum(isinstance(thing, Sentence) for thing in gc.get_objects()))
    assert alive[1] < alive[0] + 2000


@pytest.mark.slow
def test_jobs_give_the_same_output(cli, story_model, stories, small_pieces, tmp_path):
    path = tmp_path / "long.txt"
    path.write_text("\n\n".join(sentence.text for sentence in stories(30, 4)), "utf-8")
    one, two = (cli("tag", path, "-m", story_model, "--jobs", jobs).out for jobs in (1, 2))
    assert one == two and one.count("Entity=(d1.e1-") > 1


def test_a_name_is_remembered_beyond_its_piece(cli, story_model, small_pieces, tmp_path):
    text = "\n\n".join(["Ola Berg lifted a cake.", *["Tom Lund painted a boat."] * 80, "Berg wanted a book."])
    assert not cli("tag", "-m", story_model, "-o", tmp_path / "out.jsonl", stdin=text.encode()).status
    last = nlpstruct.read(tmp_path / "out.jsonl")[-1].mentions[0]
    assert (last.chain, last.referent) == (1, ("Ola Berg", 0, 8))


def test_kept_chains_stay_and_partial_ones_are_completed(model):
    sentences = model.split(TEXT)
    sentences[0].mentions = [Mention(sentences[0], 3, 5, chain=7)]
    sentences[2].mentions = [Mention(sentences[2], 2, 3, chain=7)]
    sentences[0].partial_mentions = sentences[2].partial_mentions = True
    chains = nlpstruct.Document(TEXT, list(model.annotate(sentences, keep="coref"))).chains
    assert [mention.text for mention in chains[7]] == ["a cake", "it"]
    assert [mention.text for mention in chains[1]] == ["Ola Berg", "She"]


@pytest.mark.parametrize("trainer", TRAINERS)
def test_every_trainer_learns_from_chains(trainer, stories):
    states = {"hidden": 2} if trainer == "pomen" else {}
    nlp = nlpstruct.train("coref", stories(40), trainer=trainer, epochs=4, keep="tagging,parsing", **states)
    scores = nlpstruct.evaluate(nlp, stories(15, 2), keep="tagging,parsing").scores["coref"]
    assert scores["conll"] > 85


def test_compare(cli, stories, tmp_path):
    nlpstruct.write(stories(30), tmp_path / "train.conllu")
    nlpstruct.write(stories(10, 1), tmp_path / "test.conllu")
    files = ("--train", tmp_path / "train.conllu", "--test", tmp_path / "test.conllu", "-o", tmp_path / "out")
    result = cli(
        "compare",
        "coref",
        *files,
        "--methods",
        "l+i,ibt,crf",
        "--epochs",
        "3",
        "--sizes",
        "all",
        "--seeds",
        "1",
    )
    assert result.status == 0, result.err
    rows = list(csv.DictReader((tmp_path / "out" / "results.csv").read_text("utf-8-sig").splitlines()))
    assert {row["method"] for row in rows if float(row["score"]) > 80} >= {"l+i", "ibt", "crf"}


def test_evaluate_and_score_agree(cli, story_model, stories, tmp_path):
    gold, system = tmp_path / "gold.conllu", tmp_path / "system.conllu"
    nlpstruct.write(stories(10, 3), gold)
    cli("tag", gold, "-m", story_model, "-o", system)
    evaluated = json.loads(cli("evaluate", gold, "-m", story_model, "--json").out)["coref"]
    scored = json.loads(cli("score", "coref", gold, system, "--json").out)
    assert scored["conll"] == evaluated["conll"] > 90
    assert scored["pronouns"]["precision"] == evaluated["pronouns"]["precision"] > 90
    raw = json.loads(cli("evaluate", gold, "-m", story_model, "--raw", "--json").out)["coref"]
    assert raw["conll"] == evaluated["conll"]
    assert "CEAF-e" in cli("score", "coref", gold, system).out


def test_the_k_best_do_not_vary_chains(model):
    with pytest.raises(UsageError, match="one of the tasks tagging, ner, parsing"):
        model.k_best(TEXT, 2, "coref")


@pytest.mark.parametrize("text", ["", "…", "Lifted.", "It", "She she she herself it."])
def test_a_text_without_anything_to_link(model, text):
    assert resolved(model(text)) == []


def test_the_spacy_component(story_model):
    nlp = spacy.blank("en")
    nlp.add_pipe("nlpstruct", config={"model": str(story_model)})
    doc, other = nlp.pipe([TEXT, "She lifted it."])
    [stored] = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(nlp.vocab)
    for own in (doc, stored):
        assert [(span.text, span.label_) for span in own.ents][:2] == [
            ("Ola Berg", "PER"),
            ("Tom Lund", "PER"),
        ]
        assert [span.text for span in own.spans["coref_clusters_2"]] == ["Tom Lund", "Lund", "He"]
        assert [(t.text, t._.referent.text) for t in own if t.pos_ == "PRON"] == [
            pair for pair in REFERENTS if pair[0] != "Lund"
        ]
    assert other[0]._.referent is None and doc[2]._.referent is None


def test_the_spacy_component_leaves_entities_that_are_set(story_model):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "FOOD", "pattern": "cake"}])
    nlp.add_pipe("nlpstruct", config={"model": str(story_model)})
    assert [span.label_ for span in nlp(TEXT).ents] == ["FOOD"]
