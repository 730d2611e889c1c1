import io
import os
import subprocess
import sys

import pytest
import spacy
import srsly
from spacy import displacy
from spacy.cli.package import get_meta
from spacy.matcher import DependencyMatcher, Matcher
from spacy.tokens import Doc, DocBin
from spacy.training import Example

from nlpstruct import ModelError, formats, output
from nlpstruct.formats.spacy.doc_spans import StaleWarning

TEXT = "The old baker gave Lee a book. She picked it up."
ODD = ["", " ", "\n\n", "  Kim  left.\n\n\tLee 😀 stayed. \n", "😀", TEXT]


def make(base=None, **config):
    language = base or spacy.blank("en")
    language.add_pipe("nlpstruct", config=config)
    return language


@pytest.fixture(scope="module")
def english():
    return make()


def columns(doc):
    return [(t.text, t.tag_, t.pos_, t.lemma_, str(t.morph), t.head.i, t.dep_, t.is_sent_start) for t in doc]


def everything(doc):
    chunks = [(span.start, span.end, span.label_) for span in doc.spans["chunks"]]
    return columns(doc), chunks, repr(doc._.frames), [span.text for span in doc.noun_chunks]


def layers(s):
    return s.text, s.words, s.lemmas, s.upos, s.xpos, s.feats, s.heads, s.deprels, s.chunks, s.frames


def test_a_blank_pipeline_gets_what_the_engine_predicts(english, nlp):
    doc, sentences = english(TEXT), nlp(TEXT).sentences
    assert [s.text for s in doc.sents] == [s.text for s in sentences]
    assert [(t.pos_, t.lemma_, t.dep_.lower()) for t in doc] == [
        (t.upos, t.lemma, t.deprel) for s in sentences for t in s.tokens
    ]
    assert [(f.roleset, [(a.label_, a.text) for a in f.arguments]) for f in doc._.frames] == [
        (f.roleset, [(a.label, a.text) for a in f.arguments]) for s in sentences for f in s.frames
    ]
    assert (doc[2].head.text, doc[3].dep_, next(doc.noun_chunks).text) == ("gave", "ROOT", "The old baker")


def test_matchers_and_displacy(english):
    doc, words, tree = english(TEXT), Matcher(english.vocab), DependencyMatcher(english.vocab)
    words.add("give", [[{"LEMMA": "give", "POS": "VERB"}]])
    subject = {"LEFT_ID": "v", "REL_OP": ">", "RIGHT_ID": "s", "RIGHT_ATTRS": {"DEP": "nsubj"}}
    tree.add("giver", [[{"RIGHT_ID": "v", "RIGHT_ATTRS": {"LEMMA": "give"}}, subject]])
    assert (words(doc)[0][1], tree(doc)[0][1]) == (3, [3, 2])
    assert "nsubj" in displacy.render(doc)
    assert "ARG0" in displacy.render(doc, style="span", options={"spans_key": "frames"})


def parsed(vocab):
    return Doc(
        vocab,
        ["Kim", "sat", "on", "mats"],
        heads=[1, 1, 1, 2],
        deps=["nsubj", "ROOT", "prep", "pobj"],
        pos=["PROPN", "VERB", "ADP", "NOUN"],
        tags=["a", "b", "c", "d"],
        lemmas=["w", "x", "y", "z"],
        morphs=["", "A=B", "", ""],
    )


def test_existing_annotation_stands_unless_overwritten(english):
    doc = english(parsed(english.vocab))
    assert columns(doc) == columns(parsed(english.vocab))
    assert doc._.frames[0].predicate.text == "sat"
    language = make(overwrite=True)
    assert columns(language(parsed(language.vocab))) == columns(english("Kim sat on mats"))


def test_after_a_trained_pipeline():
    name = os.environ.get("SPACY_MODEL", "en_core_web_sm")
    if not (os.path.isdir(name) or spacy.util.is_package(name)):
        pytest.skip("en_core_web_sm is not installed")
    language = spacy.load(name)
    before = [(columns(d), str(d.ents), str(list(d.noun_chunks))) for d in language.pipe(ODD)]
    docs = list(make(language).pipe(ODD))
    assert [(columns(d), str(d.ents), str(list(d.noun_chunks))) for d in docs] == before
    assert docs[-1]._.frames[0].roleset == "give.01"


def test_given_breaks_stand(english):
    doc = english.make_doc("Kim left early. Lee stayed. We ate.")
    doc[2].is_sent_start, doc[7].is_sent_start = True, False
    starts = [sentence.start for sentence in english(doc).sents]
    assert 2 in starts
    assert 7 not in starts


def test_odd_documents_leave_their_neighbours_alone(english):
    docs = list(english.pipe(ODD))
    assert [doc.text for doc in docs] == ODD
    assert list(map(everything, docs)) == [everything(english(text)) for text in ODD]
    assert [s.text.strip() for s in docs[3].sents] == ["Kim  left.", "Lee 😀 stayed."]


