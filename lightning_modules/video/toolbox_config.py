"""What rPPG-Toolbox's YAML files say of a model and its clips. Nothing here imports torch."""

from pathlib import Path
from typing import Any

from attriscope.errors import InputError
from attriscope.lightning_modules.video.provenance import (
    FRAME_RATES,
    USUAL_FPS,
    named_set,
    training_set,
)
from attriscope.settings.recipes import read_yaml
from attriscope.settings.video_models import ToolboxSettings

REMEDY = "Give the model's file from the checkout's configs/infer_configs, or one like it"
REQUIRED = object()


class ToolboxConfig:
    """Values by their dotted names. A default given here is the one in their `config.py`."""

    def __init__(self, settings: ToolboxSettings) -> None:
        if not (settings.path and settings.config):
            missing = "--toolbox.config THEIR.yaml" if settings.path else "--toolbox.path CHECKOUT"
            raise InputError("--toolbox", "it needs a checkout and a YAML file", f"Add {missing}")
        self.checkout = Path(settings.path).expanduser().resolve()
        if not (self.checkout / "neural_methods" / "model").is_dir():
            cause = "it has no folder neural_methods/model"
            raise InputError(settings.path, cause, "Give the top folder of rPPG-Toolbox")
        given = Path(settings.config).expanduser()
        within = self.checkout / given
        self.path = within if within.is_file() and not given.is_file() else given
        self.values = _read(self.path, [])
        has_test = any(name.startswith("TEST.DATA.PREPROCESS.") for name in self.values)
        self.part = "TEST" if has_test else "TRAIN"

    def get(self, name: str, default: Any = REQUIRED) -> Any:
        value = self.values.get(name, default)
        if value is REQUIRED or value is None:
            raise InputError(self.path, f"it has no {name}", REMEDY)
        kind = int | float if type(default) is float else type(default)
        if default is not REQUIRED and not isinstance(value, kind):
            raise InputError(
                self.path, f"its {name} cannot be {value!r}", f"Give one like {default}"
            )
        return value

    def preprocessing(self, name: str, default: Any = REQUIRED) -> Any:
        return self.get(f"{self.part}.DATA.PREPROCESS.{name}", default)

    def training_set(self, weights: Path) -> str:
        """By the weights themselves, or else by what this file trains on or loads."""
        loaded = Path(str(self.values.get("INFERENCE.MODEL_PATH"))).name
        return training_set(weights) or self._own_training_set() or named_set(loaded)

    def _own_training_set(self) -> str:
        return named_set(str(self.values.get("TRAIN.DATA.DATASET")))

    def training_fps(self, weights: Path) -> float:
        """TEST's FS is that of the test data, which the model may never have seen."""
        data_set = self.training_set(weights)
        if self.values.get("TRAIN.DATA.FS") and self._own_training_set() in ("", data_set):
            return float(self.get("TRAIN.DATA.FS", USUAL_FPS))
        if data_set:
            return FRAME_RATES.get(data_set, USUAL_FPS)
        if (tested := self.get("TEST.DATA.FS", USUAL_FPS)) not in (0, USUAL_FPS):
            cause = f"its test data is at {tested:g} fps, and nothing tells the rate of training"
            raise InputError(self.path, cause, "Give the rate it was trained at as --video.fps")
        return USUAL_FPS

    def video(self, weights: Path, given_fps: float | None = None) -> dict[str, Any]:
        """The `video` settings that make the model's clips."""
        height, width = (self.preprocessing(f"RESIZE.{side}", 128) for side in "HW")
        if height != width:
            cause = f"its frames of {height} x {width} are not square, as our crops are"
            raise InputError(self.path, cause, "Wrap the network in an attriscope.PulseModel")
        is_large = self.preprocessing("CROP_FACE.USE_LARGE_FACE_BOX", True)
        return {
            "size": height,
            "frames": self.preprocessing("CHUNK_LENGTH", 180),
            "fps": given_fps or self.training_fps(weights),
            "crop": self.preprocessing("CROP_FACE.DO_CROP_FACE", True),
            "box_scale": self.preprocessing("CROP_FACE.LARGE_BOX_COEF", 1.5) if is_large else 1.0,
            "normalise": "none",
        }


def _read(path: Path, within: list[Path]) -> dict[str, Any]:
    """With the files that it names as its BASE beneath it."""
    if path.resolve() in within:
        raise InputError(path, "it is its own BASE", "Remove that entry")
    content = read_yaml(path, REMEDY)
    bases = content.get("BASE") or []
    values: dict[str, Any] = {}
    for base in filter(None, bases if isinstance(bases, list) else [bases]):
        values |= _read(path.parent / str(base), [*within, path.resolve()])
    return values | _dotted(content)


def _dotted(section: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, value in section.items():
        is_section = isinstance(value, dict)
        values |= _dotted(value, f"{prefix}{name}.") if is_section else {f"{prefix}{name}": value}
    return values
