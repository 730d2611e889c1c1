from collections import Counter

import numpy as np
import pytest
import torch

from nlpstruct.training.encoder.batches import plan_epochs
from nlpstruct.training.encoder.dropout import ByteDropout


@pytest.mark.parametrize("epochs", [1, 2, 4])
def test_auxiliary_sentences_are_seen_once_and_not_in_the_last_epoch(epochs):
    lengths = np.random.default_rng(0).integers(3, 60, 500)
    plan = plan_epochs(lengths, size=500, main_count=100, epochs=epochs, seed=0)
    seen = [Counter(number for batch in epoch for number in batch) for epoch in plan]
    assert all(epoch[number] == 1 for epoch in seen for number in range(100))
    assert sum(seen, Counter()) == {number: epochs if number < 100 else 1 for number in range(500)}
    assert epochs == 1 or max(seen[-1]) < 100
    assert all(lengths[batch].max() * len(batch) <= 500 for epoch in plan for batch in epoch)


def test_dropout_has_its_rate_at_every_position_and_keeps_the_mean():
    torch.manual_seed(0)
    dropout, ones = ByteDropout(0.25), torch.ones(20_000, 8)
    dropped = dropout(ones)
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([0.25] * 8, abs=0.015)
    assert float(dropped.mean()) == pytest.approx(1, abs=0.01)
    assert torch.equal(dropout.eval()(ones), ones)
