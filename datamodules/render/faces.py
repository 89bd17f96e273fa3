"""Which faces there are, which part of the data each belongs to, and reading photographs."""

from contextlib import suppress
from functools import lru_cache
from importlib.resources import files
from itertools import chain, pairwise
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np

from attriscope.datamodules.render.drawn import draw_portrait
from attriscope.datamodules.render.portrait import (
    EYE_X,
    EYE_Y,
    SIDE,
    UNIT,
    Portrait,
    blur,
    ellipse,
    pair,
)
from attriscope.datamodules.video.faces import find_faces
from attriscope.errors import InputError
from attriscope.files import entries

Part = Literal["train", "validation", "test"]

# Faces are dealt in turn and not by seed, so that no seed tests on a face that another trains on.
DEALING: tuple[Part, ...] = ("test", "train", "validation", "train")
DRAWN_FACES = 79
PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp"}
BESIDE_PHOTOS = {".png", ".md", ".txt", ".db", ".ini", ""}  # Masks, a licence, thumbnails.
FRAME_CHANGE = 4  # Grey levels. Neighbouring frames differ by less, and two portraits by more.
MASK_ENDING = "_mask.png"
MASK_EYES = 3
LONGEST_SIDE = 640  # Larger photographs are shrunk: a portrait holds no more detail.
CUT_OUT_SIDE = 96  # GrabCut is slow, and the outline need not be exact.


class Face(NamedTuple):
    name: str
    source: Path | int  # A photograph, or the number of a drawn face.


def is_photo_folder(path: Path | str) -> bool:
    """Whether this is a folder of portraits rather than of videos or of one video's frames."""
    folder = Path(path)
    if not folder.is_dir():
        return False
    photos = _photos(folder)
    others = set(_visible(folder)) - set(photos)
    if not photos or any(one.is_dir() or one.suffix.lower() not in BESIDE_PHOTOS for one in others):
        return False
    return not _are_frames(photos)


def faces_of(part: Part, folder: Path | None) -> list[Face]:
    faces = _built_in_faces() if folder is None else [Face(p.name, p) for p in _photos(folder)]
    dealt = [face for turn, face in enumerate(faces) if DEALING[turn % len(DEALING)] == part]
    if not dealt:
        raise InputError(
            str(folder),
            f"{len(faces)} photographs leave none for the {part} part",
            "Give at least 3, each of another person",
        )
    return dealt


@lru_cache(maxsize=48)  # 2.5 MB each.
def load_portrait(face: Face) -> Portrait:
    if isinstance(face.source, Path):
        return read_portrait(face.source)
    return draw_portrait(face.source)


def _built_in_faces() -> list[Face]:
    # NASA's portrait of Eileen Collins, in the public domain.
    astronaut = Face("astronaut", Path(str(files("skimage") / "data" / "astronaut.png")))
    return [astronaut, *(Face(f"drawn{number:02d}", number) for number in range(DRAWN_FACES))]


def _photos(folder: Path) -> list[Path]:
    return [
        path
        for path in _visible(folder)
        if path.suffix.lower() in PHOTO_SUFFIXES and not path.name.endswith(MASK_ENDING)
    ]


