"""Exact flow for all 4,096 pairs, on a trained model's attention, against NetworkX."""

from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
import torch

from attriscope.datamodules.render.clips import rendered_clips
from attriscope.datamodules.video.clips import ClipSet
from attriscope.datamodules.video.prepare import open_clips
from attriscope.lightning_modules.video.loading import load_video_module
from attriscope.lightning_modules.video.wrapping import wrap
from attriscope.settings.rendering import RenderSettings
from attriscope.settings.video_data import VideoSettings
from attriscope.settings.video_models import DEMOS
from attriscope.xai.max_flow import all_pairs_max_flow, reference_max_flow, terminal_cuts
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.methods.attention import capacities

SAMPLED_PAIRS = 40


def measure(video: Path | None, repeats: int) -> dict[str, float]:
    """The demo model on the first clip of `video`, or of the rendered data."""
    settings = VideoSettings()
    clips: ClipSet
    if video:
        clips = open_clips(video, settings)
    else:
        clips = rendered_clips(RenderSettings(), settings, "test", 0, None)
    model = wrap(load_video_module(DEMOS["demo"])[0])
    graph = capacities(ClipCase(model, clips[0].video).matrices("refined", 1))

    times = []
    for _ in range(1 + 3 * repeats):
        start = perf_counter()
        flows = all_pairs_max_flow(graph, torch.get_num_threads())
        times.append(perf_counter() - start)
    ours = median(times[1:])

    pairs = np.random.default_rng(0).integers(len(flows), size=(SAMPLED_PAIRS, 2))
    start = perf_counter()
    expected = reference_max_flow(graph, pairs)
    theirs = (perf_counter() - start) * flows.size / SAMPLED_PAIRS
    return {
        "ours_seconds": ours,
        "networkx_seconds": theirs,
        "speedup": theirs / ours,
        "largest_difference": float(np.abs(flows[*pairs.T] - expected).max()),
        "trivial_cut_share": float((terminal_cuts(graph) - flows < 1e-6).mean()),
    }
