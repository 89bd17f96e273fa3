"""POS and CHROM as models that read each clip's skin."""

from typing import Self

import torch
from torch import Tensor, nn

from attriscope.datamodules.video.clips import Clip
from attriscope.datamodules.video.regions import skin_weights
from attriscope.lightning_modules.video.adapter import AdaptedNetwork
from attriscope.settings.video_data import VideoSettings
from attriscope.settings.video_models import PulseModel
from attriscope.xai.video.estimators import Estimator, quiet_skin
from attriscope.xai.video.interference import head


def weights_on_skin(clip: Clip, fps: float, band: tuple[float, float]) -> Tensor:
    rows, columns = clip.picture.shape[-2:]
    skin = torch.from_numpy(skin_weights(clip.face.cpu().numpy(), (rows, columns)))
    with torch.autocast(clip.picture.device.type, enabled=False):
        return quiet_skin(clip.picture, skin, fps, band)


class OnSkin(AdaptedNetwork):
    """The weights are the unchanged clip's, so that a changed clip is read in the same place."""

    def __init__(self, name: str, video: VideoSettings) -> None:
        self.fps, self.band = video.fps, (video.band[0], video.band[1])
        model = PulseModel(Estimator(name, self.fps, self.band), name=name.upper())
        super().__init__(model, call=_in_the_middle)

    def seeing(self, clip: Clip) -> Self:
        seen = super().seeing(clip)
        if clip.planted_area.numel():  # That face is anywhere, and its place is the answer.
            seen.call = lambda estimator, pictures: estimator(pictures)
        elif clip.picture.numel():
            weights = weights_on_skin(clip, self.fps, self.band)
            seen.call = lambda estimator, pictures: estimator(pictures, weights)
        return seen


def _in_the_middle(estimator: nn.Module, pictures: Tensor) -> Tensor:
    return estimator(pictures, head(pictures[0], size=0.6))
