"""The methods and metrics of one domain, by name. Each enters through a decorator."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib import import_module
from inspect import signature
from pkgutil import iter_modules
from typing import Any

from attriscope.errors import InputError, require_extra
from attriscope.importing import import_named, names_code
from attriscope.xai.declarations import (
    Function,
    Inspection,
    Method,
    Metric,
    name_of,
    own_method,
    own_metric,
)
from attriscope.xai.score import MetricInfo

Choice = str | Callable[..., Any]  # One of our names, `package.module:function`, or a function.
VARIANT = re.compile(r"(?P<family>[a-z_]+?)(_(?P<samples>[0-9]{1,9}))?(_(?P<pooling>sum|max))?")
MAX_SAMPLES = 10_000
OWN = "or give package.module:function"


@dataclass
class Catalogue:
    domain: str
    packages: Sequence[str]  # Their modules hold the declarations, and load on first use.
    default_methods: Sequence[str]  # In the report's order. Those that a model cannot have go.
    default_metrics: Sequence[str]
    costs: dict[str, MetricInfo] = field(default_factory=dict)  # An explanation's own measures.
    method_sets: dict[str, Sequence[str]] = field(default_factory=dict)  # Like the defaults.
    reserved: Collection[str] = ()  # Names that a run's records or arrays already use.
    parts: Collection[str] = ()  # Stages of other methods. By default no metric perturbs for them.
    timeless: Collection[str] = ()  # Methods whose maps over time must not be read as saying when.
    _declared: list[Method | Metric | Inspection] = field(default_factory=list)

    def method(
        self, meaning: str, name: str = "", given: dict[str, Any] | None = None, **traits: Any
    ) -> Callable[[Function], Function]:
        """Declare a method. `given` fixes arguments, and `traits` are those of `Method`."""
        return self._declaring(Method, name, given, meaning, **traits)

    def metric(
        self, info: MetricInfo, name: str = "", given: dict[str, Any] | None = None, **traits: Any
    ) -> Callable[[Function], Function]:
        return self._declaring(Metric, name, given, info, **traits)

    def inspection(self, meaning: str, **traits: Any) -> Callable[[Function], Function]:
        return self._declaring(Inspection, "", None, meaning, **traits)

    def _declaring(
        self, kind: Any, name: str, given: dict[str, Any] | None, about: Any, **traits: Any
    ) -> Callable[[Function], Function]:
        def declare(function: Function) -> Function:
            fixed = partial(function, **given) if given else function
            self._declared.append(kind(name or function.__name__, fixed, about, **traits))
            return function

        return declare

    def _all(self) -> list[Method | Metric | Inspection]:
        for package in self.packages:
            for module in iter_modules(import_module(package).__path__):
                import_module(f"{package}.{module.name}")
        return self._declared

    @cached_property
    def methods(self) -> dict[str, Method]:
        return {one.name: one for one in self._all() if isinstance(one, Method)}

    @cached_property
    def metrics(self) -> dict[str, Metric | Inspection]:
        return {one.name: one for one in self._all() if not isinstance(one, Method)}

    def find_method(self, choice: Choice) -> Method:
        if not isinstance(choice, str) or names_code(choice):
            return own_method(self._own("--methods", choice, self.methods))
        found = self.methods.get(choice) or self._variant(choice)
        if found.package:
            require_extra(found.package, "baselines")
        return found

    def find_metrics(self, choice: Choice) -> list[Metric | Inspection]:
        if not isinstance(choice, str) or names_code(choice):
            return [own_metric(self._own("--metrics", choice, self.metrics))]
        found = [one for one in self.metrics.values() if choice and choice in (one.name, one.among)]
        if not found:
            sets = [one.among for one in self.metrics.values() if one.among]
            known = ", ".join(dict.fromkeys([*self.metrics, *sets]))
            cause = f"there is no {self.domain} metric {choice!r}"
            raise InputError("--metrics", cause, f"Choose from {known}, {OWN}")
        return found

    def _own(self, flag: str, choice: Choice, ours: Collection[str]) -> Callable[..., Any]:
        function = import_named(choice) if isinstance(choice, str) else choice
        if not callable(function):
            raise InputError(flag, f"{choice!r} is no function", "Give a name or a function")
        if (name := name_of(function)) in {*ours, *self.costs, *self.reserved}:
            raise InputError(flag, f"the name {name} is taken", "Rename your function")
        return function

    def _variant(self, name: str) -> Method:
        """Such as `gutek_100` or `lime_100_max`."""

        def refusal(cause: str) -> InputError:
            return InputError("--methods", cause, f"Choose from {', '.join(self.methods)}, {OWN}")

        parts = VARIANT.fullmatch(name)
        if parts is None or parts["family"] not in self.methods:
            raise refusal(f"there is no {self.domain} method {name!r}")
        family = self.methods[parts["family"]]
        samples = int(parts["samples"] or family.samples)
        if parts["samples"] and "samples" not in signature(family.function).parameters:
            raise refusal(f"{family.name} takes no number of samples")
        if parts["samples"] and not family.fewest <= samples <= MAX_SAMPLES:
            raise refusal(f"{name} is outside {family.fewest} to {MAX_SAMPLES:,} samples")
        if parts["pooling"] and not family.pooling:
            raise refusal(f"{family.name} scores whole parts, so it has no sum or max")
        pooling = parts["pooling"] or family.pooling
        return replace(family, name=name, samples=samples, pooling=pooling, variant_of=family.name)
