"""The text methods against each other: what each spends, and its mean deletion curve."""

from collections import Counter
from itertools import cycle

import numpy as np

from attriscope.analysis.scores import Results, Scores, summary_keys
from attriscope.report.blocks import Analysis, Canvas, Cell, Finding, Section, Table, figure
from attriscope.report.drawing import GREY
from attriscope.report.formatting import cell_text, counted, interval_text
from attriscope.report.text.texts import FEWEST_TEXTS
from attriscope.runs.folder import Manifest, RunFolder

REFERENCES = ("gutek", "gutek_10")
CAPTION = (
    "The explained class's mean probability while segments are removed, the highest-scored "
    "first. The sooner it falls, the better the method."
)


def analyse(results: Results) -> Analysis:
    return _costs(results.manifest, results.scores) + _deletion(results)


def _costs(manifest: Manifest, scores: Scores) -> Analysis:
    explaining = [method for method in manifest.methods if method not in manifest.controls]
    methods = scores.having(explaining, "calls")
    reference = next((method for method in methods if method in REFERENCES), None)
    if reference is None or len(methods) < 2:
        return Analysis()
    metric = next((one for one in ("iou", "deletion", "saco") if one in manifest.metrics), None)
    summary: dict[str, float | None] = {}
    rows: list[list[Cell]] = []
    for method in methods:
        calls, tokens = scores.average(method, "calls"), scores.average(method, "tokens") or 0.0
        share = 100 * tokens / (scores.average(reference, "tokens") or 1)
        gain: list[Cell] = [None, None]
        if metric and method != reference:
            margin = scores.margin(method, reference, metric)
            summary |= summary_keys(f"{method}/{metric}_over_gutek", margin)
            gain = [margin.value, None if margin.low is None else interval_text(margin)]
        rows.append([method, calls, tokens, share, *gain])

    gained = f"Gain in {manifest.metrics[metric].title}" if metric else ""
    columns = ["Method", "Calls", "Tokens", "% of GUTEK's tokens", gained, "95% interval"]
    caption = "Cost and gain against GUTEK. Costs are means for one text, and gains are paired."
    table = Table(
        "costs",
        caption,
        columns,
        rows,
        in_terminal=metric is not None,
        shareable=True,
        words=["95% interval"],
    )
    return Analysis(
        summary, [Section("Against GUTEK", [table.without_empty_columns()], shareable=True)]
    )


def _deletion(results: Results) -> Analysis:
    run, manifest = results.run, results.manifest
    curves = _mean_curves(run) if "deletion" in manifest.metrics else {}
    if not curves:
        return Analysis()
    removed = np.linspace(0, 100, len(next(iter(curves.values()))))
    dashes = cycle(["--", ":", "-."])

    @figure("deletion", CAPTION, 2.6, shareable=True)
    def block(canvas: Canvas) -> None:
        axes = canvas.subplots()
        for method, curve in curves.items():
            if method in manifest.controls:
                axes.plot(removed, curve, next(dashes), color=GREY, label=method)
            else:
                axes.plot(removed, curve, marker="o", markersize=3, label=method)
        axes.set(xlabel="Segments removed (%)", ylabel="Probability", ylim=(0, 1.02))
        canvas.legend(loc="outside lower center", ncols=3)

    rows: list[list[Cell]] = [[method, *curve.tolist()] for method, curve in curves.items()]
    columns = ["Method", *(f"{share:.0f}%" for share in removed)]
    table = Table("deletion", "The curves as numbers.", columns, rows, folded=True, shareable=True)
    if results.scores.count < FEWEST_TEXTS:  # Matplotlib would double the wait for one text.
        table.caption, table.folded = CAPTION, False
        return Analysis(sections=[Section("Deletion curves", [table], shareable=True)])
    section = Section("Deletion curves", [block, table], shareable=True)
    return Analysis(sections=[section], findings=_concentration(results, curves))


def _concentration(results: Results, curves: dict[str, np.ndarray]) -> list[Finding]:
    """How much of the answer the first step of the best curve takes away."""
    controls = results.manifest.controls
    methods = [one for one in curves if one not in controls]
    rivals = [curves[one][1] for one in curves if one in controls]
    if not methods or not rivals:
        return []
    best = min(methods, key=lambda method: curves[method][1])
    (whole, left, *rest), count = curves[best], results.scores.estimate(best, "deletion").n
    if count < FEWEST_TEXTS or left >= min(whole, *rivals):
        return []
    share = f"{1 / (len(rest) + 1):.0%}"
    sentence = (
        f"Without the top {share} of a text's segments, the model's mean output for its answer "
        f"falls from {cell_text(whole)} to {cell_text(left)}."
    )
    evidence = (
        f"Deleted in the order of {best}, in {counted(count, 'text')}; in the best control's order "
        f"it is {cell_text(min(rivals))}. --config audit finds which phrases decide."
    )
    return [Finding(sentence, evidence, "deletion", float(min(1, whole - left)))]


def _mean_curves(run: RunFolder) -> dict[str, np.ndarray]:
    totals: dict[str, np.ndarray] = {}
    counts: Counter[str] = Counter()
    for sample in run.samples:
        for method, curve in sample.deletion.items():
            totals[method] = totals.get(method, 0) + np.array(curve)
            counts[method] += 1
    return {method: total / counts[method] for method, total in totals.items()}
