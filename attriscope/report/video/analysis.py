"""The video report. Each part appears only where the run has its data."""

from attriscope.report.blocks import Analysis
from attriscope.report.video.ablation import ablation
from attriscope.report.video.clips import Clips
from attriscope.report.video.conditions import by_condition
from attriscope.report.video.correlations import correlations
from attriscope.report.video.decomposition import decomposition
from attriscope.report.video.distributions import distributions
from attriscope.report.video.gallery import gallery
from attriscope.report.video.heart_rates import heart_rates
from attriscope.report.video.heatmaps import average_heatmaps
from attriscope.report.video.leakage import leakage
from attriscope.report.video.perturbations import perturbations
from attriscope.report.video.planted import planted
from attriscope.report.video.recordings import read_recordings, write_recordings
from attriscope.runs.folder import RunFolder


def analyse(run: RunFolder) -> Analysis:
    clips = Clips(run)
    recordings = read_recordings(clips)
    write_recordings(run, recordings)
    return (
        planted(clips)
        + heart_rates(clips, recordings)
        + by_condition(clips, recordings)
        + gallery(clips)
        + average_heatmaps(clips)
        + distributions(clips)
        + decomposition(clips)
        + leakage(clips)
        + correlations(clips)
        + perturbations(clips)
        + ablation(clips)
    )
