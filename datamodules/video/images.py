"""Folders of numbered images as a stream of frames."""

import re
from collections import defaultdict
from collections.abc import Generator, Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from attriscope.datamodules.video.frames import LARGEST_SIDE, Frame, rgb_frame
from attriscope.datamodules.video.suffixes import IMAGE_SUFFIXES
from attriscope.errors import InputError

FEWEST_IMAGES = 16  # Fewer are taken for stray pictures.
NUMBER = re.compile(r"\d+")
LAST_NUMBER = re.compile(r"\d+(?=\D*$)")


def natural_order(name: object) -> list[str | int]:
    """Sorts frame2 before frame10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", str(name)))]


def image_sequences(files: Iterable[Path]) -> list[list[Path]]:
    """The runs of images whose names differ only in their last number, or else in several."""
    images = [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES]
    return _runs(images, LAST_NUMBER) or _runs(images, NUMBER)


def _runs(images: list[Path], varying: re.Pattern[str]) -> list[list[Path]]:
    runs = defaultdict(list)
    for image in images:
        runs[varying.sub("#", image.stem), image.suffix].append(image)
    return [sorted(run, key=natural_order) for run in runs.values() if len(run) >= FEWEST_IMAGES]


def frame_places(images: Iterable[Path]) -> np.ndarray:
    """Each image's time in frames. Its number shows where frames are missing before it."""
    numbers = [int(LAST_NUMBER.findall(image.stem)[0]) for image in images]
    steps = np.diff([number - numbers[0] for number in numbers]).astype(float)
    return np.r_[0, np.cumsum(np.maximum(1, np.round(steps / max(1, np.median(steps)))))]


def decode_images(files: Iterable[Path], times: Iterable[float]) -> Generator[Frame]:
    for file, time in zip(files, times, strict=True):
        try:
            with Image.open(file) as image:
                if max(image.size) > LARGEST_SIDE:
                    raise OSError(f"over {LARGEST_SIDE} pixels a side")
                picture = np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            cause = f"is not a readable image ({error})"
            raise InputError(file, cause, "Copy or export it again") from error
        yield rgb_frame(time, picture)
