"""Which methods and metrics a run has, and running them on one case."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import torch

from attriscope.errors import InputError
from attriscope.importing import code_digest, names_code
from attriscope.xai.case import Case, NoExplanation
from attriscope.xai.catalogue import Catalogue, Choice
from attriscope.xai.declarations import Inspection, Method, Metric
from attriscope.xai.score import Arrays, Record, Sample

Declared = TypeVar("Declared", bound=Method | Metric | Inspection)


@dataclass
class Plan:
    catalogue: Catalogue
    methods: list[Method] = field(default_factory=list)
    metrics: list[Metric] = field(default_factory=list)
    inspections: list[Inspection] = field(default_factory=list)
    unperturbed: Collection[str] = ()  # Methods that get no metric which runs the model again.
    own_code: dict[str, str] = field(default_factory=dict)  # Digests of a user's functions.

    @classmethod
    def of(
        cls,
        catalogue: Catalogue,
        methods: Sequence[Choice] | None,
        metrics: Sequence[Choice] | None,
        capabilities: Collection[str],
    ) -> "Plan":
        """None gives the defaults. Whatever is scored, the controls are scored beside it.

        `capabilities` is what the model and the data have, as methods and metrics name their needs.
        """
        if methods is None:
            chosen = _possible(map(catalogue.find_method, catalogue.default_methods), capabilities)
        else:
            chosen = []
            for choice in _distinct(methods):
                if isinstance(choice, str) and choice in catalogue.method_sets:
                    members = map(catalogue.find_method, catalogue.method_sets[choice])
                    chosen += _possible(members, capabilities)
                else:
                    chosen.append(catalogue.find_method(choice))
            _require("--methods", [one for one in chosen if not one.control], capabilities)
        asked = catalogue.default_metrics if metrics is None and chosen else metrics or []
        measures = [one for name in _distinct(asked) for one in catalogue.find_metrics(name)]
        named = [one for one in measures if metrics is not None and one.name in metrics]
        _require("--metrics", named, capabilities)
        measures = _possible(measures, capabilities)
        scores = [one for one in measures if isinstance(one, Metric)]
        if chosen and scores:
            controls = _possible(
                (one for one in catalogue.methods.values() if one.control), capabilities
            )
            chosen += controls
        own = [*(methods or []), *asked]
        return cls(
            catalogue,
            _once_each("--methods", chosen),
            _once_each("--metrics", scores),
            _once_each("--metrics", [one for one in measures if isinstance(one, Inspection)]),
            list(catalogue.parts) if methods is None else [],
            dict(code_digest(one) for one in own if not isinstance(one, str) or names_code(one)),
        )

    def needs(self, what: str) -> bool:
        return any(what in one.needs for one in self.metrics)

    def has(self, name: str) -> bool:
        everything: list[Any] = [*self.methods, *self.metrics, *self.inspections]
        return any(one.name == name for one in everything)

    def described(self) -> dict[str, Any]:
        """The fields of a run's manifest, from which the report knows all that it needs."""
        infos = {one.name: one.info for one in self.metrics}
        for inspection in self.inspections:
            infos |= inspection.infos
        return {
            "methods": {one.name: one.description for one in self.methods},
            "controls": [one.name for one in self.methods if one.control],
            "signed": [one.name for one in self.methods if one.signed],
            "timeless": [one.name for one in self.methods if one.name in self.catalogue.timeless],
            "metrics": infos | self.catalogue.costs,
            "identity": {f"code of {name}": digest for name, digest in self.own_code.items()},
        }

    def run(self, case: Case, sample: Sample) -> dict[str, np.ndarray]:
        """Add the records and explanations to `sample`, and give its arrays."""
        arrays: Arrays = {}
        for method in self.methods:
            try:
                arrays |= self._explain_and_score(case, sample, method)
            except NoExplanation as reason:
                sample.failures[method.name] = str(reason)
                sample.records += [
                    Record(method.name, one.name, None, str(reason)) for one in self.metrics
                ]
        for inspection in self.inspections:
            try:
                arrays |= inspection.function(case, sample) or {}
            except NoExplanation as reason:
                sample.records.append(Record("model", inspection.name, None, str(reason)))
        return {name: _plain(one) for name, one in arrays.items() if one is not None}

    def _explain_and_score(self, case: Case, sample: Sample, method: Method) -> Arrays:
        explanation = case.explain(method)
        scores = {
            metric.name: metric(case, explanation)
            for metric in self.metrics
            if not (metric.runs_model and method.name in self.unperturbed)
        }
        sample.seconds[method.name] = explanation.seconds
        arrays = explanation.arrays | case.keep(sample, explanation)
        for name, score in scores.items():
            if score is not None:
                noted = replace(score, note=score.note or explanation.note)
                sample.records.append(Record.of(method.name, name, noted))
                if score.curve is not None:
                    arrays |= case.keep_curve(sample, method, name, score)
        sample.records += [Record.of(method.name, *item) for item in explanation.measures.items()]
        return arrays


def _distinct(choices: Sequence[Choice]) -> list[Choice]:
    listed = [choices] if isinstance(choices, str) or callable(choices) else list(choices)
    return [one for place, one in enumerate(listed) if one not in listed[:place]]


def _possible(declared: Iterable[Declared], capabilities: Collection[str]) -> list[Declared]:
    return [
        one
        for one in declared
        if set(one.needs) <= set(capabilities) and getattr(one, "unless", "") not in capabilities
    ]


def _require(flag: str, declared: Iterable[Declared], capabilities: Collection[str]) -> None:
    for one in declared:
        if missing := [need for need in one.needs if need not in capabilities]:
            cause = f"{one.name} needs {' and '.join(missing)}, and there are none here"
            raise InputError(flag, cause, "`attriscope list` shows what each one needs")


def _once_each(flag: str, declared: list[Declared]) -> list[Declared]:
    by_name: dict[str, Declared] = {}
    for one in declared:
        if by_name.setdefault(one.name, one) != one:
            raise InputError(flag, f"two functions are named {one.name}", "Rename one of them")
    return list(by_name.values())


def _plain(values: Any) -> np.ndarray:
    return values.detach().cpu().numpy() if isinstance(values, torch.Tensor) else np.asarray(values)
