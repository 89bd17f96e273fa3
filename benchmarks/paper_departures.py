"""Whether our departures from the video paper cause our different effect of top-k on coverage.

python -m benchmarks.paper_departures --ckpt RUN/checkpoints/last.ckpt

It takes the flags of `evaluate.py`. Each row undoes one departure, and gives the medians of skin
coverage before top-k, after it, and of their difference, with and without the neck in the mask.
"""

import sys
from collections.abc import Iterator
from math import isqrt

import pandas as pd
import torch
from torch import Tensor
from tqdm import tqdm

from attriscope.datamodules.video.regions import face_regions
from attriscope.datamodules.video.skin import SkinMasker
from attriscope.lightning_modules.video.loading import load_pulse_model
from attriscope.resolve import checkpoint_file, resolve
from attriscope.runs.folder import Manifest
from attriscope.settings import Settings
from attriscope.settings.parser import parse_flags
from attriscope.tasks.video_data import chosen_clips, evaluation_clips
from attriscope.xai.attention import rollout, with_residual
from attriscope.xai.max_flow import all_pairs_max_flow
from attriscope.xai.video.case import FRAMES_A_BIN
from attriscope.xai.video.metrics.truth import coverage
from attriscope.xai.video.models import AttentionNetwork
from attriscope.xai.video.routed import RoutedLayer

ROOT_OF_WIDTH = 8  # At the paper's size. The layers' logits are the scores over it.
UNNORMALISED, MEAN, NO_RESIDUAL, BY_LEVEL = DEPARTURES = (
    "pre scores not normalised",
    "time pooled by a mean",
    "flow without the residual",
    "each level by itself",
)
TOP_K_ALONE = "top-k alone, on the pre scores' grid"
VARIANTS = {"ours": (), **{one: (one,) for one in (*DEPARTURES, TOP_K_ALONE)}, "all": DEPARTURES}


def pooled(layer: RoutedLayer, stage: str, bins: int, undone: tuple[str, ...]) -> Tensor:
    assert layer.logits is not None
    frames = layer.grid[0] // layer.region[0]
    if stage == "pre" and UNNORMALISED in undone:
        shape = bins, frames // bins, len(layer.logits) // frames
        scores = layer.logits * ROOT_OF_WIDTH
        return scores.view(*shape, *shape).mean((1, 4)).flatten(2).flatten(0, 1)
    if stage == "refined" and TOP_K_ALONE in undone:
        kept = layer.logits.gather(-1, layer.routing)
        logits = torch.full_like(layer.logits, -torch.inf).scatter(-1, layer.routing, kept)
        return layer._replace(logits=logits).pre(bins)
    matrix = getattr(layer, stage)(bins)
    keys_in_a_bin = (frames if stage == "pre" else layer.grid[0]) // bins
    return matrix / keys_in_a_bin if MEAN in undone else matrix


def flows(matrices: list[Tensor], residual: bool) -> Tensor:
    """A negative score can carry nothing."""
    edges = [(with_residual(one) if residual else one).relu().T for one in matrices]
    return torch.from_numpy(all_pairs_max_flow(torch.stack(edges).numpy())).T.float()


def maps(
    layers: list[RoutedLayer], stage: str, bins: int, undone: tuple[str, ...]
) -> Iterator[tuple[str, Tensor]]:
    """A method has several where its coverage is their mean."""

    def received(matrix: Tensor, bins: int) -> Tensor:
        return matrix.sum(0).view(bins, -1, isqrt(len(matrix) // bins)).sum(0)

    in_time = [pooled(one, stage, bins, undone) for one in layers]
    spatial = [pooled(one, stage, 1, undone) for one in layers]
    levels = [slice(first, first + 2) for first in range(0, len(layers), 2)]
    for level in levels:
        yield "raw", received(torch.stack(in_time[level]).mean(0), bins)
    for span in levels if BY_LEVEL in undone else [slice(None)]:
        yield "rollout", received(rollout(in_time[span]), bins)
        yield "flow", received(flows(spatial[span], NO_RESIDUAL not in undone), 1)


def measure(settings: Settings) -> pd.DataFrame:
    """One row a clip, variant, mask and method."""
    model = load_pulse_model(settings, checkpoint_file(str(settings.ckpt)))
    assert isinstance(model.network, AttentionNetwork)
    clips = evaluation_clips(settings, model.trained_on, Manifest("video", "evaluate"))
    video, masker, rows = settings.video, SkinMasker(settings.skin), []
    for index in tqdm(chosen_clips(clips, settings)):
        clip = clips[index]
        layers = model.network.attention(clip.video)
        face = torch.from_numpy(masker(clip.face, video.size))
        neck = face_regions(clip.face.numpy(), (video.size, video.size), video.box_scale).masks[
            "neck"
        ]
        masks = {"face": face, "and neck": face | torch.from_numpy(neck)}
        for variant, undone in VARIANTS.items():
            for stage in ("pre", "refined"):
                for method, one in maps(layers, stage, video.frames // FRAMES_A_BIN, undone):
                    for mask, skin in masks.items():
                        rows.append((variant, mask, method, clip.id, stage, coverage(one, skin)))
    names = ["variant", "mask", "method", "clip"]
    table = pd.DataFrame(rows, columns=[*names, "stage", "coverage"])
    table = table.pivot_table("coverage", names, "stage", sort=False)
    return table.assign(change=table["refined"] - table["pre"])


def main() -> None:
    table = measure(resolve("evaluate", parse_flags("evaluate", sys.argv[1:])))
    medians = table.groupby(level=["variant", "mask", "method"], sort=False).median()
    print(medians.unstack("method", sort=False).to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
