import gzip
from itertools import product

import pytest

import nlpstruct
from nlpstruct.batching import Batch
from nlpstruct.corpora import open_text
from nlpstruct.corpora.headlines import headlines

NAMES = ["Ada", "Ben", "Eva", "Ian", "Joe", "Leo", "Max", "Mia", "Sam", "Zoe"]


@pytest.fixture
def label(folder, build, monkeypatch):
    """Two large genres and a small one, in paragraphs of one or two sentences of four words."""
    monkeypatch.setattr(open_text, "PART_WORDS", 100)
    text = folder / "text"
    text.mkdir()
    pairs = list(product(NAMES, NAMES))
    (text / "news.txt").write_text("".join(f"{a} sued {b}. {a} sued {b}.\n" * 2 for a, b in pairs))
    (text / "tales.txt.gz").write_bytes(gzip.compress("".join(f"{a} met {b}.\n" for a, b in pairs).encode()))
    (text / "few.txt").write_text("We left early.\nKim rowed home.\n12 34 56 78\nYes.\n")
    (text / "credits.tsv").write_text("Nobody wrote this.\n")
    return lambda words=204: build("open-text", "--text", text, "--teacher", "en-fast", "--words", words)


def test_genres_are_balanced_and_labelled_by_the_teacher(folder, label, nlp):
    assert "208 words in 3 files, model-labelled by en-fast" in label().out
    sentences = [s for s in nlpstruct.read(folder / "out" / "open-text") if "headline" not in s.id]
    verbs = [sentence.words[1] for sentence in sentences]
    assert {verb: verbs.count(verb) for verb in verbs} == {"left": 1, "sued": 26, "met": 25}
    paragraphs = [[s.text for s in document] for document in Batch(sentences).documents]
    assert len(set(map(tuple, paragraphs))) == len(paragraphs) == 1 + 13 + 25
    for ours, theirs in zip(sentences, nlp.annotate(sentences), strict=True):
        assert (ours.xpos, ours.heads, ours.chunks) == (theirs.xpos, theirs.heads, theirs.chunks)
        assert ours.frames == theirs.frames


def test_a_second_run_labels_only_what_is_missing(folder, label):
    label()
    first, second, _ = sorted((folder / "out" / "open-text").iterdir())
    lost = second.read_bytes()
    second.unlink()
    first.write_text("kept")
    assert label().status == 0
    assert (first.read_text(), second.read_bytes()) == ("kept", lost)
    refused = label(100)
    assert refused.status == 2 and "another teacher or number of words" in refused.err


def test_a_second_run_refuses_changed_text_of_the_same_size(folder, label):
    label()
    path = folder / "text" / "few.txt"
    path.write_text(path.read_text().replace("We left", "We came"))
    refused = label()
    assert refused.status == 2 and "built from other text" in refused.err


def test_text_is_needed_for_open_text_alone(folder, build):
    assert build("open-text").status == build("ewt", "--text", folder).status == 2
    assert "no .txt files" in build("open-text", "--text", folder, "--teacher", "en-fast").err


def test_a_headline_keeps_the_analysis_of_its_sentence(nlp, toy):
    [passive] = nlp("The ferry was hit by a storm.").sentences
    [headline] = headlines([passive, *nlp("We hit a rock. Did the ferry sink?").sentences])
    assert headline.text == "Ferry hit by storm"
    assert (headline.heads, headline.deprels[0]) == ([1, -1, 3, 1], "nsubj:pass")
    assert [[argument.text for argument in frame.arguments] for frame in headline.frames] == [
        ["Ferry", "by storm"]
    ]
    made = list(headlines(toy(8)))
    assert [sentence.words[-1].istitle() for sentence in made] == [False, False, False, True] * 2
    assert not any(any(nlp.model.task(name).violations(s)) for s in made for name in nlp.tasks)
