"""Handing a torch module and a clip to `xai`."""

from collections.abc import Sequence
from contextlib import nullcontext

from torch import Tensor, nn

from attriscope.errors import InputError
from attriscope.lightning_modules.video.adapter import AdaptedNetwork
from attriscope.settings.video_data import VideoSettings
from attriscope.settings.video_explaining import ExplainSettings
from attriscope.settings.video_models import PulseModel
from attriscope.xai.catalogue import Catalogue, Choice
from attriscope.xai.plan import Plan
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.catalogue import VIDEO
from attriscope.xai.video.models import Precision, PulseNetwork

# An untiled pass at the paper's size holds about 600 MB: this much for each pixel of each frame.
BYTES_A_PIXEL = 240
UNSTEADIED = (
    "This model expects steadied clips, and one that is normalised already cannot be steadied. "
    "Its rate may be wrong: give the colours in 0..255, or the video's path."
)
WITHOUT = {  # Why a need is not met.
    "gradients": "{model.name} cannot be differentiated ({model.lacks})",
    "attention": "{model.name} hands over none, as a PulseModel with `tokens` does",
    "routing": "only our own RhythmFormer shows its routed attention",
    "layers": "no layer of {model.name} gives a picture",
    "pictures": "these clips do not hold colours in 0..255",
}


def wrap(module: nn.Module, precision: Precision = nullcontext) -> PulseNetwork:
    """Our modules say how they are explained. Any other takes its clips as they come."""
    if declared := getattr(module, "pulse_network", None):
        return declared(precision)
    return AdaptedNetwork(PulseModel(module), precision)


def plan_for(
    model: PulseNetwork,
    methods: Sequence[Choice] | None,
    metrics: Sequence[Choice] | None,
    pictures: bool,
    catalogue: Catalogue = VIDEO,
) -> Plan:
    """`pictures` says whether the clips' true colours are known."""
    capabilities = [*model.capabilities, "pictures"] if pictures else model.capabilities
    try:
        return Plan.of(catalogue, methods, metrics, capabilities)
    except InputError as error:
        for need, why in WITHOUT.items():
            if f"needs {need}" in error.cause:
                cause = f"{error.cause.partition(',')[0]}: {why.format(model=model)}"
                raise InputError(error.source, cause, error.remedy) from error
        raise


def caveats(model: PulseNetwork, pictures: bool = True) -> list[str]:
    notes = [UNSTEADIED] if model.normalise == "steady" and not pictures else []
    if model.lacks:
        why = WITHOUT["gradients"].format(model=model)
        notes.append(f"{why}, so the methods that need gradients are left out.")
    return notes


def case_for(
    model: PulseNetwork, clip: Tensor, video: VideoSettings, settings: ExplainSettings
) -> ClipCase:
    if not clip.is_cpu:  # A CPU gains little from batches, and loses its cache.
        model.batch = max(1, settings.memory_mb * 2**20 // (BYTES_A_PIXEL * clip[:, 0].numel()))
    model.normalise = video.normalise
    loss = model.loss(video.fps, video.band, video.estimator)
    return ClipCase(model, clip, settings=settings, side=model.side(clip), loss=loss)
