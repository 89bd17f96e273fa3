"""Skin masks: BiSeNet wherever its weights are present, and the built-in mask otherwise."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from torch import Tensor

from attriscope.datamodules.video.bisenet import INSTALL, WEIGHTS_NAME, FaceParser, download_weights
from attriscope.datamodules.video.colour_mask import colour_mask
from attriscope.datamodules.video.cropping import area_resize
from attriscope.errors import InputError
from attriscope.files import cache_root
from attriscope.settings.video_data import SkinSettings

FALLBACK_NOTE = (
    "Skin masks come from the built-in colour and geometry method, which leaves out the neck, "
    f"and not from the paper's BiSeNet. For that, run `{INSTALL}` and add --skin.download true."
)


class SkinMasker:
    def __init__(self, settings: SkinSettings) -> None:
        weights = Path(settings.weights or cache_root()).expanduser()
        if not settings.weights or weights.is_dir():
            weights /= WEIGHTS_NAME
        if settings.download and not weights.exists():
            download_weights(weights)
        self.score: Callable[[np.ndarray], np.ndarray]  # Positive on skin.
        if weights.exists():
            self.name, self.note, self.score = "bisenet", "", FaceParser(weights)
        elif settings.weights:
            raise InputError(weights, "no such file", "Check the path, or add --skin.download true")
        else:
            self.name, self.note, self.score = "built-in", FALLBACK_NOTE, colour_mask

    def __call__(self, face: np.ndarray | Tensor, size: int) -> np.ndarray:
        """From [S, S, 3] bytes to a [size, size] mask."""
        picture = face.numpy(force=True) if isinstance(face, Tensor) else face
        return area_resize(self.score(picture), size) > 0
