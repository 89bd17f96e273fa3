"""Ground truth for explanations: a pulse in only one known part of a clip."""

from typing import NamedTuple

import numpy as np

from attriscope.datamodules.render.actor import Framing
from attriscope.datamodules.render.portrait import X, ellipse, step

KINDS = ("forehead", "cheek", "off-centre face", "stretch of time")


class Planting(NamedTuple):
    framing: Framing
    area: np.ndarray  # A portrait's layer: the part of the skin that has the pulse.
    time: np.ndarray  # [T] in 0..1.
    twin: Framing | None = None  # A copy of the face that has no pulse.


def plant(kind: str, frames: int, rng: np.random.Generator) -> Planting:
    """Choose the part, and frame the face so that this part may fall anywhere in the picture."""
    area, time = np.ones_like(X), np.ones(frames, np.float32)
    if kind == "forehead":
        centre, zoom = (0.0, -0.34), 1.1
        area = ellipse(*centre, 0.36, 0.15, 0.03)
    elif kind == "cheek":
        centre, zoom = (0.24, 0.14), 1.1
        area = ellipse(*centre, 0.17, 0.21, 0.03)
    elif kind == "off-centre face":
        centre, zoom = (0.0, 0.1), 0.55
    else:
        centre, zoom = (0.0, 0.1), 0.7
        length = rng.uniform(0.45, 0.6)
        middle = rng.uniform(length / 2, 1 - length / 2)
        time = step(length / 2 - np.abs(np.linspace(0, 1, frames) - middle), 0.03)

    # The edges are favoured, since a part that stays in view covers the middle more often.
    target = 0.5 + 0.41 * np.sin(rng.uniform(-np.pi / 2, np.pi / 2, 2))
    framing = Framing(zoom=zoom, tilt=rng.normal(0, 0.07), mirrored=rng.random() < 0.5)
    x, y = target - framing.turn() @ centre
    framing = framing._replace(x=x, y=y)
    twin = framing._replace(x=(x + 0.5) % 1) if kind == "off-centre face" else None
    return Planting(framing, area, time, twin)
