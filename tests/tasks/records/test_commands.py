import csv
import io
import json
from email.message import EmailMessage

import pytest

from nlpstruct.metrics.records import score_records


@pytest.fixture
def model(cli, shop, tmp_path):
    assert cli("train", "records", "--train", shop("a")[0], shop("b")[0], "-o", tmp_path / "m").status == 0
    return tmp_path / "m"


def test_extract_prints_an_object_for_each_record(cli, model, shop, tmp_path):
    path, records = shop("c", 3)
    (tmp_path / "bad.html").write_bytes(b"%PDF-1.4")
    status, out, err = cli("extract", tmp_path / "bad.html", path, "-m", model)
    assert list(map(json.loads, out.splitlines())) == [record | {"source": str(path)} for record in records]
    assert (status, "bad.html: this is a PDF" in err) == (1, True)
    assert len(cli("extract", "-", "-m", model, stdin=path.read_bytes()).out.splitlines()) == 3
    assert cli("extract", path, "-m", model, "-o", path).status == 2


def test_a_folder_is_its_pages_without_their_parts(cli, model, shop, tmp_path):
    (tmp_path / "a_files").mkdir()
    (tmp_path / "a_files/frame.html").write_text((tmp_path / "a.html").read_text())
    rows = map(json.loads, cli("extract", tmp_path, "-m", model).out.splitlines())
    assert {row["source"] for row in rows} == {str(tmp_path / "a.html"), str(tmp_path / "b.html")}


@pytest.mark.parametrize("transfer", ["quoted-printable", "base64"])
def test_an_mhtml_page_is_decoded(cli, model, shop, tmp_path, transfer):
    path, records = shop("c", 3)
    archive = EmailMessage()
    archive.set_content(path.read_text().replace("$", "£"), "html", cte=transfer)
    archive.add_related(b"GIF89a", "image", "gif")
    (saved := tmp_path / "saved.mhtml").write_bytes(bytes(archive))
    rows = map(json.loads, cli("extract", saved, "-m", model).out.splitlines())
    assert [row["cost"] for row in rows] == [record["cost"].replace("$", "£") for record in records]


def test_csv_holds_no_formula(cli, model, shop):
    path, records = shop("c", 4)
    text = path.read_text()
    for record, start in zip(records, ["=1+", "\t@", "-", "+"], strict=True):
        text = text.replace(record["title"], start + record["title"])
    path.write_text(text)
    rows = list(
        csv.DictReader(io.StringIO(cli("extract", path, "-m", model, "--to", "csv").out.lstrip("\ufeff")))
    )
    assert [row["title"][:2] for row in rows] == ["'=", "'@", "'-", "'+"]
    assert [row["cost"] for row in rows] == [record["cost"] for record in records]


def test_scores_by_hand():
    gold = [[{"a": "x \u00e9", "b": "1"}, {"a": "z", "b": "1"}], [{"a": "w"}]]
    system = [[{"a": "xe\u0301", "b": "1", "c": "unscored"}, {"a": "w", "b": "2"}], []]
    scores = score_records(gold, system)
    assert [scores["labels"][name]["f1"] for name in "ab"] == [40, 50]
    assert (scores["mean_f1"], scores["wholly_right"]) == (45, pytest.approx(100 / 3))


def test_evaluate_and_score_agree(cli, model, shop, tmp_path):
    path, records = shop("c", 4)
    path.with_suffix(".json").write_text(json.dumps([records[0] | {"cost": "$0"}, *records[1:]]))
    scores = json.loads(cli("evaluate", path, "-m", model, "--json").out)["records"]
    assert {name: row["f1"] for name, row in scores["labels"].items()} == {
        "title": 100,
        "cost": 75,
        "picture": 100,
    }
    assert "wholly right records: 75.00%" in cli("evaluate", path, "-m", model).out
    cli("extract", path, "-m", model, "-o", tmp_path / "out.jsonl")
    del scores["conditions"]
    assert json.loads(cli("score", "records", path, tmp_path / "out.jsonl", "--json").out) == scores
    assert "2 pages" in cli("info", model).out


def test_compare_gives_each_field_and_whole_records(cli, shop, tmp_path):
    pages = "--train", shop("a", 20)[0], "--train", shop("b", 20)[0], "--test", shop("c")[0]
    grid = "--methods", "lo,crf+rich,pomen+rich", "--hidden", 2, "--inner", "hidden", "--prior", "gaussian"
    result = cli(
        "compare", "records", *pages, *grid, "--sizes", "1,2", "--seeds", 1, "--jobs", 1, "-o", tmp_path / "r"
    )
    assert "title F1" in result.out, result.err
    with (tmp_path / "r/results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["size"] for row in rows] == list("111222")
    assert {(row["cost F1"], row["wholly right"]) for row in rows if row["method"] != "lo"} == {
        ("100", "100")
    }


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("extract a.html -m en-fast", 1, "finds no records"),
        ("extract a.html -m m --to conllu", 2, "unknown format"),
        ("tag -m m", 1, "use `extract`"),
        ("train records,parsing --train a.html -o n", 2, "cannot use another task"),
        ("train records --train a.json -o n", 1, "name the page"),
        ("train records --train m -o n", 1, "m.json beside it, which is missing"),
        ("train records --train a.html --inner some -o n", 2, "unknown --inner"),
        ("train records --train a.html --encoder any -o n", 2, "not sentences, so it cannot use --encoder"),
        ("evaluate a.html -m m --raw", 2, "cannot use --raw"),
    ],
)
def test_a_mistake_gets_one_clear_line(cli, model, monkeypatch, arguments, status, message):
    monkeypatch.chdir(model.parent)
    result = cli(*arguments.split(), stdin=b"Hello.")
    assert (result.status, result.out, result.err.count("\n")) == (status, "", 1)
    assert message in result.err
