import errno
import os
import stat

import pytest

from nlpstruct.files import atomic_path


def permissions(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_the_old_content_stands_until_the_block_ends(tmp_path):
    target = tmp_path / "out.txt"
    target.write_text("old")
    target.chmod(0o640)
    with atomic_path(target) as temporary:
        temporary.write_text("new")
        assert target.read_text() == "old"
    assert target.read_text() == "new"
    assert permissions(target) == 0o640
    assert list(tmp_path.iterdir()) == [target]


def test_a_new_file_gets_ordinary_permissions_whatever_the_writer_does(tmp_path):
    (tmp_path / "plain").touch()
    with atomic_path(tmp_path / ("x" * 250)) as temporary:
        temporary.chmod(0o600)
    assert permissions(tmp_path / ("x" * 250)) == permissions(tmp_path / "plain")


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt])
def test_a_failure_leaves_nothing(tmp_path, failure):
    with pytest.raises(failure), atomic_path(tmp_path / "out.txt") as temporary:
        temporary.write_text("half")
        raise failure
    assert not list(tmp_path.iterdir())


def test_a_link_stays_a_link(tmp_path):
    (tmp_path / "link").symlink_to("real")
    for text in ("first", "second"):
        with atomic_path(tmp_path / "link") as temporary:
            temporary.write_text(text)
        assert (tmp_path / "link").is_symlink()
        assert (tmp_path / "real").read_text() == text


def test_a_pipe_is_written_directly(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with atomic_path(tmp_path / "pipe") as path:
        assert path == tmp_path / "pipe"


def test_a_descriptor_open_on_a_file_is_written_directly(tmp_path):
    with (tmp_path / "log").open("w") as stream:
        (tmp_path / "stdout").symlink_to(f"/dev/fd/{stream.fileno()}")
        with atomic_path(tmp_path / "stdout") as path:
            assert path == tmp_path / "stdout"


def test_a_missing_folder_is_reported_under_the_targets_name(tmp_path):
    target = tmp_path / "absent" / "out.txt"
    with pytest.raises(FileNotFoundError) as caught, atomic_path(target):
        pass
    assert caught.value.filename == str(target)


def test_the_content_is_on_the_disk_before_it_gets_its_name(tmp_path, monkeypatch):
    target, seen = tmp_path / "out.txt", []
    monkeypatch.setattr(os, "fsync", lambda file: seen.append((os.fstat(file).st_size, target.exists())))
    with atomic_path(target) as temporary:
        temporary.write_text("whole")
    assert seen == [(5, False)]


@pytest.mark.parametrize("late", [False, True])
def test_a_full_disk_is_reported_under_the_targets_name(tmp_path, monkeypatch, late):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (target := tmp_path / "out.txt").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space") as caught, atomic_path(target):
        late or fail()
    assert caught.value.filename == str(target)
    assert list(tmp_path.iterdir()) == [target] and target.read_text() == "old"


def test_an_error_of_the_input_keeps_its_name(tmp_path):
    with pytest.raises(FileNotFoundError) as caught, atomic_path(tmp_path / "out.txt"):
        (tmp_path / "in.txt").read_text()
    assert caught.value.filename == str(tmp_path / "in.txt")
