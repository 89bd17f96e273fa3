"""Artefact ablation (section 5.6): finding outlying frames, and replacing them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from attriscope.xai.score import Sample

OUTLYING = 3.5  # Robust deviations (Iglewicz and Hoaglin's rule).
MAD_TO_DEVIATION = 1.4826
LARGEST_SHARE = 0.1  # Replacing more would remove the pulse along with the artefact.


def outlying_frames(clip: Tensor) -> list[int]:
    """The frames of `[T, 3, H, W]` that lie unusually far from its median frame."""
    distance = (clip - clip.median(0).values).abs().mean((1, 2, 3))
    excess = distance - distance.median()
    spread = MAD_TO_DEVIATION * excess.abs().median()
    worst = excess.topk(max(1, int(LARGEST_SHARE * len(clip))))
    return sorted(worst.indices[worst.values > OUTLYING * spread].tolist())


def replace_frames(clip: Tensor, frames: Sequence[int]) -> Tensor:
    """Each given frame becomes the nearest other one, the earlier of two."""
    kept = torch.tensor(sorted(set(range(len(clip))) - set(frames)))
    nearest = (torch.arange(len(clip))[:, None] - kept).abs().argmin(1)
    return clip[kept[nearest]]


def lowest_saco(samples: Iterable[Sample], count: int, controls: Sequence[str]) -> list[str]:
    """The clips with the lowest SaCo under any one method, which is how the paper picks."""
    scores: dict[str, list[float]] = defaultdict(list)
    for sample in samples:
        for method, metric, value, _ in sample.records:
            if metric == "saco" and method not in controls and value is not None:
                scores[sample.id].append(value)
    return sorted(scores, key=lambda name: min(scores[name]))[:count]
