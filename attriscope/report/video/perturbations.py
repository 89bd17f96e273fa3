"""Deletion and insertion curves, and the maps of a model whose weights are randomised."""

from typing import TYPE_CHECKING

import numpy as np

from attriscope.analysis.video.clips import Clips
from attriscope.report.blocks import Analysis, Canvas, Figure, Section, figure
from attriscope.report.drawing import COLOURS, GREY

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STAGES = {
    "randomised_level3": "level 3",
    "randomised_level2": "levels\n2 and 3",
    "randomised_level1": "all levels",
    "randomised_all": "the whole\nmodel",
}
CURVES = {"deletion": "share of cells deleted", "insertion": "share of cells put back"}


def analyse(clips: Clips) -> Analysis:
    kinds = [kind for kind in CURVES if clips.main_methods(kind)]
    sections = []
    if kinds:
        sections.append(Section("Deletion and insertion", [_curves(clips, kinds)], shareable=True))
    if clips.main_methods(*STAGES):
        sections.append(Section("Randomised weights", [_randomisation(clips)], shareable=True))
    return Analysis(sections=sections)


def _curves(clips: Clips, kinds: list[str]) -> Figure:
    caption = (
        "Cells are deleted from the clip, or put back into a blank one, from the most important to "
        "the least. A faithful map's curve falls early, and rises early. Means over the clips."
    )

    @figure("deletion_insertion", caption, 2.8, shareable=True)
    def block(canvas: Canvas) -> None:
        panels = canvas.subplots(1, len(kinds), sharey=True, squeeze=False)[0]
        for axes, kind in zip(panels, kinds, strict=True):
            for method in clips.main_methods(kind):
                curve = clips.mean_arrays.get(f"{kind}_{clips.map_names[method]}", np.empty(0))
                _line(clips, axes, method, np.linspace(0, 1, len(curve)), curve)
            axes.set(title=kind.capitalize(), xlabel=CURVES[kind])
            axes.grid()
        panels[0].set_ylabel("correlation with the original")
        canvas.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)

    return block


def _randomisation(clips: Clips) -> Figure:
    caption = (
        "How like the original a map stays as the weights are randomised, from the output back. "
        "A map that stays the same does not depend on what the model learned."
    )

    @figure("randomised_weights", caption, 2.8, shareable=True)
    def block(canvas: Canvas) -> None:
        axes = canvas.subplots()
        places = np.arange(1 + len(STAGES))
        for method in clips.main_methods(*STAGES):
            averages = [clips.scores.average(method, stage) for stage in STAGES]
            _line(clips, axes, method, places, np.array([1, *averages], dtype=float))
        axes.set_xticks(places, ["nothing", *STAGES.values()])
        axes.set(xlabel="randomised", ylabel="rank correlation with the original")
        axes.grid()
        canvas.legend(loc="outside lower center", ncols=3)

    return block


def _line(clips: Clips, axes: "Axes", method: str, x: np.ndarray, y: np.ndarray) -> None:
    """A method keeps its colour from figure to figure; controls are grey and broken."""
    controls = clips.manifest.controls
    if method in controls:
        axes.plot(x, y, ["--", ":"][controls.index(method) % 2], color=GREY, label=method)
    else:
        place = clips.main_methods(*clips.manifest.metrics).index(method)
        axes.plot(x, y, ".-", color=COLOURS[place % len(COLOURS)], label=method)
