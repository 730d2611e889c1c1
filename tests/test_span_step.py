"""A plug-in on the shared span step: partial annotation, confidences and the spaCy component."""

import random
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest
import spacy

import nlpstruct
from nlpstruct import task
from nlpstruct.formats.schemes import iob2_tags

EXAMPLES = Path(__file__).parents[1] / "examples" / "entities"
SOURCE = """
from nlpstruct.task import SpanTask

class Names(SpanTask):
    name = "entities"
    requires = ("tagging",)
    features = {
        "words": ["bias", "here.word", "here[-1].word", "here[1].word"],
        "spelling": ["here.suffix3", "here.shape", "here[-1].case + here.case + here[1].case"],
        "tags": ["here.tag", "here[-1].tag + here.tag", "here.tag + here[1].tag"],
    }
"""


@pytest.fixture(scope="module")
def corpora_of_names(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "shared_step_names.py").write_text(SOURCE)
    entry = EntryPoint("entities", "shared_step_names:Names", "nlpstruct.tasks")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setitem(task._entry_points(), "entities", entry)
        yield [nlpstruct.read(EXAMPLES / f"{name}.jsonl") for name in ("train", "test")]


@pytest.fixture(scope="module")
def model(corpora_of_names, tmp_path_factory):
    train, _ = corpora_of_names
    path = tmp_path_factory.mktemp("model") / "names.model"
    nlpstruct.train("entities", train[10:], train[:10], trainer="crf", copy="parsing", output=path)
    return path


def thinned(sentences, share):
    chance, copies = random.Random(0), [sentence.copy() for sentence in sentences]
    for s in copies:
        tags = iob2_tags(len(s), s.spans.pop("entities"))
        s.partial_spans["entities"] = [None, *(tag if chance.random() < share else None for tag in tags[1:])]
    return [s for s in copies if any(s.partial_spans["entities"])]


@pytest.mark.parametrize("format", ["conllu", "jsonl"])
def test_it_learns_from_partial_annotation_in_a_file(corpora_of_names, tmp_path, format):
    train, test = corpora_of_names
    nlpstruct.write(partial := thinned(train, 0.8), path := tmp_path / f"a.{format}")
    read = nlpstruct.read(path)
    assert [(s.spans, s.partial_spans) for s in read] == [({}, s.partial_spans) for s in partial]
    nlp = nlpstruct.train("entities", read, trainer="crf")
    assert nlpstruct.evaluate(nlp, test).scores["entities"]["f1"] > 50


def test_given_tags_stand_and_the_rest_is_predicted(model):
    sentence = nlpstruct.Sentence(["We", "row", "to", "the", "pier"])
    sentence.partial_spans["entities"] = [None, None, None, "B-LOC", "I-LOC"]
    [tagged] = nlpstruct.load(model).annotate([sentence], keep="entities")
    assert repr(tagged.spans["entities"][-1]) == "<LOC 3:5 'the pier'>" and not tagged.partial_spans


def test_right_spans_are_surer_than_wrong_ones(corpora_of_names, model):
    result = nlpstruct.evaluate(nlpstruct.load(model, confidence=True), corpora_of_names[1])
    confidences = {True: [], False: []}
    for gold, system in zip(result.gold, result.system, strict=True):
        for span in system.spans["entities"]:
            confidences[span in gold.spans["entities"]].append(span.confidence)
    right, wrong = (sum(confidences[key]) / len(confidences[key]) for key in (True, False))
    assert 0 < wrong < right < 1


def test_the_component_writes_the_layer_unless_the_doc_has_it(corpora_of_names, model):
    text = "Dr Ola Berg re-opened the mill. " + corpora_of_names[1][0].text
    expected = [
        (s.text, s.label) for sentence in nlpstruct.load(model)(text) for s in sentence.spans["entities"]
    ]
    for overwrite in (False, True):
        nlp = spacy.blank("en")
        nlp.add_pipe("nlpstruct", config={"model": str(model), "overwrite": overwrite})
        assert expected and [(span.text, span.label_) for span in nlp(text).ents] == expected
        doc = nlp.make_doc(text)
        doc.ents = [spacy.tokens.Span(doc, 0, 1, "MINE")]
        assert [(s.text, s.label_) for s in nlp(doc).ents] == (expected if overwrite else [("Dr", "MINE")])
