"""Calling the published RhythmFormer, from a checkout of its own or of rPPG-Toolbox."""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode


class _CudaMeansCpu(TorchFunctionMode):
    """The published loss names CUDA outright."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.cuda or (func is Tensor.to and "cuda" in str(args[1:2])):
            return args[0]
        if func is Tensor.type and "cuda" in str(args[1:2]):
            return args[0].float()
        return func(*args, **(kwargs or {}))


def _module(checkout: Path, name: str) -> ModuleType:
    """Import one file without timm."""
    stand_ins: dict[str, dict[str, Any]] = {
        "timm": {},
        "timm.models": {},
        "timm.models.layers": {"trunc_normal_": nn.init.trunc_normal_, "DropPath": nn.Identity},
    }
    for package, names in stand_ins.items():
        vars(sys.modules.setdefault(package, ModuleType(package))).update(names)
    sys.path.append(str(checkout))
    return import_module(f"neural_methods.{name}")


def network(checkout: Path, weights: dict[str, Tensor]) -> nn.Module:
    model = _module(checkout, "model.RhythmFormer").RhythmFormer()
    model.load_state_dict({name.removeprefix("module."): one for name, one in weights.items()})
    return model


def training_step(checkout: Path, model: nn.Module) -> Callable[[Tensor, Tensor], None]:
    """Its network and loss, with the same optimiser as ours."""
    in_toolbox = (checkout / "neural_methods" / "loss" / "RythmFormerLossComputer.py").is_file()
    losses = "loss.RythmFormerLossComputer" if in_toolbox else "loss.TorchLossComputer"
    criterion = _module(checkout, losses).RhythmFormer_Loss()
    optimiser = torch.optim.AdamW(model.parameters(), 1e-4, weight_decay=0)
    device = next(model.parameters()).device

    def step(clips: Tensor, labels: Tensor) -> None:
        optimiser.zero_grad()
        waveforms = model(clips.to(device))
        waveforms = (waveforms - waveforms.mean(-1, True)) / waveforms.std(-1, keepdim=True)
        with _CudaMeansCpu() if device.type == "cpu" else nullcontext():
            pairs = zip(waveforms, labels.to(device), strict=True)
            losses = [criterion(waveform, label, 0, 30, 0) for waveform, label in pairs]
        torch.stack(losses).mean().backward()
        optimiser.step()

    return step
