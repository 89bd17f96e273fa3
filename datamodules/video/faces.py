"""Finding faces: OpenCV's Haar cascade as in the paper, or scikit-image's if OpenCV is broken."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np

from attriscope.datamodules.video.frames import Box, Cropper, Frame

GROWTH = 1.5
SEARCH_SIDE = 640  # Larger pictures are scaled down to this for the search.
SMALLEST_FACE = 0.1  # Of the picture's shorter side.
FEWEST_VOTES = 5  # Overlapping detections; textures seldom reach this many.
FALLBACK_NOTE = (
    "OpenCV's Haar cascade is unavailable, so scikit-image's LBP cascade found the face. "
    "To restore it: pip uninstall -y opencv-python && "
    "pip install --force-reinstall --no-deps 'opencv-python-headless<5'."
)


class Detector(NamedTuple):
    detect: Callable[[np.ndarray, int], list[Box]]  # From grey bytes and the smallest side.
    note: str


def find_faces(picture: np.ndarray, smallest: float = SMALLEST_FACE) -> list[Box]:
    """The faces of an [H, W, 3] picture, largest first."""
    grey = (picture @ np.array([0.299, 0.587, 0.114], np.float32)).round().astype(np.uint8)
    boxes = detector().detect(grey, max(24, int(smallest * min(grey.shape))))
    return sorted(boxes, key=lambda box: (-box.width, box))


def face_boxes(frame: Frame, growth: float = GROWTH) -> list[Box]:
    """The crop round each face of an upright frame, largest first."""
    height, width = frame.layout.shape
    scale = max(1, max(frame.layout.shape) / SEARCH_SIDE)
    shape = (max(1, round(height / scale)), max(1, round(width / scale)))
    picture = Cropper(frame.layout, Box(0, 0, width, height), shape).picture(frame)
    boxes = (Box(*(round(scale * value) for value in box)) for box in find_faces(picture))
    return [box.grown(growth, frame.layout.shape) for box in boxes]


@cache
def detector() -> Detector:
    try:
        return Detector(_haar(), "")
    except (ImportError, AttributeError, OSError):
        return Detector(_local_binary_patterns(), FALLBACK_NOTE)


def _haar() -> Callable[[np.ndarray, int], list[Box]]:
    import cv2
    from cv2 import data

    # Read by Python, since OpenCV cannot open paths with accents on Windows.
    text = Path(data.haarcascades, "haarcascade_frontalface_default.xml").read_text("utf-8")
    storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    cascade = cv2.CascadeClassifier()
    cascade.read(storage.getFirstTopLevelNode())

    def detect(grey: np.ndarray, smallest: int) -> list[Box]:
        boxes, votes = cascade.detectMultiScale2(grey, minSize=(smallest, smallest))
        # A large false face would otherwise win over a clear true one.
        needed = max(FEWEST_VOTES, max(votes, default=0) / 4)
        return [Box(*map(int, box)) for box, n in zip(boxes, votes, strict=True) if n >= needed]

    return detect


def _local_binary_patterns() -> Callable[[np.ndarray, int], list[Box]]:
    from skimage.feature import Cascade

    cascade = Cascade(str(files("skimage.data") / "lbpcascade_frontalface_opencv.xml"))

    def detect(grey: np.ndarray, smallest: int) -> list[Box]:
        found = cascade.detect_multi_scale(
            grey, 1.1, 1, (smallest, smallest), grey.shape, min_neighbor_number=FEWEST_VOTES
        )
        return [Box(face["c"], face["r"], face["width"], face["height"]) for face in found]

    return detect
