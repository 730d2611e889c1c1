"""The component with rules, kept layers, whole spans and confidences."""

import pickle
import subprocess
import sys

import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span, Token

import nlpstruct
from nlpstruct import InputError, formats, output
from nlpstruct.integrations.spacy import realign

TEXT = "The old baker tried to sell Lee a book. She  picked it up."
RULES = {
    "parsing": {"at_most": {"nsubj|csubj": 1, "nsubj:pass": 1, "nsubj": 1}, "forbid": ["det"]},
    "tagging": {"forbid": ["PRP$"]},
}


def make(**config):
    language = spacy.blank("en")
    language.add_pipe("nlpstruct", config=config)
    return language


@pytest.fixture(scope="module")
def keeping():
    return make(keep=["tagging", "parsing", "chunking", "srl"], overwrite=True)


@pytest.fixture(scope="module")
def with_confidence():
    return make(confidence=True)


def confidences_of(doc):
    return (
        [token._.confidence for token in doc if not token.is_space],
        [span._.confidence for span in doc.spans["chunks"]],
        [(frame.confidence, [span._.confidence for span in frame.arguments]) for frame in doc._.frames],
    )


def rounded(sentences):
    def of(items):
        return [round(item.confidence, 4) for item in items]

    return (
        [p for s in sentences for p in of(s.tokens)],
        [p for s in sentences for p in of(s.chunks)],
        [(round(f.confidence, 4), of(f.arguments)) for s in sentences for f in s.frames],
    )


def is_whole(doc, start, end):
    """One word heads the span, and no chunk or argument begins or ends inside it."""
    spans = [*doc.spans["chunks"], *(span for frame in doc._.frames for span in frame.arguments)]
    tops = [t for t in doc[start:end] if t.head == t or not start <= t.head.i < end]
    return len(tops) == 1 and not any(start < edge < end for s in spans for edge in (s.start, s.end))


def test_rules_survive_the_config(tmp_path):
    assert "det" in [token.dep_ for token in make()(TEXT)]
    make(constraints=RULES, time_limit=5).to_disk(tmp_path)
    spacy.load(tmp_path).to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    assert loaded.get_pipe_config("nlpstruct")["constraints"] == [RULES]
    doc = loaded("The baker sold her book.")
    assert not {"det", "PRP$"} & {label for token in doc for label in (token.dep_, token.tag_)}


@pytest.mark.slow
def test_a_saved_pipeline_needs_no_rule_file_in_spawned_workers(tmp_path):
    (tmp_path / "rules.toml").write_text('[parsing]\nforbid = ["det"]\nat_most = { "nsubj:pass" = 1 }\n')
    language = make(constraints=str(tmp_path / "rules.toml"), confidence=True, keep_whole=["ents"])
    (tmp_path / "rules.toml").unlink()
    language.to_disk(tmp_path / "saved")
    code = (
        "import multiprocessing, spacy; multiprocessing.set_start_method('spawn');"
        f"*_, doc = spacy.load('saved').pipe([{TEXT!r}] * 2, n_process=2, batch_size=1);"
        "print((doc[0].dep_, doc[0]._.confidence, doc._.frames[0].arguments[0]._.confidence))"
    )
    out = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True, timeout=300)
    doc = language(TEXT)
    assert doc[0].dep_ != "det"
    assert out.strip() == str((doc[0].dep_, doc[0]._.confidence, doc._.frames[0].arguments[0]._.confidence))


def test_bad_rules_and_an_older_config(tmp_path):
    (tmp_path / "rules.toml").write_text("[parsing]\nforbids = 1\n")
    with pytest.raises(InputError, match=r"rules\.toml:2: unknown rule"):
        make(constraints=str(tmp_path / "rules.toml"))
    make().to_disk(tmp_path / "old")
    lines = (tmp_path / "old/config.cfg").read_text().splitlines(keepends=True)
    new = ("keep", "constraints", "joint", "time_limit", "confidence")
    (tmp_path / "old/config.cfg").write_text("".join(line for line in lines if not line.startswith(new)))
    assert spacy.load(tmp_path / "old")(TEXT)._.frames


