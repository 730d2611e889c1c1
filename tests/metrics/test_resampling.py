from itertools import product

import numpy as np
import pytest

from nlpstruct.metrics import confidence_interval, paired_test


def accuracy_counts(rng, size, rate):
    return np.column_stack([rng.binomial(10, rate, size), np.full((size, 2), 10)])


def test_the_paired_test_matches_enumeration():
    rng = np.random.default_rng(0)
    first, second = accuracy_counts(rng, 12, 0.8), accuracy_counts(rng, 12, 0.7)
    gaps = first[:, 0] - second[:, 0]
    exact = np.mean([abs(gaps @ signs) >= abs(gaps.sum()) for signs in product((1, -1), repeat=12)])
    assert paired_test(first, second).p == pytest.approx(exact)
    assert paired_test(first, second, trials=200).p == pytest.approx(exact, abs=0.07)


def test_the_interval_is_near_the_normal_one():
    counts = accuracy_counts(np.random.default_rng(1), 500, 0.8)
    mean, spread = 10 * counts[:, 0].mean(), 1.96 * 10 * counts[:, 0].std() / 500**0.5
    assert confidence_interval(counts) == pytest.approx((mean - spread, mean + spread), abs=0.15)
