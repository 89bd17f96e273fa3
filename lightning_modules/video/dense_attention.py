"""Reading the attention of a user's transformer through hooks."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from attriscope.errors import InputError

SOURCE = "PulseModel's attention"
REMEDY = "Give the modules, or their names, that output the attention after its softmax"


def attention_names(network: nn.Module, given: Any) -> list[str]:
    """Names, since these also hold in a copy of the network."""
    modules = dict(network.named_modules())
    if given is None:
        given = [one for one in modules.values() if isinstance(one, nn.MultiheadAttention)]
    names = []
    for one in given if isinstance(given, list | tuple | nn.ModuleList) else [given]:
        found = [
            name
            for name, module in modules.items()
            if module is one or (isinstance(one, str) and fnmatchcase(name, one))
        ]
        if not found:
            what = repr(one) if isinstance(one, str) else f"such {type(one).__name__}"
            raise InputError(SOURCE, f"the network has no {what}", REMEDY)
        names += found
    if not names:
        raise InputError(SOURCE, "the network has no nn.MultiheadAttention", REMEDY)
    return list(dict.fromkeys(names))


@contextmanager
def recording_attention(
    network: nn.Module, names: Sequence[str], tokens: Sequence[int]
) -> Iterator[list[Tensor]]:
    """Yield a list that gains `[frames, cells, frames, cells]` for each layer as it runs."""
    layers: list[Tensor] = []

    def keep(name: str, _module: nn.Module, _inputs: Any, output: Any) -> None:
        layers.append(_weights(name, output, tokens[0], tokens[1] * tokens[2]))

    def ask(_module: nn.Module, arguments: Any, keywords: dict[str, Any]) -> tuple[Any, Any]:
        return arguments, {**keywords, "need_weights": True}

    with ExitStack() as hooks:
        for name in names:
            module = network.get_submodule(name)
            if isinstance(module, nn.MultiheadAttention):
                hooks.enter_context(module.register_forward_pre_hook(ask, with_kwargs=True))
            hooks.enter_context(module.register_forward_hook(partial(keep, name)))
        yield layers
    if not layers:
        raise InputError(SOURCE, f"{names[0]} is never called", REMEDY)


def _weights(name: str, output: Any, frames: int, cells: int) -> Tensor:
    parts = output if isinstance(output, tuple | list) else [output]
    tensors, count = [one.detach().float() for one in parts if torch.is_tensor(one)], frames * cells
    for one in reversed(tensors):
        if one.shape[-2:] == (count, count) and ((one.sum(-1) - 1).abs() < 0.05).all():
            return one.reshape(-1, frames, cells, frames, cells).mean(0)
    shapes = " and ".join(str(list(one.shape)) for one in tensors) or "no tensor"
    cause = f"{name} gave {shapes}, where [..., {count}, {count}] with rows of sum 1 was expected"
    raise InputError(SOURCE, cause, f"Check `tokens`. {REMEDY}")
