"""Published RhythmFormer state dicts, under our names."""

import re
from collections.abc import Mapping

from torch import Tensor

from attriscope.errors import InputError
from attriscope.lightning_modules.video.rhythmformer import RhythmFormer
from attriscope.settings.training import REGION_SIDE, STEM_STRIDE, ModelSettings

HEAD_WIDTH = 16
REGIONS_A_SIDE = 4
RENAMES = {
    r"^module\.": "",
    r"^Fusion_Stem\.stem11": "stem.frames",
    r"^Fusion_Stem\.stem12": "stem.differences",
    r"^Fusion_Stem\.stem21": "stem.fused_path",
    r"^Fusion_Stem\.stem22": "stem.difference_path",
    r"^patch_embedding": "stem.patches",
    r"^ConvBlockLast": "head",
    r"^stages": "levels",
    r"downsample_layers": "down",
    r"upsample_layers": "up",
    r"norm1": "attention_norm",
    r"norm2": "mlp_norm",
    r"attn\.proj_q\.0\.conv": "attention.query.0",
    r"attn\.proj_q": "attention.query",
    r"attn\.proj_k\.0\.conv": "attention.key.0",
    r"attn\.proj_k": "attention.key",
    r"attn\.proj_v\.0": "attention.value",
    r"attn\.lepe": "attention.local_context",
    r"attn\.output_linear": "attention.output",
}
NEVER_USED = "qkv_linear"


def _our_name(name: str) -> str:
    for pattern, replacement in RENAMES.items():
        name = re.sub(pattern, replacement, name)
    return name


def import_published(state: Mapping[str, Tensor]) -> tuple[ModelSettings, dict[str, Tensor]]:
    """The size and our state dict. Raises KeyError or ValueError for another architecture."""
    renamed = {_our_name(name): value for name, value in state.items() if NEVER_USED not in name}
    patches = renamed["stem.patches.weight"]
    width = len(patches)
    size = ModelSettings(width, heads=max(1, width // HEAD_WIDTH), patch=patches.shape[-1])
    ours = RhythmFormer(size).state_dict()
    if different := sorted(renamed.keys() ^ ours.keys()):
        raise KeyError(different[0])
    for name, value in renamed.items():
        # Our linear and 2-D layers hold the same numbers without the axes of length 1.
        if value.squeeze().shape != ours[name].squeeze().shape:
            raise ValueError(f"{name} has the shape {tuple(value.shape)}")
    return size, {name: value.reshape(ours[name].shape) for name, value in renamed.items()}


def check_published_size(model: ModelSettings, size: int) -> None:
    """Their regions are a quarter of the grid's side, and ours a fixed number of tokens."""
    token = STEM_STRIDE * model.patch
    if size // token // REGIONS_A_SIDE != REGION_SIDE:
        raise InputError(
            "--video.size",
            f"at {size} pixels our attention's regions differ from the published network's",
            f"Give {token * REGIONS_A_SIDE * REGION_SIDE}, or run theirs with --toolbox.path",
        )