def _are_frames(pictures: list[Path]) -> bool:
    """Whether most pictures look like the next one. A few, spread over the folder, tell."""
    neighbours = list(pairwise(pictures))
    changes = []
    for first, second in neighbours[:: max(1, len(neighbours) // 5)]:
        with suppress(InputError):  # Whichever reader follows names the broken file.
            changes.append(np.abs(read_thumbnail(first) - read_thumbnail(second)).mean())
    return bool(changes and np.median(changes) < FRAME_CHANGE)


def _visible(folder: Path) -> list[Path]:
    return sorted(chain(*entries(folder)))  # As text: the order decides which part a face is dealt.


def read_portrait(path: Path) -> Portrait:
    """The largest face of a photograph, using the `NAME_mask.png` beside it if there is one."""
    photo = _read(path, cv2.IMREAD_COLOR_RGB)
    shrink = min(1.0, LONGEST_SIDE / max(photo.shape))
    size = (max(1, round(photo.shape[1] * shrink)), max(1, round(photo.shape[0] * shrink)))
    small = cv2.resize(photo, size, interpolation=cv2.INTER_AREA)
    placing = _centre_face(small, path)
    image = cv2.warpAffine(small, placing, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)

    face, eyes = ellipse(0, 0.03, 0.34, 0.48), pair(EYE_X, EYE_Y, 0.08, 0.035)
    mask_path = path.with_name(path.stem + MASK_ENDING)
    if mask_path.exists():
        parts = cv2.resize(_read_mask(mask_path, photo), size, interpolation=cv2.INTER_NEAREST)
        parts = cv2.warpAffine(parts, placing, (SIDE, SIDE), flags=cv2.INTER_NEAREST)
        face, eyes = blur(parts > 0, 0.01), blur(parts == MASK_EYES, 0.01)
    figure = _cut_out(image, face)
    # Fair hair has the colour of skin, so only the face and what lies below its brow may count.
    reach = np.maximum(face, ellipse(0, 0.25, 0.48, 0.72, 0.08))
    skin = figure * reach * _skin_likeness(image) * (1 - eyes)
    return Portrait(image.astype(np.float32), figure, skin, eyes)


def read_thumbnail(path: Path) -> np.ndarray:
    grey = _read(path, cv2.IMREAD_GRAYSCALE)
    return cv2.resize(grey, (32, 32), interpolation=cv2.INTER_AREA).astype(np.float32)


def _read(path: Path, mode: int) -> np.ndarray:
    try:
        picture = cv2.imdecode(np.fromfile(path, np.uint8), mode)
    except (OSError, cv2.error):
        picture = None
    if picture is None:
        raise InputError(path, "cannot be read as a picture", "Save it again as JPEG or PNG")
    return picture


def _read_mask(path: Path, photo: np.ndarray) -> np.ndarray:
    mask = _read(path, cv2.IMREAD_GRAYSCALE)
    if mask.shape != photo.shape[:2] or not mask.any():
        raise InputError(
            path,
            f"{path.name} is empty or differs from its photograph in size",
            "Mark the face in a mask of the same size, or remove the mask",
        )
    return mask


def _centre_face(photo: np.ndarray, path: Path) -> np.ndarray:
    """The affine map from the photograph to a portrait."""
    boxes = find_faces(photo)
    if not boxes:
        raise InputError(path, "no face was found", "Give a frontal, upright portrait")
    left, top, side, _ = boxes[0]
    scale, margin = UNIT / side, (SIDE - UNIT) / 2
    return np.array([[scale, 0, margin - scale * left], [0, scale, margin - scale * top]])


def _cut_out(image: np.ndarray, face: np.ndarray) -> np.ndarray:
    """The head and neck, so that any background can go behind them."""
    guess: np.ndarray = np.full((SIDE, SIDE), cv2.GC_BGD, np.uint8)
    guess[ellipse(0, 0, 0.85, 1.1) > 0.5] = cv2.GC_PR_BGD
    guess[ellipse(0, -0.15, 0.45, 0.6) + ellipse(0, 0.55, 0.25, 0.3) > 0.5] = cv2.GC_PR_FGD
    guess[np.maximum(face, ellipse(0, 0.58, 0.17, 0.2)) > 0.9] = cv2.GC_FGD
    size = (CUT_OUT_SIDE, CUT_OUT_SIDE)
    guess = cv2.resize(guess, size, interpolation=cv2.INTER_NEAREST_EXACT)
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    cv2.setRNGSeed(0)  # GrabCut starts from k-means.
    models = np.zeros((1, 65)), np.zeros((1, 65))
    cv2.grabCut(small, guess, (0, 0, *size), *models, 2, cv2.GC_INIT_WITH_MASK)
    kept = np.isin(guess, (cv2.GC_FGD, cv2.GC_PR_FGD)).astype(np.float32)
    # The outline is drawn in a little, or the old backdrop would show as a halo.
    return np.clip(4 * blur(cv2.resize(kept, (SIDE, SIDE)), 0.015) - 2.6, 0, 1)


def _skin_likeness(image: np.ndarray) -> np.ndarray:
    """How near each pixel is to the cheeks' colour. Hair, beards and clothes are far from it."""
    logarithm = np.log(blur(image, 0.01) + 8)
    offset = logarithm - np.median(logarithm[pair(0.2, 0.08, 0.1, 0.08) > 0.5], axis=0)
    brightness, hue = offset.mean(axis=2), offset.std(axis=2)
    return np.exp(-((brightness / 0.7) ** 4) - (hue / 0.17) ** 4)
