"""Pulse models side by side: where each looks, what it reads there, and what fools it."""

import re
from collections import defaultdict

from attriscope.analysis.formatting import printable
from attriscope.analysis.scores import Estimate
from attriscope.analysis.video.clips import Clips
from attriscope.analysis.video.probes import probing
from attriscope.analysis.video.published import VARIANTS
from attriscope.report.blocks import Block, Cell, Section
from attriscope.report.comparison.runs import Compared, by_run
from attriscope.report.comparison.scores import dots
from attriscope.report.video.pictures import Thumbnail, sheet
from attriscope.runs.samples import file_stem

MOST_METHODS = 2


def model_sections(runs: list[Compared]) -> list[Section]:
    cues = _shares(runs, "cues", "Share by cue", r"cue/(colour|brightness|motion)")
    regions = _shares(runs, "regions", "Share by region", r"region/([^/]+)/share")
    return [
        Section("What fools each", _thresholds(runs), "model", shareable=True),
        Section("What each reads", [*cues, *regions], "model", shareable=True),
        Section("Where each looks", _maps(runs), "model", shareable=True),
    ]


def _keys(runs: list[Compared], pattern: str) -> dict[str, str]:
    """The summaries' keys that match, by the name within them."""
    matches = (re.fullmatch(pattern, key) for run in runs for key in run.summary)
    return {match[1]: match[0] for match in matches if match}


def _shares(runs: list[Compared], name: str, quantity: str, pattern: str) -> list[Block]:
    if not (keys := _keys(runs, pattern)):
        return []

    def estimate(run: Compared, key: str) -> Estimate:
        value, low, high = (run.summary.get(key + end) for end in ("", "_low", "_high"))
        return Estimate(value, low, high, 0, 0)

    estimates = {
        part.replace("_", " "): {run.name: estimate(run, key) for run in runs}
        for part, key in keys.items()
    }
    rows: list[list[Cell]] = [
        [part, *(one.value for one in found.values())] for part, found in estimates.items()
    ]
    return [
        dots(name, quantity, estimates, runs[0].private),
        *by_run(name, f"{quantity} of the waveform's timing, in each model.", "Part", runs, rows),
    ]


def _thresholds(runs: list[Compared]) -> list[Block]:
    cells: dict[tuple[str, str], dict[str, Cell]] = defaultdict(dict)
    for run in runs:
        for probe in probing(run.results).probes:
            cells[probe.name, probe.unit][run.name] = probe.cell(probe.threshold().value)
    rows: list[list[Cell]] = [
        [f"{name} ({unit})", *(found.get(run.name) for run in runs)]
        for (name, unit), found in cells.items()
    ]
    caption = (
        "The strength of each probe at which each model's rate moves by over 5 bpm in half of the "
        "clips; higher is more robust. The signs ≤ and > mark the weakest and the strongest that "
        "were tried."
    )
    return by_run("probes", caption, "Probe", runs, rows)


def _maps(runs: list[Compared]) -> list[Block]:
    """For the best methods that the runs share: the mean map, and the map of one shared clip."""
    videos = [(run, run.results) for run in runs if isinstance(run.results, Clips)]
    videos = [(run, clips) for run, clips in videos if clips.map_names]
    if len(videos) < 2:
        return []
    methods = [
        method
        for method in videos[0][1].best_methods()
        if method not in VARIANTS
        and all(clips.map_names.get(method) in clips.mean_arrays for _, clips in videos)
    ]
    shared = [
        identity
        for identity in videos[0][0].places
        if all(identity in run.places for run, _ in videos)
        and not any(clips.results[run.places[identity]].skipped for run, clips in videos)
    ]
    private = runs[0].private
    # One run's knowledge of whose face this is holds for them all.
    hidden = private or any(
        clips.is_barred(clips.results[run.places[one]])
        for run, clips in videos
        for one in shared[:1]
    )
    blocks: list[Block] = []
    for method in methods[:MOST_METHODS]:
        means, singles = [], []
        for run, clips in videos:
            name, arrays = clips.map_names[method], clips.mean_arrays
            means.append(Thumbnail(run.name, None, arrays[name], arrays.get("mask")))
            for clip in (clips.results[run.places[one]] for one in shared[:1]):
                face = None if hidden else clips.face(clip.id)
                singles.append(
                    Thumbnail(run.name, face, run.folder.samples.arrays(clip.id).get(name))
                )
        stem, across = file_stem(method), 4 if len(videos) in (4, 7, 8) else min(3, len(videos))
        blocks.append(
            sheet(f"maps_{stem}", f"{method}, averaged over the clips.", means, across, private)
        )
        if singles:
            caption = f"{method} on one clip{'' if private else f', {printable(clip.id)}'}."
            blocks.append(sheet(f"clip_{stem}", caption, singles, across, private))
    return blocks
