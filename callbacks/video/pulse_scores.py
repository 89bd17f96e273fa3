"""How well the model did on one clip."""

import numpy as np

from attriscope.datamodules.pulse.heart_rate import heart_rate, snr
from attriscope.datamodules.pulse.quality import read_pulse
from attriscope.xai.score import Score


def pulse_scores(
    waveform: np.ndarray, label: np.ndarray | None, fps: float, band: tuple[float, float]
) -> dict[str, Score]:
    reading, predicted = read_pulse(waveform, fps, band), heart_rate(waveform, fps, band)
    scores = {"hr_pred": Score(predicted, reading.note), "hr_quality": Score(reading.quality)}
    if label is not None:
        true = heart_rate(label, fps, band)
        with np.errstate(invalid="ignore", divide="ignore"):  # A flat waveform has no score.
            scores |= {
                "hr_true": Score(true),
                "hr_error": Score(abs(predicted - true)),
                "waveform_pearson": Score(float(np.corrcoef(waveform, label)[0, 1])),
                "snr": Score(snr(waveform, fps, true, band)),
            }
    return scores
