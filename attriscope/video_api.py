"""Explaining one clip from Python."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from attriscope.analysis.video.clips import is_barred
from attriscope.callbacks.clips import ExplainClips
from attriscope.callbacks.video_audit import VideoTests, note_results, video_runner
from attriscope.datamodules.video.clips import Clip
from attriscope.datamodules.video.prepare import open_clips
from attriscope.datamodules.video.skin import SkinMasker
from attriscope.errors import InputError
from attriscope.lightning_modules.video.freezing import device_of, frozen
from attriscope.lightning_modules.video.loading import load_pulse_model
from attriscope.lightning_modules.video.own_clips import (
    as_label,
    check_frames,
    is_picture,
    own_clip,
)
from attriscope.lightning_modules.video.wrapping import caveats, plan_for, wrap
from attriscope.report.notebook import video_frame, video_html
from attriscope.resolve import checkpoint_file, resolve
from attriscope.runs.samples import SampleStore
from attriscope.settings import Objects, Settings
from attriscope.settings.parser import build_settings
from attriscope.settings.video_models import PulseModel
from attriscope.xai.audit.video.running import run_tests
from attriscope.xai.catalogue import Choice
from attriscope.xai.samples import ClipSample
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.models import PulseNetwork

if TYPE_CHECKING:
    import pandas as pd

SECTIONS = ("video", "explain", "toolbox")


@dataclass(frozen=True)
class VideoExplanation:
    map: np.ndarray  # [rows, columns], summing to 1.
    in_time: np.ndarray | None  # [bins, rows, columns], where the method says when.
    scores: dict[str, float | None]  # By metric.
    notes: dict[str, str]  # By metric: why it has no value, or what to know about it.
    face: np.ndarray | None = field(default=None, repr=False)  # [S, S, 3] bytes, to draw it over.

    def _repr_html_(self) -> str:
        return video_html({"": self})

    def to_dataframe(self) -> "pd.DataFrame":
        return video_frame({"": self})


class VideoExplanations(dict[str, VideoExplanation]):
    """By method."""

    waveform: np.ndarray  # [T]
    readings: dict[str, float | None]  # Of the model, such as `model/hr_pred` and `cue/colour`.
    notes: list[str]  # Why the rate is in doubt, and what was left out.

    def _repr_html_(self) -> str:
        return video_html(self, self.notes)

    def to_dataframe(self) -> "pd.DataFrame":
        """A row a method, and a column a metric."""
        return video_frame(self)


def explain_video(
    model: PulseModel | nn.Module | str | PathLike[str],
    clip: Tensor | np.ndarray | str | PathLike[str],
    *,
    methods: Sequence[Choice] | None = None,
    metrics: Sequence[Choice] = ("saco",),
    label: Tensor | np.ndarray | None = None,
    skin: Tensor | np.ndarray | None = None,
    planted_area: Tensor | np.ndarray | None = None,
    planted_time: Tensor | np.ndarray | None = None,
    seed: int = 0,
    position: int = 0,
    **sections: dict[str, Any],
) -> VideoExplanations:
    """Explain one clip and score the explanations, by method, with the controls beside them.

    Args:
        model: A `PulseModel`, whatever `--ckpt` takes, or any module from `[B, T, 3, H, W]` to
            waveforms `[B, T]`.
        clip: A video's path, or `[T, 3, H, W]` in 0..255. For a plain module, and if you like for
            a checkpoint, normalised as the model expects. That skips the demo's steadying, which
            `notes` then says.
        methods: As for `--methods`. By default, the default ones that the model allows.
        metrics: As for `--metrics`.
        label: The true pulse `[T]`, which Beyond Intuition takes as its target.
        skin: A boolean mask `[H, W]`, for `skin_coverage`. For a path, it is found.
        planted_area: Where the pulse is known to be, `[H, W]` in 0..1, for the `planted` metrics.
        planted_time: When it is, `[T]` in 0..1.
        seed: The seed of the methods' random choices.
        position: Which of a video's clips to take, counted from 0.
        sections: `video`, `explain` and `toolbox`, as for `evaluate`.
    """
    if unknown := sections.keys() - set(SECTIONS):
        raise TypeError(f"explain_video() got an unexpected keyword argument {min(unknown)!r}")
    is_path = isinstance(clip, str | PathLike)
    network, settings = _open(model, sections, is_path)
    with frozen(network.network):
        if isinstance(clip, str | PathLike):
            source = _read_clip(Path(clip).expanduser(), position, settings, network)
        else:
            source = _given_clip(clip, network)
        frames = source.video
        network.check(frames)
        pictures = bool(source.picture.numel())
        plan = plan_for(network, methods, metrics, pictures)
        finds_skin = is_path and skin is None and plan.has("skin_coverage")
        masker = SkinMasker(settings.skin) if finds_skin else None
        explainer = ExplainClips(
            SampleStore(Path()), plan, settings.video, settings.explain, masker, seed
        )
        explainer.model = network
        if label is not None:
            source = source._replace(label=as_label(torch.as_tensor(label), frames))
        sample, case, arrays = explainer.prepare(source)
        if case is None:
            raise InputError(str(clip), sample.skipped, "Give another position")
        assert isinstance(case, ClipCase)
        known = {
            "skin": (skin, frames.shape[2:]),
            "planted_area": (planted_area, frames.shape[2:]),
            "planted_time": (planted_time, frames.shape[:1]),
        }
        for name, (values, shape) in known.items():
            if values is not None:
                setattr(case, name, _known(name, values, shape))
        case.seed = seed
        is_shown = not isinstance(clip, str | PathLike) or not is_barred(Path(clip).absolute())
        face = arrays["face"] if is_shown else None
        maps = plan.run(case, sample)
        if tests := VideoTests.of(plan).tests:
            known_waveform, device = {source.id: case.waveform}, source.video.device
            runner = video_runner(network, [source], settings.video, None, known_waveform, device)
            runner.seed = seed
            run_tests(runner, tests)
            (sample,) = note_results(runner, [sample])
        found = _by_method(sample, maps, face)
    failures = [f"{name}: {why}." for name, why in sample.failures.items()]
    doubts = sample.doubt_notes.values()
    found.waveform = arrays["waveform"]
    found.notes = [*caveats(network, pictures), *doubts, *failures]
    return found


def _open(model: Any, sections: dict[str, Any], is_path: bool) -> tuple[PulseNetwork, Settings]:
    if isinstance(model, str | PathLike):
        settings = resolve("evaluate", {"task": "video", "ckpt": fspath(model), **sections})
    elif isinstance(model, PulseModel):
        settings = resolve("evaluate", {"ckpt": model.name, **sections}, Objects(model))
    elif is_path:
        cause = "it does not say what size of clip it takes from a video"
        raise InputError(type(model).__name__, cause, "Give attriscope.PulseModel(model, size=...)")
    else:
        return wrap(model), build_settings(sections, "explain_video")
    network = load_pulse_model(settings, checkpoint_file(settings.ckpt or "")).network
    network.normalise = settings.video.normalise
    return network, settings


def _read_clip(path: Path, position: int, settings: Settings, network: PulseNetwork) -> Clip:
    if not path.exists():
        raise InputError(path, "there is no such file or folder", "Check the path")
    clips = open_clips(path, settings.video)
    if len(clips.recordings) > 1:
        cause = f"it holds {len(clips.recordings)} recordings"
        raise InputError(path, cause, "Give one of them, or give all to attriscope.evaluate")
    if not 0 <= position < len(clips):
        raise InputError("position", f"the video has {len(clips)} clips", "Count them from 0")
    clip, device = clips[position], device_of(network.network)
    moved = {name: getattr(clip, name).to(device) for name in ("video", "picture", "label")}
    return clip._replace(**moved)


def _given_clip(clip: Tensor | np.ndarray, network: PulseNetwork) -> Clip:
    frames = torch.as_tensor(clip).to(device_of(network.network), torch.float32, copy=True)
    check_frames(frames)
    return own_clip(frames.detach(), network, is_picture(frames))


def _known(name: str, values: Tensor | np.ndarray, shape: torch.Size) -> Tensor:
    known = torch.as_tensor(values).float().cpu()
    if known.shape != shape or not ((known >= 0) & (known <= 1)).all():
        raise InputError(name, "it does not fit the clip", f"Give {tuple(shape)} values in 0..1")
    return known


def _by_method(
    sample: ClipSample, arrays: dict[str, np.ndarray], face: np.ndarray | None
) -> VideoExplanations:
    found, maps = VideoExplanations(), sample.maps
    for method, name in maps.items():
        records = [one for one in sample.records if one.method == method]
        found[method] = VideoExplanation(
            map=arrays[name] if arrays[name].ndim == 2 else arrays[name].mean(0),
            in_time=arrays.get(f"{name}_time"),
            scores={one.metric: one.value for one in records},
            notes={one.metric: one.note for one in records if one.note},
            face=face,
        )
    others = [one for one in sample.records if one.method not in maps]
    found.readings = {f"{one.method}/{one.metric}": one.value for one in others}
    return found
