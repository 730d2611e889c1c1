"""The fixed-point layers against their formulas in floating point."""

import numpy as np
import pytest

from nlpstruct.arrays import offsets_of
from nlpstruct.scoring.encoder.layers import BiLSTM, Dense, Projections


def normal(rng, *shape):
    return rng.normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("seed", range(20))
def test_a_dense_layer_of_any_shape_is_an_affine_map(seed):
    rng = np.random.default_rng(seed)
    rows, inputs, outputs = rng.integers(0, 8), rng.integers(1, 70), rng.integers(1, 70)
    weights, bias, values = normal(rng, outputs, inputs), normal(rng, outputs), normal(rng, rows, inputs)
    np.testing.assert_allclose(Dense(weights, bias)(values), values @ weights.T + bias, atol=0.01)


@pytest.mark.parametrize("inputs", [1, 2, 336, 5000])
@pytest.mark.parametrize("value", [0, 1e-20, -3, 1e20])
def test_the_largest_possible_sum_does_not_overflow(inputs, value):
    result = Dense(np.full((1, inputs), -2, np.float32))(np.full((1, inputs), value, np.float32))
    assert result[0, 0] == pytest.approx(-2 * inputs * value, rel=1e-4, abs=0)


@pytest.mark.parametrize("seed", range(10))
def test_a_layer_of_8_bits_multiplies_exactly_what_it_has_rounded(seed):
    rng = np.random.default_rng(seed)
    rows, inputs, outputs = rng.integers(1, 22), rng.integers(2, 300), rng.integers(1, 70)
    weights, values = rng.integers(-63, 64, (outputs, inputs)), rng.integers(-127, 128, (rows, inputs))
    weights[:, :2], values[:, 0] = (64, 63), 127  # So both scales are 1.
    values[0] = 127
    layer = Dense(weights.astype(np.float32), None, 8)
    assert np.array_equal(layer(values.astype(np.float32)), values @ weights.T)


def test_projections_apply_each_map_to_the_inputs_that_it_points_at():
    rng = np.random.default_rng(0)
    weights, bias, missing = normal(rng, 3, 5, 7), normal(rng, 3, 5), normal(rng, 3, 5)
    values, pointers = normal(rng, 9, 7), rng.integers(-1, 9, (3, 20))
    layer = Projections(weights, bias, missing)
    table, rows = layer(values, pointers)
    for number in range(3):
        expected = np.vstack([values @ weights[number].T + bias[number], missing[number]])
        np.testing.assert_allclose(table[rows[number]], expected[pointers[number]], atol=0.01)
    with pytest.raises(ValueError, match="does not point at words"):
        layer(values, pointers + 9)


def plain_lstm(weights, bias, values):
    state = cell = np.zeros(len(bias) // 4)
    for value in values:
        gates = (weights @ np.concatenate([value, state]) + bias).reshape(4, -1)
        entering, forget, _, leaving = 1 / (1 + np.exp(-gates))
        cell = forget * cell + entering * np.tanh(gates[2])
        state = leaving * np.tanh(cell)
        yield state


@pytest.mark.parametrize(("bits", "tolerance"), [(16, 0.005), (8, 0.05)])
@pytest.mark.parametrize("seed", range(10))
def test_an_lstm_follows_its_equations_and_ignores_the_rest_of_the_batch(seed, bits, tolerance):
    rng = np.random.default_rng(seed)
    inputs, size = rng.integers(1, 20, 2)
    weights, bias = 0.4 * normal(rng, 2, 4 * size, inputs + size), normal(rng, 2, 4 * size)
    offsets = offsets_of(rng.integers(1, 12, rng.integers(1, 9)))
    layer, values = BiLSTM(weights, bias, bits), normal(rng, offsets[-1], inputs)
    together = np.split(layer(values, offsets), offsets[1:-1])
    for sentence, states in zip(np.split(values, offsets[1:-1]), together, strict=True):
        forward = list(plain_lstm(weights[0], bias[0], sentence))
        backward = list(plain_lstm(weights[1], bias[1], sentence[::-1]))[::-1]
        np.testing.assert_allclose(states, np.hstack([forward, backward]), atol=tolerance)
        assert np.array_equal(states, layer(sentence, offsets_of([len(sentence)])))
