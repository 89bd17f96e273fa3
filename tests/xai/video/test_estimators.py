import numpy as np
import pytest
import torch
from scipy import signal

from attriscope.datamodules.pulse.heart_rate import heart_rate
from attriscope.xai.video.estimators import ESTIMATORS, band_passed, pos, quiet_skin

FPS, BAND = 30, (45, 150)
SECONDS = torch.arange(160) / FPS
PULSE, FLICKER = torch.sin(2 * torch.pi * 1.2 * SECONDS), torch.sin(2 * torch.pi * 1.9 * SECONDS)
SKIN, ABSORBED = torch.tensor([196.0, 130.0, 98.0]), torch.tensor([0.33, 0.77, 0.53])


def face(flicker=0.0):
    colours = SKIN * (1 - 0.003 * ABSORBED * PULSE[:, None]) * (1 + flicker * FLICKER[:, None])
    noise = torch.randn(160, 3, 8, 8, generator=torch.Generator().manual_seed(0))
    return colours[..., None, None] + 0.1 * noise


@pytest.mark.parametrize("name", ESTIMATORS)
def test_each_rises_with_the_blood(name):
    assert np.corrcoef(ESTIMATORS[name](face(), FPS), PULSE)[0, 1] > 0.95


@pytest.mark.parametrize(("name", "bpm"), [("green", 114), ("chrom", 72), ("pos", 72)])
def test_only_green_follows_a_white_flicker(name, bpm):
    waveform = ESTIMATORS[name](face(flicker=0.01), FPS).numpy()
    assert heart_rate(waveform, FPS, BAND) == pytest.approx(bpm, abs=2)


def test_pos_is_the_papers_loop():
    colours, total, count = face(0.01).mean((2, 3)).double().numpy().T, np.zeros(160), np.zeros(160)
    for start in range(160 - 48 + 1):
        window = colours[:, start : start + 48]
        s = np.array([[0, 1, -1], [-2, 1, 1]]) @ (window / window.mean(1, keepdims=True))
        h = s[0] + s[0].std() / s[1].std() * s[1]
        total[start : start + 48] += h - h.mean()
        count[start : start + 48] += 1
    expected = -band_passed(torch.from_numpy(total / count), FPS)
    assert np.allclose(pos(face(0.01), FPS), expected, atol=1e-3 * expected.abs().max())


def test_the_filter_is_butterworths():
    noise = np.random.default_rng(0).normal(size=900)
    expected = signal.filtfilt(*signal.butter(3, [0.75, 2.5], "bandpass", fs=FPS), noise)
    assert (
        np.abs(band_passed(torch.from_numpy(noise), FPS, BAND).numpy() - expected)[150:-150].max()
        < 0.02
    )


@pytest.mark.parametrize("name", ESTIMATORS)
def test_batches_weights_and_black(name):
    estimate, left = ESTIMATORS[name], torch.arange(8).expand(8, 8) < 4
    pictures = torch.stack([face(), torch.zeros_like(face())]).requires_grad_()
    both = estimate(pictures, FPS, weights=left)
    assert torch.allclose(both[0], estimate(face()[..., :4], FPS), atol=1e-5)
    (gradient,) = torch.autograd.grad(both.square().sum(), pictures)
    assert gradient.isfinite().all() and gradient[..., :4].any() and not gradient[..., 4:].any()


def test_a_restless_patch_of_skin_is_weighted_away():
    picture = face()
    picture[:, 1, :2] *= 1 + 0.05 * FLICKER[:, None, None]
    weights = quiet_skin(picture, torch.ones(8, 8), FPS)
    rates = [heart_rate(pos(picture, FPS, weights=one).numpy(), FPS) for one in (None, weights)]
    assert rates == pytest.approx([114, 72], abs=2)
