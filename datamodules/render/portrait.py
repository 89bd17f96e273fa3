"""A still face, cut out and ready to animate, and what differs between two recordings of it.

Positions are in face units: the Haar cascade's box has side 1 and its centre at the origin.
"""

from typing import NamedTuple

import cv2
import numpy as np

SIDE = 320  # Of a portrait, in pixels.
UNIT = 128  # Pixels in one face unit.
EYE_X, EYE_Y, MOUTH_Y = 0.19, -0.11, 0.3
GLASSES_SHARE = 0.2

X, Y = np.meshgrid(*[(np.arange(SIDE, dtype=np.float32) - SIDE / 2) / UNIT] * 2)


class Portrait(NamedTuple):
    """Float32 layers of SIDE x SIDE pixels."""

    image: np.ndarray  # RGB in 0..255.
    figure: np.ndarray  # 1 on the head and neck, 0 on the backdrop.
    skin: np.ndarray  # 1 where blood shows.
    eyes: np.ndarray  # 1 on what a blink covers.


def ellipse(x: float, y: float, across: float, down: float, edge: float = 0.012) -> np.ndarray:
    """1 inside the ellipse with this centre and these radii, fading to 0 over `edge`."""
    radius = np.hypot((X - x) / across, (Y - y) / down)
    return step((1 - radius) * min(across, down), edge)


def pair(x: float, y: float, across: float, down: float, edge: float = 0.012) -> np.ndarray:
    """An ellipse and its mirror image."""
    one = ellipse(x, y, across, down, edge)
    return np.maximum(one, one[:, ::-1])


def step(distance: np.ndarray, edge: float = 0.012) -> np.ndarray:
    """1 where the distance is positive, fading to 0 over `edge`."""
    return np.clip(distance / edge + 0.5, 0, 1).astype(np.float32)


def paint(image: np.ndarray, where: np.ndarray, colour: np.ndarray | tuple[int, ...]) -> np.ndarray:
    """Lay a colour, or another picture, over the image."""
    cover = cv2.merge([where.astype(np.float32)] * 3)
    return image + cover * (np.asarray(colour, np.float32) - image)


def blur(layer: np.ndarray, radius: float) -> np.ndarray:
    return cv2.GaussianBlur(layer.astype(np.float32), (0, 0), radius * UNIT)


def mottle(rng: np.random.Generator, cells: tuple[int, int], side: int = SIDE) -> np.ndarray:
    """Smooth noise of about unit deviation, with this many rows and columns of blotches."""
    coarse = rng.standard_normal(cells, np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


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
