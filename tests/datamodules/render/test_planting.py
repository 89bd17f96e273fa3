import numpy as np
import pytest

from attriscope.datamodules.render.drawn import draw_portrait
from attriscope.datamodules.render.scene import KINDS, plant

SIDE = 32


@pytest.mark.parametrize("kind", KINDS)
def test_a_central_blob_scores_near_chance(kind):
    skin = draw_portrait(0).skin
    plantings = (plant(kind, 16, np.random.default_rng(seed)) for seed in range(150))
    areas = np.array([one.framing.place(skin * one.area, SIDE) for one in plantings])
    offsets = np.linspace(-0.5, 0.5, SIDE)
    blob = np.exp(-(offsets[:, None] ** 2 + offsets**2) / (2 * 0.25**2))
    mass = (areas * blob / blob.sum()).sum((1, 2))
    assert mass.mean() == pytest.approx(areas.mean(), rel=0.12)
    assert areas.mean((1, 2)).min() > 0.015


def test_an_off_centre_face_has_a_twin_clear_of_it():
    skin = draw_portrait(0).skin
    for seed in range(20):
        planting = plant("off-centre face", 16, np.random.default_rng(seed))
        face, twin = (one.place(skin, SIDE) for one in (planting.framing, planting.twin))
        assert twin.sum() > 0.4 * face.sum()
        assert (face * twin).sum() < 0.01 * face.sum()
