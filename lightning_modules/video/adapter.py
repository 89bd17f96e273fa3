"""Any pulse model as a function from pictures to the pulse, and as a LightningModule."""

import copy
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from functools import partial
from inspect import ismethod
from typing import Any, Self

import numpy as np
import pytorch_lightning as pl
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.jit import ScriptModule

from attriscope.datamodules.video.clips import Clip
from attriscope.datamodules.video.steadying import steady
from attriscope.errors import InputError
from attriscope.lightning_modules.video.agreement import require_agreement
from attriscope.lightning_modules.video.dense_attention import attention_names, recording_attention
from attriscope.lightning_modules.video.freezing import CPU, device_of, fixed_rng, frozen
from attriscope.lightning_modules.video.preprocessing import STEPS, Standing, integrated
from attriscope.settings.video_models import PulseModel
from attriscope.xai.video.methods.layers import picture_layers
from attriscope.xai.video.models import Precision, PulseNetwork

Call = Callable[[nn.Module, Any], Any]


class AdaptedNetwork(PulseNetwork):
    """Its clips are the pictures themselves, so every explanation goes through the preprocessing.

    The network gets one clip at a time, as some mix the clips of a batch. Use it while `frozen`.
    """

    standing = Standing()
    takes_arrays = steadied = False

    def __init__(
        self, model: PulseModel, precision: Precision = nullcontext, call: Call | None = None
    ) -> None:
        """`call` runs the network on its input, where calling it with that is not enough."""
        network, own_call = _as_module(model.network)
        super().__init__(network, precision=precision)
        self.model, self.name, self.call = model, model.name, call or own_call
        self.users_call = call or (lambda _, given: model.network(given))
        self.attention = attention_names(network, model.attention) if model.tokens else []
        self.home = device_of(network) or CPU

    def seeing(self, clip: Clip) -> Self:
        seen = copy.copy(self)
        seen.standing = Standing.of(clip)
        return seen

    def __call__(self, video: Tensor) -> Tensor:
        return torch.stack([self._waveform(picture) for picture in video])

    def dense_attention(self, clip: Tensor) -> list[Tensor]:
        tokens = self.model.tokens or ()
        with torch.no_grad(), recording_attention(self.network, self.attention, tokens) as layers:
            self(clip[None])
        return layers

    def check(self, clip: Tensor) -> None:
        """Try it once, to learn what it can do, and hold it against its own call."""
        has_weights = any(weight.ndim > 1 for weight in self.network.parameters())
        self.capabilities = ["weights"] if has_weights else []
        self.layers.update(self._first_pass(clip))
        self.lacks = self._why_no_gradient(clip)
        if not self.lacks:
            self.capabilities += ["gradients", "layers"] if self.layers else ["gradients"]
        if self.attention and self.dense_attention(clip):
            self.capabilities += ["attention"]
        if type(self.network) is not nn.Module:  # A plain function is only ever called.
            ours, own = partial(self._as_explained, clip), partial(self._as_given, clip)
            require_agreement(self.name, ours, own)

    def _as_explained(self, clip: Tensor) -> Tensor:
        """With gradients on and the attention asked for, where a network may take other paths."""
        with ExitStack() as stack:
            if self.attention:
                tokens = self.model.tokens or ()
                stack.enter_context(recording_attention(self.network, self.attention, tokens))
            stack.enter_context(torch.set_grad_enabled(not self.lacks))
            return self._waveform(clip.detach().requires_grad_(not self.lacks))

    def _as_given(self, clip: Tensor) -> Tensor:
        plain = copy.copy(self)
        plain.call = self.users_call
        with frozen(self.network):
            for module in self.network.modules():
                if isinstance(module, nn.RNNBase):
                    module.eval()
            return plain._waveform(clip)

    def _first_pass(self, clip: Tensor) -> dict[str, int]:
        failures = []
        takes_hooks = not any(isinstance(one, ScriptModule) for one in self.network.modules())
        for self.takes_arrays in (False, True):
            try:
                if takes_hooks:
                    return picture_layers(self, clip)
                self._waveform(clip)
                return {}
            except InputError:
                raise
            except Exception as error:  # The user's code can raise anything.
                failures.append(error)
        frames, _, height, width = clip.shape
        shape = f"{frames} frames of {height} x {width} as [{', '.join(self.model.layout)}]"
        cause = f"it failed on {shape} ({_first_line(failures[0])})"
        remedy = "Check the size, frames, layout and preprocessing that it is declared with"
        raise InputError(self.name, cause, remedy) from failures[0]

    def _why_no_gradient(self, clip: Tensor) -> str:
        if self.takes_arrays:
            return "it takes NumPy arrays"
        clip = clip.detach().requires_grad_()
        try:
            with torch.enable_grad():
                power = self(clip[None]).square().sum()
            if (
                power.requires_grad
                and torch.autograd.grad(power, clip, allow_unused=True)[0] is not None
            ):
                return ""
        except Exception as error:
            return _first_line(error)
        return "its output is cut off from its input"

    def _waveform(self, picture: Tensor) -> Tensor:
        self.meter.count(1)
        # Only a differentiable module is known to be torch throughout, and so to run anywhere.
        travels = "gradients" in self.capabilities and self.network is self.model.network
        device = picture.device if travels else self.home
        if device_of(self.network) not in (None, device):
            self.network.to(device)
        with fixed_rng(device, self.rng_seed):
            given = self._input((picture.detach() if self.lacks else picture).to(device))
            with self.precision():
                output = self.call(self.network, given.numpy() if self.takes_arrays else given)
        pulse = self._pulse(output, given, len(picture)).to(picture.device, torch.float32)
        return integrated(pulse, self.model.fps) if self.model.output == "derivative" else pulse

    def _input(self, picture: Tensor) -> Tensor:
        steps = self.model.steps()
        if self.steadied or steady in steps:  # It goes in front of the others, and not beside them.
            picture, steps = steady(picture), [one for one in steps if one is not steady] or ["raw"]
        parts = [
            STEPS[step](picture, self.standing)
            if isinstance(step, str)
            else torch.as_tensor(step(picture[None].clone()))[0]
            for step in steps
        ]
        layout = self.model.layout
        joined = torch.cat(parts, 1) if len(parts) > 1 else parts[0]
        axes, joined = ("BTCHW", joined[None]) if "B" in layout else ("TCHW", joined)
        kinds = (one.dtype for one in self.network.parameters() if one.is_floating_point())
        # Always a copy, as a network may work in place. On a CPU, torch's instance norm has a
        # wrong gradient for channels-last input.
        return joined.permute([axes.index(axis) for axis in layout]).to(
            next(kinds, torch.float32), copy=True, memory_format=torch.contiguous_format
        )

    def _pulse(self, output: Any, given: Tensor, frames: int) -> Tensor:
        first = output[0] if isinstance(output, tuple) and output else output
        if isinstance(first, np.ndarray | list):
            first = torch.tensor(np.array(first, dtype=np.float32))
        if torch.is_tensor(first):
            if first.squeeze().shape == (frames,):
                return first.flatten()
            if first.squeeze().shape == (frames - 1,) and self.model.output == "derivative":
                return F.pad(first.flatten(), (1, 0))
        came = list(first.shape) if torch.is_tensor(first) else f"a {type(first).__name__}"
        raise InputError(
            self.name,
            f"it does not give waveforms: for an input of {list(given.shape)}, "
            f"[1, {frames}] was expected and {came} came",
            "Let it return one value for each frame, as [B, T]",
        )


def _as_module(network: Callable[..., Any]) -> tuple[nn.Module, Call]:
    """The module that holds any weights, and how to run it."""
    if isinstance(network, nn.Module):
        return network, lambda module, given: module(given)
    if ismethod(network) and isinstance(owner := network.__self__, nn.Module):
        method = network.__func__
        return owner, lambda module, given: method(module, given)
    return nn.Module(), lambda _, given: network(given)


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}".rstrip(".: ")


class AdaptedModule(pl.LightningModule):
    """The network is no submodule, so Lightning cannot change its mode, type or gradients."""

    def __init__(self, adapted: AdaptedNetwork) -> None:
        super().__init__()
        self.adapted = adapted

    def pulse_network(self, precision: Precision) -> PulseNetwork:
        explained = copy.copy(self.adapted)
        explained.precision = precision
        return explained

    def predict_step(self, batch: Any) -> Tensor:
        clips = [Clip(*parts) for parts in zip(*batch, strict=True)]
        return torch.cat([self.adapted.seeing(clip)(clip.video[None]) for clip in clips])
