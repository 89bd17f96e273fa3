import cv2
import pytest
import torch
import torch.nn.functional as F

from attriscope.datamodules.render.drawn import draw_portrait
from attriscope.datamodules.video.steadying import shift, steady
from attriscope.xai.video import interference


@pytest.fixture(scope="module")
def still():
    face = cv2.resize(
        draw_portrait(3).image[64:256, 64:256], (64, 64), interpolation=cv2.INTER_AREA
    )
    return (40 + 0.6 * torch.from_numpy(face)).permute(2, 0, 1).expand(40, -1, -1, -1)


def unrest(frames):
    return frames[..., 12:-12, 12:-12].std(0).mean()


@pytest.mark.parametrize(
    ("rival", "strength", "left"),
    [(interference.flicker, 5, 0.01), (interference.nod, 3, 0.1)],
)
def test_a_rival_on_the_whole_picture_is_taken_out(still, rival, strength, left):
    shown = rival(still, interference.rhythm(still, 100, 30), strength)
    assert unrest(steady(shown)) < left * unrest(shown)


def test_the_pulse_survives_flicker_and_a_lamp(still):
    pulse, rival = interference.rhythm(still, 70, 30), interference.rhythm(still, 110, 30)
    skin = torch.zeros(64, 64)
    skin[20:44, 20:44] = 1
    beating = interference.coloured_light(still, pulse, 0.2, interference.BLOOD, skin)
    found = steady(interference.lamp(interference.flicker(beating, rival, 5), rival.flip(0), 20))
    green = found[:, 1, 24:40, 24:40].mean((1, 2))
    torch.testing.assert_close(
        100 * (green / green.mean() - 1), -0.2 * (pulse - pulse.mean()), rtol=0, atol=0.01
    )


def test_a_pulse_that_fills_the_picture_stays(still):
    pulse = interference.rhythm(still, 70, 30)
    beating = interference.coloured_light(still, pulse, 0.5, interference.BLOOD)
    found = steady(interference.flicker(beating, interference.rhythm(still, 110, 30), 5))
    green = found[:, 1].mean((1, 2))
    expected = -0.5 * (pulse - pulse.mean())
    torch.testing.assert_close(100 * (green / green.mean() - 1), expected, rtol=0, atol=0.01)


def test_a_shift_moves_a_ramp_by_its_offset():
    ramp = (torch.arange(16.0)[:, None] + 2 * torch.arange(20.0)).expand(1, 1, -1, -1)
    moved = shift(ramp, torch.tensor([[0.3, -1.25]])) - ramp
    assert moved[..., 4:-4, 4:-4].flatten().tolist() == pytest.approx([0.3 - 2.5] * 96, abs=0.02)


@pytest.mark.parametrize("level", [0.0, 255.0])
@pytest.mark.parametrize("side", [16, 72])
def test_a_blank_picture_stays_as_it_is_and_has_finite_gradients(level, side):
    blank = torch.full((16, 3, side, side), level, requires_grad=True)
    found = steady(blank)
    torch.testing.assert_close(found, blank, rtol=0, atol=1e-3)
    assert torch.autograd.grad(F.relu(found).sum(), blank)[0].isfinite().all()
