"""Pipes, signals and several jobs, on the command in a process of its own."""

import json
import os
import pty
import select
import signal
import sys
import time

import psutil
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="signals and limits as Linux has them")
PATIENCE = 180


def next_line(stream):
    assert select.select([stream], [], [], PATIENCE)[0]
    return stream.readline()


def wait_for(condition):
    end = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.01)


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_come_while_the_pipe_is_open(start, jobs):
    process = start("tag", "--to", "jsonl", "--jobs", jobs, bufsize=0)
    for sent, expected in [
        ("Kim slept.\n", "Kim slept."),
        ("A title\n\nWe met Dr.\n", "A title"),
        ("Lee at noon. Then", "We met Dr.\nLee at noon."),
    ]:
        process.stdin.write(sent.encode())
        assert json.loads(next_line(process.stdout))["text"] == expected
    out, _ = process.communicate(timeout=PATIENCE)
    assert (process.returncode, json.loads(out)["id"], json.loads(out)["start_char"]) == (0, "4", 44)


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.slow
def test_a_reader_that_leaves_ends_it_quietly(start, prose, tmp_path, jobs):
    (tmp_path / "a.txt").write_text(prose(100) * 5000)
    process = start("tag", tmp_path / "a.txt", "--jobs", jobs)
    assert next_line(process.stdout).startswith(b"# newdoc")
    process.stdout.close()
    assert process.wait(PATIENCE) == 0
    assert [line for line in process.stderr if b"compiling" not in line] == []


@pytest.mark.parametrize(
    "prelude",
    ["", "import nlpstruct.cli.streams as s; s.sys = type('s', (), vars(sys) | {'platform': ''})"],
    ids=["forked", "spawned"],
)
@pytest.mark.slow
def test_two_jobs_give_the_same_bytes_and_messages(cli, start, prose, tmp_path, prelude):
    (tmp_path / "a.txt").write_text(prose(4000) + "and so on " * 200)
    (tmp_path / "b.png").write_bytes(b"\x89PNG")
    (tmp_path / "c.txt").write_text(prose(9, 1))
    alone = cli("tag", tmp_path)
    process = start("tag", tmp_path, "--jobs", 2, prelude=prelude)
    out, err = process.communicate(timeout=PATIENCE)
    assert (process.returncode, out.decode()) == (1, alone.out)
    assert [line for line in err.decode().splitlines() if "compiling" not in line] == alone.err.splitlines()[
        -2:
    ]


@pytest.mark.parametrize(
    ("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
@pytest.mark.slow
def test_a_stopped_run_damages_nothing_and_resumes(cli, start, prose, tmp_path, stop, status):
    given, out = tmp_path / "in", tmp_path / "out"
    given.mkdir(), out.mkdir()
    (out / "b.conllu").write_text("precious")
    os.utime(out / "b.conllu", (1, 1))
    (given / "a.txt").write_text("Dogs bark.")
    (given / "b.txt").write_text(prose(100) * 5000)
    process = start("tag", given, "-o", out, "--jobs", 2, start_new_session=True)
    wait_for(lambda: (out / "a.conllu").exists() and len(os.listdir(out)) == 4)
    workers = psutil.Process(process.pid).children()
    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
    _, err = process.communicate(timeout=PATIENCE)  # A worker that lived on would keep the pipes open.
    assert (process.returncode, len(workers), b"Traceback" in err) == (status, 2, False)
    assert (out / "b.conllu").read_text() == "precious"
    assert len(os.listdir(out)) == 3 + (stop == signal.SIGKILL)
    (given / "b.txt").write_text("Cats purr.")
    assert "1 tagged, 1 done before" in cli("tag", given, "-o", out, "--resume").err
    assert sorted(os.listdir(out)) == [".nlpstruct-journal", "a.conllu", "b.conllu"]


def test_a_worker_that_dies_is_reported(start, prose, tmp_path):
    (tmp_path / "a.txt").write_text(prose(100) * 5000)
    process = start("tag", tmp_path / "a.txt", "-o", tmp_path / "a.conllu", "--jobs", 2)
    wait_for(lambda: len(os.listdir(tmp_path)) == 2)
    psutil.Process(process.pid).children()[0].kill()
    _, err = process.communicate(timeout=PATIENCE)
    assert (process.returncode, os.listdir(tmp_path)) == (1, ["a.txt"])
    assert err.endswith(b"a worker process died, perhaps for lack of memory; try fewer processes\n")


def test_a_full_disk_leaves_the_old_output(cli, start, prose, tmp_path):
    cli("tag", stdin=b"Whatever must be compiled is saved while there is room.")
    (tmp_path / "a.conllu").write_text("precious")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))"
    process = start("tag", "-o", tmp_path / "a.conllu", prelude=limit)
    _, err = process.communicate(prose(100).encode(), PATIENCE)
    assert (process.returncode, os.listdir(tmp_path)) == (1, ["a.conllu"])
    assert err.endswith(b"a.conllu: File too large\n")
    assert (tmp_path / "a.conllu").read_text() == "precious"


@pytest.mark.slow
def test_a_terminal_gets_a_progress_bar(start, monkeypatch, prose, tmp_path):
    monkeypatch.setenv("TERM", "xterm")
    (tmp_path / "a.txt").write_text(prose(10))
    ours, theirs = pty.openpty()
    process = start("tag", tmp_path, "-o", tmp_path / "out", stderr=theirs)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", 0) as terminal:
        while b"1 tagged" not in shown:
            shown += next_line(terminal)
    assert process.wait(PATIENCE) == 0
    assert b"100%" in shown


@pytest.mark.slow
def test_a_table_is_tagged_in_pieces_by_several_jobs_and_resumed(cli, start, toy, tmp_path):
    (tables := tmp_path / "tables").mkdir()
    rows = "".join(f'{n},"{sentence.text}\n\nIt rained."\n' for n, sentence in enumerate(toy(1500)))
    (tables / "a.csv").write_text("number,text\n" + rows)
    command = ["tag", tables, "--to", "events", "-o", tmp_path / "out"]
    assert start(*command, "--jobs", "2").wait(300) == 0
    written = (tmp_path / "out" / "a.csv").read_text("utf-8-sig")
    assert written == cli("tag", tables, "--to", "events").out
    assert ',"row-1501","row-1501-1","1499",' in written
    assert "1 done before" in cli(*command, "--resume").err
