"""The clips with the lowest SaCo, and what replacing their frames does (Table 3)."""

import numpy as np

from attriscope.analysis.scores import Difference, Scores
from attriscope.analysis.video.clips import TITLES, Clips
from attriscope.xai.samples import ClipSample


class Ablation:
    def __init__(self, clips: Clips) -> None:
        methods = clips.manifest.without_controls()
        columns = [clips.scores.values(method, "saco") for method in methods]
        # Each clip's lowest under any method but a control: what `--ablate.worst` ranks by.
        self.lowest_saco = np.fmin.reduce([np.full(len(clips.results), np.nan), *columns])
        places = {one.id: index for index, one in enumerate(clips.results)}
        asked: list[ClipSample] = [one for one in clips.run.ablations if one.id in places]
        self.done = [one for one in asked if not one.skipped]
        self.skipped = [one for one in asked if one.skipped]
        chosen = [places[one.id] for one in self.done]
        self.worst_first = np.argsort(self.lowest_saco[chosen]).tolist()  # Places in `done`.
        before, after = clips.scores, Scores(self.done, clips.manifest.metrics)
        self.pairs = {
            (method, metric): (before.values(method, metric)[chosen], after.values(method, metric))
            for metric in TITLES
            for method in after.having(clips.main_methods(metric), metric)
        }
        self.changes = {
            key: Difference.of(new, old, after.groups) for key, (old, new) in self.pairs.items()
        }

    def summary(self) -> dict[str, float | None]:
        keys: dict[str, float | None] = {"ablation/clips": len(self.done)} if self.done else {}
        for (method, metric), change in self.changes.items():
            keys[f"ablation/{method}_{metric}_change"] = change.median
        return keys
