"""The one way to draw a figure: one look, a column wide, and users' names stay text."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from attriscope.analysis.scores import Estimate
from attriscope.files import atomic_path
from attriscope.report.blocks import Figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b4c9a", "#8c6d31"]
GREY = "#8a94a0"  # For controls and reference lines.
INK = "#1d2733"
COLUMN_INCHES = 3.5
DOTS_PER_INCH = 220
# Without dates, equal runs give equal files.
FORMATS: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_level": 3}},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A `$` in a file name is not a formula.
    "text.usetex": False,
    "text.color": INK,
    "font.size": 7.5,
    "axes.titlesize": 8,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.prop_cycle": f"cycler('color', {COLOURS})",
    "grid.color": "#e4e8ed",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
    "font.enable_last_resort": False,  # From 3.11 on. Or each PDF embeds a second font.
    "svg.hashsalt": "attriscope",
}


def save_figure(figure: Figure, folder: Path, kinds: Iterable[str] = FORMATS) -> None:
    """Draw it, and write it as PNG, SVG and PDF, or as some of them."""
    import matplotlib.figure

    style = {key: value for key, value in STYLE.items() if key in matplotlib.rcParams}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        # A name in a script that the font lacks is drawn as boxes; the tables have it whole.
        warnings.filterwarnings("ignore", message=r"Glyph \d+ .* missing from")
        size = (COLUMN_INCHES, figure.height)
        canvas = matplotlib.figure.Figure(size, DOTS_PER_INCH, layout="constrained")
        figure.draw(canvas)
        if engine := canvas.get_layout_engine():  # Once, and not again for each format.
            engine.execute(canvas)
            with matplotlib.rc_context({"figure.constrained_layout.use": False}):
                canvas.set_layout_engine(None)
        for kind in kinds:
            with atomic_path(folder / f"{figure.name}.{kind}") as scratch:
                canvas.savefig(scratch, format=kind, dpi=DOTS_PER_INCH, **FORMATS[kind])
    if figure.film:
        with atomic_path(folder / f"{figure.name}.gif") as scratch:
            figure.film(scratch)


def dot_with_interval(axes: "Axes", place: float, estimate: Estimate, colour: str) -> "Line2D":
    """One row of a forest plot."""
    value, low, high = np.array(estimate[:3], dtype=float)
    axes.plot([low, high], [place, place], color=colour)
    return axes.plot(value, place, "o", color=colour)[0]
