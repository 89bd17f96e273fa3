"""Skin masks: BiSeNet wherever its weights are present, and the built-in mask otherwise."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from pickle import UnpicklingError
from typing import NamedTuple

import numpy as np
import torch
from filelock import FileLock
from scipy.ndimage import gaussian_filter
from torch import Tensor
from torch.nn.functional import interpolate

from attriscope.cache_folder import cache_root
from attriscope.datamodules.video.faces import GROWTH, find_faces
from attriscope.datamodules.video.frames import Box, area_resize
from attriscope.errors import InputError
from attriscope.settings.video_data import SkinSettings

WEIGHTS_NAME = "parsing_bisenet.pth"
WEIGHTS_URL = f"https://github.com/xinntao/facexlib/releases/download/v0.2.0/{WEIGHTS_NAME}"
INSTALL = "pip install --no-deps facexlib"
CLASSES = 19
FACE_NECK = (1, 10, 14)  # Skin, nose and neck.
INPUT_SIZE = 512
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class FaceParser:
    """The paper's face parser: facexlib's BiSeNet."""

    def __init__(self, weights: Path) -> None:
        with torch.random.fork_rng(devices=[]):  # Its initial weights must not use up our seed.
            self.network = new_network().eval()
        try:
            self.network.load_state_dict(torch.load(weights, "cpu", weights_only=True))
        except (OSError, RuntimeError, EOFError, UnpicklingError, TypeError, LookupError) as error:
            remedy = "Delete it, and fetch it again with --skin.download true"
            raise InputError(weights, "is cut, or is not BiSeNet's weights", remedy) from error

    @torch.no_grad()
    def __call__(self, picture: np.ndarray) -> np.ndarray:
        """From [S, S, 3] bytes to [512, 512], positive on the face and neck."""
        scaled = (picture / 255 - IMAGENET_MEAN) / IMAGENET_DEVIATION
        batch = torch.from_numpy(scaled).float().permute(2, 0, 1)[None]
        labels = self.network(interpolate(batch, INPUT_SIZE, mode="bilinear"))[0][0].max(dim=0)[1]
        return np.isin(labels.numpy(), FACE_NECK) - 0.5


def new_network() -> torch.nn.Module:
    """Imported past facexlib's `__init__` files, which need torchvision though BiSeNet does not."""
    facexlib = find_spec("facexlib")
    if facexlib is None or facexlib.origin is None:
        raise InputError("facexlib", "BiSeNet needs this package", f"Run: {INSTALL}")
    package = ModuleSpec("_facexlib_parsing", loader=None)
    package.submodule_search_locations = [str(Path(facexlib.origin).parent / "parsing")]
    sys.modules.setdefault(package.name, module_from_spec(package))
    return import_module(f"{package.name}.bisenet").BiSeNet(num_class=CLASSES)


def download_weights(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                torch.hub.download_url_to_file(WEIGHTS_URL, str(path))
    except OSError as error:
        remedy = f"Fetch {WEIGHTS_URL} yourself, and give it as --skin.weights"
        raise InputError(path, f"could not be downloaded ({error})", remedy) from error


class Ellipse(NamedTuple):
    """In face boxes from the box's centre, and mirrored left to right."""

    x: float
    y: float
    half_width: float
    half_height: float

    def radius(self, box: Box, shape: tuple[int, ...]) -> np.ndarray:
        """At each pixel: 0 in the middle, 1 on the edge."""
        rows, columns = np.indices(shape[:2]) + 0.5
        x, y = np.abs((columns - box.left) / box.width - 0.5), (rows - box.top) / box.height - 0.5
        return np.hypot((x - self.x) / self.half_width, (y - self.y) / self.half_height)


OUTLINE = Ellipse(0.0, -0.02, 0.47, 0.64)
CHEEKS_AND_NOSE = Ellipse(0.0, 0.07, 0.27, 0.14)
STRICTNESS = {  # Where a smaller change of colour is enough to rule out skin.
    Ellipse(0.19, -0.19, 0.14, 0.08): 1.8,  # Eyes and brows.
    Ellipse(0.0, 0.31, 0.15, 0.09): 3.6,  # Lips.
}
TOLERANCE = 4.0  # Deviations from the skin's colour, falling to 0 at the outline.
RIM = 0.125  # The share of the outline's radius over which it falls.
LEAST_SPREAD = (0.04, 0.04, 0.45)  # Shading changes brightness far more than hue.
SMALLEST_FACE = 0.25  # Of the picture.


def colour_mask(picture: np.ndarray) -> np.ndarray:
    """From [S, S, 3] bytes to [S, S], positive on facial skin.

    A face's usual shape, corrected by this face's own colour, so that it serves every skin tone and
    light. The constants were fitted on the tuning half of benchmarks/skin_masks.py.
    """
    box = _face_box(picture)

    def radius(ellipse: Ellipse) -> np.ndarray:
        return ellipse.radius(box, picture.shape)

    distance = colour_distance(picture, examples=radius(CHEEKS_AND_NOSE) < 1)
    strictness = 1 + sum(k * np.exp(-(radius(part) ** 2)) for part, k in STRICTNESS.items())
    tolerance = TOLERANCE * np.minimum(1, (1 - radius(OUTLINE)) / RIM)
    return gaussian_filter(tolerance - strictness * distance, 0.006 * box.width)


def _face_box(picture: np.ndarray) -> Box:
    """The detected face, or else the place that a crop gives it."""
    side = round(len(picture) / GROWTH)
    margin = (len(picture) - side) // 2
    return (*find_faces(picture, SMALLEST_FACE), Box(margin, margin, side, side))[0]


def colour_distance(picture: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """In robust deviations of log colour ratios and log brightness."""
    red, green, blue = np.log(picture + 10.0).transpose(2, 0, 1)  # 10 tames noise in the dark.
    colours = np.dstack([red - green, blue - green, green])
    colours -= np.median(colours[examples], axis=0)
    spread = 1.48 * np.median(np.abs(colours[examples]), axis=0) + LEAST_SPREAD
    return np.minimum(np.linalg.norm(colours / spread, axis=2), 2.5 * TOLERANCE)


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
