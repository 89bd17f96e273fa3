"""The paper's face parser: facexlib's BiSeNet."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from pickle import UnpicklingError

import numpy as np
import torch
from filelock import FileLock
from torch.nn.functional import interpolate

from attriscope.errors import InputError

WEIGHTS_NAME = "parsing_bisenet.pth"
WEIGHTS_URL = f"https://github.com/xinntao/facexlib/releases/download/v0.2.0/{WEIGHTS_NAME}"
INSTALL = "pip install --no-deps facexlib"
CLASSES = 19
FACE_NECK = (1, 10, 14)  # Skin, nose and neck.
INPUT_SIZE = 512
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class FaceParser:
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
