"""Methods and a metric of your own, held against the controls.

attriscope evaluate --ckpt demo --methods own_methods:motion,own_methods:captum_occlusion \\
    --metrics saco,own_methods:spread
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

import attriscope


def motion(case: Any) -> Tensor:
    """Where the picture changes most."""
    return case.clip.diff(dim=0).abs().mean((0, 1))  # [T, 3, H, W] to a map of any size.


@attriscope.method(signed=True)
def first_and_last(case: Any) -> np.ndarray:
    """How much the probability falls without each end of the text."""
    whole = case.model([case.text])[0]
    scores = np.zeros(len(case.spans))
    for index in (0, -1):
        start, end = case.spans[index]
        scores[index] = whole - case.model([case.text[:start] + case.text[end:]])[0]
    return scores


def captum_occlusion(case: Any) -> Tensor:
    """Captum's occlusion, on how well the waveform keeps its shape."""
    from captum.attr import Occlusion

    def likeness(clips: Tensor) -> Tensor:
        return torch.cosine_similarity(case.model(clips), case.waveform[None])

    frames, colours, rows, columns = case.clip.shape
    window = (frames, colours, rows // 4, columns // 4)
    grey = case.clip.mean().item()
    found = Occlusion(likeness).attribute(case.clip[None], window, strides=window, baselines=grey)
    return found[0].mean((0, 1))


def from_elsewhere(case: Any) -> Any:
    """Scores that another program saved in scores.json, by the ids in records.csv."""
    return _saved_scores().get(case.id)  # None leaves this sample unscored, and says so.


@cache
def _saved_scores() -> dict[str, Any]:
    return json.loads(Path("scores.json").read_text(encoding="utf-8"))


@attriscope.metric(higher_is_better=False)
def spread(case: Any, explanation: Any) -> float | None:
    """The share of the parts that it takes to hold half of the scores."""
    sizes = np.sort(np.abs(explanation.scores), axis=None)[::-1]
    return np.mean(sizes.cumsum() - sizes < sizes.sum() / 2) if sizes.any() else None
