"""The built-in skin mask's IoU by skin tone, on photographs NAME.jpg with masks NAME_mask.png.

python -m benchmarks.skin_masks FOLDER

Every second photograph, from the first, tuned the mask. The others are held out.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from skimage.color import rgb2lab

from attriscope.datamodules.video.crops import FACE_SIZE
from attriscope.datamodules.video.faces import GROWTH, faces_in
from attriscope.datamodules.video.frames import Box, Cropper, rgb_frame
from attriscope.datamodules.video.skin import Ellipse, colour_mask

SKIN = 1  # In the masks; brows, eyes and lips have other values.
PLAIN_ELLIPSE = Ellipse(0, 0, 0.287, 0.407)  # The best one for the tuning half's crops.
SHIFT = 0.15  # Of the crop, for a face that has moved off its centre.
TONES = {"dark": -30, "brown": 10, "tan": 28, "lighter": 90}  # Each one's highest ITA.


def measure(folder: Path) -> pd.DataFrame:
    """One row a photograph."""
    rows = [
        {"half": "held out" if index % 2 else "tuning", **_score(photo)}
        for index, photo in enumerate(sorted(folder.glob("*.jpg")))
    ]
    return pd.DataFrame(rows)


def _score(photo: Path) -> dict[str, str | float]:
    frame = rgb_frame(0, np.asarray(Image.open(photo).convert("RGB")))
    labels = Image.open(photo.with_name(f"{photo.stem}_mask.png"))
    box = faces_in(frame)[0].grown(GROWTH, frame.layout.shape)
    shift = min(round(SHIFT * box.width), box.left)
    shape = (FACE_SIZE, FACE_SIZE)
    ellipse = PLAIN_ELLIPSE.radius(Box(0, 0, *shape), shape) < 1
    row: dict[str, str | float] = {}
    for suffix, crop in {"": box, " off centre": box._replace(left=box.left - shift)}.items():
        face = Cropper(frame.layout, crop, shape).picture(frame)
        corners = (crop.left, crop.top, crop.left + crop.width, crop.top + crop.height)
        skin = np.asarray(labels.resize(shape, Image.Resampling.NEAREST, corners)) == SKIN
        row.setdefault("tone", _tone(face[skin]))
        for name, mask in {"built-in": colour_mask(face) > 0, "ellipse": ellipse}.items():
            row[name + suffix] = (mask & skin).sum() / (mask | skin).sum()
    return row


def _tone(pixels: np.ndarray) -> str:
    """By the individual typology angle (ITA) of the median skin colour, as photographed."""
    lightness, _, yellowness = np.median(rgb2lab(pixels), axis=0)
    angle = np.degrees(np.arctan2(lightness - 50, abs(yellowness)))
    return next(tone for tone, highest in TONES.items() if angle <= highest)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    scores = measure(parser.parse_args().folder)
    groups = pd.concat([scores, scores.assign(tone="all")]).groupby(["half", "tone"])
    print(groups.mean().assign(n=groups.size()).round(3).to_string())
