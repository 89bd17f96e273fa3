"""Pulse models that are not one of our checkpoints."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, Literal

from attriscope.errors import InputError
from attriscope.settings.video_data import VideoSettings

DEMOS = {
    name: Path(__file__).parents[1] / "demo" / f"{name}.ckpt" for name in ("demo", "demo_rivals")
}
ESTIMATORS = ("green", "chrom", "pos")
PREPROCESSING = ("raw", "unit", "clip", "standardized", "diff_normalized")
Step = str | Callable[[Any], Any]


@dataclass
class ToolboxSettings:
    """A model of rPPG-Toolbox, whose weights --ckpt names."""

    path: str | None = None
    """Your checkout of rPPG-Toolbox, from which the network is imported."""
    config: str | None = None
    """Their YAML file for that model."""


@dataclass(repr=False)
class PulseModel:
    """A pulse model of your own, with what it needs of the video.

    Args:
        network: A torch module or a function, from one batch of clips to waveforms `[B, T]`.
            Of a tuple, the first is the waveform.
        size: The side of its face crops, in pixels.
        frames: Frames in a clip.
        fps: The frame rate that it expects. Videos are resampled to it.
        layout: The order of its input's axes, such as `BCTHW`. Without `B`, it takes one clip.
        preprocess: What it is given. `raw` is RGB in 0..255, and `unit` in 0..1. `clip` z-scores
            each channel of a clip. `standardized` and `diff_normalized` are rPPG-Toolbox's. A
            function gets raw `[B, T, 3, H, W]`, before the layout. A list is joined by channel,
            but `attriscope.steady` in it goes in front of the rest.
        output: `derivative` is integrated and detrended to give the pulse.
        box_scale: The crop's side, in sides of the detected face.
        tokens: A transformer's grid of tokens, as (frames, rows, columns).
        attention: The modules that output its attention `[..., tokens, tokens]`, alone or in a
            tuple; or their names, where `*` matches anything. By default, where `tokens` is given,
            every `nn.MultiheadAttention`.
        name: What reports call it. By default, the name of its class or function.
    """

    attriscope_task = "video"

    network: Callable[..., Any]
    size: int = 72
    frames: int = 160
    fps: float = 30.0
    _: KW_ONLY
    layout: str = "BTCHW"
    preprocess: Step | Sequence[Step] = "raw"
    output: Literal["pulse", "derivative"] = "pulse"
    box_scale: float = 1.5
    tokens: Sequence[int] | None = None
    attention: Any = None
    name: str = ""

    def __post_init__(self) -> None:
        if not callable(self.network) or isinstance(self.network, type):
            what = getattr(self.network, "__name__", type(self.network).__name__)
            raise _refusal("network", what, "an instance of a torch module, or a function")
        self.name = self.name or getattr(self.network, "__name__", type(self.network).__name__)
        self.layout = str(self.layout).upper().replace("N", "B").replace("D", "T")
        if sorted(self.layout) not in (sorted("BTCHW"), sorted("TCHW")):
            raise _refusal("layout", self.layout, "an order of B, T, C, H and W, such as BCTHW")
        if self.output not in ("pulse", "derivative"):
            raise _refusal("output", self.output, "pulse or derivative")
        for name in ("size", "frames"):
            if not hasattr(getattr(self, name), "__index__"):
                raise _refusal(name, getattr(self, name), "one whole number")
        if not self.steps():
            raise _refusal("preprocess", self.preprocess, "at least one step")
        grid = self.tokens
        is_square = isinstance(grid, Sequence) and len(grid) == 3 and grid[1] == grid[2] > 1
        if (grid is not None or self.attention is not None) and not is_square:
            raise _refusal("tokens", grid, "(frames, rows, columns), with as many rows as columns")
        try:
            VideoSettings(**self.video())
        except InputError as error:
            source = error.source.replace("--video.", "PulseModel's ")
            raise InputError(source, error.cause, error.remedy) from None

    def __repr__(self) -> str:
        return f"PulseModel({self.name}, size={self.size}, frames={self.frames}, fps={self.fps})"

    def steps(self) -> list[Step]:
        """The preprocessing, with each name in our spelling."""
        given = self.preprocess if isinstance(self.preprocess, list | tuple) else [self.preprocess]
        return [one if callable(one) else _our_name(one) for one in given]

    def video(self) -> dict[str, Any]:
        """The `video` settings that make its clips."""
        shape = {"size": int(self.size), "frames": int(self.frames), "fps": float(self.fps)}
        return {**shape, "box_scale": float(self.box_scale), "normalise": "none"}


def _our_name(step: object) -> str:
    spelling = str(step).lower().replace("_", "").replace("ised", "ized")
    for name in PREPROCESSING:
        if spelling == name.replace("_", ""):
            return name
    raise _refusal("preprocess", step, f"{', '.join(PREPROCESSING)} or a function")


def _refusal(argument: str, value: object, wanted: str) -> InputError:
    return InputError(f"PulseModel's {argument}", f"{value!r} cannot be used", f"Give {wanted}")
