"""The video methods against accuracy, and against a planted pulse."""

import numpy as np

from attriscope.analysis.scores import summary_keys
from attriscope.analysis.video import published
from attriscope.analysis.video.clips import FEWEST_CLIPS, Clips
from attriscope.xai.statistics import Correlation, Estimate, spearman

MASS = "planted_mass"
PLANTED_METRICS = [MASS, "planted_iou", "planted_rank", "planted_time_mass"]


class Correlations:
    """Whether better explanations go with better predictions (Figures 5 to 7)."""

    def __init__(self, clips: Clips) -> None:
        self.found: dict[tuple[str, str], dict[str, Correlation]] = {}  # By accuracy and metric.
        self.summary: dict[str, float | None] = {}
        for accuracy, metric in published.CORRELATIONS:
            accuracies = clips.scores.values("model", accuracy)
            if np.isfinite(accuracies).sum() < FEWEST_CLIPS:
                continue
            for method in clips.main_methods(metric):
                found = spearman(clips.scores.values(method, metric), accuracies)
                self.found.setdefault((accuracy, metric), {})[method] = found
                self.summary[f"correlation/{method}_{metric}_{accuracy}"] = found.rho


class Planted:
    """The methods by their mass in the planted part, and the best one's margins."""

    def __init__(self, clips: Clips) -> None:
        scores, controls = clips.scores, clips.manifest.controls
        self.methods = scores.having(clips.manifest.methods, MASS)
        self.methods.sort(key=lambda method: scores.average(method, MASS) or 0.0, reverse=True)
        self.best = scores.best([one for one in self.methods if one not in controls], MASS)
        others = [one for one in ["beyond_intuition", *controls] if one != self.best]
        self.margins: dict[tuple[str, str], Estimate] = {
            (metric, other): scores.margin(self.best, other, metric)
            for metric in PLANTED_METRICS
            if self.best and scores.has(self.best, metric)
            for other in scores.having(others, metric)
        }
        self.summary: dict[str, str | float | None] = {}
        self.summary["planted/recovered"] = len(clips.explained) / max(1, len(clips.results))
        for (metric, other), margin in self.margins.items():
            self.summary |= summary_keys(f"planted/{metric}_over_{other}", margin)
            self.summary["planted/best"] = self.best
