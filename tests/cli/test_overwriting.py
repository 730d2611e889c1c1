"""No command replaces a file that it reads."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import nlpstruct
from nlpstruct.errors import UsageError

SHOP = Path(__file__).parents[2] / "examples" / "shop"


@pytest.fixture
def files(tmp_path, monkeypatch, toy):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SHOP, tmp_path, dirs_exist_ok=True)
    Path("texts").mkdir()
    Path("corpus").mkdir()
    for name in ("texts/a.txt", "texts/b.txt"):
        Path(name).write_text("Ann rows.")
    for name in ("corpus/a.conllu", "corpus/b.conllu"):
        nlpstruct.write(toy(5), name)
    Path("texts/posts.jsonl").write_text('{"text": "Bo sails."}')
    Path("rules.toml").write_text("[parsing]\nat_most = {nsubj = 1}\n")
    Path("clusters.txt").write_text("01 cake\n")
    Path("link").symlink_to("clusters.txt")
    nlpstruct.train("tagging", toy(5), epochs=1, output="my.model")
    return lambda: {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "train records --train lamps.html -o lamps.json",
        "train tagging --train corpus -o corpus/b.conllu",
        "train tagging --train corpus --clusters clusters.txt -o link",
        "calibrate corpus -m my.model -o corpus/a.conllu",
        "tag texts/a.txt --constraints rules.toml --to conllu -o rules.toml",
        "tag texts/a.txt -m my.model -o my.model",
        "tag texts -o texts/a.txt",
        "tag texts -o texts/posts.jsonl",
        "convert corpus -o corpus/a.conllu",
        "convert texts/a.txt -m my.model -o my.model",
        "evaluate corpus -m my.model --html my.model",
        "evaluate corpus --constraints rules.toml --html rules.toml",
    ],
)
def test_an_output_that_is_also_read_is_refused(cli, files, command):
    before = files()
    status, _, err = cli(*command.split())
    assert status == 2 and "would overwrite an input" in err
    assert files() == before


def test_extract_spares_a_pages_labels_but_replaces_its_own_output(cli, files):
    cli("train", "records", "--train", "lamps.html", "-o", "shop.model")
    before = files()
    assert cli("extract", "lamps.html", "-m", "shop.model", "--to", "jsonl", "-o", "lamps.json").status == 2
    assert files() == before
    shutil.copy("lamps.html", "new.html")
    command = "extract new.html -m shop.model --to jsonl -o new.json"
    assert [cli(*command.split()).status for _ in "12"] == [0, 0]


@pytest.mark.parametrize("name", ["all.conllu", "all.csv", "all.conllu.gz"])
def test_an_earlier_output_in_the_input_folder_is_replaced_and_not_read(cli, files, name):
    assert cli("tag", "texts", "-o", f"texts/{name}").status == 0
    first = files()
    assert cli("tag", "texts", "-o", f"texts/{name}").status == 0 and files() == first


def test_redirected_standard_input_is_an_input(files):
    before = files()
    with open("texts/a.txt") as text:
        command = [sys.executable, "-m", "nlpstruct", "convert", "-o", "texts/a.txt"]
        assert subprocess.run(command, stdin=text, capture_output=True).returncode == 2
    assert files() == before


def test_python_is_guarded_too_and_only_during_the_call(files):
    with pytest.raises(UsageError, match="would overwrite an input"):
        nlpstruct.train("records", "lamps.html", output="lamps.json")
    nlpstruct.train("records", "lamps.html")


def test_a_model_may_replace_the_model_that_it_is_made_from(cli, files):
    assert cli("train", "chunking", "--train", "corpus", "--init", "my.model", "-o", "my.model").status == 0
    assert cli("calibrate", "corpus", "-m", "my.model", "-o", "my.model").status == 0


@pytest.mark.parametrize(
    "command",
    [
        *(f"tag texts/a.txt -o z{ending}" for ending in (".xlsx", ".json", ".tsv", ".json.gz", ".docx")),
        "convert corpus -o z.tsv",
        "search * texts/a.txt -o z.jsonl",
        "search * texts/a.txt --count lemma -o z.graphml",
        "extract lamps.html -m my.model -o z.xlsx",
    ],
)
def test_an_ending_is_never_given_to_another_format(cli, files, command):
    before = files()
    status, _, err = cli(*command.split())
    assert (status, files()) == (2, before) and "this command writes no" in err
