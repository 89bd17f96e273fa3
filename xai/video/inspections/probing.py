"""What fools the model, with POS and CHROM beside it."""

from functools import partial
from math import isfinite, isnan
from typing import Any

from attriscope.xai.samples import ClipSample
from attriscope.xai.score import Record
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.doubt import doubts
from attriscope.xai.video.estimators import ESTIMATORS
from attriscope.xai.video.inspections.reliance import audit
from attriscope.xai.video.probes import PROBES, Probe, ProbedClip

BESIDE = ("pos", "chrom")


@audit("How strong a rival rhythm or a degradation must be for the rate to be lost.")
def probes(case: ClipCase, sample: ClipSample) -> None:
    case.require_rate()
    found = sample.probes = {probe.name: _probe(case, probe) for probe in PROBES}
    for name, one in found.items():
        note = "" if one["lost_at"] else "the rate holds at every strength"
        sample.records.append(Record(f"probe/{name}", "lost_at", one["lost_at"], note))


def _probe(case: ClipCase, probe: Probe) -> dict[str, Any]:
    """All that the report needs, which does not know the probes."""
    probed = ProbedClip(case, probe)
    trial = probed.search(lambda picture: case.read([picture])[0], case.waveform)
    found = {
        **{name: getattr(probe, name) for name in ("what", "unit", "strengths", "cause")},
        "lost_at": _finite(trial.threshold),
        "rival": trial.rival,
        "rates": [[strength, _finite(rate)] for strength, rate in sorted(trial.rates.items())],
        "followed_at": trial.followed,
        "doubt": None,  # Where the rival is at its weakest, and so hardest to notice.
        "beside": {},
    }
    if strength := trial.followed:
        picture = probed.at(strength, trial.rival)
        found["doubt"] = list(doubts(case, picture, trial.waveforms[strength]))
    for name in BESIDE:
        read = partial(ESTIMATORS[name], fps=case.fps, band=case.band)
        if not isnan(case.rate(clean := read(case.picture))):
            found["beside"][name] = _finite(probed.search(read, clean).threshold)
    return found


def _finite(value: float) -> float | None:
    return value if isfinite(value) else None
