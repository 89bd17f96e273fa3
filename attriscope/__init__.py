"""What a model relies on, and whether that explanation can be trusted.

The names in `__all__` are the whole public API. Each is imported on first use, so that the
command line starts quickly.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

# In a checkout, `xai` and its siblings lie beside this folder and are linked into it. Git on
# Windows usually makes no links.
if not Path(__file__).with_name("xai").is_dir():
    __path__.append(str(Path(__file__).parents[1]))

if TYPE_CHECKING:
    from attriscope.callbacks.monitor import Monitor
    from attriscope.callbacks.pulse_explainer import PulseExplainer
    from attriscope.datamodules.video.steadying import steady
    from attriscope.errors import InputError
    from attriscope.run_api import Run, augment, evaluate, train
    from attriscope.settings.video_models import PulseModel
    from attriscope.text_api import explain_text
    from attriscope.video_api import explain_video
    from attriscope.xai.declarations import method, metric

__all__ = [
    "InputError",
    "Monitor",
    "PulseExplainer",
    "PulseModel",
    "Run",
    "augment",
    "evaluate",
    "explain_text",
    "explain_video",
    "method",
    "metric",
    "steady",
    "train",
]

_HOMES = {
    "InputError": "attriscope.errors",
    "Monitor": "attriscope.callbacks.monitor",
    "PulseExplainer": "attriscope.callbacks.pulse_explainer",
    "PulseModel": "attriscope.settings.video_models",
    "Run": "attriscope.run_api",
    "augment": "attriscope.run_api",
    "evaluate": "attriscope.run_api",
    "explain_text": "attriscope.text_api",
    "explain_video": "attriscope.video_api",
    "method": "attriscope.xai.declarations",
    "metric": "attriscope.xai.declarations",
    "steady": "attriscope.datamodules.video.steadying",
    "train": "attriscope.run_api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'attriscope' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
