"""What differs between two recordings of one face: complexion, clothes, glasses and the room."""

import cv2
import numpy as np

from attriscope.datamodules.render.portrait import (
    EYE_X,
    EYE_Y,
    Portrait,
    X,
    Y,
    ellipse,
    mottle,
    paint,
    pair,
    step,
)

GLASSES_SHARE = 0.2


def dress(portrait: Portrait, rng: np.random.Generator) -> Portrait:
    image, figure, skin, eyes = portrait
    image = image * _complexion(portrait, rng)
    if rng.random() < GLASSES_SHARE:
        rims = _glasses(rng)
        image, skin = paint(image, rims, rng.uniform(10, 60, 3)), skin * (1 - rims)
    shoulders = ellipse(0, rng.uniform(1.2, 1.35), 1.15, 0.72)
    cloth = (1 + 0.08 * mottle(rng, (12, 24)))[..., None] * _colour(rng)
    # Haze and a camera's tone curve lift the shadows.
    haze = rng.uniform(0, 0.25)
    image = (1 - haze) * paint(cloth, figure, image) + haze * 170
    return Portrait(image, np.maximum(figure, shoulders), skin, eyes)


def background(side: int, rng: np.random.Generator) -> np.ndarray:
    """An unevenly lit wall with some furniture, [side, side, 3]."""
    wall = np.full((side, side, 3), _colour(rng), np.float32)
    for _ in range(rng.integers(0, 4)):
        corner, opposite = rng.integers(-side // 2, 3 * side // 2, (2, 2)).tolist()
        cv2.rectangle(wall, corner, opposite, _colour(rng).tolist(), cv2.FILLED)
    texture = 0.06 * mottle(rng, (3, 3), side) + rng.uniform(0, 0.03) * mottle(rng, (30, 30), side)
    return cv2.GaussianBlur(wall, (0, 0), side / 150) * (1 + texture[..., None])


def _complexion(portrait: Portrait, rng: np.random.Generator) -> np.ndarray:
    """Gains for exposure, white balance and light from one side."""
    green = np.average(portrait.image[..., 1], weights=portrait.skin + 1e-6)
    exposure = (140 / green) ** rng.uniform(0.1, 0.9) * rng.uniform(0.75, 1.1)
    warmth = rng.uniform(-0.2, 0.1)
    balance = np.exp(np.array([0.6 * warmth, 0, -warmth]) + rng.normal(0, 0.025, 3))
    side_light = 1 + rng.normal(0, 0.15) * X + rng.normal(0, 0.08) * Y
    return side_light[..., None] * (exposure * balance).astype(np.float32)


def _glasses(rng: np.random.Generator) -> np.ndarray:
    height, rim = rng.uniform(0.08, 0.12), rng.uniform(0.012, 0.028)
    lenses = pair(EYE_X + 0.01, EYE_Y + 0.01, 0.15, height)
    outline = pair(EYE_X + 0.01, EYE_Y + 0.01, 0.15 + rim, height + rim)
    bar = step(rim / 2 - np.abs(Y - EYE_Y + 0.02)) * step(0.41 - np.abs(X))
    return np.maximum(outline, bar) * (1 - lenses)


def _colour(rng: np.random.Generator) -> np.ndarray:
    tint = np.exp(rng.normal(0, rng.uniform(0.05, 0.45), 3))
    return (rng.uniform(50, 220) * tint / tint.max()).astype(np.float32)
