"""Several finished runs side by side in one page."""

from dataclasses import replace
from pathlib import Path

from attriscope.report.blocks import Analysis
from attriscope.report.comparison.models import model_sections
from attriscope.report.comparison.runs import overview, read_runs
from attriscope.report.comparison.scores import score_sections
from attriscope.report.csv_files import write_csv
from attriscope.report.drawing import FORMATS, save_figure
from attriscope.report.latex import write_latex
from attriscope.report.page import source_of, write_page
from attriscope.report.privacy import Sharing

PRIVATE_RUNS = (
    "A run is private, so faces, texts, names and paths are left out. The runs are numbered in the "
    "order in which they were given."
)


def compare(folders: list[Path], out: Path) -> Path:
    """Write the page to `out`, or into it if it is a folder. The first run is the baseline."""
    runs = read_runs(folders)
    page = out if out.suffix in (".html", ".htm") else out / "comparison.html"
    sections = [*overview(runs), *model_sections(runs), *score_sections(runs)]
    analysis = Analysis(sections=[one for one in sections if one.blocks])
    for run in runs[1:]:
        lead = f"{run.name}. " if len(runs) > 2 else ""
        changes = run.findings_against(runs[0])
        analysis.findings += [replace(one, claim=lead + one.claim) for one in changes]
    files = page.with_name(f"{page.stem}_files")
    if private := runs[0].private:
        analysis = Sharing(runs[0].results).analysis(analysis)
        for kind in [*FORMATS, "csv", "tex"]:  # An earlier comparison may have shown more.
            for path in files.glob(f"*.{kind}"):
                path.unlink()
    for figure in analysis.figures():
        save_figure(figure, files)
    facts = {"Runs": ", ".join(run.name for run in runs), "Baseline": runs[0].name}
    for table in analysis.tables():
        write_csv(files / f"{table.name}.csv", table.columns, table.rows)
        write_latex(files / f"{table.name}.tex", table, source_of(facts))
    write_page(
        page, "Comparison", facts, analysis, files, notices=[PRIVATE_RUNS] if private else []
    )
    return page
