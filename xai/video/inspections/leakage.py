"""Multi-hop leakage (section 5.3): connections that top-k removes and rollout restores."""

import torch
from torch import Tensor

from attriscope.xai.attention import rollout
from attriscope.xai.max_flow import terminal_cuts
from attriscope.xai.samples import ClipSample
from attriscope.xai.score import Record, Score
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.catalogue import VIDEO
from attriscope.xai.video.methods.attention import capacities, max_flows, pair_flows


@VIDEO.inspection("Connections that top-k removes and rollout restores.", needs=("routing",))
def leakage(case: ClipCase, sample: ClipSample) -> None:
    with_flow = "flow" in sample.maps
    matrices = case.matrices("refined", 1)
    found = {"leakage": rollout_leakage(matrices)}
    if with_flow:
        found["leakage"] |= flow_leakage(matrices, pair_flows(case, "refined"))
    for top_k in case.settings.top_k:
        matrices = [one.refined(1) for one in case.attentive.attention(case.clip, top_k)]
        scores = found[f"leakage_top{top_k}"] = rollout_leakage(matrices)
        if with_flow:
            scores |= flow_leakage(matrices, max_flows(matrices, case.settings.flow_solver))
    for name, scores in found.items():
        sample.records += [Record.of(name, *item) for item in scores.items()]


def _off_diagonal(matrix: Tensor) -> Tensor:
    return matrix[~torch.eye(len(matrix), dtype=torch.bool, device=matrix.device)]


def _zeros(matrices: list[Tensor]) -> Tensor:
    return torch.stack([_off_diagonal(matrix) == 0 for matrix in matrices])


def _mean(values: Tensor) -> Score:
    return Score(float(values.float().mean())) if len(values) else Score(None, "no such entries")


def _quantile(values: Tensor, share: float) -> Score:
    return Score(float(values.quantile(share))) if len(values) else Score(None, "no such entries")


def rollout_leakage(matrices: list[Tensor]) -> dict[str, Score]:
    """From the six spatial refined matrices."""
    zeros, rolled = _zeros(matrices), _off_diagonal(rollout(matrices))
    ever_zero = zeros.any(0)
    restored = rolled[ever_zero & (rolled > 0)]
    scores = {f"zeros_layer{i + 1}": Score(float(layer.sum())) for i, layer in enumerate(zeros)}
    for first in range(0, len(matrices), 2):
        level = _off_diagonal(rollout(matrices[first : first + 2]))
        scores[f"restored_level{first // 2 + 1}"] = _mean(level[zeros[first]] > 0)
    return {
        **scores,
        "zeros_total": Score(float(zeros.sum())),
        "restored_share": _mean(rolled[ever_zero] > 0),
        "restored_median": _quantile(restored, 0.5),
        "restored_p99": _quantile(restored, 0.99),
        "kept_median": _quantile(rolled[~ever_zero], 0.5),
        "restored_mass": Score(float(restored.sum() / rolled.sum())),
    }


def flow_leakage(matrices: list[Tensor], pairs: Tensor) -> dict[str, Score]:
    """The same share of mass for flow, and how often flow only restates its first or last layer."""
    flows, ever_zero = _off_diagonal(pairs.T), _zeros(matrices).any(0).cpu()
    cuts = torch.from_numpy(terminal_cuts(capacities(matrices)))
    return {
        "flow_restored_mass": Score(float(flows[ever_zero].sum() / flows.sum())),
        "flow_trivial_cut_share": _mean((cuts - pairs).flatten() < 1e-6),
    }
