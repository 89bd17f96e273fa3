"""A video run, read once for all the sections of its report."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from attriscope.report.scores import Scores
from attriscope.runs.folder import RunFolder

FEWEST_CLIPS = 5  # For a distribution or a correlation to be worth drawing.
TITLES = {"saco": "SaCo", "skin_coverage": "Skin coverage"}


class ClipResult(NamedTuple):
    id: str
    recording: str
    position: int
    fps: float
    skipped: str
    waveform: np.ndarray | None = None  # Standardised, as is the label.
    label: np.ndarray | None = None


class Clips:
    """`results` is in the order of the columns of `scores`."""

    def __init__(self, run: RunFolder) -> None:
        self.run = run
        self.manifest = run.manifest()
        self.scores = Scores(run.samples, self.manifest.metrics)
        self.band = tuple(run.config()["video"]["band"])
        self.recordings = {one["name"]: one for one in self.manifest.recordings}
        self.results: list[ClipResult] = []
        self.map_names: dict[str, str] = {}  # By method, the name of its array.
        totals: dict[str, np.ndarray] = {}
        counts: Counter[str] = Counter()
        for sample in run.samples:
            details = sample.details
            result = ClipResult(
                sample.id, details["recording"], details["position"], details["fps"], sample.skipped
            )
            if not sample.skipped:
                arrays = run.samples.arrays(sample.id)
                label = standardised(arrays["label"]) if "label" in arrays else None
                result = result._replace(waveform=standardised(arrays["waveform"]), label=label)
                self.map_names |= details.get("maps", {})
                for name, values in arrays.items():
                    if self._is_averaged(name) and np.isfinite(values).all():
                        totals[name] = totals.get(name, 0.0) + values.astype(float)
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
            if not method.endswith("_pre") and not method.startswith(("bi_", "beyond_intuition_"))
        ]

    def condition(self, name: str) -> np.ndarray:
        """Each clip's value of a condition such as skin tone; "" where its recording has none."""
        return np.array(
            [
                self.recordings.get(one.recording, {}).get("conditions", {}).get(name, "")
                for one in self.results
            ]
        )


def standardised(signal: np.ndarray) -> np.ndarray:
    centred = signal.astype(float) - signal.mean(dtype=float)
    return centred / (centred.std(ddof=1) or 1.0)
