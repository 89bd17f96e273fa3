"""One self-contained HTML page, from the templates beside this file. Every value is escaped."""

import base64
import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from attriscope.analysis.formatting import cell_text, counted, signed_text
from attriscope.analysis.scores import Results
from attriscope.analysis.video.answers import short_answers
from attriscope.direction import isolated, without_controls
from attriscope.files import write_text
from attriscope.report.blocks import Analysis, Block, Figure, Table
from attriscope.report.browsing import Packed
from attriscope.report.downloads import Downloads
from attriscope.report.drawing import COLUMN_INCHES
from attriscope.report.evidence import marked
from attriscope.report.findings import evidence
from attriscope.report.formatting import typeset
from attriscope.report.privacy import PRIVATE
from attriscope.report.shareable_keys import OUR_MODELS

FOLDER = Path(__file__).parent / "templates"
CHAPTERS = {
    "model": "The model",
    "methods": "Explanation methods",
    "papers": "The papers' tables",
    "notes": "Notes",
}
VIEWER_SCRIPTS = {"clip": ["chart", "clip"], "text": ["text"]}
SOURCES = {"Model": "Model", "Data": "Data", "Samples": "Samples evaluated", "Baseline": "Baseline"}
CODE = re.compile(r"(“[^”]*”)|`([^`]+)`")  # A backtick in a quotation is the user's.
EXAMPLE_CONTEXT = 70  # Characters on either side of a change, in a finding.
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


def _sentence(words: str) -> Markup:
    """With a user's right-to-left words kept in their place, and `code` set as code."""
    return Markup(CODE.sub(lambda one: one[1] or f"<code>{one[2]}</code>", escape(isolated(words))))


TEMPLATES = Environment(
    finalize=_plain,
    loader=FileSystemLoader(FOLDER),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {
    "marked": lambda example: marked(example, EXAMPLE_CONTEXT),
    "evidence": evidence,
    "cell": cell_text,
    "signed": signed_text,
    "counted": counted,
    "isolated": _sentence,
    "typeset": typeset,
}


def fill(template: str, **values: Any) -> Markup:
    return Markup(TEMPLATES.get_template(template).render(**values))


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
    path: Path,
    title: str,
    facts: dict[str, str],
    analysis: Analysis,
    figures: Path,
    notices: Sequence[str] = (),
    samples: Packed | None = None,
) -> None:
    """`figures` is the folder where the analysis's figures are saved."""
    downloads = Downloads(analysis, figures, source_of(facts))
    sections: dict[str, list[tuple[str, list[Markup]]]] = defaultdict(list)  # By chapter.
    for part in analysis.sections:
        blocks = [_html(one, downloads, samples) for one in sorted(part.blocks, key=_is_folded)]
        sections[part.chapter].append((part.title, blocks))
    chapters = [(name, CHAPTERS[name], sections[name]) for name in CHAPTERS if name in sections]
    script = _script(samples)
    page = fill(
        "page.html",
        title=title,
        facts=facts,
        notices=notices,
        answers=short_answers(analysis.summary),
        findings=analysis.findings,
        downloads=downloads,
        samples=samples,
        chapters=chapters,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    write_text(path, page)


def source_of(facts: Mapping[str, str]) -> str:
    """What a table is of, for the end of its caption in a paper, where a path has no place."""
    named = {
        name: PurePath(value).name if PurePath(value).is_absolute() else value
        for name, value in facts.items()
        if name in SOURCES
    }
    return " ".join(f"{SOURCES[name]}: {value}." for name, value in named.items())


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


def _script(samples: Packed | None) -> str:
    """The only one that the page may run."""
    names = ["elements", "view"]
    if samples:
        names += ["controls", "evidence", *VIEWER_SCRIPTS[samples.noun], "samples"]
    parts = [(FOLDER / f"{name}.js").read_text(encoding="utf-8") for name in names]
    return "\n".join([*parts, "start();"])


def _html(block: Block, downloads: Downloads, samples: Packed | None) -> Markup:
    if isinstance(block, Table):
        return fill("table.html", table=block, downloads=downloads, samples=samples)
    if isinstance(block, Figure):
        return fill("figure.html", figure=block, downloads=downloads, width=COLUMN_INCHES)
    return block if isinstance(block, Markup) else Markup("<p>{}</p>\n").format(_sentence(block))
