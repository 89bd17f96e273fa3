"""rPPG-Toolbox's networks (Liu et al. 2023), imported from the user's checkout.

Each is built and called as the Toolbox's trainer for it does when testing.
"""

import sys
from collections.abc import Callable
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from attriscope.errors import InputError
from attriscope.lightning_modules.checkpoints import load_plain
from attriscope.lightning_modules.video.adapter import AdaptedNetwork, Call
from attriscope.lightning_modules.video.freezing import CPU, fixed_rng
from attriscope.lightning_modules.video.toolbox_config import ToolboxConfig
from attriscope.settings.video_data import VideoSettings
from attriscope.settings.video_models import PulseModel

PACKAGE = "neural_methods"
DATA_TYPES = ("Raw", "Standardized", "DiffNormalized")
SHARPNESS = 2.0  # What PhysFormer's trainer divides the attention's logits by.
FACTORISATION = {
    "MD_FSAM": False,
    "MD_TYPE": "NMF",
    "MD_TRANSFORM": "T_KAB",
    "MD_R": 1,
    "MD_S": 1,
    "MD_STEPS": 4,
    "MD_INFERENCE": True,
    "MD_RESIDUAL": True,
}


class Built(NamedTuple):
    name: str
    network: nn.Module
    layout: str
    call: Call | None = None
    tokens: tuple[int, int, int] | None = None
    attention: str | None = None
    optional: tuple[str, ...] = ()  # Weights that only the file, or only the network, may have.


def _physnet(config: ToolboxConfig, video: VideoSettings) -> Built:
    make = _theirs(config, "PhysNet", "PhysNet_padding_Encoder_Decoder_MAX")
    return Built("PhysNet", make(frames=video.frames), "BCTHW")


def _factorizephys(config: ToolboxConfig, video: VideoSettings) -> Built:
    is_big = config.get("MODEL.FactorizePhys.TYPE", "Standard").lower() == "big"
    name = "FactorizePhysBig" if is_big else "FactorizePhys"
    options = {
        key: config.get(f"MODEL.FactorizePhys.{key}", default)
        for key, default in FACTORISATION.items()
    }
    network = _theirs(config, f"FactorizePhys.{name}", name)(
        frames=video.frames,
        md_config={**options, "FRAME_NUM": video.frames},
        in_channels=_colour_channels(config, "FactorizePhys"),
        device=CPU,
    )

    def call(network: nn.Module, clip: Tensor) -> Any:
        for module in network.modules():  # The factorisation makes its bases on this device.
            if "device" in vars(module):
                vars(module)["device"] = clip.device
        return network(_last_twice(clip, 2))

    # Their files for testing switch the factorisation off, and a GPU's training omits bias1.
    optional = ("rppg_head.bias1",) if options["MD_FSAM"] else ("rppg_head.bias1", "rppg_head.fsam")
    return Built(name, network, "BCTHW", call, optional=optional)


def _ibvpnet(config: ToolboxConfig, video: VideoSettings) -> Built:
    make = _theirs(config, "iBVPNet", "iBVPNet")
    network = make(frames=video.frames, in_channels=_colour_channels(config, "iBVPNet"))
    return Built("iBVPNet", network, "BCTHW", lambda network, clip: network(_last_twice(clip, 2)))


def _deepphys(config: ToolboxConfig, video: VideoSettings) -> Built:
    return Built("DeepPhys", _theirs(config, "DeepPhys", "DeepPhys")(img_size=video.size), "TCHW")


def _tscan(config: ToolboxConfig, video: VideoSettings) -> Built:
    make, depth = _theirs(config, "TS_CAN", "TSCAN"), _frame_depth(config, "TSCAN", video)
    return Built("TS-CAN", make(frame_depth=depth, img_size=video.size), "TCHW")


def _efficientphys(config: ToolboxConfig, video: VideoSettings) -> Built:
    make = _theirs(config, "EfficientPhys", "EfficientPhys")
    network = make(frame_depth=_frame_depth(config, "EFFICIENTPHYS", video), img_size=video.size)
    return Built("EfficientPhys", network, "TCHW", lambda net, clip: net(_last_twice(clip, 0)))


