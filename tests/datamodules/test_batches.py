from collections import Counter

import pytest

from attriscope.datamodules.batches import SharedBatches
from attriscope.datamodules.sampling import spread_sample


@pytest.mark.parametrize(("samples", "devices"), [(342, 4), (7, 2), (9, 3), (1, 2), (10, 8)])
def test_devices_share_the_batches_of_one_device(samples, devices):
    alone = list(SharedBatches(samples, 4, seed=1, rank=0, devices=1))
    ranks = [list(SharedBatches(samples, 4, 1, rank, devices)) for rank in range(devices)]
    assert sorted(index for share in alone for index in share.indices) == list(range(samples))
    for whole, *shares in zip(alone, *ranks, strict=True):
        weights = Counter()
        for share in shares:
            weights.update(dict.fromkeys(share.indices, share.weight / devices))
        assert weights == pytest.approx(dict.fromkeys(whole.indices, 1 / len(whole.indices)))


def test_each_epoch_has_its_own_order():
    batches = SharedBatches(20, 20, seed=1, rank=0, devices=1)
    first = next(iter(batches)).indices
    batches.set_epoch(1)
    assert next(iter(batches)).indices != first


def test_a_limit_is_spread_over_the_groups():
    groups = ["a"] * 20 + ["b"] * 20 + ["c"]
    chosen = spread_sample(groups, 5, seed=0)
    assert Counter(groups[index] for index in chosen) == {"a": 2, "b": 2, "c": 1}
    assert set(chosen) < set(spread_sample(groups, 9, seed=0))
    assert chosen != spread_sample(groups, 5, seed=1)
