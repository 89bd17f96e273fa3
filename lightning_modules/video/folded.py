"""The same network, rearranged for inference.

It differs only by rounding, which can also decide between regions that nearly tie for the top k.
Batch norms fold into the layers before them. Gradients with respect to the input and the hook
points still work.
"""

import copy
from itertools import pairwise

import torch
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.utils.fusion import fuse_conv_bn_weights

from attriscope.lightning_modules.video.folded_stem import FoldedStem
from attriscope.lightning_modules.video.layers import (
    TemporalDifferenceConv,
    TokenConv,
    TokenLinear,
)
from attriscope.lightning_modules.video.rhythmformer import RhythmFormer


def fold(network: RhythmFormer) -> RhythmFormer:
    """A frozen copy in evaluation mode; `network` is left as it is."""
    folded = copy.deepcopy(network).eval()
    with torch.no_grad(), torch.autocast(folded.head.weight.device.type, enabled=False):
        for module in list(folded.modules()):
            if type(module) is nn.Linear:
                module.__class__ = TokenLinear
            if isinstance(module, nn.Sequential):
                _fold_norms(module)
        folded.stem = FoldedStem(folded.stem)
    return folded.eval().requires_grad_(False)


def _fold_norms(layers: nn.Sequential) -> None:
    for index, (layer, norm) in enumerate(pairwise(list(layers))):
        if isinstance(layer, nn.Linear | nn.Conv2d | TokenConv) and isinstance(norm, _BatchNorm):
            assert norm.running_mean is not None and norm.running_var is not None
            kernel = layer.kernel() if isinstance(layer, TokenConv) else layer.weight
            weight, bias = fuse_conv_bn_weights(
                kernel,
                layer.bias,
                norm.running_mean,
                norm.running_var,
                norm.eps,
                norm.weight,
                norm.bias,
            )
            layer.weight, layer.bias = weight, bias
            if isinstance(layer, TemporalDifferenceConv):
                layers[index].__class__ = TokenConv  # Its kernel is now its weight.
            layers[index + 1] = nn.Identity()