@pytest.mark.parametrize("name", ["entities", "ents", "terms"])
def test_whole_spans_hold_against_every_layer_and_the_breaks(name):
    language = make(keep_whole=[name])
    doc = language.make_doc("We saw Stop! Lee Is Here yesterday. Kim left.")
    plain = make()(doc.text)
    assert plain[4].is_sent_start
    if name == "terms":
        doc.spans[name] = [doc[2:7]]
    else:
        doc.ents = [Span(doc, 2, 7, "WORK")]
    doc = language(doc)
    assert is_whole(doc, 2, 7)
    assert [sentence.start for sentence in doc.sents] == [0, 9]


def test_a_given_break_cuts_a_whole_span_and_a_missing_layer_warns_once(caplog):
    language = make(keep_whole="terms")
    doc = language.make_doc("We saw Lee sell the book")
    doc.spans["terms"], doc[3].is_sent_start = [doc[1:5]], True
    doc = language(doc)
    assert doc[3].is_sent_start
    assert is_whole(doc, 1, 3)
    assert is_whole(doc, 3, 5)
    assert [language(text).text for text in ("", " ", TEXT, TEXT)] == ["", " ", TEXT, TEXT]
    assert caplog.text.count("no spans called terms") == 1


def test_kept_tags_steer_the_rest(keeping):
    doc = keeping.make_doc("They can fish.")
    doc[2].pos_ = "NOUN"
    assert (keeping(doc)[2].pos_, doc[2].tag_[:2], keeping(doc.text)[2].tag_[:2]) == ("NOUN", "NN", "VB")


@pytest.mark.parametrize("way", ["setters", "constructor", "after a sentencizer"])
def test_a_partial_tree_is_completed(way, keeping):
    doc = keeping.make_doc("Kim saw men with hats. Then Lee left early. We ate.")
    heads, deps = {4: 1, 7: 8}, {0: "vocative", 4: "obl", 8: "ROOT"}
    if way == "constructor":
        places = range(len(doc))
        columns = {"heads": [heads.get(i, i) for i in places], "deps": [deps.get(i, "") for i in places]}
        doc = Doc(doc.vocab, [t.text for t in doc], [bool(t.whitespace_) for t in doc], **columns)
    else:
        if way != "setters":
            spacy.pipeline.Sentencizer()(doc)
        for i, label in deps.items():
            doc[i].dep_ = label
        for i, head in heads.items():
            doc[i].head = doc[head]
    doc = keeping(doc)
    assert ({i: doc[i].head.i for i in heads}, {i: doc[i].dep_ for i in deps}) == (heads, deps)
    assert [sentence.start for sentence in doc.sents] == [0, 6, 11]
    assert [token.i for token in doc if token.head == token] == [1, 8, 12]


def test_two_given_roots_get_a_sentence_each(keeping):
    doc = keeping.make_doc("Kim said Lee left")
    doc[1].dep_, doc[3].dep_, doc[2].head = "root", "ROOT", doc[3]
    assert [sentence.text for sentence in keeping(doc).sents] == ["Kim said", "Lee left"]


def test_a_tree_of_another_scheme_stands_with_a_warning(caplog):
    language, deps = make(keep="parsing"), ["nsubj", "ROOT", "prep", "pobj"]
    doc = language(Doc(language.vocab, ["Kim", "sat", "on", "mats"], heads=[1, 1, 1, 2], deps=deps))
    assert [token.dep_ for token in doc] == deps
    assert caplog.text.count("labels that the model lacks") == 1


@pytest.mark.parametrize("partial", [False, True])
def test_kept_chunks_and_frames(partial, keeping):
    doc = keeping.make_doc("The old baker sold a book. She left.")
    doc.spans["chunks"] = [Span(doc, 1, 3, "NP")]
    doc.spans["frames"] = [Span(doc, 3, 4, "V"), Span(doc, 0, 3, "ARG2")]
    doc.spans["chunks"].attrs["partial"] = doc.spans["frames"].attrs["partial"] = partial
    doc = keeping(doc)
    chunks = [span.text for span in doc.noun_chunks]
    roles = [(f.predicate.text, span.label_) for f in doc._.frames for span in f.arguments]
    assert [chunk for chunk in chunks if chunk != "The"] == ["old baker", *["a book", "She"] * partial]
    assert roles == [("sold", "ARG2"), *[("sold", "ARG1"), ("left", "ARG0")] * partial]


def test_kept_predicates_get_their_arguments():
    language = make(keep=["predicates"])
    doc = language.make_doc("Kim tried to sleep.")
    doc.spans["frames"] = [Span(doc, 3, 4, "V")]
    assert [(f.predicate.text, f.arguments[0].text) for f in language(doc)._.frames] == [("sleep", "Kim")]


