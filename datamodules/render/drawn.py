"""Faces drawn from shaded ellipses, so that the renderer needs no data."""

import numpy as np

from attriscope.datamodules.render.portrait import (
    EYE_X,
    EYE_Y,
    MOUTH_Y,
    SIDE,
    Portrait,
    X,
    Y,
    blur,
    ellipse,
    mottle,
    paint,
    pair,
    step,
)

SKIN_TONES = np.array([(236, 200, 182), (214, 164, 134), (166, 114, 84), (92, 62, 48)])
HAIR_COLOURS = np.array([(24, 20, 20), (48, 34, 26), (92, 60, 36), (150, 118, 70), (128, 124, 120)])
IRIS_COLOURS = np.array([(58, 36, 24), (92, 62, 34), (70, 92, 110), (74, 88, 62)])


def draw_portrait(number: int) -> Portrait:
    """The same number always gives the same face."""
    rng = np.random.default_rng(number)
    darkness = rng.uniform(0, len(SKIN_TONES) - 1)
    tone = np.array([np.interp(darkness, range(len(SKIN_TONES)), one) for one in SKIN_TONES.T])
    hair_colour = rng.choice(HAIR_COLOURS if darkness < 1.5 else HAIR_COLOURS[:2])
    width, chin = rng.uniform(0.38, 0.43), rng.uniform(0.54, 0.6)

    jaw = width * (1 - rng.uniform(0.1, 0.3) * np.clip(Y, 0, 1))
    head = step((1 - np.hypot(X / jaw, (Y + 0.04) / (chin + 0.04))) * width)
    neck = step(0.25 + 0.5 * np.clip(Y - 0.65, 0, 1) - np.abs(X)) * ellipse(0, 0.5, 0.42, 0.42)
    body = np.maximum.reduce([head, neck, pair(width, 0, 0.055, 0.11)])
    shaded_skin = _shading(head, width)[..., None] * (1 + 0.012 * mottle(rng, (60, 60)))[..., None]
    image = shaded_skin * tone.astype(np.float32)
    image = paint(image, 0.15 * pair(0.24, 0.12, 0.11, 0.09, 0.15), tone * (1, 0.65, 0.65))

    image, eyes = _draw_eyes(image, rng)
    brows = pair(EYE_X + 0.01, -0.205, 0.115, 0.04, 0.02) * (1 - pair(EYE_X, -0.175, 0.13, 0.035))
    image = paint(image, 0.85 * brows, hair_colour * 0.7)
    image = _draw_mouth(image, tone, rng)

    behind, fringe = _hair(width, rng)
    hair = np.maximum(behind * (1 - body), fringe)
    strands = 1 + 0.16 * mottle(rng, (9, 110)) + 0.4 * ellipse(-0.1, -0.6, 0.3, 0.1, 0.2)
    image = paint(image, np.maximum(1 - body, fringe), strands[..., None] * hair_colour)
    skin = body * (1 - fringe) * (1 - eyes) * (1 - brows)
    return Portrait(np.clip(image, 0, 255), np.maximum(body, hair), skin, eyes)


def _shading(head: np.ndarray, width: float) -> np.ndarray:
    """Light from the front: a round head, eye sockets, a nose and a shadow under the chin."""
    light = 1.02 - 0.26 * np.clip(np.abs(X) / width, 0, 1) ** 3
    light *= 1 - 0.45 * blur(np.roll(head, SIDE // 30, axis=0), 0.03) * (1 - head)
    light *= 0.88 + 0.12 * head
    light -= 0.24 * pair(EYE_X - 0.01, EYE_Y - 0.01, 0.125, 0.075, 0.1)
    light += 0.08 * ellipse(0, 0, 0.035, 0.15, 0.05) + 0.05 * ellipse(0, -0.35, 0.2, 0.1, 0.2)
    light -= 0.1 * pair(0.085, 0.08, 0.025, 0.09, 0.05)
    light -= 0.2 * ellipse(0, 0.165, 0.09, 0.025, 0.04) + 0.3 * pair(0.045, 0.152, 0.024, 0.012)
    return light - 0.12 * ellipse(0, MOUTH_Y + 0.085, 0.08, 0.02, 0.05)


def _draw_eyes(image: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    opening = rng.uniform(0.027, 0.036)
    eyes = pair(EYE_X, EYE_Y, 0.078, opening)
    image = paint(image, 0.85 * pair(EYE_X, EYE_Y - 0.01, 0.087, opening + 0.003), (36, 26, 24))
    image = paint(image, eyes, (196, 188, 182))
    image = paint(image, eyes * pair(EYE_X, EYE_Y - 0.004, 0.038, 0.038), rng.choice(IRIS_COLOURS))
    return paint(image, pair(EYE_X, EYE_Y - 0.004, 0.016, 0.016), (12, 10, 10)), eyes


def _draw_mouth(image: np.ndarray, tone: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    width = rng.uniform(0.125, 0.16)
    from_line = np.abs(Y - MOUTH_Y + rng.uniform(0.2, 1.2) * X**2)
    taper = 1 - (X / width) ** 2
    lips = step(rng.uniform(0.032, 0.05) * taper - from_line)
    image = paint(image, 0.9 * lips, tone * (0.82, 0.58, 0.6))
    return paint(image, 0.8 * step(0.006 - from_line) * step(taper, 0.2), tone * (0.4, 0.25, 0.25))


def _hair(width: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """What hangs behind the head, and what covers the brow."""
    volume = rng.uniform(0.04, 0.12)
    crown = ellipse(0, -0.25, width + volume, 0.45 + volume, 0.025)
    long = ellipse(0, 0.15, width + volume + 0.04, rng.uniform(0.55, 0.8), 0.025)
    behind = np.maximum(crown, long) if rng.random() < 0.45 else crown * step(-Y, 0.05)
    hairline = rng.uniform(-0.52, -0.43) + rng.uniform(-0.15, 0.15) * X + 0.36 * (X / width) ** 4
    fringe = step(hairline + 0.008 * mottle(rng, (4, 70)) - Y, 0.03) * step(-0.08 - Y, 0.04)
    return behind, crown * fringe
