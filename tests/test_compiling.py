"""The compile cache, with a tiny kernel."""

import errno
import os
import subprocess
import sys
from importlib import import_module

import filelock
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
    """Return a function that imports the kernel as a new process would."""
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


def test_the_cache_is_locked_while_a_kernel_is_saved(fresh, monkeypatch):
    halve, replace, locked = fresh(), os.replace, []
    lock = filelock.FileLock(os.path.join(halve.stats.cache_path, "numba.lock"), timeout=0)

    def replace_if_locked(source, target):
        with pytest.raises(filelock.Timeout):
            lock.acquire()
        locked.append(os.path.splitext(target)[1])
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_if_locked)
    halve(3)
    assert {".nbi", ".nbc"} <= set(locked)
    with lock:
        pass


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_truncated_file_is_compiled_again(fresh, tmp_path, pattern, share):
    halve = fresh()
    halve(3), halve(5.0)
    for path in (tmp_path / "cache").rglob(pattern):
        os.truncate(path, int(share * path.stat().st_size))
    for hits in (0, 2):
        halve = fresh()
        assert (halve(3), halve(5.0), len(halve.stats.cache_hits)) == (1.5, 2.5, hits)


def test_a_change_of_the_source_is_noticed(fresh, tmp_path):
    fresh()(3)
    (tmp_path / "tiny.py").write_text(SOURCE.replace("/ 2", "/ 10"), "utf-8")
    assert fresh()(3) == 0.3


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_cache_that_cannot_be_written_costs_nothing_else(fresh, tmp_path, monkeypatch, code):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    halve = fresh()
    monkeypatch.setattr(os, "replace", fail)
    assert halve(3) == 1.5
    assert not list((tmp_path / "cache").rglob("*.nb*"))


def test_a_read_only_installation_runs_without_a_cache(fresh, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr(os, "makedirs", fail)
    halve = fresh()
    assert (halve(3), halve.stats.cache_path) == (1.5, None)


def test_a_failed_save_never_leaves_the_old_code_in_use(fresh, tmp_path, monkeypatch):
    def replace_index_only(source, target, replace=os.replace):
        if target.endswith(".nbc"):
            raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
        replace(source, target)

    fresh()(3)
    (tmp_path / "tiny.py").write_text(SOURCE.replace("/ 2", "/ 10"), "utf-8")
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace_index_only)
        assert fresh()(3) == 0.3
    assert fresh()(3) == 0.3


@pytest.mark.parametrize("error", [NotImplementedError(), OSError(errno.ENOLCK, "No locks available")])
def test_code_is_cached_on_a_file_system_without_locks(fresh, monkeypatch, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(filelock, "FileLock", fail)
    fresh()(3)
    halve = fresh()
    assert (halve(3), len(halve.stats.cache_hits)) == (1.5, 1)


def test_without_the_compiler_there_is_one_clear_line():
    command = [sys.executable, "-m", "nlpstruct", "tag"]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    run = subprocess.run(command, input="Go.", env=environment, capture_output=True, text=True)
    assert (run.returncode, run.stderr.count("\n")) == (2, 1) and "NUMBA_DISABLE_JIT" in run.stderr
