"""What each part of Beyond Intuition adds (Table 4), and how its variants differ."""

from attriscope.report.blocks import Analysis, Block, Cell, Section, Table
from attriscope.report.video import published
from attriscope.report.video.clips import TITLES, Clips
from attriscope.report.video.distributions import PAIRED_COLUMNS, compare_methods

METHOD = "beyond_intuition"
PARTS = (
    "Beyond Intuition multiplies two parts: bi_perception (P) is rollout weighted by how much each "
    "token passes on, and bi_feedback (F) is the gradient of the loss at the last attention."
)


def decomposition(clips: Clips) -> Analysis:
    summary = {}
    steps: list[list[Cell]] = []
    for (first, second), paper in published.DECOMPOSITION.items():
        if len(clips.scores.having([first, second], "skin_coverage")) == 2:
            cells = compare_methods(clips, first, second, "skin_coverage")
            steps.append([first, second, paper, *cells])
            summary[f"decomposition/{first}_over_{second}"] = cells[0]
    variants: list[list[Cell]] = [
        [
            method,
            title,
            clips.scores.average(method, metric),
            *compare_methods(clips, method, METHOD, metric),
        ]
        for metric, title in TITLES.items()
        for method in clips.scores.having(clips.manifest.methods, metric)
        if method.startswith(f"{METHOD}_")
    ]

    blocks: list[Block] = []
    if steps:
        caption = "Gain in skin coverage (Table 4). In the paper all 141 clips gained at each step."
        columns = ["Map", "Against", "Paper", *PAIRED_COLUMNS]
        table = Table("table4_decomposition", caption, columns, steps)
        blocks += [PARTS, table.without_empty_columns()]
    if variants:
        caption = "Other levels and baselines, each against the default: last level, mean baseline."
        columns = ["Variant", "Metric", "Value", *PAIRED_COLUMNS]
        table = Table("beyond_intuition_variants", caption, columns, variants)
        blocks.append(table.without_empty_columns())
    return Analysis(summary, [Section("Beyond Intuition", blocks)])
