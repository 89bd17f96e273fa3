"""The named regions of a face crop, anchored on the face and the eyes that OpenCV finds."""

from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from attriscope.datamodules.video.faces import detector, find_faces, haar_cascade
from attriscope.datamodules.video.frames import area_resize
from attriscope.datamodules.video.skin import colour_distance, colour_mask

NAMES = (
    *("forehead", "left_cheek", "right_cheek", "nose", "eyes", "mouth"),
    *("neck", "hair", "clothes", "background"),
)
SEARCH_SIDE, EYE_SEARCH_SIDE = 96, 120  # Pixels of the picture, and of the face.
FACE_SIDE = 128
# Deviations from the colour of the cheeks, and from that beside the head.
LIKE_SKIN, BARE_SKIN, LIKE_WALL = 3.0, 2.0, 2.0
SOFTNESS = 1 / 21  # Of the side. The skin's edge moves most, so it should count least.
SMALLEST_FACE = 0.25  # Of the picture.
# In a detected box, the eyes are this far down and this far apart.
EYE_LINE, EYE_DISTANCE = 0.39, 0.37
NO_FACE = "no face was found in the crop, so the regions lie where a crop usually has them"


class Regions(NamedTuple):
    masks: dict[str, np.ndarray]  # [H, W] each; every pixel is in exactly one.
    note: str


def face_regions(face: np.ndarray, shape: tuple[int, int], box_scale: float) -> Regions:
    """From [rows, columns, 3] bytes. Left and right are the picture's, not the person's."""
    small = area_resize(face.transpose(2, 0, 1), SEARCH_SIDE).transpose(1, 2, 0)
    found = find_faces(np.ascontiguousarray(small), SMALLEST_FACE)
    side = found[0].width / SEARCH_SIDE if found else 1 / box_scale
    corner = complex(*found[0][:2]) / SEARCH_SIDE if found else (1 + 1j) * (1 - side) / 2
    left, right = (complex(0.5 + way * EYE_DISTANCE / 2, EYE_LINE) for way in (-1, 1))
    if found:
        left, right = _eyes(face, corner, side, left, right)
    rows, columns = (np.indices(shape) + 0.5) / np.array(shape)[:, None, None]
    # Dividing by the line between the eyes undoes both the face's size and its tilt.
    places = ((columns + 1j * rows - corner) / side - (left + right) / 2) / (right - left)
    picture = cv2.resize(face, shape[::-1], interpolation=cv2.INTER_AREA) if found else None
    labels = _labels(places.real, places.imag, picture)
    return Regions({name: labels == name for name in NAMES}, "" if found else NO_FACE)


def _labels(x: np.ndarray, y: np.ndarray, picture: np.ndarray | None) -> np.ndarray:
    """By the place right of and below the point between the eyes, in distances between them.

    Colour tells a fringe from the forehead, a collar from the neck, and hair from the wall.
    """
    aside = np.abs(x)
    jaw = 1.08 - 0.22 * (y - 0.5).clip(0) ** 2  # The face's half width.
    face = (aside / jaw.clip(0.01)) ** 2.5 + np.abs((y - 0.3) / 1.48) ** 2.5 < 1
    head = np.hypot(x / 1.45, (y + 0.1) / 1.85) < 1
    brow = np.hypot(x / 1.05, (y + 0.3) / 1.2) < 1
    is_skin, is_bare, is_wall = np.ones_like(face), face, np.zeros_like(face)
    if picture is not None:
        from_skin = _distance(picture, (aside < 0.75) & (y > 0.3) & (y < 0.8))
        is_skin, is_bare = from_skin < LIKE_SKIN, from_skin < BARE_SKIN
        for beside in (x < 0, x > 0):
            is_wall |= beside & (_distance(picture, beside & ~head & (y < 0.5)) < LIKE_WALL)
    first_that_holds = {
        "eyes": np.hypot((aside - 0.5) / 0.36, (y + 0.06) / 0.24) < 1,
        "forehead": np.where(y < -0.6, brow & is_bare, face & (y < -0.15) & is_skin),
        "nose": face & (y > -0.15) & (y < 0.78) & (aside < 0.2 + 0.15 * y),
        "mouth": face & (y >= 0.78) & ((aside < 0.5) | (y > 1.35)),
        "left_cheek": face & (y >= -0.15) & (x < 0) & (is_skin | (aside < 0.75)),
        "right_cheek": face & (y >= -0.15) & (is_skin | (aside < 0.75)),
        "neck": (y > 1.0) & (y < 2.6) & (aside < 0.9) & is_skin,
        "hair": (face | (head & (y < 1.0))) & ~is_wall,
        "clothes": (y > 1.6 + 0.4 * aside) | ((y > 1.0) & ~is_wall),
    }
    return np.select(list(first_that_holds.values()), list(first_that_holds), "background")


def _distance(picture: np.ndarray, examples: np.ndarray) -> np.ndarray:
    if not examples.any():
        return np.full(examples.shape, np.inf)
    return gaussian_filter(colour_distance(picture, examples), len(picture) / SEARCH_SIDE)


def _eyes(face: np.ndarray, corner: complex, side: float, *usual: complex) -> tuple[complex, ...]:
    """In face boxes. The usual places stand unless an eye is found near each of them."""
    if detector().note:
        return usual
    left, top, length = (round(len(face) * one) for one in (corner.real, corner.imag, side))
    green = area_resize(face[..., 1], len(face))[top : top + length, left : left + length]
    upper = area_resize(green, EYE_SEARCH_SIDE)[: round(0.62 * EYE_SEARCH_SIDE)].astype(np.uint8)
    boxes = _eye_cascade().detectMultiScale(upper, maxSize=(EYE_SEARCH_SIDE // 3,) * 2)
    centres = [complex(x + w / 2, y + h / 2) / EYE_SEARCH_SIDE for x, y, w, h in boxes]
    near = [[eye for eye in centres if abs(eye - place) < 0.09] for place in usual]
    return tuple(complex(np.mean(one)) for one in near) if all(near) else usual


@cache
def _eye_cascade() -> Any:
    return haar_cascade("haarcascade_eye.xml")


def skin_weights(face: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """`[H, W]` in 0..1: how surely each pixel is facial skin. With none, all count alike."""
    square = cv2.resize(face, (FACE_SIDE, FACE_SIDE), interpolation=cv2.INTER_AREA)
    skin = gaussian_filter((colour_mask(square) > 0).astype(np.float32), SOFTNESS * FACE_SIDE) ** 2
    weights = cv2.resize(skin, shape[::-1], interpolation=cv2.INTER_AREA)
    return weights if weights.any() else np.ones(shape, np.float32)


def soft_skin(masks: dict[str, np.ndarray]) -> np.ndarray:
    """`[H, W]` in 0..1: the face and the neck, fading at their edge."""
    skin = np.any([masks[name] for name in NAMES[: NAMES.index("hair")]], axis=0)
    return gaussian_filter(skin.astype(np.float32), len(skin) / 64)
