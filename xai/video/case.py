"""One clip being explained, with the work that its methods and metrics share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isnan
from typing import Any, Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from attriscope.datamodules.pulse.heart_rate import heart_rate
from attriscope.errors import InputError
from attriscope.settings.video_data import BAND, RateEstimator
from attriscope.settings.video_explaining import ExplainSettings
from attriscope.xai.case import Case, Explanation, NoExplanation
from attriscope.xai.declarations import Method
from attriscope.xai.samples import ClipSample
from attriscope.xai.score import Arrays, Score
from attriscope.xai.shared_work import SharedWork
from attriscope.xai.video.maps import FLAT, Map, is_flat, ranked_cells
from attriscope.xai.video.models import AttentionNetwork, PulseNetwork
from attriscope.xai.video.routed import RoutedLayer

Stage = Literal["refined", "pre"]
FRAMES_A_BIN = 8
ARRAY_NAMES = {name: f"{name}_refined" for name in ("raw", "rollout", "flow")}  # As in the paper.


def standardise(waveform: Tensor) -> Tensor:
    centred = waveform - waveform.mean(-1, keepdim=True)
    return centred / centred.std(-1, keepdim=True).clamp_min(1e-12)


@dataclass
class ClipCase(Case):
    model: PulseNetwork
    clip: Tensor  # [T, 3, H, W]
    seed: int = 0  # This clip's own.
    settings: ExplainSettings = field(default_factory=ExplainSettings)
    side: int = 8  # Of the grid, for methods that have none of their own.
    label: Tensor | None = None  # [T]
    loss: Callable[[Tensor, Tensor], Tensor] | None = None  # Of waveforms against one target.
    skin: Tensor | None = None  # [H, W], bool
    planted_area: Tensor | None = None  # [H, W], in 0..1
    planted_time: Tensor | None = None  # [T], in 0..1
    id: str = ""
    picture: Tensor = field(default_factory=lambda: torch.empty(0))  # In 0..255; else the clip.
    fps: float = 30.0
    band: tuple[float, float] = BAND
    estimator: RateEstimator = "fundamental"
    regions: dict[str, Tensor] = field(default_factory=dict)  # [H, W] each, bool, by name.
    regions_note: str = ""

    def __post_init__(self) -> None:
        self.picture = self.picture if self.picture.numel() else self.clip
        self.work = SharedWork()
        self._masked: dict[bytes, Tensor] = {}

    @cached_property
    def waveform(self) -> Tensor:
        with torch.no_grad():
            return self.model(self.clip[None])[0]

    @torch.no_grad()
    def read(self, pictures: Iterable[Tensor]) -> Tensor:
        """The waveforms `[m, T]` of other pictures, through the model's own preprocessing."""
        return torch.cat([self.model.from_pictures(one) for one in self.model.in_batches(pictures)])

    def rate(self, waveform: Tensor) -> float:
        """In bpm; NaN for a flat waveform."""
        return heart_rate(waveform.cpu().numpy(), self.fps, self.band, self.estimator)

    def require_rate(self) -> float:
        if isnan(rate := self.rate(self.waveform)):
            raise NoExplanation("the waveform is flat")
        return rate

    def showing(self, picture: Tensor) -> dict[str, Tensor]:
        """The fields that change with the picture."""
        return {"picture": picture, "clip": self.model.prepare(picture[None])[0]}

    @cached_property
    def mean_colour(self) -> Tensor:
        """`[3, 1, 1]`: what masks a cell, and where integration starts."""
        return self.clip.mean((0, 2, 3))[:, None, None]

    @property
    def bins(self) -> int:
        """Steps of a map in time: those of RhythmFormer's coarsest level."""
        return max(1, len(self.clip) // FRAMES_A_BIN)

    @property
    def attentive(self) -> AttentionNetwork:
        assert isinstance(self.model, AttentionNetwork)
        return self.model

    def layers(self) -> list[RoutedLayer]:
        return self.work.once("layers", lambda: self.attentive.attention(self.clip))

    def matrices(self, stage: Stage, bins: int) -> list[Tensor]:
        """The layers' attention: space-time with `self.bins`, spatial with one bin."""
        return self.work.once(
            (stage, bins), lambda: [getattr(one, stage)(bins) for one in self.layers()]
        )

    def pool(self, pixels: Tensor) -> Tensor:
        """Values `[T, H, W]` as their means `[bins, side, side]`."""
        return F.adaptive_avg_pool3d(pixels[None], (self.bins, self.side, self.side))[0]

    @cached_property
    def _masking(self) -> Callable[[Tensor], Tensor]:
        return self.model.masking(self.clip, self.mean_colour)

    def masked_waveforms(self, masks: Tensor) -> Tensor:
        """The standardised waveform with each mask's cells at the mean colour in every frame."""
        pixels = F.interpolate(masks[None].byte(), self.clip.shape[-2:])[0].bool()
        keys = [mask.numpy().tobytes() for mask in pixels]
        new = {key: mask for key, mask in zip(keys, pixels, strict=True) if key not in self._masked}
        batches = self.model.in_batches(mask.to(self.clip.device) for mask in new.values())
        with torch.no_grad():
            waveforms = [one for batch in batches for one in self._masking(batch)]
        self._masked.update(zip(new, waveforms, strict=True))
        return standardise(torch.stack([self._masked[key] for key in keys]))

    def impacts(self, removed: np.ndarray) -> np.ndarray:
        """Eq. 5: how far each mask moves the standardised waveform."""
        waveforms = self.masked_waveforms(torch.from_numpy(removed))
        return (waveforms - standardise(self.waveform)).abs().mean(-1).cpu().numpy()

    def remaining(self, kept: np.ndarray) -> np.ndarray:
        """The correlation with the whole clip's waveform."""
        waveforms = self.masked_waveforms(torch.from_numpy(~kept))
        return (waveforms @ standardise(self.waveform) / (len(self.waveform) - 1)).cpu().numpy()

    def varied(self, name: str, changes: Callable[[], dict[str, Any]]) -> "ClipCase":
        """This case with another clip or model, made once for all the methods that are checked."""
        return self.work.once(("varied", name), lambda: replace(self, **changes()))

    def explain(self, method: Method) -> Map:
        found = super().explain(method)
        assert isinstance(found, Map)
        return found

    @property
    def groups(self) -> int:
        return self.settings.groups

    def adopt(self, scores: np.ndarray, name: str) -> Map:
        """The positive part is the map. One finer than the picture is pooled to its pixels."""
        if scores.ndim not in (2, 3) or not scores.size:
            cause = f"it gave scores of the shape {scores.shape}"
            raise InputError(name, cause, "Return a map [h, w], or [time, h, w], of any size")
        values = torch.from_numpy(scores).view(-1, *scores.shape[-2:])
        rows, columns = np.minimum(values.shape[1:], self.clip.shape[-2:]).tolist()
        size = min(len(values), self.bins), rows, columns
        values = F.adaptive_avg_pool3d(values[None], size)[0]
        if (values >= 0).all():
            return Map.of(values)
        found, signed = Map.of(values.relu(), "the map is its positive part"), values.float()
        found.scores = Map.of(signed.sum(0, keepdim=True).relu()).scores
        found.arrays = {f"{name}_signed": signed}
        return found

    def random_scores(self) -> np.ndarray:
        generator = torch.Generator().manual_seed(self.seed)
        steady = torch.rand(self.side, self.side, generator=generator).expand(self.bins, -1, -1)
        return steady.numpy()

    def obstacle(self, scores: np.ndarray) -> str:
        return FLAT.note if is_flat(torch.from_numpy(scores)) else ""

    def ranking(self, scores: np.ndarray) -> np.ndarray:
        return ranked_cells(torch.from_numpy(scores))

    def salience(self, scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
        return np.array([float(torch.from_numpy(scores[group]).mean()) for group in groups])

    def keep(self, sample: ClipSample, explanation: Explanation) -> Arrays:
        assert isinstance(explanation, Map)
        method, levels = explanation.method, explanation.levels
        array = sample.maps[method.name] = ARRAY_NAMES.get(method.name, method.name)
        whole = explanation.map if levels is None else levels
        return {array: whole, f"{array}_time": explanation.in_time}

    def keep_curve(self, sample: ClipSample, method: Method, metric: str, score: Score) -> Arrays:
        name = f"{metric}_{sample.maps[method.name]}"
        if metric == "saco":
            return {name: np.float32(score.value), f"{name}_impacts": score.curve}
        return {name: score.curve}
