"""The text methods against each other: what each spends, and its mean deletion curve."""

from collections import Counter

import numpy as np

from attriscope.analysis.formatting import cell_text, counted
from attriscope.analysis.scores import Results, Scores, summary_keys
from attriscope.analysis.text.texts import FEWEST_TEXTS
from attriscope.runs.folder import Manifest
from attriscope.xai.audit.finding import Finding


class Costs:
    """Each method beside GUTEK. There are no `methods` where that cannot be done."""

    def __init__(self, manifest: Manifest, scores: Scores) -> None:
        methods = scores.having(manifest.without_controls(), "calls")
        self.scores = scores
        self.gutek = next((one for one in methods if one in ("gutek", "gutek_10")), "")
        self.methods = methods if self.gutek and len(methods) > 1 else []
        self.metric = next((m for m in ("iou", "deletion", "saco") if m in manifest.metrics), "")
        self.gains = {
            method: scores.margin(method, self.gutek, self.metric)
            for method in self.methods
            if self.metric and method != self.gutek
        }

    def percent(self, method: str) -> float | None:
        """Its tokens, as a share of GUTEK's."""
        tokens, whole = (self.scores.average(one, "tokens") for one in (method, self.gutek))
        return 100 * tokens / whole if tokens is not None and whole else None

    def summary(self) -> dict[str, float | None]:
        keys: dict[str, float | None] = {}
        for method, gain in self.gains.items():
            keys |= summary_keys(f"{method}/{self.metric}_over_gutek", gain)
        return keys


def deletion_curves(results: Results) -> dict[str, np.ndarray]:
    totals: dict[str, np.ndarray] = {}
    counts: Counter[str] = Counter()
    for sample in results.run.samples if "deletion" in results.manifest.metrics else ():
        for method, curve in sample.deletion.items():
            totals[method] = totals.get(method, 0) + np.array(curve)
            counts[method] += 1
    return {method: total / counts[method] for method, total in totals.items()}


def deletion_findings(results: Results, curves: dict[str, np.ndarray]) -> list[Finding]:
    """How much of the answer the first step of the best curve takes away."""
    methods = [one for one in curves if one not in results.manifest.controls]
    controls = [curves[one][1] for one in curves if one not in methods]
    if not methods or not controls:
        return []
    best = min(methods, key=lambda method: curves[method][1])
    (whole, left, *rest), count = curves[best], results.scores.estimate(best, "deletion").n
    if count < FEWEST_TEXTS or left >= min(whole, *controls):
        return []
    finding = Finding(
        claim=f"Without the top {1 / (len(rest) + 1):.0%} of a text's segments, the model's mean "
        f"output for its answer falls from {cell_text(whole)} to {cell_text(left)}.",
        kind="deletion",
        importance=float(min(1, whole - left)),
        evidence=[
            f"Segments were deleted in the order of {best}, in {counted(count, 'text')}.",
            f"In the best control's order, the output is {cell_text(min(controls))}.",
        ],
        remedy="--config audit finds the phrases that change the prediction.",
        shareable=True,
    )
    return [finding]
