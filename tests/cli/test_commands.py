import json

import conllu
import pytest

from nlpstruct import output


@pytest.fixture
def corpus(toy, tmp_path):
    with (tmp_path / "toy.conllu").open("w") as stream:
        output.write(toy(20), stream, "conllu")
    return tmp_path / "toy.conllu"


def test_standard_input_becomes_conllu(cli):
    status, out, _ = cli("tag", stdin=b"Kim slept. Lee woke up.")
    assert status == 0
    assert [sentence.metadata["text"] for sentence in conllu.parse(out)] == ["Kim slept.", "Lee woke up."]


def test_offsets_point_into_the_file_as_it_is(cli, tmp_path):
    text = "Café talk\r\n\r\nKim  slept\r\nwell."
    (tmp_path / "a.txt").write_bytes(text.encode("utf-16"))
    assert cli("tag", tmp_path / "a.txt", "-o", tmp_path / "a.jsonl").status == 0
    rows = [json.loads(line) for line in (tmp_path / "a.jsonl").read_text("utf-8").splitlines()]
    found = [text[token["start_char"] : token["end_char"]] for row in rows for token in row["tokens"]]
    assert found == ["Café", "talk", "Kim", "slept", "well", "."]


@pytest.mark.parametrize(("format", "sizes"), [("lines", [6, 1]), ("tokens", [3, 1])])
def test_a_sentence_a_line(cli, format, sizes):
    out = cli("tag", "--from", format, "--to", "jsonl", stdin=b"Don't go. Stay.\nFine\n").out
    assert [len(json.loads(line)["tokens"]) for line in out.splitlines()] == sizes


def test_the_pretty_view_glosses_roles(cli):
    out = cli("tag", "--to", "pretty", stdin=b"Kim has given Lee a book.").out
    assert all(word in out for word in ("give.01", "agent", "goal", "[NP a book]", "nsubj"))
    assert "have.01" not in out


def test_empty_input_is_no_error(cli):
    assert cli("tag")[:2] == (0, "")


def test_a_bad_file_among_several_loses_nothing(cli, tmp_path):
    (tmp_path / "a.png").write_bytes(b"\x89PNG\0")
    (tmp_path / "b.txt").write_text("Dogs bark.")
    status, out, err = cli("tag", tmp_path)
    assert (status, len(conllu.parse(out))) == (1, 1)
    assert "a.png: this looks like an image" in err


def test_a_failure_leaves_the_old_output(cli, tmp_path):
    (tmp_path / "out.conllu").write_text("precious")
    assert cli("tag", "-o", tmp_path / "out.conllu", stdin=b"\0\0").status == 1
    assert cli("tag", tmp_path / "out.conllu", "-o", tmp_path / "out.conllu").status == 2
    assert (tmp_path / "out.conllu").read_text() == "precious"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("tag missing.txt", 1, "missing.txt: no such file"),
        ("tag -m nothing", 1, "nothing: no such model"),
        ("tag -m short.conllu", 1, "not an nlpstruct model"),
        ("tag short.conllu", 1, "short.conllu:2:"),
        ("tag -o nowhere/out.conllu", 1, "no such folder"),
        ("tag --tasks singing", 2, "unknown task 'singing'"),
        ("tag --keep singing", 2, "unknown task 'singing'"),
        ("tag --to yaml", 2, "unknown format 'yaml'"),
        ("tag --decoder magic", 2, "unknown decoder 'magic'"),
        ("train parsing --train toy.conllu --trainer magic -o m", 2, "unknown trainer"),
        ("train parsing --train toy.conllu --trainer crf --margin 2 -o m", 2, "no use here for --margin"),
        ("train chunking --train toy.conllu --decoder eisner -o m", 2, "for the task parsing"),
        ("compare srl --train toy.conllu --test toy.conllu --core BUYER -o c", 2, "not in the data"),
        ("train srl --train toy.conllu --rolesets toy.conllu -o m", 1, "toy.conllu:1: not JSON"),
        ("evaluate toy.conllu --raw --keep tagging", 2, "raw text"),
        ("corpus build ewt -o out --corpora missing", 1, "no such folder"),
    ],
)
def test_a_mistake_gets_one_clear_line(cli, corpus, monkeypatch, arguments, status, message):
    monkeypatch.chdir(corpus.parent)
    corpus.with_name("short.conllu").write_text("# text = Hi\n1\tHi\t_\n")
    result = cli(*arguments.split(), stdin=b"Hello there.")
    (line,) = [line for line in result.err.splitlines() if "compiling" not in line]
    assert (result.status, result.out) == (status, "")
    assert message in line


def test_train_inspect_and_evaluate(cli, corpus, tmp_path):
    model = tmp_path / "my.model"
    trained = cli(
        "train", "parsing", "--train", corpus, "--dev", corpus, "--epochs", 2, "--folds", 2, "-o", model
    )
    assert "parsing arcs, epoch 2:" in trained.err
    assert list(json.loads(cli("info", model, "--json").out)["tasks"]) == ["tagging", "parsing"]
    assert "nsubj" in cli("info", model).out
    scores = json.loads(cli("evaluate", corpus, "-m", model, "--keep", "tagging", "--json").out)
    assert list(scores) == ["parsing"]
    assert scores["parsing"]["las"] > 95
    assert scores["parsing"]["conditions"]["given"] == ["tokens", "sentences", "tagging"]
    assert "no srl" in cli("tag", corpus, "-m", model, "--tasks", "srl").err


def test_evaluate_states_its_conditions(cli, corpus):
    assert "given:      text and paragraphs" in cli("evaluate", corpus, "--raw").out
    assert cli("evaluate", corpus, "--no-inference").out.count("illegal outputs:") == 4
    scores = json.loads(cli("evaluate", corpus, "--gold-predicates", "--json").out)
    assert scores["srl"]["predicates"]["f1"] == 100
