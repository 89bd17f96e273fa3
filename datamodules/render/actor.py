"""A portrait brought to life: it moves, blinks, catches the light and has a pulse."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from attriscope.datamodules.render.portrait import MOUTH_Y, SIDE, UNIT, Portrait, blur, mottle
from attriscope.datamodules.render.signals import Timeline, log_uniform

CROP = 1.5  # Face units across the picture, as when real video is cropped.
ABSORPTION = np.array([0.36, 1.0, 0.62])  # Of the pulse in red, green and blue.


class Framing(NamedTuple):
    """Where the face is, in a picture that runs from 0 to 1."""

    x: float = 0.5
    y: float = 0.5
    zoom: float = 1.0
    tilt: float = 0.0  # Radians.
    mirrored: bool = False

    def turn(self) -> np.ndarray:
        """The matrix that takes face units to offsets in the picture."""
        cos, sin = np.cos(self.tilt), np.sin(self.tilt)
        mirror = (-1 if self.mirrored else 1, 1)
        return np.array([[cos, -sin], [sin, cos]]) * mirror * self.zoom / CROP

    def place(self, layer: np.ndarray, side: int) -> np.ndarray:
        """A portrait's layer as the picture shows it."""
        linear = self.turn() * side / UNIT
        offset = np.array([self.x, self.y]) * side - 0.5 - linear @ (SIDE / 2, SIDE / 2)
        smooth = blur(layer, 0.3 * CROP / (self.zoom * side))  # Against aliasing.
        affine = np.column_stack([linear, offset])
        return cv2.warpAffine(smooth, affine, (side, side), borderMode=cv2.BORDER_CONSTANT)


def usual_framing(rng: np.random.Generator) -> Framing:
    """About where the face detector puts a face; sometimes it has since moved far from there."""
    spread = 0.17 if rng.random() < 0.2 else 0.04
    x, y = np.clip(rng.normal(0.5, spread, 2), 0.15, 0.85)
    zoom = float(np.exp(rng.normal(0, 0.06 + spread / 2)))
    return Framing(x, y, zoom, rng.normal(0, 0.07), rng.random() < 0.5)


