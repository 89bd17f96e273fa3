"""Using someone else's network, and leaving it as it was found."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain

import torch
from torch import nn

CPU = torch.device("cpu")


def device_of(network: nn.Module) -> torch.device | None:
    return next((one.device for one in chain(network.parameters(), network.buffers())), None)


@contextmanager
def frozen(network: nn.Module) -> Iterator[None]:
    """Frozen, in evaluation mode, and outside inference mode so that gradients can be taken."""
    modes = {module: module.training for module in network.modules()}
    dropouts = {module: module.dropout for module in modes if isinstance(module, nn.RNNBase)}
    learning, device = (
        [one for one in network.parameters() if one.requires_grad],
        device_of(network),
    )
    with torch.inference_mode(False), torch.no_grad():
        try:
            with suppress(NotImplementedError):  # A program of torch.export has its mode built in.
                network.eval()
            for weight in learning:
                weight.requires_grad_(False)
            for recurrent in dropouts:  # cuDNN has no backward pass in evaluation mode.
                recurrent.training, recurrent.dropout = True, 0.0
            yield
        finally:
            if device_of(network) != device:
                network.to(device)
            for weight in learning:
                weight.requires_grad_()
            for module, training in modes.items():
                module.training = training
            for recurrent, dropout in dropouts.items():
                recurrent.dropout = dropout


@contextmanager
def fixed_rng(device: torch.device, seed: int = 0) -> Iterator[None]:
    """A network that draws random numbers draws the same in every pass, and none of the user's."""
    on_cuda = device.type == "cuda"
    with torch.random.fork_rng([device] if on_cuda else [], device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        if on_cuda:
            torch.cuda.default_generators[device.index or 0].manual_seed(seed)
        yield
