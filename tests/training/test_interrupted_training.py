import errno
import os
import signal
import subprocess
import sys
import tempfile
from dataclasses import replace

import pytest

import nlpstruct
from nlpstruct.cli import train as command
from nlpstruct.formats.corpus_readers import SentenceReader
from nlpstruct.learning import Settings
from nlpstruct.model import Model
from nlpstruct.training.base_model import BaseModel
from nlpstruct.training.config import TrainingConfig
from nlpstruct.training.run import conditions, train_model

FULL = OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.slow
def test_each_stage_resumes_and_no_epoch_is_done_twice(toy, tmp_path):
    """Every run finishes five epochs, so that it stops within steps, and between steps, folds and tasks."""
    done, tasks = [], ["chunking", "srl"]

    def run(checkpoint):
        before = len(done)

        def track(items, title):
            if "epoch" in title:
                if checkpoint and len(done) == before + 5:
                    raise KeyboardInterrupt
                done.append(title)
            return items

        config = TrainingConfig(tasks=tasks, settings=Settings(epochs=2, batch=2), folds=2, prune=0.1)
        return train_model(config, toy(8), toy(3, 1), checkpoint=checkpoint, track=track).to_bytes()

    whole, expected = run(None), done.copy()
    done.clear()
    for _ in range((len(expected) - 1) // 5):
        with pytest.raises(KeyboardInterrupt):
            run(tmp_path)
    assert run(tmp_path) == whole
    assert done == expected and "parsing arcs, fold 2 of 2, epoch 2" in done


def test_the_key_changes_with_data_and_options_but_not_with_names(toy, tmp_path):
    def key(sentences=None, dev=(), **options):
        config = TrainingConfig.from_keywords(["srl"], options)
        return SentenceReader().fingerprint(conditions(config, BaseModel(config)), sentences or toy(3), dev)

    nlpstruct.load("en-fast").save(tmp_path / "renamed")
    moved, relabelled, shifted = toy(3), toy(3), toy(3)
    moved[0].source = "elsewhere.conllu"
    relabelled[2].heads[0] = 2
    shifted[1].frames[0].arguments[0] = replace(shifted[1].frames[0].arguments[0], start=1)
    keys = [key(), key(relabelled), key(shifted), key(dev=toy(1)), key(base="en-accurate"), key(folds=3)]
    keys += [key(seed=1), key(order=1), key(prune=0.5), key(init="en-fast")]
    keys += [key(keep="tagging"), key(features=["-words"])]
    assert len(set(keys)) == len(keys)
    assert key(moved, base=tmp_path / "renamed") == key()


def test_the_python_function_removes_its_checkpoints(toy, tmp_path, caplog):
    caplog.set_level("INFO")
    nlpstruct.train(["tagging"], toy(5), epochs=1, checkpoint=tmp_path / "saved")
    assert "progress is saved" in caplog.text and not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def data(toy, tmp_path_factory):
    nlpstruct.write(toy(30), path := tmp_path_factory.mktemp("data") / "train.conllu")
    return path


@pytest.fixture(scope="module")
def uninterrupted(data):
    return nlpstruct.train(["tagging"], nlpstruct.read(data), epochs=3, trainer="crf").model.to_bytes()


@pytest.fixture
def model(tmp_path):
    """An earlier model's place."""
    (tmp_path / "out").mkdir()
    (path := tmp_path / "out" / "my.model").write_bytes(b"old")
    return path


@pytest.fixture
def arguments(data, model):
    return ["train", "tagging", "--train", str(data), "--epochs", "3", "--trainer", "crf", "-o", str(model)]


def in_a_process(arguments, prelude):
    code = f"import os, resource, signal, nlpstruct.cli\n{prelude}\nnlpstruct.cli.main()"
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill"])
@pytest.mark.slow
def test_the_same_command_resumes_after_a_signal(cli, arguments, model, uninterrupted, stop):
    prelude = f"""
signal.signal(signal.SIGINT, signal.default_int_handler)
def track(items, title):
    for number, item in enumerate(items):
        if title == "tagging tags, epoch 3" and number == 9:
            os.kill(os.getpid(), {int(stop)})
        yield item
nlpstruct.cli.train.track = track"""
    stopped = in_a_process(arguments, prelude)
    assert stopped.returncode == (130 if stop == signal.SIGINT else -stop)
    advice = [f"interrupted; run the same command again to resume from {model}.checkpoint"]
    language, progress, *rest = stopped.stderr.splitlines()
    assert "the rules for English" in language and progress.startswith("progress is saved")
    assert rest == (advice if stop == signal.SIGINT else [])
    assert model.read_bytes() == b"old"
    other = cli(*arguments, "--seed", 1)
    assert other.status == 1 and "other data or options" in other.err
    next(model.parent.glob("*/tagging-breaks*")).write_bytes(b"damaged")
    resumed = cli(*arguments)
    assert "is damaged" in resumed.err and "tagging tags: resuming after epoch 2" in resumed.err
    assert model.read_bytes() == uninterrupted and list(model.parent.iterdir()) == [model]


def test_ctrl_c_in_a_kernel_before_any_epoch_promises_nothing(cli, arguments, monkeypatch):
    def track(items, title):
        raise SystemError("a kernel returned a result with an exception set") from KeyboardInterrupt()

    monkeypatch.setattr(command, "track", track)
    result = cli(*arguments)
    assert result.status == 130 and result.err.endswith("interrupted; no epoch had been saved\n")


def test_a_limit_on_every_file_gives_one_warning_and_one_error(arguments, model, uninterrupted):
    result = in_a_process(arguments, "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))")
    lines = [line for line in result.stderr.splitlines() if line.startswith(("warning", "error"))]
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert len(lines) == 2 and "cannot save a checkpoint (File too large)" in lines[0]
    assert lines[1].startswith(f"error: {model}: cannot write the model (File too large)")
    assert model.read_bytes() == b"old" and not list(model.parent.glob("**/.*"))


@pytest.fixture
def disk(monkeypatch, tmp_path):
    """Saving a model fails wherever `disk.is_full(path)`."""
    save = Model.save

    class Disk:
        is_full = None

    def saving(model, path):
        if Disk.is_full and Disk.is_full(path):
            raise FULL
        save(model, path)

    monkeypatch.setattr(Model, "save", saving)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return Disk


def test_a_model_goes_to_another_disk_if_its_own_is_full(cli, arguments, model, uninterrupted, disk):
    disk.is_full = lambda path: path == model
    result = cli(*arguments)
    (rescued,) = model.parents[1].glob("nlpstruct-*/my.model")
    assert result.status == 1 and f"(No space left on device); it was written to {rescued}" in result.err
    assert rescued.read_bytes() == uninterrupted and model.read_bytes() == b"old"


def test_training_resumes_once_there_is_room(cli, arguments, model, uninterrupted, disk):
    disk.is_full = lambda path: True
    result = cli(*arguments)
    assert result.status == 1 and result.err.endswith(f"to resume from {model}.checkpoint\n")
    assert model.read_bytes() == b"old" and os.listdir(model.parents[1]) == ["out"]
    disk.is_full = None
    assert "resuming from" in cli(*arguments).err
    assert model.read_bytes() == uninterrupted
