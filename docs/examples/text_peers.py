"""AttnLRP, SHAP's partition explainer and GUTEK in log-odds, as methods of your own.

pip install shap && pip install --no-deps lxt
attriscope evaluate --ckpt MODEL --data TEXTS --metrics forecast \\
    --methods presence,surrogate,text_peers:attnlrp,text_peers:shap_partition
"""

import runpy
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.metadata import distribution
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import attriscope
from attriscope.xai.gutek import fit_effects, neighbourhood

# AttnLRP shares relevance equally between the factors of attention's two products.
DIVISORS = {"query": 4, "key": 4, "value": 2, "q_lin": 4, "k_lin": 4, "v_lin": 2}
ACTIVATIONS = ("GELUActivation", "NewGELUActivation", "GELU", "ReLU", "Tanh")


@attriscope.method(signed=True)
def gutek_log_odds(case: Any) -> np.ndarray:
    """GUTEK's 10 removals, fitted in log-odds."""
    masks = neighbourhood(len(case.spans), 10, case.seed)
    return fit_effects(masks, case.model.log_odds(case.joined(masks)))


@attriscope.method(signed=True)
def shap_partition(case: Any, calls: int = 18) -> np.ndarray:
    """SHAP's partition explainer on the log-odds, over a tree of neighbouring segments.

    Its 18 calls read about as many tokens as GUTEK's 10.
    """
    import shap
    from scipy.cluster.hierarchy import linkage

    if (n := len(case.spans)) < 2:
        return np.ones(n)
    tree = linkage(np.arange(n, dtype=float)[:, None], "complete")
    explainer = shap.PartitionExplainer(
        lambda masks: case.model.log_odds(case.joined(masks)),
        shap.maskers.Partition(np.zeros((1, n)), clustering=tree),
    )
    return explainer(np.ones((1, n)), max_evals=calls, silent=True).values[0]


@attriscope.method(signed=True)
def attnlrp(case: Any) -> np.ndarray:
    """AttnLRP (Achtibat et al. 2024) of the log-odds, for BERT, RoBERTa and DistilBERT."""

    def relevance(window: Any) -> Tensor:
        embeddings = window.embeddings.clone().requires_grad_()
        with lrp_rules(window.network):
            log_odds = window.log_odds(embeddings=embeddings)
        (gradient,) = torch.autograd.grad(log_odds.sum(), embeddings)
        return (gradient * embeddings)[0, window.own].sum(-1)

    return case.score_tokens(1, relevance).pooled(case.spans, "sum")


@contextmanager
def lrp_rules(network: nn.Module) -> Iterator[None]:
    """Hooks that leave the outputs alone, and turn gradient times input into AttnLRP."""
    rules = _lxt_rules()

    def norm(layer: Any, inputs: Any, output: Tensor) -> Tensor:
        centred = inputs[0] - inputs[0].mean(-1, keepdim=True)
        deviation = (centred.square().mean(-1, keepdim=True) + layer.eps).sqrt()
        return centred / rules["stop_gradient"](deviation) * layer.weight + layer.bias

    def activation(layer: Any, inputs: Any, output: Tensor) -> Tensor:
        return rules["identity_rule_implicit"](layer.forward, inputs[0])

    def dividing(divisor: int) -> Any:
        return lambda layer, inputs, output: rules["divide_gradient"](output, divisor)

    with ExitStack() as hooks:
        for name, layer in network.named_modules():
            if divisor := DIVISORS.get(name.rpartition(".")[2]):
                hooks.enter_context(layer.register_forward_hook(dividing(divisor)))
            elif isinstance(layer, nn.LayerNorm):
                hooks.enter_context(layer.register_forward_hook(norm))
            elif type(layer).__name__ in ACTIVATIONS:
                hooks.enter_context(layer.register_forward_hook(activation))
        yield


@cache
def _lxt_rules() -> dict[str, Any]:
    """Only lxt's rules: its package imports a BERT of its own, which transformers 5 breaks."""
    return runpy.run_path(str(distribution("lxt").locate_file("lxt/efficient/rules.py")))
