"""Which methods and metrics a run has, and carrying that out on one clip."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from attriscope.errors import InputError
from attriscope.runs.folder import Manifest
from attriscope.runs.samples import Record, Sample
from attriscope.xai.video import registry
from attriscope.xai.video.case import Case
from attriscope.xai.video.leakage import flow_leakage, rollout_leakage
from attriscope.xai.video.methods.flow import max_flows, pair_flows
from attriscope.xai.video.metrics.base import Measured
from attriscope.xai.video.registry import LEAKAGE, METHODS, METRICS


def _metric_arrays(metric: str, array: str, measured: Measured) -> dict[str, Tensor | None]:
    if metric == "saco" and measured.score.value is not None:
        value = torch.tensor(measured.score.value)
        return {f"saco_{array}": value, f"saco_{array}_impacts": measured.curve}
    return {f"{metric}_{array}": measured.curve}


def _check_names(flag: str, names: Sequence[str], known: Collection[str], remark: str = "") -> None:
    if unknown := [name for name in names if name not in known]:
        raise InputError(
            flag, f"`{unknown[0]}` is unknown for {remark}", f"Choose from: {', '.join(known)}"
        )


@dataclass
class Plan:
    methods: list[str]
    metrics: list[str]
    unperturbed: list[str]  # Methods that get no metric which runs the model again.

    @classmethod
    def of(
        cls, methods: Sequence[str] | None, metrics: Sequence[str] | None, has_attention: bool
    ) -> "Plan":
        """None gives the defaults. Whatever is scored, the controls are scored beside it."""
        usable = [name for name, one in METHODS.items() if has_attention or not one.needs_attention]
        measurable = [*METRICS, *registry.METRIC_SETS, *([LEAKAGE] if has_attention else [])]
        model = "a video model" if has_attention else "a model without RhythmFormer's attention"
        _check_names("--methods", methods or [], usable, model)
        _check_names("--metrics", metrics or [], measurable, model)
        unperturbed = registry.SIDE_MAPS if methods is None else []
        if methods is None:
            methods = [name for name in registry.DEFAULT_METHODS if name in usable]
        if metrics is None:
            metrics = [name for name in registry.DEFAULT_METRICS if methods and name in measurable]
        metrics = [one for name in metrics for one in registry.METRIC_SETS.get(name, [name])]
        if methods and set(metrics) - {LEAKAGE}:
            methods = [*methods, *registry.CONTROLS]
        return cls(list(dict.fromkeys(methods)), list(dict.fromkeys(metrics)), unperturbed)

    def manifest(self, command: str) -> Manifest:
        return Manifest(
            task="video",
            command=command,
            methods={name: METHODS[name].meaning for name in self.methods},
            controls=[name for name in self.methods if name in registry.CONTROLS],
            metrics={name: METRICS[name].info for name in self.metrics if name in METRICS},
        )

    def carry_out(self, case: Case, sample: Sample) -> dict[str, np.ndarray]:
        """Add the records to `sample`, and give its arrays."""
        arrays: dict[str, Tensor | None] = {}
        sample.details["maps"] = {name: METHODS[name].array or name for name in self.methods}
        for name, array in sample.details["maps"].items():
            explain = METHODS[name].explain
            explanation = case.work.once(name, partial(explain, case))
            sample.seconds[name] = case.work.seconds(name)
            arrays |= explanation.arrays
            arrays[array] = explanation.map if explanation.levels is None else explanation.levels
            arrays[f"{array}_time"] = explanation.in_time
            for metric in self._metrics_of(name):
                if measured := METRICS[metric].measure(case, explanation, explain):
                    score = measured.score._replace(note=measured.score.note or explanation.note)
                    sample.records.append(Record.of(name, metric, score))
                    arrays |= _metric_arrays(metric, array, measured)
        if LEAKAGE in self.metrics:
            sample.records += self._leakage(case)
        return {name: one.cpu().numpy() for name, one in arrays.items() if one is not None}

    def _metrics_of(self, method: str) -> list[str]:
        return [
            name
            for name in self.metrics
            if name in METRICS and not (METRICS[name].runs_model and method in self.unperturbed)
        ]

    def _leakage(self, case: Case) -> list[Record]:
        with_flow = "flow" in self.methods
        matrices = case.matrices("refined", 1)
        found = {LEAKAGE: rollout_leakage(matrices)}
        if with_flow:
            found[LEAKAGE] |= flow_leakage(matrices, pair_flows(case, "refined"))
        for top_k in case.settings.top_k:
            matrices = [one.refined(1) for one in case.attentive.attention(case.clip, top_k)]
            flows = flow_leakage(matrices, max_flows(matrices)) if with_flow else {}
            found[f"{LEAKAGE}_top{top_k}"] = rollout_leakage(matrices) | flows
        return [Record.of(name, *item) for name, scores in found.items() for item in scores.items()]
