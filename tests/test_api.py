import csv
import gzip
import inspect
import io
import json
import re
import shlex
from pathlib import Path

import networkx
import networkx as nx
import pandas
import pytest

import nlpstruct
from nlpstruct import Frame, Sentence, Span, UsageError
from nlpstruct.cli.declared_options import prediction_options, training_options
from nlpstruct.inference import workers

ROOT = Path(__file__).parents[1]


def rolesets(document):
    return [frame.roleset for sentence in document for frame in sentence.frames]


def test_predicates_by_class_name_and_position(nlp):
    text = "She has announced a decision and is happy."
    assert rolesets(nlpstruct.load(predicate_classes="verbs")(text)) == ["announce.01", "be.01"]
    assert rolesets(nlpstruct.load(predicate_classes=["nouns", "auxiliaries"])(text)) == [
        "have.01",
        "decide.01",
    ]
    assert rolesets(nlpstruct.load(predicates=["Announce"])(text + " Dogs bark.")) == ["announce.01"]
    assert rolesets(nlp(["She", "smiled", "and", "left"], predicates=[1])) == ["smile.01"]
    assert [f.predicate for f in nlp(["a", "qwzx"], predicates=[1]).sentences[0].frames] == [1]
    with pytest.raises(UsageError, match="0 to 1"):
        nlp(["a", "b"], predicates=[2])
    with pytest.raises(UsageError, match="unknown class"):
        nlpstruct.load(predicate_classes="verb")


def test_pieces_and_referents_stay_within_their_frame():
    s = Sentence(list("abcdefgh"))
    labels = {0: "ARG1", 1: "R-ARG1", 3: "C-ARG1", 4: "ARGM-TMP", 5: "ARGM-TMP", 6: "C-ARGM-TMP"}
    s.frames = [Frame(s, 7, (7,), None, [Span(s, 0, 1, "ARG1")])]
    s.frames.append(Frame(s, 2, (2,), None, [Span(s, i, i + 1, label) for i, label in labels.items()]))
    arguments = s.frames[1].arguments
    assert ["".join(p.text for p in a.pieces) for a in arguments] == ["ad", "b", "d", "e", "fg", "g"]
    assert [a.referent for a in arguments] == [None, arguments[0], None, None, None, None]
    assert len(s.frames[0].arguments[0].pieces) == 1
    assert arguments[0].head is None


def test_the_graph_holds_the_tree_and_the_roles(toy, tmp_path):
    (sentence,) = toy(1)
    graph = sentence.to_networkx()
    edges = {
        kind: [e for e in graph.edges(data=True) if e[2]["kind"] == kind] for kind in ("dependency", "role")
    }
    assert nx.is_arborescence(nx.DiGraph(edges["dependency"]))
    assert {data["label"]: word for _, word, data in edges["role"]}["ARG0"] == 1
    nx.write_graphml(graph, tmp_path / "graph.xml")
    assert len(nx.read_graphml(tmp_path / "graph.xml")) == len(sentence)


def test_csv_has_a_row_per_frame_and_no_formula(cli):
    text = '=1+1 said, "Café owners\nwho smoke will not leave."'
    out = cli("tag", "--to", "csv", stdin=text.encode()).out
    assert out.startswith("\ufeff")
    rows = list(csv.DictReader(io.StringIO(out[1:], newline="")))
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())
    assert all(text[int(row["start_char"]) : int(row["end_char"])] == row["predicate"] for row in rows)
    smoke, leave = (next(row for row in rows if row["predicate"] == word) for word in ("smoke", "leave"))
    assert (smoke["ARG0"], smoke["negated"], leave["negated"], leave["modal"]) == (
        "Café owners",
        "False",
        "True",
        "True",
    )
    assert all(text[a["start_char"] : a["end_char"]] == a["text"] for a in json.loads(leave["arguments"]))


def test_descriptions_need_no_download(nlp):
    frame = nlp("Kim gave Lee a book.").sentences[0].frames[0]
    assert [frame.describe(label) for label in ("R-ARG0", "ARG1", "ARGM-TMP")] == ["giver", "thing given", ""]


def test_the_bundled_descriptions_are_those_of_the_frame_files(cli, corpora, tmp_path):
    assert "10,687 rolesets" in cli("corpus", "build", "role-descriptions", "-o", tmp_path).out
    built = json.loads(gzip.decompress((tmp_path / "role-descriptions.json.gz").read_bytes()))
    assert built == nlpstruct.roles.rolesets()


def test_documents_are_written_and_several_files_read(nlp, tmp_path):
    documents = list(nlp.pipe(["Dogs bark.", "Cats sleep. Owls hunt."]))
    nlpstruct.write(documents, tmp_path / "a.conllu")
    nlpstruct.write(documents[0].sentences[0], tmp_path / "b.jsonl")
    assert len(nlpstruct.read([tmp_path / "a.conllu", tmp_path / "b.jsonl"])) == 4
    with pytest.raises(UsageError, match=r"nlpstruct\.read"):
        nlpstruct.evaluate(nlp, "a.conllu")


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("upos", ["X"], "2 words but 1 upos"),
        ("heads", [1, 0], "cycle"),
        ("chunks", [Span(None, 0, 5, "NP")], "outside"),
    ],
)
def test_sentences_made_by_hand_are_checked(column, value, cause, tmp_path):
    sentence = Sentence(["a", "b"])
    setattr(sentence, column, value)
    with pytest.raises(nlpstruct.InputError, match=cause):
        nlpstruct.write(sentence, tmp_path / "a.conllu")
    assert not list(tmp_path.iterdir())


