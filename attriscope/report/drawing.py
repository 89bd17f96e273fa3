"""The one way to draw a figure: same look, no display, and users' names stay text."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib import figure as mpl_figure
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler

from attriscope.files import atomic_path
from attriscope.report.blocks import Figure
from attriscope.runs.folder import RunFolder
from attriscope.xai.statistics import Estimate

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b4c9a", "#8c6d31"]
GREY = "#8a94a0"  # For controls and reference lines.
INK = "#1d2733"
DOTS_PER_INCH = 130

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A `$` in a file name is not a formula.
    "text.usetex": False,
    "text.color": INK,
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=COLOURS),
    "grid.color": "#e4e8ed",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "lines.linewidth": 1.5,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
}


@contextmanager
def figure(
    run: RunFolder, name: str, caption: str, size: tuple[float, float] = (8, 3.5)
) -> Iterator[tuple[mpl_figure.Figure, Figure]]:
    """Yield a canvas, `size` inches large, and the block that shows it once it is saved.

    with figure(run, "loss", "The loss by epoch.") as (canvas, block):
        canvas.subplots().plot(losses)
    """
    block = Figure(run.path / "figures" / f"{name}.png", caption)
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        # A name in a script that the font lacks is drawn as boxes; the tables have it whole.
        warnings.filterwarnings("ignore", message=r"Glyph \d+ .* missing from")
        canvas = mpl_figure.Figure(figsize=size, layout="constrained")
        yield canvas, block
        with atomic_path(block.path) as scratch:
            canvas.savefig(scratch, format="png", dpi=DOTS_PER_INCH)


def dot_with_interval(axes: Axes, place: float, estimate: Estimate, colour: str) -> Line2D:
    """One row of a forest plot."""
    value, low, high = np.array(estimate[:3], dtype=float)
    axes.plot([low, high], [place, place], color=colour)
    return axes.plot(value, place, "o", color=colour, markersize=5)[0]
