import logging
import random

import numpy as np
import pytest

from nlpstruct import ModelError
from nlpstruct.training.checkpoints import Checkpoints, remove_checkpoints

SPARSE = np.zeros(5000, np.float32)
SPARSE[[0, 7, 4999]] = -0.0, np.nan, 2.5
STATE = {
    "sparse": SPARSE,
    "filled": np.where(np.arange(5000) % 50 == 3, 2, 0.1).astype(np.float32),
    "dense": np.arange(12.0).reshape(3, 4).T,
    "scalar": np.array(3, np.float32),
    "empty": np.zeros(0, np.float32),
    "plain": {"large": 2**127 + 1, "score": 0.1 + 0.2, "none": None},
}


def exact(state):
    return {
        name: (value.dtype, value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value
        for name, value in state.items()
    }


def test_a_state_comes_back_bit_for_bit_and_without_its_unused_weights(tmp_path):
    Checkpoints(tmp_path, "key").stage("a/b, c").save(STATE)
    assert exact(Checkpoints(tmp_path, "key").stage("a/b, c").load()) == exact(STATE)
    assert Checkpoints(tmp_path, "key").stage("a b c").load() is None
    assert next(tmp_path.iterdir()).stat().st_size < SPARSE.nbytes / 4


def test_another_runs_checkpoint_is_refused_and_kept(tmp_path):
    Checkpoints(tmp_path, "key").stage("a").save(STATE)
    with pytest.raises(ModelError, match="other data or options"):
        Checkpoints(tmp_path, "other")
    assert Checkpoints(tmp_path, "key").stage("a").load()


def test_any_damage_is_reported_once_and_ignored(tmp_path, caplog):
    Checkpoints(tmp_path, "key").stage("a").save(STATE)
    (path,) = tmp_path.iterdir()
    whole, chance = path.read_bytes(), random.Random(0)
    for trial in range(200):
        altered = bytearray(whole[: chance.randrange(len(whole))] if trial % 4 == 0 else whole)
        if trial % 4:
            altered[chance.randrange(len(whole))] ^= 1 << chance.randrange(8)
        path.write_bytes(altered)
        caplog.clear()
        with caplog.at_level(logging.WARNING):
            assert Checkpoints(tmp_path, "key").stage("a").load() is None
        assert ["is damaged" in r.message for r in caplog.records if r.levelno == logging.WARNING] == [True]


@pytest.mark.parametrize("name", ["taken", "absent/folder", "x" * 300])
def test_a_place_that_cannot_be_written_costs_one_warning(tmp_path, caplog, name):
    (tmp_path / "taken").write_text("mine")
    stage = Checkpoints(tmp_path / name, "key").stage("a")
    stage.save(STATE)
    stage.save(STATE)
    assert stage.load() is None
    remove_checkpoints(tmp_path / name)
    assert caplog.text.count("cannot save a checkpoint") == 1
    assert (tmp_path / "taken").read_text() == "mine"


def test_only_checkpoints_are_removed(tmp_path):
    (tmp_path / "notes.txt").touch()
    (tmp_path / ".0123456789abcdef.part").write_text("half")
    Checkpoints(tmp_path, "key").stage("a").save(STATE)
    assert len(list(tmp_path.iterdir())) == 2
    remove_checkpoints(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
