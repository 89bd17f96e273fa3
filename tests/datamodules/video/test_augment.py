from collections import Counter

import numpy as np
import pytest
import torch

from attriscope.datamodules.pulse.heart_rate import heart_rate
from attriscope.datamodules.video.augment import augment


@pytest.mark.parametrize(("bpm", "changed"), [(112.5, 56), (67.5, 135), (82, 82)])
def test_speed_follows_the_rate_and_keeps_video_and_label_together(bpm, changed):
    label = torch.sin(2 * torch.pi * bpm / 60 * torch.arange(160) / 30)
    video = torch.stack([label, torch.zeros(160)], dim=-1)[:, None, None]
    rates, flips = Counter(), 0
    for seed in range(60):
        frames, new_label = augment(video, label, bpm, np.random.default_rng(seed))
        assert torch.equal(frames.sum((1, 2, 3)), new_label)
        flips += bool(frames[..., 1].any())
        rate = heart_rate(new_label.numpy(), 30)
        rates[next(one for one in (bpm, changed) if abs(rate - one) < 3)] += 1
    assert 18 < flips < 42
    assert min(rates[bpm], rates[changed]) > 18
