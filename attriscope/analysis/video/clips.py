"""A video run, read once for all the sections of its report."""

import re
from collections import Counter
from dataclasses import dataclass
from os import PathLike, fspath
from typing import Any, TypeVar

import numpy as np

from attriscope.analysis.scores import Results
from attriscope.analysis.video.published import VARIANTS
from attriscope.datamodules.pulse.heart_rate import spectrum
from attriscope.runs.folder import RunFolder
from attriscope.settings.video_data import stored_reading
from attriscope.xai.samples import ClipSample

FEWEST_CLIPS = 5  # For a distribution or a correlation to be worth drawing.
WRONG_BPM = 5  # A clip whose rate is further than this from its label's counts as an error.
TITLES = {"saco": "SaCo", "skin_coverage": "Skin coverage"}
RATES = ("hr_pred", "hr_true", "hr_error", "hr_quality")
BARRED_NAME = re.compile(r"subject[ _-]?0*(21|27)(?!\d)", re.IGNORECASE)

Key = TypeVar("Key")
Value = TypeVar("Value")


@dataclass(kw_only=True)
class ClipResult(ClipSample):
    conditions: dict[str, str]  # Its recording's, such as skin tone.
    hr_pred: float | None
    hr_true: float | None
    hr_error: float | None
    hr_quality: float | None
    waveform: np.ndarray | None = None  # Standardised, as is the label.
    label: np.ndarray | None = None


class Clips(Results):
    """`results` is in the order of the columns of `scores`."""

    def __init__(self, run: RunFolder, **chosen: Any) -> None:
        super().__init__(run, **chosen)
        reading = stored_reading(self.config["video"])
        self.band, self.estimator = tuple(reading["band"]), reading["estimator"]
        self.recordings = {one["name"]: one for one in self.manifest.recordings}
        self.results: list[ClipResult] = []
        self.map_names: dict[str, str] = {}  # By method, the name of its array.
        totals: dict[str, np.ndarray] = {}
        counts: Counter[str] = Counter()
        for sample in run.samples:
            conditions = self.recordings.get(sample.recording, {}).get("conditions", {})
            rates = {name: sample.value("model", name) for name in RATES}
            result = ClipResult(**vars(sample), conditions=conditions, **rates)
            if not sample.skipped:
                arrays = run.samples.arrays(sample.id)
                result.waveform = standardised(arrays["waveform"])
                result.label = standardised(arrays["label"]) if "label" in arrays else None
                self.map_names |= sample.maps
                for name, array in arrays.items():
                    if self._is_averaged(name) and np.isfinite(array).all():
                        totals[name] = totals.get(name, 0.0) + array.astype(float)
                        counts[name] += 1
            self.results.append(result)
        self.mean_arrays = {name: total / counts[name] for name, total in totals.items()}
        self.explained = [one for one in self.results if not one.skipped]

    def _is_averaged(self, name: str) -> bool:
        is_curve = name.startswith(("deletion_", "insertion_"))
        return is_curve or name == "mask" or name in self.map_names.values()

    def main_methods(self, *metrics: str) -> list[str]:
        """The methods that have one of the metrics, less their variants and parts."""
        return [
            method
            for method in self.scores.having(self.manifest.methods, *metrics)
            if method not in VARIANTS
        ]

    def paper(self, values: dict[Key, Value]) -> dict[Key, Value]:
        """Published values, which are RhythmFormer's and stand beside no other model's."""
        # Format 1 names no architecture, and has a checkpoint only for RhythmFormer.
        earlier = "RhythmFormer" if self.config.get("ckpt") else ""
        is_same = self.manifest.facts.get("model/architecture", earlier) == "RhythmFormer"
        return values if is_same else {}

    def spectrum(self, signal: np.ndarray, fps: float) -> np.ndarray:
        return spectrum(signal, fps, self.band, self.estimator)[1]

    def is_barred(self, clip: ClipResult) -> bool:
        return is_barred(clip.group, clip.recording, self.manifest.data)

    def face(self, clip_id: str) -> np.ndarray | None:
        """The clip's first frame, unless that may not be shown."""
        clip = next(one for one in self.results if one.id == clip_id)
        return None if self.is_barred(clip) else self.run.samples.arrays(clip_id).get("face")

    def worst_first(self) -> list[ClipResult]:
        """By error; without labels, the doubted first and then by quality. The skipped last."""

        def badness(clip: ClipResult) -> tuple[bool, float, bool, float]:
            error, quality = clip.hr_error or 0.0, clip.hr_quality or 0.0
            return not clip.skipped, error, bool(clip.doubt), -quality

        return sorted(self.results, key=badness, reverse=True)

    def condition(self, name: str) -> np.ndarray:
        """Each clip's value of a condition such as skin tone; "" where its recording has none."""
        return np.array([one.conditions.get(name, "") for one in self.results])


def is_barred(*names: str | PathLike[str]) -> bool:
    """Whether a subject's, a recording's or a file's name marks a face that may not be shown."""
    return any(BARRED_NAME.search(fspath(name)) for name in names)


def standardised(signal: np.ndarray) -> np.ndarray:
    centred = signal.astype(float) - signal.mean(dtype=float)
    return centred / (centred.std(ddof=1) or 1.0)
