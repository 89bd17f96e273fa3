"""Grad-CAM, at any layer whose output is still a picture."""

from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from attriscope.errors import InputError
from attriscope.xai.case import NoExplanation
from attriscope.xai.hooks import tapped
from attriscope.xai.video.case import ClipCase, standardise
from attriscope.xai.video.catalogue import VIDEO
from attriscope.xai.video.maps import Map
from attriscope.xai.video.models import PulseNetwork

MOST_LISTED = 30


def picture_layers(model: PulseNetwork, clip: Tensor) -> dict[str, int]:
    """The rows of each layer that gives one picture in a pass, in the order in which they end."""
    rows: dict[str, int] = {}

    def note(name: str, _module: Any, _inputs: Any, output: Any) -> None:
        is_single = torch.is_tensor(output) and output.is_floating_point() and name not in rows
        volume = model.as_volume(output, clip) if is_single else None
        rows[name] = 0 if volume is None else volume.shape[2]

    with ExitStack() as hooks, torch.no_grad():
        for name, module in model.network.named_modules():
            hooks.enter_context(module.register_forward_hook(partial(note, name)))
        model(clip[None])
    return {name: count for name, count in rows.items() if count}


def chosen_layer(model: PulseNetwork, clip: Tensor, name: str | None) -> str:
    """By default the last layer that is as fine as the other methods' grid, or else the finest."""
    if not model.layers:
        model.layers.update(picture_layers(model, clip))
    if name is None:
        fine = min(model.side(clip), max(model.layers.values()))
        return [one for one, rows in model.layers.items() if rows >= fine][-1]
    if name not in model.layers:
        outermost = sorted(model.layers, key=lambda one: one.count("."))[:MOST_LISTED]
        listed = ", ".join(one for one in model.layers if one in outermost)
        more = ", or a layer within these" if len(model.layers) > MOST_LISTED else ""
        cause = f"{model.name} has no layer {name!r} that gives a picture"
        raise InputError("--explain.layer", cause, f"Choose from {listed}{more}")
    return name


@VIDEO.method(
    "Grad-CAM: where a layer's features, weighted by their gradients, strengthen the pulse.",
    needs=("gradients", "layers"),
    unless="routing",
)
def grad_cam(case: ClipCase) -> Map:
    """Returns the map ReLU(Σₖ αₖ Aᵏ) in each frame, with the amplitude as the class score.

    A pulse swings both ways, so over a whole clip α would be zero, and what never changes in A
    adds nothing to it. So α is a mean over space alone, and A is taken from its mean over time.

    Selvaraju et al. 2017, https://arxiv.org/abs/1610.02391
    """
    name = chosen_layer(case.model, case.clip, case.settings.layer)
    layer, shape = case.model.network.get_submodule(name), standardise(case.waveform)
    features: list[Tensor] = []

    def start_graph(output: Tensor) -> Tensor:
        features.append(output.detach().requires_grad_())
        return features[0].clone()  # The next layer may work in place.

    with torch.enable_grad(), tapped([layer], start_graph):
        amplitude = (case.model(case.clip[None])[0] * shape).mean()
        if not amplitude.requires_grad:
            raise NoExplanation(f"the waveform does not depend on the layer {name}")
        (gradient,) = torch.autograd.grad(amplitude, features, materialize_grads=True)
    maps, slopes = (case.model.as_volume(one, case.clip) for one in (features[0], gradient))
    assert maps is not None and slopes is not None
    maps, alpha = maps.detach().float(), slopes.float().mean((2, 3), keepdim=True)
    if maps.shape[1] > 1:
        maps = maps - maps.mean(1, keepdim=True)
    cam = (alpha * maps).sum(0).relu()
    picture = F.interpolate(cam[None], case.clip.shape[2:], mode="bilinear")[0]
    return Map.of(case.pool(picture), f"at the layer {name}")
