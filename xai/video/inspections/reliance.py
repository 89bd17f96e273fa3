"""What the model relies on: which cue, and which named region."""

import torch
from torch import Tensor

from attriscope.xai.case import NoExplanation
from attriscope.xai.score import Arrays, Record, Sample
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.catalogue import VIDEO
from attriscope.xai.video.cues import CUES, cue_changes, cue_shifts
from attriscope.xai.video.timing import measured_delays, region_delays, summed, timing

MEASURED = "measured by delaying it, since the model has no gradient"


@VIDEO.inspection(
    "The shares of colour, brightness and motion in the waveform's timing.",
    needs=("pictures",),
    among="audit",
)
def cues(case: ClipCase, sample: Sample) -> Arrays | None:
    if "gradients" not in case.model.capabilities:
        _record_cues(sample, measured_delays(case, cue_shifts(case.picture)), MEASURED)
        return None
    gradient = timing(case).gradient
    by_frame = [(parts * gradient[at]).sum((2, 3, 4)) for at, parts in cue_changes(case.picture)]
    shares = torch.cat(by_frame, 1)
    _record_cues(sample, shares.sum(1))
    return {"cue_time": summed(shares.T[..., None], case.bins, len(CUES), 1)[..., 0].T}


def _record_cues(sample: Sample, shares: Tensor, note: str = "") -> None:
    sample.records += [Record("cue", *one, note) for one in zip(CUES, shares.tolist(), strict=True)]


@VIDEO.inspection(
    "Each named region's share of the waveform's timing.", needs=("pictures",), among="audit"
)
def regions(case: ClipCase, sample: Sample) -> None:
    names = [name for name, mask in case.regions.items() if mask.any()]
    if not names:
        raise NoExplanation("the clip's regions are not known")
    masks = torch.stack([case.regions[name] for name in names]).to(case.picture.device)
    if "gradients" in case.model.capabilities:
        shares, note = (timing(case).share.sum(0) * masks).sum((1, 2)), case.regions_note
    else:
        shares = region_delays(case, masks)
        note = "; ".join(filter(None, [MEASURED, case.regions_note]))
    areas = masks.float().mean((1, 2))
    for name, share, area in zip(names, shares.tolist(), areas.tolist(), strict=True):
        values = {"share": share, "area": area, "share_per_area": share / area}
        sample.records += [Record(f"region/{name}", *item, note) for item in values.items()]
