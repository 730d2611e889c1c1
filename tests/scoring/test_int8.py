"""The 8-bit layers of a transformer, against NumPy's floats and integers."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest
from llvmlite import binding

from nlpstruct.scoring.encoder import instructions, int8, quantised_bert


def quantised(weights, bias, sample):
    layer = np.zeros(1, int8.linear_type(*weights.shape))[0]
    int8.quantise_linear(weights, bias, sample.mean(0), sample.std(0), layer)
    return layer


def random_case(outputs, inputs, rows):
    random = np.random.default_rng([outputs, inputs])
    return (
        random.standard_normal(shape, np.float32) for shape in ((outputs, inputs), outputs, (rows, inputs))
    )


@pytest.mark.parametrize(
    ("outputs", "inputs", "rows"), [(1, 4, 9), (70, 36, 7), (128, 256, 50), (96, 384, 12)]
)
def test_a_layer_gives_what_floats_give(outputs, inputs, rows):
    weights, bias, values = random_case(outputs, inputs, rows)
    error = int8.apply_linear(quantised(weights, bias, values), values) - (values @ weights.T + bias)
    assert np.linalg.norm(error) < 0.02 * np.linalg.norm(values @ weights.T)


def test_large_channels_do_not_drown_the_others():
    """One channel is always large, one varies widely, and one is large in a row that the sample lacks."""
    weights, bias, values = random_case(64, 256, 200)
    values[:, 3] += 300
    values[:, 7] *= 40
    weights[:, [3, 7, 11]] /= 40
    layer = quantised(weights, bias, values)
    values[0, 11] = 100
    errors = np.linalg.norm(int8.apply_linear(layer, values) - (values @ weights.T + bias), axis=1)
    # Plain rounding, in steps of 300 / 127, would give a relative error of about 0.7.
    assert errors[0] < 0.1 * math.sqrt(64 * 256) and errors[1:].max() < 0.025 * math.sqrt(64 * 256)


def test_a_row_does_not_depend_on_its_batch():
    weights, bias, values = random_case(70, 64, 20)
    layer = quantised(weights, bias, values)
    alone = np.concatenate([int8.apply_linear(layer, row[None]) for row in values])
    assert np.array_equal(int8.apply_linear(layer, values), alone)


_EXACT_SUMS = """
import numpy as np
from nlpstruct.scoring.encoder import int8
from nlpstruct.scoring.encoder.layers import Dense
random = np.random.default_rng(0)
layer = np.zeros(1, int8.linear_type(70, 512))[0]
ones = np.ones(512, np.float32)
int8.quantise_linear(random.standard_normal((70, 512), np.float32), ones[:70], 0 * ones, ones, layer)
weights = layer["panels"].reshape(-1, 128, 16, 4).swapaxes(1, 2).reshape(-1, 512)[:70].astype(int)
values = np.vstack([random.integers(-127, 128, (6, 512)), 127 * np.sign(weights[:4]), np.full((2, 512), 127)])
out = np.empty((12, 70), np.float32)
stored = (values + int8._OFFSET).astype(np.int8)
int8._multiply(stored, ones[:12], layer["panels"], layer["weight_sums"], ones[:70], 0 * ones[:70], out)
assert np.array_equal(out, values @ weights.T)
weights = random.integers(-63, 64, (70, 512))
weights[:, :2], values[:, 0] = (64, 63), 127
for rows in (1, 12):
    found = Dense(weights.astype(np.float32), None, 8)(values[:rows].astype(np.float32))
    assert np.array_equal(found, values[:rows] @ weights.T)
print(int8.INSTRUCTIONS.intrinsic)
"""


@pytest.mark.slow
@pytest.mark.parametrize("feature", [*instructions.BY_FEATURE, ""])
def test_every_instruction_set_gives_the_exact_sums(feature, tmp_path):
    if feature and not binding.get_host_cpu_features().get(feature[1:]):
        pytest.skip(f"this processor lacks {feature[1:]}")
    target = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": feature, "NUMBA_CACHE_DIR": str(tmp_path)}
    used = subprocess.check_output([sys.executable, "-c", _EXACT_SUMS], env=os.environ | target, text=True)
    assert used.strip() == str(instructions.BY_FEATURE.get(feature, instructions.PORTABLE).intrinsic)


def test_gelu_is_that_of_the_error_function():
    values = np.r_[np.linspace(-12, 12, 4001), -1e6, 1e6].astype(np.float32)
    expected = [x * (1 + math.erf(x / math.sqrt(2))) / 2 for x in values.tolist()]
    quantised_bert._gelu(values)
    assert values.tolist() == pytest.approx(expected, abs=5e-6)
