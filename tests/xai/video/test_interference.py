import numpy as np
import pytest
import torch

from attriscope.xai.video import interference

GREY = torch.full((30, 3, 16, 16), 100.0)
WAVE = interference.rhythm(GREY, 60, 20)  # Its peak is at frame 5.


def test_light_swings_by_its_percent_and_stays_in_range():
    assert interference.flicker(GREY, WAVE, 2)[5, :, 0, 0].tolist() == pytest.approx([102] * 3)
    assert interference.coloured_light(GREY, WAVE, 2)[15, :, 0, 0].tolist() == pytest.approx(
        [100, 98, 100]
    )
    assert interference.flicker(GREY, WAVE, 300).aminmax() == (0, 255)


def test_a_nod_moves_by_parts_of_a_pixel_where_it_is_told_to():
    ramp = torch.arange(16.0)[:, None].expand(30, 3, 16, 16)
    moved = (ramp - interference.nod(ramp, WAVE, 0.25, where=interference.head(ramp)))[5, 0]
    assert [moved[8, 8], moved[8, 0]] == pytest.approx([0.25, 0], abs=1e-5)


@pytest.mark.parametrize("inset", [interference.lamp, interference.second_face])
def test_an_inset_changes_only_its_square(inset):
    changing = inset(GREY, WAVE, 10, (1.0, 0.0), 0.25).std(0).sum(0) > 0
    assert changing[12:, :4].all()
    assert changing.sum() == 16


def test_random_interference_follows_its_seed_and_leaves_some_clips_clean():
    frames = 200 * torch.rand(GREY.shape, generator=torch.Generator().manual_seed(0))

    def shown(seed):
        return interference.add_random_interference(
            frames, np.random.default_rng(seed), 30, (45, 150)
        )

    assert all(torch.equal(shown(seed), shown(seed)) for seed in range(5))
    assert 5 <= sum(torch.equal(shown(seed), frames) for seed in range(40)) <= 20
