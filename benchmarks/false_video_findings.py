"""How often the video audit blames a test on a model whose answer only hashes the clip.

python -m benchmarks.false_video_findings
"""

import zlib
from itertools import product

import numpy as np
import torch
from torch import Tensor, nn

from attriscope.callbacks.video_audit import video_runner
from attriscope.datamodules.video.clips import Clip
from attriscope.settings.video_data import VideoSettings
from attriscope.xai.audit.judging import judge
from attriscope.xai.audit.video.catalogue import TESTS, our_tests
from attriscope.xai.audit.video.running import run_tests
from attriscope.xai.video.interference import BLOOD, coloured_light, rhythm
from attriscope.xai.video.models import PulseNetwork

FRAMES, SIDE, FPS = 160, 8, 30


class Hashing(nn.Module):
    """A clean sine at a usual rate, so that it often agrees with the label by luck."""

    def __init__(self, salt: int) -> None:
        super().__init__()
        self.salt = salt

    def forward(self, video: Tensor) -> Tensor:
        digest = zlib.crc32(video.numpy().tobytes())
        return rhythm(video[0], np.random.default_rng([self.salt, digest]).uniform(55, 110), FPS)[
            None
        ]


def pulsing_clip(number: int, is_labelled: bool) -> Clip:
    random = np.random.default_rng(number)
    noise = torch.from_numpy(random.normal(0, 0.3, (FRAMES, 3, SIDE, SIDE))).float()
    skin = torch.tensor([180.0, 130, 100])[:, None, None] + noise
    wave = rhythm(skin, random.uniform(60, 100), FPS)
    picture, name = coloured_light(skin, wave, 0.3, BLOOD), f"clip{number}"
    label = wave if is_labelled else torch.full_like(wave, torch.nan)
    face, area = picture[0].movedim(0, -1).byte(), torch.ones(SIDE, SIDE)
    return Clip(name, name, name, 0, picture, label, face, area, wave, picture=picture)


def false_audits(audits: int, clips: int, is_labelled: bool) -> int:
    """That such a model is erratic is true, so that check's failure does not count."""
    shown = [pulsing_clip(number, is_labelled) for number in range(clips)]
    false = 0
    for salt in range(audits):
        runner = video_runner(PulseNetwork(Hashing(salt)), shown, VideoSettings())
        run_tests(runner, our_tests(TESTS, [], by_name=False))
        failed = {one.test.id for one in judge(runner.audit) if one.status == "failed"}
        false += bool(failed - {"steady"})
    return false


if __name__ == "__main__":
    for clips, is_labelled in product((1, 2, 12), (True, False)):
        labels = "labelled" if is_labelled else "unlabelled"
        print(f"{clips} {labels} clips: {false_audits(100, clips, is_labelled)} of 100 audits")
