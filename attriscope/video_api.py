"""Explaining one clip from Python."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from attriscope.callbacks.pulse_explainer import as_label, check_clips, evaluating, waveforms_of
from attriscope.errors import InputError
from attriscope.lightning_modules.video.loading import load_video_module
from attriscope.lightning_modules.video.module import RhythmFormerModule
from attriscope.lightning_modules.video.wrapping import case_for, wrap
from attriscope.resolve import checkpoint_file
from attriscope.runs.samples import Sample
from attriscope.settings.video_data import VideoSettings
from attriscope.settings.video_explaining import ExplainSettings
from attriscope.xai.catalogue import Choice
from attriscope.xai.plan import Plan
from attriscope.xai.video.catalogue import VIDEO


@dataclass(frozen=True)
class VideoExplanation:
    map: np.ndarray  # [rows, columns], summing to 1.
    in_time: np.ndarray | None  # [bins, rows, columns], where the method says when.
    scores: dict[str, float | None]  # By metric.
    notes: dict[str, str]  # By metric: why it has no value, or what to know about it.


def explain_video(
    model: nn.Module | str | PathLike[str],
    clip: Tensor | np.ndarray,
    *,
    methods: Sequence[Choice] | None = None,
    metrics: Sequence[Choice] = ("saco",),
    label: Tensor | np.ndarray | None = None,
    skin: Tensor | np.ndarray | None = None,
    planted_area: Tensor | np.ndarray | None = None,
    planted_time: Tensor | np.ndarray | None = None,
    seed: int = 0,
) -> dict[str, VideoExplanation]:
    """Explain one clip and score the explanations, by method, with the controls beside them.

    Args:
        model: Any module from `[B, T, 3, H, W]` to waveforms `[B, T]`; or a checkpoint or `demo`.
        clip: `[T, 3, H, W]`, normalised as the model expects.
        methods: As for `--methods`. By default, the default ones that the model allows.
        metrics: As for `--metrics`.
        label: The true pulse `[T]`, which Beyond Intuition takes as its target.
        skin: A boolean mask `[H, W]`, for `skin_coverage`.
        planted_area: Where the pulse is known to be, `[H, W]` in 0..1, for the `planted` metrics.
        planted_time: When it is, `[T]` in 0..1.
        seed: The seed of the methods' random choices.
    """
    if not isinstance(model, nn.Module):
        model, _ = load_video_module(checkpoint_file(fspath(model)) or Path(model))
    device = next((weight.device for weight in model.parameters()), None)
    sample, settings = Sample("clip", ""), ExplainSettings()
    with evaluating(model):
        frames = torch.as_tensor(clip).to(device, torch.float32, copy=True)
        check_clips(frames[None], model)
        video = VideoSettings(frames=len(frames))
        if isinstance(model, RhythmFormerModule):
            video.fps, video.band = model.fps, list(model.band)
        case = case_for(wrap(model), frames, video, settings)
        plan = Plan.of(VIDEO, methods, metrics, case.model.offers)
        case.waveform, case.seed = waveforms_of(case.model, frames[None])[0], seed
        case.label = None if label is None else as_label(torch.as_tensor(label), frames)
        case.skin = _known("skin", skin, frames.shape[2:])
        case.planted_area = _known("planted_area", planted_area, frames.shape[2:])
        case.planted_time = _known("planted_time", planted_time, frames.shape[:1])
        arrays = plan.carry_out(case, sample)
    return {
        method: VideoExplanation(
            map=arrays[name] if arrays[name].ndim == 2 else arrays[name].mean(0),
            in_time=arrays.get(f"{name}_time"),
            scores={r.metric: r.value for r in sample.records if r.method == method},
            notes={r.metric: r.note for r in sample.records if r.method == method and r.note},
        )
        for method, name in sample.details.get("maps", {}).items()
    }


def _known(name: str, values: Tensor | np.ndarray | None, shape: torch.Size) -> Tensor | None:
    if values is None:
        return None
    known = torch.as_tensor(values).float().cpu()
    if known.shape != shape or not ((known >= 0) & (known <= 1)).all():
        raise InputError(name, "it does not fit the clip", f"Give {tuple(shape)} values in 0..1")
    return known
