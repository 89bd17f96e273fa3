"""Attention as a map. Equations are those of "Explaining RhythmFormer" (Chen and Nordling 2026).

https://arxiv.org/abs/2606.13839
"""

from typing import Literal

import numpy as np
import torch
from torch import Tensor

from attriscope.xai import attention
from attriscope.xai.attention import with_residual
from attriscope.xai.max_flow import all_pairs_max_flow, reference_max_flow
from attriscope.xai.video.case import ClipCase, Stage, standardise
from attriscope.xai.video.catalogue import VIDEO
from attriscope.xai.video.maps import Map

ATTENTION, ROUTING = ("attention",), ("routing",)  # Any transformer's; RhythmFormer's.
ROUTING_AND_GRADIENTS = ("routing", "gradients")
REFINED, PRE = {"stage": "refined"}, {"stage": "pre"}
Baseline = Literal["mean", "black", "noise"]
LAST_LEVEL = 3
NO_LABEL = "no label: the target is the model's own waveform"


def pooled_in_time(layer: Tensor, bins: int) -> Tensor:
    """Dense attention as a matrix: the mean over a bin's queries and the sum over its keys."""
    frames, cells = layer.shape[:2]
    ticks = torch.eye(frames, device=layer.device).repeat_interleave(bins, 0)
    shares = ticks.view(bins, frames, frames).sum(1) / bins  # Of each frame, in each bin.
    pooled = torch.einsum("at,tqsk,bs->aqbk", shares * bins / frames, layer, shares)
    return pooled.reshape(bins * cells, -1)


def attention_matrices(case: ClipCase, stage: Stage, bins: int) -> list[Tensor]:
    if "routing" in case.model.capabilities:
        return case.matrices(stage, bins)
    layers = case.work.once("dense", lambda: case.model.dense_attention(case.clip))
    return [pooled_in_time(one, bins) for one in layers]


@VIDEO.method("Raw attention between regions, before top-k.", "raw_pre", PRE, needs=ROUTING)
@VIDEO.method("The attention that each cell receives.", given=REFINED, needs=ATTENTION)
def raw(case: ClipCase, stage: Stage) -> Map:
    """Returns the attention that each cell receives: the mean over layers, and a map a level.

    Abnar and Zuidema 2020, https://arxiv.org/abs/2005.00928
    """
    layers = torch.stack(attention_matrices(case, stage, case.bins))
    if "routing" not in case.model.capabilities:
        return Map.of_columns(layers.mean(0), case.bins)
    levels = layers.unflatten(0, (-1, 2)).mean(1)  # Each has two blocks.
    explanation = Map.of_columns(levels.mean(0), case.bins)
    explanation.levels = torch.stack([Map.of_columns(one, case.bins).map for one in levels])
    explanation.arrays[f"{stage}_spatial"] = torch.stack(case.matrices(stage, 1))
    return explanation


@VIDEO.method("Rollout between regions, before top-k.", "rollout_pre", PRE, needs=ROUTING)
@VIDEO.method("Attention multiplied through all the layers.", given=REFINED, needs=ATTENTION)
def rollout(case: ClipCase, stage: Stage) -> Map:
    """Returns each cell's share of the product of all the layers' attention.

    Abnar and Zuidema 2020, https://arxiv.org/abs/2005.00928
    """
    return Map.of_columns(attention.rollout(attention_matrices(case, stage, case.bins)), case.bins)


@VIDEO.method("Rollout of the attention that strengthens the pulse.", needs=ROUTING_AND_GRADIENTS)
def gradient_rollout(case: ClipCase) -> Map:
    """Returns each cell's share of R ← R + Ā R from R = I, with the amplitude as the logit.

    Chefer, Gur and Wolf 2021, https://arxiv.org/abs/2103.15679
    """
    shape = standardise(case.waveform)
    layers = case.attentive.weighted_by_gradient(case.clip, lambda y: (y * shape).mean(-1))
    matrices = [layer.refined(case.bins) for layer in layers]
    gained = torch.zeros_like(matrices[0])  # R - I, since I alone would swamp the small weights.
    for weighted in matrices:
        gained = gained + weighted + weighted @ gained
    return Map.of_columns(gained, case.bins)


def capacities(matrices: list[Tensor]) -> np.ndarray:
    """`[layer, key, query]`: information flows from a key to the queries that attend to it."""
    return torch.stack([with_residual(matrix).T for matrix in matrices]).cpu().numpy()


