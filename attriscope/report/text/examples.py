"""The texts themselves: some shaded on the page, and all of them in `texts.csv`."""

from collections.abc import Iterator
from itertools import islice

from attriscope.report.blocks import Analysis, Block, Cell, Section, Table
from attriscope.report.csv_files import write_csv
from attriscope.report.formatting import printable
from attriscope.report.templating import render
from attriscope.report.text.shading import panels
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.runs.samples import Sample

MOST_TEXTS, MOST_METHODS, MOST_CHARACTERS = 20, 6, 4000
OPEN_TEXTS = 3
LONGEST_CELL = 300


def examples(run: RunFolder, manifest: Manifest) -> Analysis:
    methods = [method for method in manifest.methods if method not in manifest.controls]
    columns = ["sample", "question", "text", "true_label", "predicted_label", "explained_label"]
    columns += ["probability", *(f"{method}_top_segment" for method in methods)]
    write_csv(run.path / "texts.csv", columns, (_row(one, methods) for one in _explained(run)))
    if not (first := list(islice(_explained(run), MOST_TEXTS))):
        return Analysis()

    blocks: list[Block] = []
    if shaded := (methods or list(manifest.methods))[:MOST_METHODS]:
        texts = [(one, list(panels(one.details, shaded, MOST_CHARACTERS))) for one in first]
        blocks.append(render("text_examples.html", texts=texts, opened=OPEN_TEXTS))
    caption = f"The first {len(first)} texts by id. texts.csv lists all, and samples/ their scores."
    rows = [_row(one, methods) for one in first]
    blocks.append(
        Table("texts", caption, columns, rows, folded=bool(shaded)).without_empty_columns()
    )
    return Analysis(sections=[Section("Texts", blocks)])


def _explained(run: RunFolder) -> Iterator[Sample]:
    return (sample for sample in run.samples if not sample.skipped)


def _row(sample: Sample, methods: list[str]) -> list[Cell]:
    details = sample.details
    words = ("question", "text", "true_label", "predicted_label", "label")
    row: list[Cell] = [sample.id, *(_excerpt(details[name]) for name in words)]
    row.append(details["prediction"])
    for method in methods:
        scores = details["scores"].get(method, [])
        probed = sorted(set(range(len(scores))) - set(details["unprobed"].get(method, [])))
        start, end = details["spans"][max(probed, key=scores.__getitem__)] if probed else (0, 0)
        row.append(_excerpt(details["text"][start:end]))
    return row


def _excerpt(text: str) -> str:
    return printable(text[: LONGEST_CELL + 1], LONGEST_CELL)
