"""The sections that a text run adds to the report."""

from attriscope.report.blocks import Analysis
from attriscope.report.scores import Scores
from attriscope.report.text.costs import costs
from attriscope.report.text.deletion import deletion
from attriscope.report.text.examples import examples
from attriscope.report.text.held_out import held_out
from attriscope.report.text.quackie import quackie
from attriscope.runs.folder import RunFolder


def analyse(run: RunFolder) -> Analysis:
    manifest = run.manifest()
    if manifest.command != "evaluate":
        return held_out(manifest)
    scores = Scores(run.samples if manifest.methods else [], manifest.metrics)
    return (
        examples(run, manifest)
        + costs(manifest, scores)
        + deletion(run, manifest)
        + quackie(run, manifest)
    )
