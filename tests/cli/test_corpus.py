import gzip
import hashlib
import io
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from nlpstruct import output
from nlpstruct.corpora import catalogue, fetching
from nlpstruct.corpora.catalogue import Corpus, File

TEXT = b"Boats NNS B-NP\n" * 9000
FRAME = b"<frameset/>"


def sha(content):
    return hashlib.sha256(content).hexdigest()


def archive(members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def server(monkeypatch):
    """A mirror on loopback that holds the corpus `boats`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if mirror.refusals:
                status, wait = mirror.refusals.pop(0)
                self.send_response(status)
                if wait:
                    self.send_header("Retry-After", wait)
                self.end_headers()
                return
            if self.path not in mirror.files:
                self.send_error(404)
                return
            content = mirror.files[self.path]
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[: mirror.cut])

        def log_message(self, *arguments):
            pass

    listing = f"{sha(FRAME)}  frames/row.xml\n".encode()
    files = (File("b/b.txt", "b.txt", sha(TEXT)), File("b/f.tar.gz", "f", sha(listing), ("frames/*.xml",)))
    monkeypatch.setitem(catalogue.CORPORA, "boats", Corpus("boats", "Boats", "us", "CC0", "tests", files))
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Handler) as mirror:
        mirror.files = {"/b.txt": TEXT, "/f": archive({"f-1/README": b"", "f-1/frames/row.xml": FRAME})}
        mirror.refusals, mirror.waits = [], []
        clock = SimpleNamespace(sleep=mirror.waits.append, time=lambda: 0)
        monkeypatch.setattr(fetching, "time", clock)
        monkeypatch.setattr("urllib3.util.retry.time", clock)
        mirror.cut, mirror.url = None, f"http://127.0.0.1:{mirror.server_port}"
        threading.Thread(target=mirror.serve_forever, args=(0.01,)).start()
        yield mirror
        mirror.shutdown()


@pytest.fixture
def fetch(cli, server, tmp_path):
    return lambda: cli("corpus", "fetch", "boats", "--corpora", tmp_path, "--mirror", server.url)


def test_fetch_waits_as_long_as_a_busy_server_asks(fetch, server, tmp_path):
    server.refusals = [(429, "17"), (503, "Thu, 01 Jan 1970 00:00:40 GMT"), (502, None)]
    assert fetch().status == 0 and (tmp_path / "b/b.txt").read_bytes() == TEXT
    assert server.waits == [17, 40, 4]


@pytest.mark.parametrize(
    ("refusals", "waits", "message"),
    [([(503, None)] * 9, [1, 2, 4], "503"), ([(429, "7200")], [], "in 7,200 s"), ([(404, None)], [], "404")],
)
def test_fetch_gives_up(fetch, server, refusals, waits, message):
    server.refusals = list(refusals)
    status, _, err = fetch()
    assert (status, server.waits) == (1, waits) and message in err.splitlines()[-1]


def test_fetch_repacks_then_skips_and_list_shows_it(cli, fetch, server, tmp_path):
    def present():
        lines = cli("corpus", "list", "--corpora", tmp_path).out.splitlines()
        return next(line.split()[-1] for line in lines if line.startswith("boats"))

    assert present() == "no"
    result = fetch()
    assert result.status == 0 and "licence: CC0" in result.out
    assert (tmp_path / "b/b.txt").read_bytes() == TEXT
    with tarfile.open(tmp_path / "b/f.tar.gz") as tar:
        assert {m.name: tar.extractfile(m).read() for m in tar} == {"frames/row.xml": FRAME}
    assert present() == "yes"
    server.files.clear()
    assert fetch().out.count("already there") == 2


def test_a_file_may_be_kept_gzipped_or_be_made_from_two_archives(fetch, server, tmp_path, monkeypatch):
    listing = f"{sha(FRAME)}  frames/row.xml\n{sha(TEXT)}  trees/row.mrg\n".encode()
    both = File("b/both.tar.gz", "f", sha(listing), ("frames/*", "trees/*"), ("g",))
    files = (File("b/b.txt.gz", "b.txt", sha(TEXT)), both)
    monkeypatch.setitem(catalogue.CORPORA, "boats", Corpus("boats", "Boats", "us", "CC0", "tests", files))
    server.files["/g"] = archive({"g-1/trees/row.mrg": TEXT, "g-1/other": b""})
    assert fetch().status == 0
    assert gzip.decompress((tmp_path / "b/b.txt.gz").read_bytes()) == TEXT
    with tarfile.open(tmp_path / "b/both.tar.gz") as tar:
        assert tar.getnames() == ["frames/row.xml", "trees/row.mrg"]
    assert fetch().out.count("already there") == 2


def test_a_damaged_copy_is_replaced_under_a_progress_bar(fetch, tmp_path, monkeypatch):
    fetch()
    (tmp_path / "b/b.txt").write_bytes(TEXT[:9])
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    result = fetch()
    assert "differs" in result.err and "135.0/135.0 kB" in result.err
    assert (tmp_path / "b/b.txt").read_bytes() == TEXT


@pytest.mark.parametrize(
    ("files", "cut", "message", "kept"),
    [
        ({}, None, "answered 404", []),
        ({"/b.txt": TEXT}, 70_000, "broke after 70,000 bytes", []),
        ({"/b.txt": TEXT + b"\n"}, None, "checksum", []),
        ({"/b.txt": TEXT, "/f": b"<html>"}, None, "not an archive", ["b.txt"]),
        ({"/b.txt": TEXT, "/f": archive({"f-1/frames/sail.xml": FRAME})}, None, "checksum", ["b.txt"]),
    ],
)
def test_a_failed_download_is_explained_and_leaves_nothing(
    fetch, server, tmp_path, files, cut, message, kept
):
    server.files, server.cut = files, cut
    result = fetch()
    *retries, error = result.err.splitlines()
    assert result.status == 1 and message in error and len(retries) == len(server.waits)
    assert files_in(tmp_path) == kept


def test_a_server_that_is_down_is_explained(fetch, server):
    server.shutdown()
    server.server_close()
    assert "cannot connect" in fetch().err


def test_an_interruption_leaves_nothing(server, tmp_path):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fetching.fetch(catalogue.CORPORA["boats"].files[0], tmp_path, server.url, interrupt)
    assert files_in(tmp_path) == []


def test_the_real_corpora_match_their_checksums(corpora):
    files = [file for corpus in catalogue.CORPORA.values() for file in corpus.files]
    present = [file for file in files if (corpora / file.path).exists()]
    assert present and all(fetching.is_intact(file, corpora) for file in present)


def test_build_looks_in_the_folder_of_corpora_and_names_the_fetch(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("NLPSTRUCT_CORPORA", str(tmp_path))
    assert cli("corpus", "build", "ewt", "-o", tmp_path / "out").err.endswith("corpus fetch ewt propbank\n")
    assert catalogue.corpora_folder(Path("given")) == Path("given")
    monkeypatch.delenv("NLPSTRUCT_CORPORA")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path))
    assert catalogue.corpora_folder() == tmp_path / "nlpstruct/corpora"


def row(i, word, head, label, misc="_"):
    return f"{i}\t{word}\t_\t_\t_\t_\t{head}\t{label}\t_\t{misc}"


def test_check_counts_a_sound_file(cli, tmp_path):
    rows = [row(1, "a", 3, "dep"), row(2, "b", 4, "dep"), row(3, "c", 4, "dep"), row(4, "d", 0, "root")]
    (tmp_path / "a.conllu").write_text("\n".join(rows))
    result = cli("corpus", "check", tmp_path)
    lines = [" ".join(line.split()) for line in result.out.splitlines()]
    assert result.status == 0
    assert {"words 4", "crossing arcs 2", "heads 1 100.00", "upos 0 0.00", "dep 3 root 1"} <= set(lines)


def test_check_gives_each_problem_its_line_and_goes_on(cli, tmp_path):
    lines = ["1\tshort", "", "# sent_id = two", row("1-2", "We're", "_", "_"), row(1, "We", 3, "root")]
    lines += [row(2, "'re", 3, "aux"), row(3, "off", 0, "root"), row(4, "now", 0, "root")]
    (tmp_path / "a.conllu").write_text("\n".join(lines))
    (tmp_path / "b.txt").write_text("Only some prose.")
    result = cli("corpus", "check", tmp_path)
    problems = [line.removeprefix(f"{tmp_path}/") for line in result.out.splitlines()[-5:]]
    assert result.status == 1
    places = ["a.conllu:1", "a.conllu:5", "a.conllu:8", "b.txt", "4 problems"]
    assert [problem.partition(": ")[0] for problem in problems] == places


def test_check_knows_the_roles_of_a_roleset(cli, toy, tmp_path):
    [sentence] = toy(1)
    [frame] = sentence.frames
    frame.roleset, frame.arguments[0].label = "sleep.01", "ARG5"
    path = tmp_path / "a.conllu"
    with path.open("w") as file:
        output.write([sentence], file, "conllu")
    [line] = [n for n, text in enumerate(path.read_text().split("\n"), 1) if "sleep.01" in text]
    cause = f"sleep.01 at word {frame.predicate + 1}: the roleset has no ARG5"
    assert f"{path}:{line}: {cause}\n1 problem\n" in cli("corpus", "check", path).out
