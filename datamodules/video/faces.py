"""Finding faces: OpenCV's Haar cascade as in the paper, or scikit-image's if OpenCV is broken."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from attriscope.datamodules.video.frames import Box, Cropper, Frame, MovingBox

GROWTH = 1.5
SEARCH_SIDE = 640  # Larger pictures are scaled down to this for the search.
SMALLEST_FACE = 0.1  # Of the picture's shorter side.
CASCADE_SIDE = 24  # The smallest face that a cascade sees.
SMALL_PICTURE = 240  # Up to this shorter side, a picture with no face is searched again enlarged.
FEWEST_VOTES = 5  # Overlapping detections; textures seldom reach this many.
FALLBACK_NOTE = (
    "OpenCV's Haar cascade is unavailable, so scikit-image's LBP cascade found the face. "
    "To restore it: pip uninstall -y opencv-python && "
    "pip install --force-reinstall --no-deps 'opencv-python-headless<5'."
)


class Detector(NamedTuple):
    detect: Callable[[np.ndarray, int, int, int], list[Box]]  # Grey, sides from and to, votes.
    note: str


def find_faces(
    picture: np.ndarray,
    smallest: float = SMALLEST_FACE,
    largest: int | None = None,
    votes: int = FEWEST_VOTES,
) -> list[Box]:
    """The faces of an [H, W, 3] picture, largest first. `smallest` is a share, `largest` pixels."""
    grey = (picture @ np.array([0.299, 0.587, 0.114], np.float32)).round().astype(np.uint8)
    sides = max(CASCADE_SIDE, int(smallest * min(grey.shape))), largest or max(grey.shape)
    return sorted(detector().detect(grey, *sides, votes), key=lambda box: (-box.width, box))


def faces_in(frame: Frame) -> list[Box]:
    """The faces of an upright frame, largest first."""
    faces = _search(frame, max(1, max(frame.layout.shape) / SEARCH_SIDE))
    if not faces and min(frame.layout.shape) <= SMALL_PICTURE:
        # The more places are tried, the more textures pass.
        votes = round(FEWEST_VOTES * max(1, 2 * min(frame.layout.shape) / SMALL_PICTURE))
        return _search(frame, 1 / 2, smallest=SMALLEST_FACE / 2, votes=votes)
    return faces


def faces_of_size(frame: Frame, side: float) -> list[Box]:
    """Those within about half of this side. It costs a small part of `faces_in`."""
    scale = max(side / (1.5 * CASCADE_SIDE), max(frame.layout.shape) / (2 * SEARCH_SIDE))
    return _search(frame, scale, smallest=0, largest=round(2.4 * CASCADE_SIDE))


def _search(frame: Frame, scale: float, **limits: Any) -> list[Box]:
    """In the picture made `scale` times smaller."""
    height, width = frame.layout.shape
    shape = (max(1, round(height / scale)), max(1, round(width / scale)))
    cropper = Cropper(frame.layout, Box(0, 0, width, height), shape)
    # To enlarge, a moving window interpolates, where a fixed one would leave blocks.
    window = MovingBox(0, 0, frame.layout.width, frame.layout.height) if scale < 1 else None
    boxes = find_faces(cropper.picture(frame, window), **limits)
    return [Box(*(round(scale * value) for value in box)) for box in boxes]


@cache
def detector() -> Detector:
    try:
        return Detector(_haar(), "")
    except (ImportError, AttributeError, OSError):
        return Detector(_local_binary_patterns(), FALLBACK_NOTE)


def haar_cascade(name: str) -> Any:
    """One of those that OpenCV ships. Read by Python: on Windows it cannot open accented paths."""
    import cv2

    text = (files("cv2.data") / name).read_text("utf-8")
    storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    cascade = cv2.CascadeClassifier()
    cascade.read(storage.getFirstTopLevelNode())
    return cascade


def _haar() -> Callable[[np.ndarray, int, int, int], list[Box]]:
    cascade = haar_cascade("haarcascade_frontalface_default.xml")

    def detect(grey: np.ndarray, smallest: int, largest: int, fewest: int) -> list[Box]:
        boxes, votes = cascade.detectMultiScale2(
            grey, minSize=(smallest, smallest), maxSize=(largest, largest)
        )
        # A large false face would otherwise win over a clear true one.
        needed = max(fewest, max(votes, default=0) / 4)
        return [Box(*map(int, box)) for box, n in zip(boxes, votes, strict=True) if n >= needed]

    return detect


def _local_binary_patterns() -> Callable[[np.ndarray, int, int, int], list[Box]]:
    from skimage.feature import Cascade

    cascade = Cascade(str(files("skimage.data") / "lbpcascade_frontalface_opencv.xml"))

    def detect(grey: np.ndarray, smallest: int, largest: int, fewest: int) -> list[Box]:
        most = (min(largest, grey.shape[0]), min(largest, grey.shape[1]))
        found = cascade.detect_multi_scale(
            grey, 1.1, 1, (smallest, smallest), most, min_neighbor_number=fewest
        )
        return [Box(face["c"], face["r"], face["width"], face["height"]) for face in found]

    return detect