def _physformer(config: ToolboxConfig, video: VideoSettings) -> Built:
    sizes = {"DIM": 96, "FF_DIM": 144, "NUM_HEADS": 4, "NUM_LAYERS": 12, "THETA": 0.7}
    patch = config.get("MODEL.PHYSFORMER.PATCH_SIZE", 4)
    network = _theirs(config, "PhysFormer", "ViT_ST_ST_Compact3_TDC_gra_sharp")(
        image_size=(video.frames, video.size, video.size),
        patches=(patch,) * 3,
        **{key.lower(): config.get(f"MODEL.PHYSFORMER.{key}", one) for key, one in sizes.items()},
    )
    tokens = (video.frames // patch, 4, 4)  # Their attention allows no other grid.
    return Built(
        "PhysFormer", network, "BCTHW", lambda net, clip: net(clip, SHARPNESS), tokens, "*.attn"
    )


def _rhythmformer(config: ToolboxConfig, video: VideoSettings) -> Built:
    return Built("RhythmFormer", _theirs(config, "RhythmFormer", "RhythmFormer")(), "BTCHW")


BUILDERS: dict[str, Callable[[ToolboxConfig, VideoSettings], Built]] = {
    "Physnet": _physnet,
    "FactorizePhys": _factorizephys,
    "Tscan": _tscan,
    "DeepPhys": _deepphys,
    "EfficientPhys": _efficientphys,
    "PhysFormer": _physformer,
    "iBVPNet": _ibvpnet,
    "RhythmFormer": _rhythmformer,
}


def load_toolbox(weights: Path, config: ToolboxConfig, video: VideoSettings) -> AdaptedNetwork:
    name, steps = config.get("MODEL.NAME"), config.preprocessing("DATA_TYPE")
    build = {key.lower(): one for key, one in BUILDERS.items()}.get(str(name).lower())
    if build is None:
        cause = f"its model {name} is none of {', '.join(BUILDERS)}"
        raise InputError(config.path, cause, "Wrap that network in an attriscope.PulseModel")
    if not (isinstance(steps, list) and steps and all(one in DATA_TYPES for one in steps)):
        cause = f"its DATA_TYPE {steps!r} is unknown"
        raise InputError(config.path, cause, f"Give a list of {', '.join(DATA_TYPES)}")
    is_derivative = config.preprocessing("LABEL_TYPE") == "DiffNormalized"
    state = load_plain(weights, mapped=False)
    with fixed_rng(CPU):
        built = build(config, video)
    _load_weights(built, state, weights, config)
    model = PulseModel(
        built.network,
        *(video.size, video.frames, video.fps),
        layout=built.layout,
        preprocess=steps,
        output="derivative" if is_derivative else "pulse",
        tokens=built.tokens,
        attention=built.attention,
        name=built.name,
    )
    return AdaptedNetwork(model, call=built.call)


def _load_weights(built: Built, state: object, path: Path, config: ToolboxConfig) -> None:
    def refusal(detail: str) -> InputError:
        cause = f"its weights do not fit the {built.name} of {config.path.name} ({detail})"
        return InputError(path, cause, "Give the YAML file that belongs to these weights")

    if not isinstance(state, dict) or not all(map(torch.is_tensor, state.values())):
        raise refusal("it is no state_dict")
    theirs = {str(name).removeprefix("module."): value for name, value in state.items()}
    wanted = built.network.state_dict()
    for name in [*wanted, *theirs]:
        if name in wanted and name in theirs:
            if theirs[name].shape != wanted[name].shape:
                raise refusal(f"{name} is {[*theirs[name].shape]}, not {[*wanted[name].shape]}")
        elif not name.startswith(built.optional):
            raise refusal(f"{name} is {'missing' if name in wanted else 'too many'}")
    if not all(value.isfinite().all() for value in theirs.values()):
        raise InputError(path, "some of its weights are not numbers", "Train at a lower rate")
    built.network.load_state_dict(theirs, strict=False)


def _theirs(config: ToolboxConfig, module: str, name: str) -> Any:
    """A class of the checkout's, whatever has been imported under the same names before."""

    def set_aside() -> dict[str, Any]:
        names = [one for one in sys.modules if one.partition(".")[0] == PACKAGE]
        return {one: sys.modules.pop(one) for one in names}

    earlier = set_aside()
    sys.path.insert(0, str(config.checkout))
    invalidate_caches()
    try:
        return getattr(import_module(f"{PACKAGE}.model.{module}"), name)
    except (ImportError, AttributeError) as error:
        missing = (error.name or PACKAGE).partition(".")[0]
        if isinstance(error, ModuleNotFoundError) and missing != PACKAGE:
            cause = f"its {module.partition('.')[0]} needs the package {missing}, which is missing"
            ours = ", or leave out --toolbox to use ours" * (name == "RhythmFormer")
            raise InputError(config.checkout, cause, f"Run pip install {missing}{ours}") from error
        cause = f"{name} cannot be imported from it ({error})"
        raise InputError(config.checkout, cause, "Update the checkout") from error
    finally:
        sys.path.remove(str(config.checkout))
        set_aside()
        sys.modules.update(earlier)


def _last_twice(clip: Tensor, time: int) -> Tensor:
    """For a network that takes the differences itself."""
    return torch.cat([clip, clip.narrow(time, -1, 1)], time)


def _frame_depth(config: ToolboxConfig, section: str, video: VideoSettings) -> int:
    depth = config.get(f"MODEL.{section}.FRAME_DEPTH", 10)
    if depth < 1 or video.frames % depth:
        cause = f"clips of {video.frames} frames do not divide by its FRAME_DEPTH of {depth}"
        raise InputError(config.path, cause, "Give a multiple of it as --video.frames")
    return depth


def _colour_channels(config: ToolboxConfig, section: str) -> int:
    if (channels := config.get(f"MODEL.{section}.CHANNELS", 3)) != 3:
        cause = f"with {channels} CHANNELS its model reads thermal video"
        raise InputError(config.path, cause, "Give a model of RGB video")
    return channels
