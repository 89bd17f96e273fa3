"""One self-contained HTML page, from the templates beside this file. Every value is escaped."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from attriscope.analysis.formatting import cell_text, counted, signed_text
from attriscope.analysis.scores import Results
from attriscope.direction import isolated, without_controls
from attriscope.files import write_text
from attriscope.report.blocks import Analysis, Block, Figure, Table
from attriscope.report.browsing import Packed
from attriscope.report.findings import before_and_after, evidence
from attriscope.report.formatting import typeset
from attriscope.report.privacy import PRIVATE
from attriscope.report.shareable_keys import OUR_MODELS

LARGEST_SVG = 300_000  # Bytes. A figure of very many dots goes on the page as PNG.
CHAPTERS = {
    "model": ("The model", ""),
    "methods": (
        "Explanation methods",
        "How far each method can be trusted. A method that beats a control describes the model "
        "well; that says nothing of whether the model is sound.",
    ),
    "papers": ("The papers' tables", ""),
    "notes": ("Notes", ""),
}
# Those of these summary keys that a run has stand at the top of its page.
HEADLINES = {
    "hr/pred": ("Rate", "{:.1f} bpm"),
    "hr/mae": ("Mean error", "{:.1f} bpm"),
    "model/accuracy": ("Accuracy", "{:.1%}"),
    "model/error": ("Mean error", "{:.3g}"),
    "require/not_met": ("Requirements not met", "{}"),
    "test/accuracy": ("Held-out accuracy", "{:.1%}"),
}


def _plain(value: object) -> object:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return without_controls(str(value)) if is_text else value


TEMPLATES = Environment(
    finalize=_plain,
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {
    "before_and_after": before_and_after,
    "evidence": evidence,
    "cell": cell_text,
    "signed": signed_text,
    "counted": counted,
    "isolated": lambda sentence: escape(isolated(sentence)),
    "typeset": typeset,
}


def fill(template: str, **values: Any) -> Markup:
    return Markup(TEMPLATES.get_template(template).render(**values))


def data_uri(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def write_report(
    results: Results, analysis: Analysis, samples: Packed | None, folder: Path, private: bool
) -> None:
    """Into `folder`, which holds the analysis's figures under `figures/`."""
    manifest = results.manifest
    kind = "training" if manifest.command == "train" else "report"
    title = f"{manifest.task.capitalize().replace('_', ' ')} {kind}"
    notices = [results.unfinished, PRIVATE if private else ""]
    facts = report_facts(results, analysis.summary, private)
    path = folder / results.run.report_path.name
    write_page(path, title, facts, analysis, folder / "figures", notices=notices, samples=samples)


def write_page(
    path: Path, title: str, facts: dict[str, str], analysis: Analysis, figures: Path, **more: Any
) -> None:
    """`figures` is the folder where the analysis's figures are saved."""
    chapters = [
        (name, *words, sections)
        for name, words in CHAPTERS.items()
        if (
            sections := [
                (
                    section.title,
                    [_html(one, figures) for one in sorted(section.blocks, key=_is_folded)],
                )
                for section in analysis.sections
                if section.chapter == name
            ]
        )
    ]
    values = {"notices": [], "samples": None, "findings": analysis.findings, **more}
    write_text(path, fill("page.html", title=title, facts=facts, chapters=chapters, **values))


def report_facts(results: Results, summary: Mapping[str, Any], private: bool) -> dict[str, str]:
    manifest, scores = results.manifest, results.scores
    skipped = scores.skipped.total()
    left_out = [
        counted(count, noun)
        for count, noun in [(len(manifest.skipped_inputs), "input"), (skipped, "sample")]
        if count
    ]
    samples = f"{scores.count - skipped:,}"
    if len(scores.group_names) < scores.count:
        samples += f" from {counted(len(scores.group_names), 'group')}"
    facts = {
        "Model": "" if private and manifest.model not in OUR_MODELS else manifest.model,
        "Data": "" if private else manifest.data,
        "Samples": samples if scores.count else "",
        **{
            name: shape.format(summary[key])
            for key, (name, shape) in HEADLINES.items()
            if summary.get(key) is not None
        },
        "Skipped": " and ".join(left_out) + ("; see Notes" if left_out and not private else ""),
    }
    return {name: value for name, value in facts.items() if value}


def _is_folded(block: Block) -> bool:
    return isinstance(block, Table) and block.folded


def _html(block: Block, figures: Path) -> Markup:
    if isinstance(block, Table):
        return fill("table.html", table=block)
    if isinstance(block, Figure):
        path, kind = figures / f"{block.name}.svg", "image/svg+xml"
        if not path.exists() or path.stat().st_size > LARGEST_SVG:
            path, kind = path.with_suffix(".png"), "image/png"
        return fill("figure.html", source=data_uri(path.read_bytes(), kind), figure=block)
    return block if isinstance(block, Markup) else Markup("<p>{}</p>\n").format(isolated(block))
