"""Methods and metrics, declared where they are defined. Ours and a user's are declared alike."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, TypeVar

from attriscope.errors import InputError
from attriscope.xai.score import MetricInfo, Score

Function = TypeVar("Function", bound=Callable[..., Any])
DECLARED = "attriscope_declaration"


@dataclass(frozen=True)
class Method:
    name: str
    function: Callable[..., Any]  # From a case, and its `samples` if it has any.
    meaning: str = ""
    needs: Collection[str] = ()  # What the model or the data must have, such as "gradients".
    control: bool = False  # It never looks at the model.
    unless: str = ""  # It gives way to another method where the model or data has this.
    signed: bool = False  # A score's sign says which way the part moves the model's answer.
    package: str = ""  # One of the `baselines` extra that it imports.
    samples: int = 0  # Its budget, which a name such as `gutek_100` sets; 0 if it has no default.
    fewest: int = 3  # The least budget that a name may set.
    pooling: str = ""  # How finer pieces become parts: "sum", or "max" as in `lime_max`.
    zooms: bool = False  # It can go on to score the words of one segment.
    variant_of: str = ""  # `gutek`, for `gutek_100`.

    @property
    def family(self) -> str:
        return self.variant_of or self.name

    @property
    def description(self) -> str:
        budget = f", with {self.samples} samples" if self.samples else ""
        pooling = f"; pooled by {self.pooling}" if self.pooling else ""
        sentence = f"{self.meaning.rstrip('.')}{budget}{pooling}"
        return sentence if sentence.endswith(("?", "!")) else f"{sentence}."

    def __call__(self, case: Any) -> Any:
        return self.function(case, self.samples) if self.samples else self.function(case)


@dataclass(frozen=True)
class Metric:
    name: str
    function: Callable[..., Any]  # From a case and an explanation. None: it does not apply.
    info: MetricInfo
    needs: Collection[str] = ()
    runs_model: bool = False
    among: str = ""  # A name that asks for several metrics at once, such as `checks`.

    def __call__(self, case: Any, explanation: Any) -> Score | None:
        found = self.function(case, explanation)
        if found is None or isinstance(found, Score):
            return found
        try:
            return Score(float(found))
        except (TypeError, ValueError, RuntimeError) as error:
            cause = f"it gave a {type(found).__name__} that is not one number"
            raise InputError(self.name, cause, "Return a number, or None") from error


@dataclass(frozen=True)
class Inspection:
    """Asked for as a metric, but it describes the model and not an explanation."""

    name: str
    function: Callable[..., Any]  # Adds to the sample of a case, and gives any arrays.
    meaning: str
    needs: Collection[str] = ()
    among: str = ""
    infos: dict[str, MetricInfo] = field(default_factory=dict)  # Of the records that it adds.


def method(
    *, meaning: str = "", signed: bool = False, control: bool = False
) -> Callable[[Function], Function]:
    """Say more about a method of your own. A plain function is a method too.

    Args:
        meaning: One sentence for the report. By default the docstring's first line.
        signed: Whether a negative score means that the part pushes away from the answer.
        control: Whether it never looks at the model, so that the methods must beat it.
    """

    def declare(function: Function) -> Function:
        declared = Method(name_of(function), function, meaning, signed=signed, control=control)
        setattr(function, DECLARED, declared)
        return function

    return declare


def metric(
    *,
    meaning: str = "",
    higher_is_better: bool | None = True,
    average: Literal["mean", "median"] = "mean",
) -> Callable[[Function], Function]:
    """Say more about a metric of your own. A plain function is one with these defaults.

    Args:
        meaning: One sentence for the report. By default the docstring's first line.
        higher_is_better: None where neither direction is better.
        average: How the samples' values are pooled.
    """
    if average not in ("mean", "median"):
        raise InputError("average", f"{average!r} is unknown", "Give mean or median")

    def declare(function: Function) -> Function:
        setattr(function, DECLARED, MetricInfo("", meaning, higher_is_better, average))
        return function

    return declare


def name_of(function: Callable[..., Any]) -> str:
    while isinstance(function, partial) and not hasattr(function, "__name__"):
        function = function.func
    return getattr(function, "__name__", type(function).__name__).strip("<>")


def own_method(function: Callable[..., Any]) -> Method:
    name = name_of(function)
    _check_arguments(function, "a case")
    declared = getattr(function, DECLARED, None) or Method(name, function)
    meaning = declared.meaning or _first_line(function) or "A method of your own."
    return replace(declared, name=name, function=_with_gradients(function), meaning=meaning)


def own_metric(function: Callable[..., Any]) -> Metric:
    name = name_of(function)
    _check_arguments(function, "a case", "an explanation")
    info = getattr(function, DECLARED, None) or MetricInfo("", "", True, "mean")
    meaning = info.meaning or _first_line(function) or "A metric of your own."
    info = info._replace(title=name, meaning=meaning)
    return Metric(name, _with_gradients(function), info, runs_model=True)


def _check_arguments(function: Callable[..., Any], *wanted: str) -> None:
    try:
        inspect.signature(function).bind(*wanted)
    except (TypeError, ValueError) as error:
        cause = f"it cannot be called with {' and '.join(wanted)} ({error})"
        raise InputError(name_of(function), cause, "Change its arguments") from error


def _first_line(function: Callable[..., Any]) -> str:
    described = function.func if isinstance(function, partial) else function
    return (described.__doc__ or "").strip().partition("\n")[0]


def _with_gradients(function: Callable[..., Any]) -> Callable[..., Any]:
    """A Trainer predicts with gradients off, which the author of a function would not expect."""
    import torch

    def call(*arguments: Any) -> Any:
        with torch.enable_grad():
            return function(*arguments)

    return call
