"""The compile cache, with a tiny kernel."""

import errno
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numba
import pytest

SOURCE = """
from nlpstruct.compiling import kernel

@kernel
def halve(number):
    return number / 2
"""
RACER = """
import sys, tiny
print(flush=True)
input()
print(tiny.halve(eval(sys.argv[1])), len(tiny.halve.stats.cache_hits))
"""


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Gives the kernel as a new process would find it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "tiny.py").write_text(SOURCE, "utf-8")
    monkeypatch.syspath_prepend(tmp_path)

    def load():
        sys.modules.pop("tiny", None)
        return import_module("tiny").halve

    yield load
    sys.modules.pop("tiny", None)


def test_first_runs_at_once_each_leave_their_own_code(fresh, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    racers = [
        subprocess.Popen([sys.executable, "-c", RACER, number], cwd=tmp_path, env=environment, **pipes)
        for number in ("3", "5.0")
    ]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        print(file=racer.stdin, flush=True)
    assert [racer.communicate()[0] for racer in racers] == ["1.5 0\n", "2.5 0\n"]
    halve = fresh()
    assert (halve(3), halve(5.0), len(halve.stats.cache_hits)) == (1.5, 2.5, 2)


@pytest.mark.parametrize("harm", ["cut", "empty", "altered", "swapped"])
def test_a_harmed_file_is_compiled_again(fresh, tmp_path, harm):
    halve = fresh()
    halve(3), halve(5.0)
    paths = sorted((tmp_path / "cache").rglob("*.nb?"))
    for path, data in zip(
        paths, [path.read_bytes() for path in paths][:: -1 if harm == "swapped" else 1], strict=True
    ):
        altered = data[:999] + bytes([data[999] ^ 1]) + data[1000:]
        path.write_bytes({"cut": data[:999], "empty": b"", "altered": altered}.get(harm, data))
    for hits in (0, 2):
        halve = fresh()
        assert (halve(3), halve(5.0), len(halve.stats.cache_hits)) == (1.5, 2.5, hits)


def test_a_change_of_the_source_is_noticed(fresh, tmp_path):
    fresh()(3)
    (tmp_path / "tiny.py").write_text(SOURCE.replace("/ 2", "/ 10"), "utf-8")
    assert fresh()(3) == 0.3


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_cache_that_cannot_be_written_costs_nothing_else(fresh, tmp_path, monkeypatch, code):
    def fail(path, data):
        path.touch()
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(Path, "write_bytes", fail)
    assert fresh()(3) == 1.5
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
