"""The model on the texts: a row for each in `texts.csv`, and its accuracy."""

from attriscope.report.blocks import Analysis, Block, Cell, Section, Table
from attriscope.report.csv_files import write_csv
from attriscope.report.formatting import printable
from attriscope.report.scores import Results
from attriscope.runs.folder import Manifest
from attriscope.runs.samples import Sample

LONGEST_CELL = 300
HELD_OUT = {
    "test/n": "Texts",
    "test/accuracy": "Accuracy",
    "test/majority_share": "Always the commonest class",
}


def analyse(results: Results) -> Analysis:
    manifest = results.manifest
    if manifest.command != "evaluate":
        return Analysis(sections=[Section("Test", _held_out(manifest), "model")])
    methods = [method for method in manifest.methods if method not in manifest.controls]
    columns = ["sample", "question", "text", "true_label", "predicted_label", "explained_label"]
    columns += ["probability", *(f"{method}_top_segment" for method in methods)]
    rows = (_row(one, methods) for one in results.run.samples if not one.skipped)
    write_csv(results.run.path / "texts.csv", columns, rows)
    return Analysis(sections=[Section("Accuracy", _accuracy(results), "model")])


def _held_out(manifest: Manifest) -> list[Block]:
    if "test/accuracy" not in manifest.facts:
        return []
    row = [manifest.facts[key] for key in HELD_OUT]
    caption = "Accuracy on the held-out texts."
    return [Table("held_out", caption, list(HELD_OUT.values()), [row], in_terminal=True)]


def _accuracy(results: Results) -> list[Block]:
    if not results.scores.has("model", "accuracy"):
        return []
    found = results.scores.estimate("model", "accuracy")
    row: list[Cell] = [found.n, round(found.n * (1 - (found.value or 0.0))), *found[:3]]
    columns = ["Texts", "Errors", "Accuracy", "Low", "High"]
    table = Table("accuracy", "Accuracy on the labelled texts.", columns, [row], in_terminal=True)
    return [table.without_empty_columns()]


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
