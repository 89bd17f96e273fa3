"""Numbered images as a stream of frames."""

import re
import warnings
from collections import defaultdict
from collections.abc import Generator, Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from PIL.ImageFile import ImageFile
from PIL.TiffImagePlugin import BITSPERSAMPLE, TiffImageFile

from attriscope.datamodules.video.frames import Frame, rgb_frame
from attriscope.datamodules.video.limits import LARGEST_SIDE, check_video
from attriscope.datamodules.video.suffixes import IMAGE_SUFFIXES
from attriscope.errors import InputError
from attriscope.files import natural_order

FEWEST_IMAGES = 16  # Fewer are taken for stray pictures.
NUMBER = re.compile(r"\d+")
LAST_NUMBER = re.compile(r"\d+(?=\D*$)")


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
        check_video(file, time, 0)
        try:
            with warnings.catch_warnings(action="ignore"), Image.open(file) as image:
                if max(image.size) > LARGEST_SIDE:
                    raise Image.DecompressionBombError
                if _is_deep(image):
                    picture = _deep_picture(file)
                else:
                    picture = np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
        except Image.DecompressionBombError as error:
            cause = f"is over the limit of {LARGEST_SIDE} pixels a side"
            raise InputError(file, cause, "Scale it down") from error
        except (OSError, SyntaxError, ValueError) as error:
            cause = f"is not a readable image ({error})"
            raise InputError(file, cause, "Copy it again, or export it as PNG") from error
        yield rgb_frame(time, picture, 255 if picture.dtype == np.uint8 else None)


def _is_deep(image: ImageFile) -> bool:
    """Whether it has over 8 bits a channel. For colour, Pillow's mode does not show that."""
    if isinstance(image, TiffImageFile):
        return bool(np.max(image.tag_v2.get(BITSPERSAMPLE, 1)) > 8)
    stored = image.tile[0][3] if image.tile else None  # What its decoder is told.
    if image.format == "PPM" and isinstance(stored, tuple) and stored[-1] > 255:
        return True
    return image.mode[0] in "IF" or (image.format == "PNG" and ";16" in str(stored))


def _deep_picture(file: Path) -> np.ndarray:
    """Upright [H, W, 3], with the numbers that the file holds."""
    import cv2

    picture = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if picture is None or not np.isfinite(picture).all():
        raise ValueError("it is cut, or holds values that are not finite")
    picture = picture if picture.dtype == np.uint16 else picture.astype(np.float32)
    return picture[..., 2::-1] if picture.ndim == 3 else np.dstack([picture] * 3)