def test_notebooks_get_pictures(nlp):
    document = nlp("Kim left and Lee slept.")
    first = document.sentences[0].frames[0]
    assert "<svg" in document._repr_html_()
    assert "sleep.01" in document.sentences[0]._repr_html_()
    assert "sleep.01" not in first._repr_html_()


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/python.md",
        "docs/spacy.md",
        "docs/constraints.md",
        "docs/records.md",
        "docs/events.md",
    ],
)
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    namespace = {}
    for block in blocks(page, "python"):
        exec(block, namespace)
    assert "nlp" in namespace


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/tagging.md",
        "docs/roles.md",
        "docs/constraints.md",
        "docs/records.md",
        "docs/events.md",
        "docs/python.md",
    ],
)
def test_the_shell_examples_run(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    lines = [shlex.split(line, comments=True) for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [words for words in lines if "nlpstruct" in words]
    assert commands
    for words in commands:
        stdin = words[1].encode() if words[0] == "echo" else b""
        result = cli(*words[words.index("nlpstruct") + 1 :], stdin=stdin)
        assert result.status == 0, result.err


def test_a_corrected_word_keeps_its_place_in_the_text(nlp):
    (sentence,) = nlp("She saw teh dog in the park.")
    sentence.words[2] = "the"
    assert [token.start_char for token in sentence.tokens[2:6]] == [8, 12, 16, 19]


def test_dictionaries_are_the_lines_that_an_open_file_gets():
    document = nlpstruct.load(confidence=True)("Kim gave the job up. Café owners wept.")
    text, binary = io.StringIO(), io.BytesIO()
    nlpstruct.write(document, text, "jsonl")
    nlpstruct.write(document, binary, "jsonl")
    assert binary.getvalue().decode() == text.getvalue()
    lines = list(map(json.loads, text.getvalue().splitlines()))
    assert document.to_dict() == {"sentences": lines}
    first = document.sentences[0]
    assert first.frames[0].to_dict() == lines[0]["frames"][0]
    assert (first.frames[0].lemma, first.frames[0].predicate_class) == ("give up", "verbs")
    assert 0 < lines[0]["confidence"] == round(first.confidence, 4) <= 1


def test_an_open_file_chooses_its_format_by_name(nlp, tmp_path):
    with (tmp_path / "a.spacy").open("wb") as file:
        nlpstruct.write(nlp("Kim slept."), file)
    assert nlpstruct.read(tmp_path / "a.spacy", "spacy")[0].words == ["Kim", "slept", "."]


@pytest.mark.parametrize("method", ["fork", pytest.param("spawn", marks=pytest.mark.slow)])
def test_pipe_takes_contexts_and_processes(toy, monkeypatch, method):
    monkeypatch.setattr(workers, "forks_by_default", lambda: method == "fork")
    nlp = nlpstruct.load(constraints={"srl": {"forbid": ["ARGM-LOC"]}})
    pairs = [(sentence.text, {"number": n}) for n, sentence in enumerate(toy(30))]
    results = list(nlp.pipe(iter(pairs), as_tuples=True, n_process=2, batch_size=4))
    assert [(d.to_dict(), context) for d, context in results] == [(nlp(t).to_dict(), c) for t, c in pairs]
    assert {row["number"] for row in nlpstruct.events(results)} == set(range(30))
    with pytest.raises(TypeError, match="pairs"):
        next(nlp.pipe(["ab"], as_tuples=True))


def test_load_and_train_show_every_declared_option():
    for function, groups in ((nlpstruct.load, prediction_options()), (nlpstruct.train, training_options())):
        declared = {option.keyword or name for group in groups.values() for name, option in group.items()}
        assert declared <= inspect.signature(function).parameters.keys()
        assert all(f" {name}: " in function.__doc__ for name in declared)


def test_texts_are_not_taken_for_words_nor_a_table_for_texts(nlp):
    for texts in (["Kim left.", "Lee ran."], ["Kim left", "Lee ran"], ["Hello.", "Lee ran home."]):
        with pytest.raises(nlpstruct.UsageError, match=r"nlp\.pipe\(texts\)"):
            nlp(texts)
    assert nlp(["New York", "sleeps"]).sentences[0].words == ["New York", "sleeps"]
    table = pandas.DataFrame({"text": ["Kim left.", None]})
    with pytest.raises(TypeError, match=r'table\["text"\]'):
        list(nlp.pipe(table))
    with pytest.raises(TypeError, match=r"in row 1.*fillna"):
        list(nlp.pipe(table["text"]))


def test_errors_name_keywords_in_python_and_flags_on_the_command_line(cli, tmp_path):
    (path := tmp_path / "a.csv").write_text("id,body\n1,Row.\n")
    with pytest.raises(nlpstruct.InputError, match=r'`text_field=`.*`format="text"`') as error:
        nlpstruct.read(path)
    assert "--" not in error.value.cause
    assert re.search(r"with --text-field, .* --from text reads", cli("tag", path).err)


def test_a_graph_survives_gephi(nlp):
    graph = nlp("Kim gave Lee a book.").sentences[0].to_networkx()
    markup = "".join(networkx.generate_graphml(graph))
    assert len(set(re.findall(r'<edge [^>]*id="(\d+)"', markup))) == graph.number_of_edges() > 6
    assert "xpos" not in markup and graph.nodes[1]["tag"] == "VBD"
