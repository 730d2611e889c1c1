"""A model with adapters finds its frozen encoder, and caches it. The Hub is a server on loopback."""

import errno
import json
import os
import pickle
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import pytest
import spacy
from fastapi.testclient import TestClient

import nlpstruct
from nlpstruct import ModelError, UsageError
from nlpstruct.model import frozen_weights, prepared_weights
from nlpstruct.server.app import create_app

MODEL = Path(__file__).parent / "format3-adapter.model"
FOLDER = MODEL.with_suffix("")
WEIGHTS = (FOLDER / "model.safetensors").read_bytes()
REVISION = "ab" * 20
TEXT = "The baker lifted a cake."


def roles(nlp):
    return [(argument.label, argument.text) for argument in nlp(TEXT).sentences[0].frames[0].arguments]


ROLES = [("ARG0", "The baker"), ("ARG1", "a cake")]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty folder for the quantised weights, and a home that has no encoder."""
    (folder := tmp_path / "prepared").mkdir()
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *names: folder)
    monkeypatch.setenv("HOME", str(tmp_path))
    return folder


def prepared_files(cache):
    return [path for path in cache.iterdir() if path.name != "lock"]


def test_the_folder_is_needed_only_once(cache):
    with pytest.raises(ModelError, match=r"needs the encoder ~/tiny, and .* is missing; name a folder"):
        nlpstruct.load(MODEL)
    assert roles(nlpstruct.load(MODEL, encoder=FOLDER)) == ROLES
    assert roles(nlpstruct.load(MODEL)) == ROLES
    with pytest.raises(ModelError, match="no such folder for the encoder"):
        nlpstruct.load(MODEL, encoder=FOLDER / "misspelt")


def test_a_file_in_the_way_of_the_cache_is_not_blamed_on_the_model(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(
        "huggingface_hub.cached_assets_path",
        partial(huggingface_hub.cached_assets_path, assets_dir=tmp_path / "file"),
    )
    with pytest.raises(ModelError, match=r"Not a directory.*set HF_HOME"):
        nlpstruct.load(MODEL, encoder=FOLDER)


def test_the_folder_of_training_is_found_again(cache, tmp_path):
    shutil.copytree(FOLDER, tmp_path / "tiny")
    assert roles(nlpstruct.load(MODEL)) == ROLES


def test_other_weights_are_refused(cache, tmp_path):
    (tmp_path / "model.safetensors").write_bytes(WEIGHTS[:-1] + bytes([WEIGHTS[-1] ^ 1]))
    with pytest.raises(ModelError, match="these are not the weights of ~/tiny"):
        nlpstruct.load(MODEL, encoder=tmp_path)
    assert not prepared_files(cache)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:100], lambda data: b"", lambda data: data[:99] + b"\x7f\x80" + data[101:]]
)
def test_a_damaged_cache_is_made_again(cache, damage):
    nlpstruct.load(MODEL, encoder=FOLDER)
    [path] = prepared_files(cache)
    whole = path.read_bytes()
    path.unlink()
    path.write_bytes(damage(whole))
    (cache / f".{'0' * 16}.part").write_bytes(b"left by a killed process")
    assert roles(nlpstruct.load(MODEL, encoder=FOLDER)) == ROLES
    assert [file.read_bytes() for file in prepared_files(cache)] == [whole]


def test_a_full_disk_leaves_nothing_in_the_cache(cache, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(ModelError, match=r"No space left on device.*HF_HOME"):
        patch.setattr(os, "fsync", full)
        nlpstruct.load(MODEL, encoder=FOLDER)
    assert not prepared_files(cache)
    assert roles(nlpstruct.load(MODEL, encoder=FOLDER)) == ROLES


def test_overlapping_first_runs_quantise_once(cache, monkeypatch):
    runs, prepare = [], prepared_weights.prepare
    monkeypatch.setattr(prepared_weights, "prepare", lambda *parts: runs.append(prepare(*parts)))
    model = nlpstruct.model.Model.open(MODEL)
    adapters = prepared_weights.Adapters(model.encoder_arrays(model.conditions["srl"]["encoder"]["key"]))
    with ThreadPoolExecutor(3) as pool:
        records = list(
            pool.map(lambda _: prepared_weights.prepared_weights(adapters, FOLDER, "it"), range(3))
        )
    assert len(runs) == 1 and len({record.tobytes() for record in records}) == 1


def test_info_needs_no_encoder(cache, cli):
    assert "tiny, 2 layers, frozen, with adapters of rank 4" in cli("info", MODEL).out
    assert cli("info", "en-large").status == 0
    assert not list(cache.iterdir())


def test_the_options_are_refused_where_they_mean_nothing():
    with pytest.raises(UsageError, match="en-fast has no adapters"):
        nlpstruct.load("en-fast", encoder=FOLDER)
    with pytest.raises(UsageError, match="runs only on the CPU"):
        nlpstruct.load(device="cuda")
    assert roles(nlpstruct.load(device="cpu")) == ROLES


def test_a_sentence_depends_on_neither_its_batch_nor_its_worker(cache, cli, toy, tmp_path):
    nlp = nlpstruct.load(MODEL, encoder=FOLDER, confidence=True)
    texts = [sentence.text for sentence in toy(150)]
    together = [sentence.confidences for document in nlp.pipe(texts) for sentence in document.sentences]
    other = pickle.loads(pickle.dumps(nlp))
    assert [other(text).sentences[0].confidences for text in texts] == together
    (path := tmp_path / "text.txt").write_text("\n\n".join(texts), "utf-8")
    one, two = (cli("tag", path, "-m", MODEL, "--encoder", FOLDER, "--jobs", jobs) for jobs in (1, 2))
    assert one.status == 0 and one.out == two.out


def test_the_component_and_the_server_run_it(cache, tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("nlpstruct", config={"model": str(MODEL), "encoder": str(FOLDER)})
    nlp.to_disk(tmp_path / "pipeline")
    assert spacy.load(tmp_path / "pipeline")(TEXT)._.frames[0].roleset == "lift.01"
    client = TestClient(create_app(nlpstruct.load(MODEL), 1000))
    assert (
        client.post("/annotate", json={"text": TEXT}).json()["sentences"][0]["frames"][0]["roleset"]
        == "lift.01"
    )


class Hub(BaseHTTPRequestHandler):
    """Serves one file. `server.body` is what a GET sends, which may be less than it announces."""

    def do_HEAD(self):
        self.server.requests.append((self.command, self.path))
        self.send_response(200)
        for name, value in {"X-Repo-Commit": REVISION, "ETag": '"0"', "Content-Length": len(WEIGHTS)}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(opened, tmp_path):
    """A running Hub, whose `tag` runs a model that needs its encoder, in a process with an empty cache."""
    model = opened("adapter")
    model.tree[model.key("/base")]["source"] |= {"name": "examples/tiny", "revision": REVISION}
    path = model.save(tmp_path / "hub.model")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.requests, server.body, server.home = [], WEIGHTS, tmp_path / "home"

    def tag(**settings):
        kept = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        settings |= {"HF_HOME": str(server.home), "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        command = [sys.executable, "-m", "nlpstruct", "tag", "-m", path, "--to", "jsonl"]
        run = subprocess.run(command, input=TEXT, env=kept | settings, capture_output=True, text=True)
        assert "Traceback" not in run.stderr
        if run.returncode == 0:
            assert json.loads(run.stdout)["frames"][0]["roleset"] == "lift.01"
        return run

    server.tag = tag
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_only_the_weights_are_downloaded_once_and_announced(hub):
    first = hub.tag()
    assert first.returncode == 0 and "needs the encoder examples/tiny (0 MB)" in first.stderr.splitlines()[0]
    files = {path for _, path in hub.requests if "examples/tiny" in path}
    assert files == {f"/examples/tiny/resolve/{REVISION}/model.safetensors"}
    hub.requests.clear()
    shutil.rmtree(hub.home / "assets")
    again = hub.tag()
    assert again.returncode == 0 and "download" not in again.stderr and not hub.requests


@pytest.mark.slow
def test_offline_mode_makes_no_request(hub):
    run = hub.tag(HF_HUB_OFFLINE="1")
    assert run.returncode == 1 and "HF_HUB_OFFLINE forbids the download" in run.stderr and not hub.requests


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "cause"),
    [(WEIGHTS[:1000], "cannot download"), (WEIGHTS[::-1], "SHA-256")],
    ids=["cut", "altered"],
)
def test_the_run_after_a_bad_download_recovers(hub, body, cause):
    hub.body = body
    run = hub.tag()
    assert run.returncode == 1 and cause in run.stderr.splitlines()[-1]
    hub.body = WEIGHTS
    assert hub.tag().returncode == 0


@pytest.mark.slow
def test_a_hub_that_does_not_answer_is_named(hub):
    hub.shutdown()
    hub.server_close()
    run = hub.tag()
    assert run.returncode == 1 and "check the connection" in run.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("number", "cause"), [(errno.ENOSPC, "is full"), (errno.EACCES, "cannot be written")]
)
def test_a_download_that_cannot_be_saved_is_not_blamed_on_the_network(monkeypatch, number, cause):
    def fail(*arguments, **options):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("huggingface_hub.hf_hub_download", fail)
    with pytest.raises(ModelError, match=f"{cause}.*HF_HOME"):
        frozen_weights.download("examples/tiny")
