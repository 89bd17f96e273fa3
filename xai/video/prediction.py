"""What is recorded of the model's own answer to a clip, before any method explains it."""

from math import isnan

import numpy as np

from attriscope.datamodules.pulse.heart_rate import snr
from attriscope.datamodules.pulse.quality import STILL, read_pulse
from attriscope.xai.samples import ClipSample
from attriscope.xai.score import Record, Score
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.doubt import doubts
from attriscope.xai.video.traces import brightness, movement

RECOVERED_BPM = 5  # A planted pulse that the model misses is no ground truth for what it used.
HEAD_TURNED = "The head turns away, or the face is partly hidden."


def record_prediction(
    case: ClipCase, sample: ClipSample, true_rate: float, still: bool, head_turned: bool = False
) -> dict[str, Score]:
    """Add the rate, its errors and its doubts to `sample`, which may thereby be skipped."""
    scores = _pulse_scores(case, true_rate)
    doubted = {"still": STILL} if still else doubts(case, case.picture, case.waveform)
    if head_turned:
        doubted = {"head turned": HEAD_TURNED, **doubted}
    sample.doubt, sample.doubt_notes = list(doubted), doubted
    scores["hr_pred"] = Score(scores["hr_pred"].value, " ".join(doubted.values()))
    if still:
        scores |= {name: Score(None, STILL) for name in scores if name != "hr_true"}
    sample.records += [Record.of("model", *item) for item in scores.items()]
    if "hr_true" in scores and case.regions:
        sample.movement = movement(case.picture, case.regions, case.fps)
        sample.brightness = brightness(case.picture)
    if case.planted_area is not None:
        error = scores["hr_error"].value
        if error is not None and error <= RECOVERED_BPM:
            sample.records.append(Record("planted", "share", float(case.planted_area.mean())))
        else:
            sample.skipped = f"the model missed the planted rate by over {RECOVERED_BPM} bpm"
    return scores


def _pulse_scores(case: ClipCase, true_rate: float) -> dict[str, Score]:
    """`true_rate` is that of a label which has only rates, or else NaN."""
    waveform, predicted = case.waveform.cpu().numpy(), case.rate(case.waveform)
    quality = read_pulse(waveform, case.fps, case.band, case.estimator).quality
    scores = {"hr_pred": Score(predicted), "hr_quality": Score(quality)}
    if case.label is None and isnan(true_rate):
        return scores
    true = true_rate if case.label is None else case.rate(case.label)
    scores |= {"hr_true": Score(true), "hr_error": Score(abs(predicted - true))}
    with np.errstate(invalid="ignore", divide="ignore"):  # A flat waveform has no score.
        if case.label is not None:
            pearson = np.corrcoef(waveform, case.label.cpu().numpy())[0, 1]
            scores["waveform_pearson"] = Score(float(pearson))
        return scores | {"snr": Score(snr(waveform, case.fps, true, case.band))}
