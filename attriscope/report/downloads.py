"""The files of each figure and table, inside the page, for a reader who was sent nothing else."""

import base64
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from attriscope.report.blocks import Analysis, Figure, Table
from attriscope.report.csv_files import csv_text
from attriscope.report.drawing import FORMATS
from attriscope.report.latex import latex

MOST_BYTES = 3_800_000  # With the figures as they are shown. In base 64 that is 5 MB of the page.
LARGEST_SVG = 300_000  # Bytes. A figure of very many dots is shown as PNG.
# By suffix, a file's title and type. Where not all fit, the first kinds are kept.
KINDS = {
    "tex": ("LaTeX", "application/x-tex"),
    "pdf": ("PDF", "application/pdf"),
    "csv": ("CSV", "text/csv"),
    "png": ("PNG", "image/png"),
    "svg": ("SVG", "image/svg+xml"),
}


class Download(NamedTuple):
    title: str
    name: str
    source: str  # Empty where the page has no room for it.


def data_uri(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


class Downloads:
    """A table's files are made from the table as it is shown, and never read from the run folder,
    whose CSV files are whole even where the page is private."""

    def __init__(self, analysis: Analysis, figures: Path, source: str) -> None:
        """`figures` is the folder where they are saved, and `source` ends each table's caption."""
        self.figures = figures
        blocks = [one for part in analysis.sections for one in part.blocks]
        shown = [one for one in blocks if isinstance(one, Figure)]
        room = MOST_BYTES - sum(self._shown_file(one).stat().st_size for one in shown)
        files = [file for one in analysis.tables() for file in _table_files(one, source)]
        files += [file for one in shown for file in self._figure_files(one)]
        self._files: dict[tuple[str, str], Download] = {}
        for name, suffix, content in sorted(files, key=lambda one: [*KINDS].index(one[1])):
            title, kind = KINDS[suffix]
            fits = len(content) <= room
            room -= len(content) if fits else 0
            held = data_uri(content, kind) if fits else ""
            self._files[name, suffix] = Download(title, f"{name}.{suffix}", held)

    def of_table(self, name: str) -> list[Download]:
        return [file for one in ("tex", "csv") if (file := self._files.get((name, one)))]

    def of_figure(self, name: str) -> list[Download]:
        return [file for one in FORMATS if (file := self._files.get((name, one)))]

    def picture(self, figure: Figure) -> str:
        path = self._shown_file(figure)
        return data_uri(path.read_bytes(), KINDS[path.suffix[1:]][1])

    def _shown_file(self, figure: Figure) -> Path:
        path = self.figures / f"{figure.name}.svg"
        is_small = path.exists() and path.stat().st_size <= LARGEST_SVG
        return path if is_small else path.with_suffix(".png")

    def _figure_files(self, figure: Figure) -> Iterator[tuple[str, str, bytes]]:
        for suffix in FORMATS:
            if (path := self.figures / f"{figure.name}.{suffix}").exists():
                yield figure.name, suffix, path.read_bytes()


def _table_files(table: Table, source: str) -> Iterator[tuple[str, str, bytes]]:
    texts = {"tex": latex(table, source), "csv": csv_text(table.columns, table.rows)}
    for suffix, text in texts.items():
        yield table.name, suffix, text.encode(errors="backslashreplace")
