"""Which faces there are, and which part of the data each belongs to."""

from contextlib import suppress
from functools import lru_cache
from importlib.resources import files
from itertools import chain, pairwise
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from attriscope.datamodules.render.drawn import draw_portrait
from attriscope.datamodules.render.photos import MASK_ENDING, read_portrait, read_thumbnail
from attriscope.datamodules.render.portrait import Portrait
from attriscope.errors import InputError
from attriscope.files import entries

Part = Literal["train", "validation", "test"]

# Faces are dealt in turn and not by seed, so that no seed tests on a face that another trains on.
DEALING: tuple[Part, ...] = ("test", "train", "validation", "train")
DRAWN_FACES = 79
PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp"}
BESIDE_PHOTOS = {".png", ".md", ".txt", ".db", ".ini", ""}  # Masks, a licence, thumbnails.
FRAME_CHANGE = 4  # Grey levels. Neighbouring frames differ by less, and two portraits by more.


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
