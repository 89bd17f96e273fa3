import doctest

import numpy as np
import pytest
import torch
import torchmetrics
from scipy.stats import pearsonr

from attriscope import InputError, metrics


def test_the_examples_in_the_docstrings():
    assert doctest.testmod(metrics) == (0, len(metrics.__all__))


def test_batches_pool_to_the_median_over_samples():
    foreseen, measured = torch.randn(2, 6, 9, generator=torch.Generator().manual_seed(0))
    both = torchmetrics.MetricCollection([metrics.Forecast(), metrics.SaCo()])
    for batch in zip(foreseen.split(4), measured.split(4), strict=True):
        both.update(*batch)
    expected = np.median(
        [pearsonr(*pair).statistic for pair in zip(foreseen, measured, strict=True)]
    )
    assert both.compute()["Forecast"] == pytest.approx(expected, abs=1e-6)
    assert both.compute()["SaCo"] == metrics.SaCo()(foreseen, measured)


def test_a_sample_with_no_score_is_left_out():
    saco = metrics.SaCo()
    assert saco(torch.ones(1, 3), torch.rand(1, 3)).isnan()
    saco.update([torch.tensor([2.0, 1.0])], [torch.tensor([1.0, 2.0])])
    assert saco.compute() == -1


def test_a_sample_given_for_a_batch_is_refused():
    with pytest.raises(InputError, match="Give batches"):
        metrics.SaCo().update(torch.rand(3), torch.rand(3))
