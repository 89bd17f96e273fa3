"""What each method spends, and what it gains over GUTEK for that."""

from attriscope.report.blocks import Analysis, Cell, Section, Table
from attriscope.report.formatting import interval_text
from attriscope.report.scores import Scores, summary_keys
from attriscope.runs.folder import Manifest

REFERENCES = ("gutek", "gutek_10")


def costs(manifest: Manifest, scores: Scores) -> Analysis:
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
    table = Table("costs", caption, columns, rows, in_terminal=metric is not None)
    return Analysis(summary, [Section("Against GUTEK", [table.without_empty_columns()])])
