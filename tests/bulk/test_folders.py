import os

import conllu
import pytest


@pytest.fixture
def folder(tmp_path):
    for name in ["a.txt", "deep/b.txt", "deep/b.md", "deep/er/README"]:
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text(f"Kim read {name}.")
    return tmp_path / "in"


def listing(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".nlpstruct-journal")
    return sorted(str(path.relative_to(folder)) for path in files)


MIRRORED = ["a.conllu", "deep/b.md.conllu", "deep/b.txt.conllu", "deep/er/README.conllu"]


def test_a_folder_is_mirrored(cli, folder, tmp_path):
    assert cli("tag", folder, "-o", tmp_path / "out").status == 0
    assert listing(tmp_path / "out") == MIRRORED
    assert (tmp_path / "out/deep/b.md.conllu").read_text() == cli("tag", folder / "deep/b.md").out
    assert (
        cli("tag", folder / "deep/er", folder / "a.txt", "-o", f"{tmp_path}/more/", "--to", "jsonl").status
        == 0
    )
    assert listing(tmp_path / "more") == ["a.jsonl", "er/README.jsonl"]
    assert cli("tag", folder, "-o", tmp_path / "all.conllu").status == 0
    assert len(conllu.parse((tmp_path / "all.conllu").read_text())) == 4


def test_a_file_that_fails_late_leaves_no_output_and_stops_no_other(
    cli, folder, prose, small_pieces, tmp_path
):
    (folder / "bad.txt").write_bytes(prose(40).encode() + b"\n" * 70_000 + b"\0")
    (folder / "broken.txt").symlink_to("nowhere")
    status, _, err = cli("tag", folder, "-o", tmp_path / "out")
    assert (status, listing(tmp_path / "out")) == (1, MIRRORED)
    assert all(
        text in err for text in ("bad.txt: this is a binary", "broken.txt: no such", "4 tagged, 2 failed")
    )


def test_resume_does_only_what_is_missing_or_outdated(cli, folder, tmp_path):
    out = tmp_path / "out"
    cli("tag", folder, "-o", out)
    (out / "a.conllu").write_text("done before")
    (out / "deep/b.md.conllu").unlink()
    (folder / "deep/b.txt").write_text("The text has changed.")
    err = cli("tag", folder, "-o", out, "--resume").err
    assert "2 tagged, 2 done before" in err and "a.conllu was changed after it was tagged" in err
    assert [(out / name).read_text()[:4] for name in MIRRORED] == ["done", "# ne", "# ne", "# ne"]
    assert cli("tag", folder, "-o", out).status == 0
    assert (out / "a.conllu").read_text().startswith("# newdoc")
    assert cli("tag", folder, "--resume").status == 2


@pytest.mark.slow
def test_resume_goes_by_content_model_and_options(cli, tmp_path):
    def tagged(folder, *options):
        return "1 tagged" in cli("tag", tmp_path / folder, "-o", tmp_path / "out", "--resume", *options).err

    for name, text in (("v1", "Ann rows."), ("v2", "Bo sails."), ("moved", "Bo sails.")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.txt").write_text(text)
    assert [tagged("v1"), tagged("v1"), tagged("v2"), tagged("moved")] == [True, False, True, False]
    assert "Bo sails." in (tmp_path / "out/a.conllu").read_text()
    rules = tmp_path / "rules.toml"
    rules.write_text("[parsing]\nforbid = ['obj']")
    for options in ("-m en-fast", "--tasks parsing", "--from lines", f"--constraints {rules}"):
        assert [tagged("v2", *options.split()) for _ in range(2)] == [True, False]
    rules.write_text("[parsing]\nforbid = ['iobj']")
    assert tagged("v2", "--constraints", rules) and not tagged("v2", "--constraints", rules, "--jobs", "1")


@pytest.mark.parametrize("change", ["input", "options"])
def test_resume_never_replaces_a_corrected_output(cli, folder, tmp_path, change):
    cli("tag", folder, "-o", out := tmp_path / "out")
    (out / "a.conllu").write_text("corrected")
    if change == "input":
        (folder / "a.txt").write_text("The text has changed.")
    for _ in range(2):
        status, _, err = cli("tag", folder, "-o", out, "--resume", *["--confidence"] * (change == "options"))
        assert (status, (out / "a.conllu").read_text()) == (1, "corrected")
        assert "a.conllu was changed after it was tagged, and is kept" in err


def test_resume_spares_the_unfinished_files_of_a_run_that_is_alive(cli, folder, tmp_path):
    (out := tmp_path / "out").mkdir()
    alive, dead = (out / f".{process:08x}00000000.part" for process in (os.getppid(), 2**30))
    alive.touch(), dead.touch()
    assert cli("tag", folder, "-o", out, "--resume").status == 0
    assert (alive.exists(), dead.exists()) == (True, False)


def test_no_input_is_written_over(cli, folder, tmp_path):
    cli("tag", folder, "-o", corpus := tmp_path / "corpus")
    (linked := tmp_path / "linked").mkdir()
    (linked / "a.conllu").symlink_to(corpus / "a.conllu")
    (corpus / "deep/a.conllu").write_text("precious")
    before = [path.read_bytes() for path in corpus.rglob("*.conllu")]
    for given, output in [
        (corpus, corpus),
        (corpus / "a.conllu", corpus),
        (corpus, linked),
        (corpus, corpus / "deep"),
    ]:
        assert cli("tag", given, "-o", output, "--tasks", "chunking").status == 2
    assert [path.read_bytes() for path in corpus.rglob("*.conllu")] == before


def test_an_output_within_the_input_is_not_read_again(cli, folder):
    assert cli("tag", folder, "-o", folder / "out").status == 0
    assert cli("tag", folder, "-o", folder / "out", "--resume").status == 0
    assert listing(folder / "out") == MIRRORED


def test_two_inputs_never_share_an_output(cli, folder, tmp_path):
    (folder / "deep/a.txt").write_text("Another.")
    status, _, err = cli("tag", folder / "a.txt", folder / "deep/a.txt", "-o", f"{tmp_path}/out/")
    assert status == 2
    assert "would both go to" in err


def test_resume_notices_a_new_file_with_an_old_date(cli, folder, tmp_path):
    cli("tag", folder, "-o", out := tmp_path / "out")
    os.utime(out / "a.conllu", ns=(earlier := os.stat(out / "a.conllu").st_mtime_ns - 10**9, earlier))
    (folder / "a.txt").write_text("An old download.")
    os.utime(folder / "a.txt", (1, 1))
    cli("tag", folder, "-o", out, "--resume")
    assert "An old download." in (out / "a.conllu").read_text()
    (folder / "a.md").write_text("The same stem.")
    assert "a.conllu is left from an earlier run" in cli("tag", folder, "-o", out, "--resume").err