class Actor:
    """Each frame is a weighted sum of still layers, bent by a weighted sum of still flows."""

    def __init__(
        self, portrait: Portrait, framing: Framing, blood: np.ndarray, side: int, time: Timeline
    ) -> None:
        """`blood` [T] is the share of its green light that the skin loses in each frame."""
        image, figure, skin, eyes = (framing.place(layer, side) for layer in portrait)
        self.skin = skin
        pixels = np.stack(np.meshgrid(*[np.arange(side, dtype=np.float32)] * 2), axis=-1)
        to_face = np.linalg.inv(framing.turn()).T
        x, y = _times((pixels + 0.5) / side - (framing.x, framing.y), to_face).transpose(2, 0, 1)

        flows, self.moves = _motion(x, y, time)
        flows = _times(flows, framing.turn().T * side)
        self.flows = np.concatenate([pixels[None], flows], dtype=np.float32)
        self.moves = np.column_stack([np.ones_like(blood), self.moves]).astype(np.float32)

        rng = time.rng
        perfusion = skin * np.exp(0.25 * mottle(rng, (6, 6), side))
        absorption = ABSORPTION * np.exp(rng.normal(0, 0.15, 3) * (1, 0, 1))
        lid = 0.8 * np.average(portrait.image, axis=(0, 1), weights=portrait.skin + 1e-6)
        nod, turn = self.moves[:, 1], self.moves[:, 2]
        changes = [
            (-image * perfusion[..., None] * absorption, blood),
            (eyes[..., None] * (lid - image), time.events(0.3, 0.07)),
            # Shading and gloss change as the head turns, and a screen lights the face.
            (image * (rng.normal(0, 0.5) + 0.5 * mottle(rng, (5, 5), side))[..., None], nod),
            (image * (rng.normal(0, 0.2) + np.clip(x, -1, 1))[..., None], turn),
            (60 * (skin * (0.5 + mottle(rng, (8, 8), side)))[..., None], nod + turn),
            (image * rng.uniform(0.6, 1.2, 3), log_uniform(rng, 2e-4, 3e-3) * time.wander(0.15)),
        ]
        layers = np.zeros((1 + len(changes), side, side, 4), np.float32)
        layers[0, ..., 3] = figure
        for layer, colours in zip(layers, [image, *(one for one, _ in changes)], strict=True):
            layer[..., :3] = colours * figure[..., None]
        self.layers = layers
        courses = [np.ones_like(blood), *(course for _, course in changes)]
        self.weights = np.column_stack(courses).astype(np.float32)

    def draw(self, frames: range, behind: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """These frames over the pictures behind them, all float32 [side, side, 3]."""
        stills = _blend(self.weights[frames], self.layers)
        origins = _blend(self.moves[frames], self.flows)
        for still, origin, backdrop in zip(stills, origins, behind, strict=True):
            moved = _bend(still, origin)
            clear = cv2.cvtColor(1 - moved[..., 3], cv2.COLOR_GRAY2RGB)
            yield cv2.accumulateProduct(clear, backdrop, cv2.cvtColor(moved, cv2.COLOR_RGBA2RGB))

    def mean_skin(self) -> np.ndarray:
        """[side, side]: the share of the time that each pixel shows skin with a pulse."""
        return np.mean([_bend(self.skin, one) for one in _blend(self.moves[::4], self.flows)], 0)


def _bend(picture: np.ndarray, origins: np.ndarray) -> np.ndarray:
    no_second_map = np.empty(0)  # `origins` holds both coordinates.
    return cv2.remap(picture, origins, no_second_map, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def _blend(weights: np.ndarray, layers: np.ndarray) -> Iterator[np.ndarray]:
    """Each frame's weighted sum.

    Not a matrix product: BLAS rounds by its number of threads, and the camera's 8 bits and the
    codec turn a last digit into a grey level.
    """
    for first, *others in weights.tolist():
        total = first * layers[0]
        for weight, layer in zip(others, layers[1:], strict=True):
            cv2.scaleAdd(layer, weight, total, dst=total)
        yield total


def _times(vectors: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`vectors @ matrix` for 2-D vectors, likewise without BLAS."""
    return vectors[..., :1] * matrix[0] + vectors[..., 1:] * matrix[1]


def _motion(x: np.ndarray, y: np.ndarray, time: Timeline) -> tuple[np.ndarray, np.ndarray]:
    """Flows [K, side, side, 2] and their courses [T, K], in face units. Nod and turn come first."""
    rng = time.rng
    restlessness = log_uniform(rng, 0.003, 0.045)

    def fidget() -> np.ndarray:
        tremor = 0.02 * time.wander(0.06) + 0.12 * time.wander(0.2)
        return restlessness * (time.wander(0.8) + tremor + 1.5 * time.shifts(0.2))

    head = np.clip((0.95 - y) / 0.5, 0.2, 1)  # The shoulders follow only a little.
    bulge = head * (0.5 + np.exp(-(x**2 + y**2) / 0.15))  # The nose moves more than the outline.
    jaw = np.exp(-((x / 0.25) ** 2) - ((y - MOUTH_Y - 0.12) / 0.14) ** 2)
    brows = np.exp(-((x / 0.35) ** 2) - ((y + 0.22) / 0.1) ** 2)
    talk = time.events(0.3, 0.5) * time.wander(0.07)
    none = np.zeros_like(x)
    motions = [
        ((none, bulge), fidget()),
        ((bulge, none), fidget()),
        ((head, none), 0.6 * fidget()),
        ((head * (0.6 - y), head * x), 0.6 * fidget()),
        ((x, y), 0.3 * fidget()),
        ((none, none + 1), rng.uniform(0, 0.004) * time.sway(0.15, 0.4)),
        ((none, jaw), rng.uniform(0, 0.015) * talk),
        ((none, brows), rng.uniform(0, 0.015) * time.events(0.15, 0.3)),
    ]
    flows = np.stack([np.stack(flow, axis=-1) for flow, _ in motions])
    return flows, np.column_stack([course for _, course in motions])
