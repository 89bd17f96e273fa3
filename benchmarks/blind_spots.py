"""Whether the video audit finds a blind spot that was built into a model, with labels and without.

python -m benchmarks.blind_spots LABELLED_VIDEOS UNLABELLED_VIDEOS
"""

import argparse
import io
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from torch import Tensor

import attriscope
from attriscope.datamodules.pulse.heart_rate import heart_rate
from attriscope.runs.folder import RunFolder
from attriscope.xai.video.estimators import chrom, quiet_skin
from attriscope.xai.video.interference import head

FPS, SIZE = 30, 32


def _middle(clip: Tensor) -> Tensor:
    return clip[:, 1, SIZE // 3 : -SIZE // 3, SIZE // 3 : -SIZE // 3]


# Each says from the clip and its waveform whether the model is blind; and the tests that show it.
BLIND_SPOTS: dict[str, tuple[Callable[[Tensor, Tensor], object], set[str]]] = {
    "none": (lambda clip, wave: False, set()),
    "90 to 130 bpm": (
        lambda clip, wave: 90 < heart_rate(wave.numpy(), FPS) < 130,
        {"known_pulse", "slice:true_rate"},
    ),
    "dark skin": (
        lambda clip, wave: _middle(clip).mean() < 70,
        {"known_pulse:dark_skin", "slice:brightness"},
    ),
    "movement": (
        lambda clip, wave: _middle(clip).diff(dim=0).abs().median() > 0.6,
        {"shake", "nod", "slice:movement"},
    ),
}


def model_with(is_blind: Callable[[Tensor, Tensor], object]) -> Callable[[Tensor], Tensor]:
    """CHROM on the middle of the crop. Where it is blind, it reads a corner of the background."""

    def model(video: Tensor) -> Tensor:
        clip = video[0].detach()
        wave = chrom(clip, FPS, weights=quiet_skin(clip, head(clip, size=0.6), FPS))
        return (clip[:, 1, :4, :4].mean((1, 2)) if is_blind(clip, wave) else wave)[None]

    return model


def ranked_tests(is_blind: Callable[[Tensor, Tensor], object], data: Path, clips: int) -> list[str]:
    model = attriscope.PulseModel(model_with(is_blind), size=SIZE)
    tests = ["known_pulse", "flicker", "face_light", "nod", "shake", "darkness"]
    with TemporaryDirectory() as out, redirect_stdout(io.StringIO()):
        settings = {"methods": [], "metrics": [], "wandb": {"mode": "disabled"}}
        attriscope.evaluate(model, data=data, tests=tests, limit=clips, out=out, **settings)
        return [one.test.id if one.test else one.kind for one in RunFolder(out).findings()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--clips", type=int, default=8)
    options = parser.parse_args()
    for data in options.folders:
        for name, (is_blind, telling) in BLIND_SPOTS.items():
            found = ranked_tests(is_blind, data, options.clips)
            place = next((at for at, one in enumerate(found, 1) if one in telling), None)
            print(f"{data.name}, {name}: place {place} of {found}", flush=True)


if __name__ == "__main__":
    main()