def test_contradictions_are_named():
    language = make(keep=["parsing", "chunking"], constraints={"parsing": {"forbid": ["det"]}})
    doc = language.make_doc("The baker left.")
    doc[0].dep_ = "det"
    with pytest.raises(InputError, match=r"'The' is det.*no det"):
        language(doc)
    doc = language.make_doc("The baker left.")
    doc.spans["chunks"] = [Span(doc, 0, 2, "NP"), Span(doc, 1, 3, "VP")]
    with pytest.raises(InputError, match="overlap"):
        language(doc)


def test_confidences_are_the_engines_and_survive_saving(with_confidence):
    doc, expected = with_confidence(TEXT), rounded(nlpstruct.load(confidence=True)(TEXT).sentences)
    (unpacked,) = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(spacy.blank("en").vocab)
    for twin in (doc, unpacked, pickle.loads(pickle.dumps(doc)), doc.copy()):
        assert confidences_of(twin) == expected
    shared = [a._.confidence for frame in doc._.frames for a in frame.arguments if a.text == "The old baker"]
    assert len(set(shared)) == len(shared) == 2
    assert next(doc.noun_chunks)._.confidence == expected[1][0]
    assert doc[:3]._.confidence is None
    arcs, chunks, frames = confidences_of(make(overwrite=True)(doc))
    assert {*arcs, *chunks, *(p for frame, some in frames for p in (frame, *some))} == {None}


def test_confidences_follow_retokenising_and_not_a_changed_arc(with_confidence):
    doc = with_confidence(TEXT)
    arcs, *spans = confidences_of(doc)
    with doc.retokenize() as retokeniser:
        retokeniser.merge(doc[:3])
    assert confidences_of(realign(doc)) == (arcs[2:], *spans)
    doc[0].dep_, doc[2].head = "obj", doc[1]
    assert (doc[0]._.confidence, doc[2]._.confidence) == (None, None)


def test_another_packages_extension_is_left_alone(with_confidence):
    doc = with_confidence(TEXT)
    expected = doc[0]._.confidence
    doc[:2]._.confidence = "high"
    assert doc[:2]._.confidence == "high"
    Token.set_extension("confidence", default="theirs", force=True)
    try:
        token = make(confidence=True)(TEXT)[0]
        assert (token._.confidence, token._.nlpstruct_confidence) == ("theirs", expected)
    finally:
        Token.remove_extension("confidence")
        make()


def test_spacy_files_carry_span_layers_and_confidences(with_confidence, tmp_path):
    sentences = nlpstruct.load(confidence=True)(f"{TEXT} {TEXT}").sentences
    first, second, third, _ = sentences
    first.spans = {"entities": [nlpstruct.Span(first, 6, 7, "PER", 0.5)], "terms": []}
    second.spans = {"entities": [], "terms": [nlpstruct.Span(second, 0, end, "T") for end in (2, 3)]}
    third.spans = {"entities": [nlpstruct.Span(third, 0, end, "PER") for end in (2, 3)]}
    with open(tmp_path / "a.spacy", "w") as stream:
        output.write(sentences, stream, "spacy")
    back = list(formats.read(tmp_path / "a.spacy"))
    assert [s.spans for s in back] == [s.spans for s in sentences]
    assert (rounded(back), back[0].spans["entities"][0].confidence) == (rounded(sentences), 0.5)
    doc = next(DocBin().from_disk(tmp_path / "a.spacy").get_docs(with_confidence.vocab))
    assert ([e.text for e in doc.ents], confidences_of(doc)) == (["Lee"], rounded(sentences[:2]))


def test_the_command_keeps_a_files_entities_whole(with_confidence, tmp_path, cli):
    doc = with_confidence.make_doc("We saw Lee sell the book.")
    doc.ents = [Span(doc, 2, 6, "WORK")]
    DocBin(docs=[doc]).to_disk(tmp_path / "in.spacy")
    assert not is_whole(with_confidence(doc.text), 2, 6)
    assert (
        cli("tag", tmp_path / "in.spacy", "--keep-whole", "entities", "-o", tmp_path / "out.spacy").status
        == 0
    )
    (doc,) = DocBin().from_disk(tmp_path / "out.spacy").get_docs(with_confidence.vocab)
    assert doc.ents[0].text == "Lee sell the book"
    assert is_whole(doc, 2, 6)