def test_annotation_survives_saving(english):
    doc = english(TEXT)
    vocab = make().vocab
    (unpacked,) = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(vocab)
    assert everything(unpacked) == everything(Doc(make().vocab).from_bytes(doc.to_bytes())) == everything(doc)


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.slow
def test_a_saved_pipeline_holds_its_model_and_runs_in_workers(method, english, nlp, tmp_path):
    if method == "fork" and sys.platform != "linux":
        pytest.skip("forking is for Linux")
    nlp.model.save(tmp_path / "own.model")
    make(model=str(tmp_path / "own.model")).to_disk(tmp_path / "saved")
    (tmp_path / "own.model").unlink()
    code = (
        f"import multiprocessing, spacy; multiprocessing.set_start_method({method!r});"
        f"docs = spacy.load('saved').pipe([{TEXT!r}, ''] * 2, n_process=2, batch_size=2);"
        "print([(doc._.frames, list(doc.noun_chunks)) for doc in docs])"
    )
    out = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True, timeout=300)
    assert out.strip() == str([(doc._.frames, list(doc.noun_chunks)) for doc in english.pipe([TEXT, ""] * 2)])


def test_tasks_and_a_missing_model():
    doc = make(tasks=["chunking"])(TEXT)
    assert (doc._.frames, doc.has_annotation("DEP"), len(list(doc.sents))) == (None, False, 2)
    with pytest.raises(ModelError, match="no such model"):
        make(model="absent.model")(TEXT)


def test_scores_count_the_predicate_of_an_argument(english):
    gold = english(TEXT)
    scores = english.evaluate([Example(english.make_doc(TEXT), gold)])
    assert scores["chunks_f"] == scores["roles_f"] == scores["dep_las"] == 1
    spans = list(gold.spans["frames"])
    gold.spans["frames"] = [spacy.tokens.Span(gold, 7, 8, "V"), *spans[1:]]
    counts = [len(frame.arguments) for frame in gold._.frames]
    scores = english.evaluate([Example(english.make_doc(TEXT), gold)])
    assert scores["roles_r"] == pytest.approx(1 - counts[0] / sum(counts))
    assert english.evaluate([Example(english.make_doc(TEXT), english.make_doc(TEXT))])["roles_f"] is None


def test_retokenising_realigns_or_warns(english):
    doc = english(TEXT)
    before, chunks = repr(doc._.frames), [span.text for span in doc.spans["chunks"]]
    with doc.retokenize() as retokeniser:
        retokeniser.merge(doc[:3])
    assert repr(doc._.frames) == before
    assert [span.text for span in doc.spans["chunks"]] == chunks
    with doc.retokenize() as retokeniser:
        retokeniser.merge(doc[:2])
    with pytest.warns(StaleWarning):
        assert [frame.predicate.text for frame in doc._.frames] == ["picked"]


def test_spacy_files_keep_every_layer(toy, nlp, tmp_path, cli):
    sentences = [*toy(7), *nlp(ODD[3] + TEXT)]
    sentences[1].frames, sentences[2].frames, sentences[3].chunks = None, [], None
    sentences[4].partial_roles, sentences[4].heads[0], sentences[4].deprels[0] = True, None, None
    sentences[5].deprels[0] = None
    sentences[6].heads[0], sentences[6].deprels[0] = -1, "root"
    with open(tmp_path / "a.spacy", "w") as stream:
        output.write(sentences, stream, "spacy")
    assert cli("convert", tmp_path / "a.spacy", "-o", tmp_path / "b.spacy.gz").status == 0
    back = list(formats.read(tmp_path / "b.spacy.gz"))
    assert list(map(layers, back)) == list(map(layers, sentences))
    assert [s.partial_roles for s in back] == [s.partial_roles for s in sentences]


def test_commands_read_and_refuse_spacy_files(english, tmp_path, cli):
    data = DocBin(docs=english.pipe(ODD)).to_bytes()
    (tmp_path / "gold.spacy").write_bytes(data)
    assert cli("evaluate", tmp_path / "gold.spacy").status == 0
    assert "give.01" in cli("tag", stdin=data).out
    assert "damaged" in cli("convert", stdin=data[:-40]).err
    assert "DocBin, not conllu" in cli("convert", "--from", "conllu", stdin=data).err
    assert "not a spaCy DocBin" in cli("convert", "--from", "spacy", stdin=b"Hello").err
    with pytest.raises(ValueError, match="binary"):
        output.write([], io.StringIO(), "spacy")


def test_a_given_sentence_that_is_too_long_stays_one_sentence(caplog):
    nlp = spacy.blank("en")
    nlp.add_pipe("nlpstruct")
    words = ["Kim", "slept", *["very"] * 1001, "Lee", "woke"]
    doc = nlp(Doc(nlp.vocab, words, sent_starts=[i in (0, 2, 1003) for i in range(len(words))]))
    assert [len(sentence) for sentence in doc.sents] == [2, 1001, 2]
    assert ({token.dep_ for token in doc[3:1003]}, len(doc._.frames)) == ({"dep"}, 2)
    assert "1,001 words" in caplog.text


@pytest.mark.parametrize(("model", "extra"), [("en-accurate", "[accurate]"), ("en-fast", "")])
def test_spacy_package_requires_the_extra_that_the_model_needs(tmp_path, model, extra):
    nlp = spacy.blank("en")
    nlp.add_pipe("nlpstruct", config={"model": model})
    nlp.to_disk(tmp_path)
    requirements = get_meta(tmp_path, srsly.read_json(tmp_path / "meta.json"))["requirements"]
    assert any(requirement.startswith(f"nlpstruct{extra}>=") for requirement in requirements)
    assert extra or not any("accurate" in requirement for requirement in requirements)
