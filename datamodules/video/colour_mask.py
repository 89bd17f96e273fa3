"""The built-in skin mask: a face's usual shape, corrected by this face's own colour.

No colour is fixed in advance, so that it serves every skin tone and light. The constants were
fitted on the tuning half of benchmarks/skin_masks.py.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from attriscope.datamodules.video.cropping import Box
from attriscope.datamodules.video.faces import GROWTH, find_faces


class Ellipse(NamedTuple):
    """In face boxes from the box's centre, and mirrored left to right."""

    x: float
    y: float
    half_width: float
    half_height: float

    def radius(self, box: Box, shape: tuple[int, ...]) -> np.ndarray:
        """At each pixel: 0 in the middle, 1 on the edge."""
        rows, columns = np.indices(shape[:2]) + 0.5
        x, y = np.abs((columns - box.left) / box.width - 0.5), (rows - box.top) / box.height - 0.5
        return np.hypot((x - self.x) / self.half_width, (y - self.y) / self.half_height)


OUTLINE = Ellipse(0.0, -0.02, 0.47, 0.64)
CHEEKS_AND_NOSE = Ellipse(0.0, 0.07, 0.27, 0.14)
STRICTNESS = {  # Where a smaller change of colour is enough to rule out skin.
    Ellipse(0.19, -0.19, 0.14, 0.08): 1.8,  # Eyes and brows.
    Ellipse(0.0, 0.31, 0.15, 0.09): 3.6,  # Lips.
}
TOLERANCE = 4.0  # Deviations from the skin's colour, falling to 0 at the outline.
RIM = 0.125  # The share of the outline's radius over which it falls.
LEAST_SPREAD = (0.04, 0.04, 0.45)  # Shading changes brightness far more than hue.
SMALLEST_FACE = 0.25  # Of the picture.


def colour_mask(picture: np.ndarray) -> np.ndarray:
    """From [S, S, 3] bytes to [S, S], positive on facial skin."""
    box = _face_box(picture)

    def radius(ellipse: Ellipse) -> np.ndarray:
        return ellipse.radius(box, picture.shape)

    distance = _colour_distance(picture, examples=radius(CHEEKS_AND_NOSE) < 1)
    strictness = 1 + sum(k * np.exp(-(radius(part) ** 2)) for part, k in STRICTNESS.items())
    tolerance = TOLERANCE * np.minimum(1, (1 - radius(OUTLINE)) / RIM)
    return gaussian_filter(tolerance - strictness * distance, 0.006 * box.width)


def _face_box(picture: np.ndarray) -> Box:
    """The detected face, or else the place that a crop gives it."""
    side = round(len(picture) / GROWTH)
    margin = (len(picture) - side) // 2
    return (*find_faces(picture, SMALLEST_FACE), Box(margin, margin, side, side))[0]


def _colour_distance(picture: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """In robust deviations of log colour ratios and log brightness."""
    red, green, blue = np.log(picture + 10.0).transpose(2, 0, 1)  # 10 tames noise in the dark.
    colours = np.dstack([red - green, blue - green, green])
    colours -= np.median(colours[examples], axis=0)
    spread = 1.48 * np.median(np.abs(colours[examples]), axis=0) + LEAST_SPREAD
    return np.minimum(np.linalg.norm(colours / spread, axis=2), 2.5 * TOLERANCE)