def max_flows(matrices: list[Tensor], solver: str) -> Tensor:
    """The maximum flow from each input cell to each output cell."""
    graph = capacities(matrices)
    if solver == "networkx":
        return torch.from_numpy(reference_max_flow(graph)).float()
    flows = all_pairs_max_flow(graph, torch.get_num_threads())
    return torch.from_numpy(flows).float()


def pair_flows(case: ClipCase, stage: Stage) -> Tensor:
    return case.work.once(
        ("flows", stage),
        lambda: max_flows(attention_matrices(case, stage, 1), case.settings.flow_solver),
    )


@VIDEO.method("Flow between regions, before top-k.", "flow_pre", PRE, needs=ROUTING)
@VIDEO.method(
    "The most attention that can flow from each cell to the outputs.",
    given=REFINED,
    needs=ATTENTION,
)
def flow(case: ClipCase, stage: Stage) -> Map:
    """Returns each cell's maximum flow to the outputs, with attention as the capacities.

    Abnar and Zuidema 2020, https://arxiv.org/abs/2005.00928
    """
    pairs = pair_flows(case, stage)
    explanation = Map.of_columns(pairs.T, bins=1)
    explanation.arrays[f"flow_{stage}_pairs"] = pairs
    return explanation


def perception_matrix(case: ClipCase, level: int) -> Tensor:
    """P: rollout up to the level's end, with each key weighted by the size of its value."""
    return case.work.once(
        ("perception", level),
        lambda: attention.rollout(
            [one.value_weighted().refined(case.bins) for one in case.layers()[: 2 * level]]
        ),
    )


def feedback_matrix(case: ClipCase, level: int, baseline: Baseline) -> Tensor:
    """F (Eq. 3): the loss's integrated gradient with respect to the level's last attention."""

    def integrate() -> Tensor:
        loss, steps = case.loss, case.settings.steps
        assert loss is not None
        target = standardise(case.waveform) if case.label is None else case.label
        gradients = case.attentive.gradients_on_path(
            case.clip, _start(case, baseline), steps, lambda y: loss(y, target), 2 * level - 1
        )
        return torch.as_tensor(sum(one.refined(case.bins) for one in gradients) / steps).relu()

    return case.work.once(("feedback", level, baseline), integrate)


def _start(case: ClipCase, baseline: Baseline) -> Tensor:
    if baseline == "black":  # Normalising has lost true black; the darkest value stands for it.
        return case.clip.amin((0, 2, 3))[:, None, None]
    if baseline == "noise":
        noise = torch.randn(case.clip.shape, generator=torch.Generator().manual_seed(case.seed))
        return case.mean_colour + noise.to(case.clip) * case.clip.std((0, 2, 3))[:, None, None]
    return case.mean_colour


def _with_target_note(case: ClipCase, matrix: Tensor) -> Map:
    return Map.of_columns(matrix, case.bins, NO_LABEL if case.label is None else "")


@VIDEO.method(
    "Value-weighted rollout (P) times the loss's integrated gradient (F).",
    needs=ROUTING_AND_GRADIENTS,
)
def beyond_intuition(case: ClipCase, level: int = LAST_LEVEL, baseline: Baseline = "mean") -> Map:
    """Returns each cell's share of T = P ⊙ F (Eq. 2).

    Chen et al. 2023, https://openreview.net/forum?id=rm0zIzlhcX
    """
    product = perception_matrix(case, level) * feedback_matrix(case, level, baseline)
    return _with_target_note(case, product)


for _variant, _given, _meaning in (
    ("level1", {"level": 1}, " up to the end of level 1"),
    ("level2", {"level": 2}, " up to the end of level 2"),
    ("black", {"baseline": "black"}, ", starting from black"),
    ("noise", {"baseline": "noise"}, ", starting from noise"),
):
    VIDEO.method(
        f"Beyond Intuition{_meaning}.",
        f"beyond_intuition_{_variant}",
        _given,
        needs=ROUTING_AND_GRADIENTS,
    )(beyond_intuition)


@VIDEO.method("Beyond Intuition's P alone.", needs=ROUTING)
def bi_perception(case: ClipCase) -> Map:
    """Returns the map of P, the perception half of `beyond_intuition`."""
    return Map.of_columns(perception_matrix(case, LAST_LEVEL), case.bins)


@VIDEO.method("Beyond Intuition's F alone.", needs=ROUTING_AND_GRADIENTS)
def bi_feedback(case: ClipCase) -> Map:
    """Returns the map of F, the feedback half of `beyond_intuition`."""
    return _with_target_note(case, feedback_matrix(case, LAST_LEVEL, "mean"))
