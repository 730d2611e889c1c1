"""A changed model file either works or raises a one-line error. `make test` also checks the kernels' bounds.

NLPSTRUCT_MUTANTS sets how many files each test tries.
"""

import os
import random
from copy import deepcopy

import numpy as np
import pytest

import nlpstruct
from nlpstruct import ModelError, UsageError
from nlpstruct.model import Model

MUTANTS = int(os.environ.get("NLPSTRUCT_MUTANTS", "40"))
TEXT = "The baker often lifted a cake in the garden. Zürich painted up 3 boats, which ran! Go"
NUMBERS = [
    0,
    1,
    2,
    3,
    -1,
    17,
    28,
    29,
    2**31,
    2**63,
    10**400,
    0.5,
    1e-12,
    1e-300,
    1e6,
    1e9,
    1e38,
    np.inf,
    np.nan,
]
TEXTS = [
    "",
    "a\nb",
    "os.path",
    "R-ARG9",
    "C-",
    "each(here.word)",
    "here[99999].word",
    "{0.__class__}",
    "\ud800",
]
ANYTHING = [None, True, False, [], {}, [[]], [None], {"": None}, *NUMBERS[:6], *TEXTS[:2]]


def change_json(holder, key, chance):
    """Walks down to a random depth, so that a small field is hit as often as a large lexicon."""
    while isinstance(value := holder[key], dict | list) and value and chance.random() < 0.9:
        holder, key = value, chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    move = chance.random()
    if move < 0.15 and key != "header":
        del holder[key]
    elif move < 0.35:
        holder[key] = deepcopy(chance.choice(ANYTHING))
    elif move < 0.5 and key != "header":
        holder[key] = deepcopy(chance.choice(list(holder.values()) if isinstance(holder, dict) else holder))
    elif isinstance(value, list):
        holder[key] = chance.choice([value + value[:1], value[1:], value[::-1], value * 3])
    else:
        holder[key] = chance.choice(TEXTS if isinstance(value, str) else NUMBERS)


def change_bytes(data, chance):
    at, size = chance.randrange(len(data)), chance.choice([1, 1, 4, 64])
    new = chance.choice([chance.randbytes(size), b"\x80" * size, b"\xff" * size, bytes([data[at] ^ 1])])
    return chance.choice(
        [data[:at], data[:at] + new + data[at:], *[data[:at] + new + data[at + len(new) :]] * 6]
    )


def change_array(array, chance):
    spoiled = array.copy()
    if array.dtype.kind == "f":
        values = [np.nan, np.inf, np.finfo(array.dtype).max, 6e4]
    else:
        values = [0, -1 if array.dtype.kind == "i" else 1, 3, 127]
    spoiled.reshape(-1)[:: chance.choice([1, 7, array.size])] = chance.choice(values)
    others = [array[1:], array[..., :1], array[:0], array[None], array.T, array.astype(np.float64), array > 0]
    return spoiled if chance.random() < 0.5 else chance.choice(others)


def mutant(model, chance):
    for _ in range(chance.choice([1, 1, 1, 3])):
        part = chance.choice([model.tree] * 4 + [model.blobs] + [model.arrays] * 2) or model.tree
        of_encoder = [key for key in sorted(part) if key.startswith("encoder")]
        key = chance.choice(of_encoder if of_encoder and chance.random() < 0.4 else sorted(part))
        if part is model.tree:
            change_json(part, key, chance)
        elif chance.random() < 0.05 or not len(part[key]) or getattr(part[key], "dtype", None) == np.bool_:
            del part[key]
        else:
            part[key] = (change_bytes if part is model.blobs else change_array)(part[key], chance)
    return model


def works(path, confidence, folder):
    try:
        document = nlpstruct.load(path, confidence=confidence, encoder=folder)(TEXT)
    except (ModelError, UsageError) as error:  # A task or a language may be one that is not installed.
        assert str(error).isprintable()
        assert str(path) in str(error) or isinstance(error, UsageError)
        return False
    assert "".join(word for s in document.sentences for word in s.words) == TEXT.replace(" ", "")
    nlpstruct.write(document, path.with_name("out.jsonl"))
    return True


@pytest.mark.parametrize("kind", ["linear", "encoder", "small", "adapter"])
def test_changes_under_a_valid_checksum(opened, kind, tmp_path, cli):
    outcomes, folder = set(), opened(kind).original.with_suffix("") if kind == "adapter" else None
    for seed in range(MUTANTS):
        path = mutant(opened(kind), random.Random(seed)).save(tmp_path / f"{seed}.model")
        outcomes.add(works(path, seed % 2 == 0, folder))
        if seed % 4 == 0:
            shown = cli("info", path)
            assert shown.status == 0 or len(shown.err.splitlines()) == 1
        path.unlink()
    assert outcomes == {True, False}


def test_changes_to_a_model_of_records(opened, cli, tmp_path):
    page, outcomes = opened("records").original.with_suffix(".html"), set()
    for seed in range(2 * MUTANTS):
        path = mutant(opened("records"), random.Random(seed)).save(tmp_path / "changed.model")
        status, _, err = cli("extract", page, "-m", path)
        assert status == 0 or len(err.splitlines()) == 1
        outcomes.add(status == 0)
    assert outcomes == {True, False}


@pytest.mark.parametrize("kind", ["linear", "encoder"])
def test_no_change_of_bytes_goes_unnoticed(opened, kind, tmp_path):
    original, path = opened(kind).original, tmp_path / "changed.model"
    data, same = original.read_bytes(), Model.open(original).to_bytes()
    for seed in range(5 * MUTANTS):
        chance = random.Random(seed)
        end = chance.choice([len(data), 8 + int.from_bytes(data[:8], "little")])  # All of it, or the header.
        path.write_bytes(change_bytes(data[:end], chance) + data[end:])
        try:
            assert Model.open(path).to_bytes() == same
        except ModelError as error:
            assert str(error).startswith(f"{path}: ") and str(error).isprintable()
