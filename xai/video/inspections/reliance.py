"""What the model relies on: which cue, and which named region."""

from collections.abc import Callable
from functools import wraps

import torch
from torch import Tensor

from attriscope.xai.case import NoExplanation
from attriscope.xai.score import Arrays, Record, Sample
from attriscope.xai.video.case import ClipCase, standardise
from attriscope.xai.video.catalogue import VIDEO
from attriscope.xai.video.cues import CUES, cue_changes
from attriscope.xai.video.probes import is_kept
from attriscope.xai.video.timing import measured_delays, region_delays, summed, timing

Inspect = Callable[[ClipCase, Sample], Arrays | None]
MEASURED = "measured by delaying it, since the model has no gradient"


def audit(meaning: str) -> Callable[[Inspect], Inspect]:
    """Declare a part of the audit. Where it cannot be done for a clip, the sample says why."""

    def declare(inspect: Inspect) -> Inspect:
        @wraps(inspect)
        def attempt(case: ClipCase, sample: Sample) -> Arrays | None:
            try:
                return inspect(case, sample)
            except NoExplanation as reason:
                sample.records.append(Record("model", inspect.__name__, None, str(reason)))
                return None

        return VIDEO.inspection(meaning, needs=("pictures",), among="audit")(attempt)

    return declare


@audit("The shares of colour, brightness and motion in the waveform's timing.")
def cues(case: ClipCase, sample: Sample) -> Arrays | None:
    if "gradients" not in case.model.capabilities:
        _record_cues(sample, "cue", _measured_cues(case), MEASURED)
        return None
    gradient = timing(case).gradient
    by_frame = [(parts * gradient[at]).sum((2, 3, 4)) for at, parts in cue_changes(case.picture)]
    shares = torch.cat(by_frame, 1)
    _record_cues(sample, "cue", shares.sum(1))
    return {"cue_time": summed(shares.T[..., None], case.bins, len(CUES), 1)[..., 0].T}


@audit("The cues' shares, measured by delaying each cue alone.")
def cue_tests(case: ClipCase, sample: Sample) -> None:
    _record_cues(sample, "cue_test", _measured_cues(case))


def _measured_cues(case: ClipCase) -> Tensor:
    def measure() -> Tensor:
        changes = torch.cat([parts for _, parts in cue_changes(case.picture)], 1)
        pairs = ((case.picture + one, case.picture - one) for one in changes)
        return measured_delays(case, ((a.clamp(0, 255), b.clamp(0, 255)) for a, b in pairs))

    return case.work.once("measured cues", measure)


def _record_cues(sample: Sample, name: str, shares: Tensor, note: str = "") -> None:
    sample.records += [Record(name, *one, note) for one in zip(CUES, shares.tolist(), strict=True)]


@audit("Each named region's share of the waveform's timing.")
def regions(case: ClipCase, sample: Sample) -> None:
    names, masks = _visible(case)
    if "gradients" in case.model.capabilities:
        shares, note = (timing(case).share.sum(0) * masks).sum((1, 2)), case.regions_note
    else:
        shares = region_delays(case, masks)
        note = "; ".join(filter(None, [MEASURED, case.regions_note]))
    areas = masks.float().mean((1, 2))
    for name, share, area in zip(names, shares.tolist(), areas.tolist(), strict=True):
        values = {"share": share, "area": area, "share_per_area": share / area}
        sample.records += [Record(f"region/{name}", *item, note) for item in values.items()]


@audit("The waveform and the rate with only each region live, and without it.")
def region_tests(case: ClipCase, sample: Sample) -> None:
    """A frozen pixel stays at its mean over time."""
    rate, frozen = case.require_rate(), case.picture.mean(0)
    names, masks = _visible(case)
    for test, live in {"only": masks, "without": ~masks}.items():
        waveforms = case.read(torch.where(mask, case.picture, frozen) for mask in live)
        alike = standardise(waveforms) @ standardise(case.waveform) / (len(case.waveform) - 1)
        for name, waveform, pearson in zip(names, waveforms, alike.tolist(), strict=True):
            kept = is_kept(case.rate(waveform), rate)
            sample.records.append(Record(f"region/{name}", test, pearson))
            sample.records.append(Record(f"region/{name}", f"{test}_keeps_rate", int(kept)))


def _visible(case: ClipCase) -> tuple[list[str], Tensor]:
    names = [name for name, mask in case.regions.items() if mask.any()]
    if not names:
        raise NoExplanation("the clip's regions are not known")
    return names, torch.stack([case.regions[name] for name in names]).to(case.picture.device)
