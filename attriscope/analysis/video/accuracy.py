"""A pulse model's agreement with its labels, by recording, by window of 10 s and by clip."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from attriscope.analysis.formatting import counted
from attriscope.analysis.scores import summary_keys
from attriscope.analysis.video import published, toolbox_scores
from attriscope.analysis.video.clips import WRONG_BPM, Clips
from attriscope.analysis.video.recordings import RecordingResult, read_recordings
from attriscope.datamodules.pulse.heart_rate import has_signal
from attriscope.xai.audit.finding import Finding
from attriscope.xai.audit.statistics import LARGE
from attriscope.xai.statistics import Estimate, group_interval

CTA_2065_MAPE = 10  # Percent: the most that this standard allows a heart-rate monitor.


@dataclass
class Agreement:
    """Readings against their labels, in bpm."""

    predicted: np.ndarray
    true: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(cls, readings: Iterable[tuple[float | None, float | None, str]]) -> Self | None:
        """Of those that have both rates; None if there are none."""
        rows = list(readings)
        predicted, true = (np.array([row[place] for row in rows], float) for place in (0, 1))
        both = np.isfinite(predicted + true)
        groups = np.array([row[2] for row in rows])
        return cls(predicted[both], true[both], groups[both]) if both.any() else None

    @property
    def error(self) -> np.ndarray:
        return self.predicted - self.true

    @cached_property
    def mae(self) -> Estimate:
        return group_interval(abs(self.error), self.groups)

    @property
    def rmse(self) -> float:
        return float(np.sqrt(np.mean(self.error**2)))

    @property
    def mape(self) -> float:
        return float(100 * np.mean(abs(self.error) / self.true))

    @property
    def within(self) -> float:
        """The share of the readings that are within 5 bpm."""
        return float(np.mean(abs(self.error) <= WRONG_BPM))

    @property
    def bias(self) -> float:
        return float(self.error.mean())

    @property
    def pearson(self) -> float | None:
        varies = np.ptp(self.predicted) > 0 and np.ptp(self.true) > 0
        return float(np.corrcoef(self.predicted, self.true)[0, 1]) if varies else None

    @property
    def limits(self) -> tuple[float, float] | tuple[None, None]:
        """The 95% limits of agreement (Bland and Altman 1986)."""
        if len(self.true) < 2:
            return None, None
        reach = 1.96 * float(self.error.std(ddof=1))
        return self.bias - reach, self.bias + reach

    def summary(self, prefix: str) -> dict[str, float | None]:
        values = {
            **summary_keys("mae", self.mae),
            **{name: getattr(self, name) for name in ("rmse", "mape", "pearson", "bias")},
            **dict(zip(("loa_low", "loa_high"), self.limits, strict=True)),
            f"within_{WRONG_BPM}_bpm": self.within,
        }
        return {prefix + name: value for name, value in values.items()}


@dataclass
class Accuracy:
    recordings: Agreement | None
    windows: Agreement | None
    clips: Agreement | None
    toolbox: Agreement | None  # The recordings again, as rPPG-Toolbox reads them.
    waveform: dict[str, Estimate]  # "pearson", "macc" and "lag", where the labels are waveforms.
    published: Mapping[str, tuple[float, ...]]  # Only for a run of the papers' own protocol.

    @property
    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = {}
        levels = {"hr/": self.recordings, "hr/window_": self.windows, "hr/clip_": self.clips}
        for prefix, agreement in levels.items():
            summary |= agreement.summary(prefix) if agreement else {}
        if self.toolbox:
            summary |= summary_keys("hr/toolbox_mae", self.toolbox.mae)
        for name, estimate in self.waveform.items():
            summary |= summary_keys(f"waveform/{name}", estimate)
        return summary


def accuracy(clips: Clips) -> Accuracy:
    compared = [one for one in read_recordings(clips) if one.hr_error is not None]
    toolbox, maccs, lags = [], [], []
    for one in compared:
        ours, true, fps = one.joined("waveform"), one.joined("label"), one.model_fps
        if ours is None or true is None or 30 * fps <= toolbox_scores.BAND[1]:
            continue
        if not (has_signal(ours) and has_signal(true)):
            continue
        ours, true = toolbox_scores.filtered(ours, fps), toolbox_scores.filtered(true, fps)
        toolbox.append((toolbox_scores.rate(ours, fps), toolbox_scores.rate(true, fps), one.group))
        maccs.append(toolbox_scores.macc(ours, true))
        lags.append(toolbox_scores.lag(ours, true, fps))
    groups = [group for _, _, group in toolbox]
    waveform = {
        "pearson": clips.scores.estimate("model", "waveform_pearson"),
        "macc": group_interval(maccs, groups),
        "lag": group_interval(lags, groups, "median"),
    }
    return Accuracy(
        Agreement.of((one.hr_pred, one.hr_true, one.group) for one in compared),
        Agreement.of((*rates, one.group) for one in compared for rates in one.windows()),
        Agreement.of((one.hr_pred, one.hr_true, one.group) for one in clips.results),
        Agreement.of(toolbox),
        {name: estimate for name, estimate in waveform.items() if estimate.n},
        published.HEART_RATE if _is_papers_protocol(clips, compared) else {},
    )


def accuracy_findings(clips: Clips) -> list[Finding]:
    errors = {one.id: one.hr_error for one in clips.worst_first() if one.hr_error is not None}
    if not errors:
        return []
    wrong = [name for name, error in errors.items() if error > WRONG_BPM]
    labelled = counted(len(errors), "labelled clip")
    claim = f"The rate is within {WRONG_BPM} bpm of the label on {len(errors):,} of {labelled}."
    if wrong:
        claim = f"The rate is over {WRONG_BPM} bpm off on {len(wrong):,} of {labelled}."
    evidence = (
        f"The median error is {np.median(list(errors.values())):.1f} bpm, and the largest "
        f"{max(errors.values()):.1f}."
    )
    return [
        Finding(
            claim=claim,
            kind="accuracy",
            harm="wrong" if len(wrong) >= LARGE * len(errors) else "description",
            importance=len(wrong) / len(errors),
            evidence=[evidence],
            samples=wrong or list(errors),
            shareable=True,
        )
    ]


def _is_papers_protocol(clips: Clips, compared: list[RecordingResult]) -> bool:
    """Their test subjects, each whole, with their band and estimator."""
    whole = {one.group for one in compared if one.clips_used == one.clips}
    is_their_data = whole == published.TEST_SUBJECTS and len(compared) == len(whole)
    return is_their_data and (clips.band, clips.estimator) == published.READING
