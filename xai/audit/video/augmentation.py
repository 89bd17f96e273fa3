"""A video audit's failed tests as augmentation."""

import random
from dataclasses import dataclass, replace
from math import nan
from typing import Any

import torch
from torch import Tensor

from attriscope.datamodules.pulse.heart_rate import heart_rate
from attriscope.errors import InputError
from attriscope.settings.video_data import BAND
from attriscope.xai.audit.augmentation import Augmentation
from attriscope.xai.audit.test import Test
from attriscope.xai.audit.video.changes import change
from attriscope.xai.video.case import standardise

UNCHANGED = 0.25  # The share of clips, so that ordinary video is not unlearned.


@dataclass
class ClipAugmentation(Augmentation):
    fps: float = 30.0
    band: tuple[float, float] = BAND

    def __call__(self, clip: Tensor, wave: Tensor | None = None, *, seed: int | None = None) -> Any:
        """A raw clip `[T, 3, H, W]` in 0..255, with one failed test's change.

        Given its pulse `wave` too, it gives both back, with a new wave where the rate changes.
        Without it, no test that changes the rate is used.
        """
        if clip.ndim != 4 or clip.shape[1] != 3:
            cause = f"its shape is {list(clip.shape)}"
            raise InputError("clip", cause, "Give one raw clip [T, 3, H, W], in 0..255")
        chooser = self.chooser(seed)
        choices = self.by_id()
        changed = None
        if choices and chooser.random() >= UNCHANGED:
            test = _at_some_strength(chooser.choice(chooser.choice(choices)), chooser)
            is_known = wave is not None and bool(wave.isfinite().all())
            bpm = heart_rate(wave.cpu().numpy(), self.fps, self.band) if is_known else nan  # type: ignore[union-attr]
            draw = chooser.getrandbits(32)
            with torch.no_grad():
                changed = change(test, clip.float(), self.fps, draw, bpm, self.band, self.functions)
        if changed is not None and changed.pulse is None:
            clip = changed.clip
        elif changed is not None and changed.pulse is not None and wave is not None:
            clip, wave = changed.clip, standardise(changed.pulse).to(wave)
        return clip if wave is None else (clip, wave)


def _at_some_strength(test: Test, chooser: random.Random) -> Test:
    """Mostly from the tested strength up, since a model withstands only what it has often met."""
    if "strengths" not in test.spec:
        return test
    strengths = test.spec["strengths"]
    place = strengths.index(test.spec["strength"])
    strength = chooser.choice(strengths[max(0, place - 1) : place + 3])
    return replace(test, spec=test.spec | {"strength": strength})
