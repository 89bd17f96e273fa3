"""The named regions of a face crop, anchored on the face and the eyes that OpenCV finds."""

from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from attriscope.datamodules.video.faces import detector, find_faces, haar_cascade
from attriscope.datamodules.video.frames import area_resize
from attriscope.datamodules.video.skin import colour_mask

NAMES = (
    *("forehead", "left_cheek", "right_cheek", "nose", "eyes", "mouth"),
    *("neck", "hair", "background"),
)
SEARCH_SIDE, EYE_SEARCH_SIDE = 96, 120  # Pixels of the picture, and of the face.
FACE_SIDE = 128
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
    labels = _labels(places.real, places.imag)
    return Regions({name: labels == name for name in NAMES}, "" if found else NO_FACE)


def _labels(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """By the place right of and below the point between the eyes, in distances between them."""
    aside = np.abs(x)
    face = np.abs(x / 1.1) ** 2.5 + np.abs((y - 0.4) / 1.55) ** 2.5 < 1
    first_that_holds = {
        "forehead": face & (y < -0.42),
        "eyes": face & (y < 0.2),
        "nose": face & (y < 0.78) & (aside < 0.3),
        "mouth": face & (y >= 0.78) & ((aside < 0.55) | (y > 1.45)),
        "left_cheek": face & (x < 0),
        "right_cheek": face,
        "neck": (y > 1.2) & (y < 2.8) & (aside < 0.95),
        "hair": np.hypot(x / 1.45, (y + 0.1) / 1.85) < 1,
    }
    return np.select(list(first_that_holds.values()), list(first_that_holds), "background")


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
    """`[H, W]` in 0..1: how much of each pixel is facial skin. With none, all count alike."""
    square = cv2.resize(face, (FACE_SIDE, FACE_SIDE), interpolation=cv2.INTER_AREA)
    skin = (colour_mask(square) > 0).astype(np.float32)
    weights = cv2.resize(skin, shape[::-1], interpolation=cv2.INTER_AREA)
    return weights if weights.any() else np.ones(shape, np.float32)
