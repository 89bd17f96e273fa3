"""The model on the texts: a row for each, and its accuracy."""

from attriscope.analysis.formatting import printable
from attriscope.analysis.scores import Results
from attriscope.analysis.text.texts import MEASURES, error_findings, segment_findings, worst_first
from attriscope.report.blocks import Analysis, Block, Cell, Section, Table
from attriscope.report.csv_files import write_csv
from attriscope.report.text.shading import top_segment
from attriscope.runs.folder import Manifest
from attriscope.xai.samples import TextSample

LONGEST_CELL = 300
WORST_TEXTS = 20
HELD_OUT = {
    "test/n": "Texts",
    "test/accuracy": "Accuracy",
    "test/micro_f1": "Micro F1",
    "test/majority_share": "Always the commonest class",
    "test/error": "Mean absolute error",
    "test/constant_error": "Always the median",
}


def analyse(results: Results) -> Analysis:
    manifest, store = results.manifest, results.run.samples
    if manifest.command != "evaluate":
        return Analysis(sections=[Section("Test", _held_out(manifest), "model", shareable=True)])
    methods = manifest.without_controls()
    tops = [f"{method}_top_segment" for method in methods]
    columns = ["sample", "question", "text", "true_label", "predicted_label", "explained_label"]
    columns += ["probability", *tops, "score"]
    write_csv(
        results.run.path / "texts.csv",
        columns,
        (_row(one, methods) for one in store if not one.skipped),
    )
    ids = [name for name, _ in worst_first(results)]
    worst = [one for one in map(store.read, ids[:WORST_TEXTS]) if not one.skipped]
    rows = [_row(one, methods) for one in worst]
    table = Table(
        "texts",
        "The texts on which the model does worst, with each method's top segment.",
        columns,
        rows,
        shareable=True,
    )
    accuracy = Section("Accuracy", _accuracy(results), "model", shareable=True)
    findings = segment_findings(results, worst) + error_findings(results, ids)
    return Analysis({}, [accuracy], [table] if rows else [], findings)


def _held_out(manifest: Manifest) -> list[Block]:
    found = {title: manifest.facts[key] for key, title in HELD_OUT.items() if key in manifest.facts}
    table = Table(
        "held_out",
        "The model's results on held-out texts.",
        list(found),
        [[*found.values()]],
        True,
        shareable=True,
    )
    return [table] if len(found) > 1 else []


def _accuracy(results: Results) -> list[Block]:
    rows: list[list[Cell]] = [
        [title, *results.scores.estimate("model", name)[:4]]
        for name, title in MEASURES.items()
        if results.scores.has("model", name)
    ]
    columns = ["Measure", "Value", "Low", "High", "Texts"]
    table = Table(
        "accuracy",
        "The model's results on the labelled texts.",
        columns,
        rows,
        True,
        shareable=True,
    )
    table.words = ["Measure"]
    return [table.without_empty_columns()] if rows else []


def _row(sample: TextSample, methods: list[str]) -> list[Cell]:
    words = (sample.question, sample.text, sample.true_label, sample.predicted_label, sample.label)
    row: list[Cell] = [sample.id, *map(_excerpt, words)]
    is_score = sample.output == "score"
    row.append(None if is_score else sample.prediction)
    for method in methods:
        top = top_segment(sample, method)
        start, end = (0, 0) if top is None else sample.spans[top]
        row.append(_excerpt(sample.text[start:end]))
    return [*row, sample.prediction if is_score else None]


def _excerpt(text: str) -> str:
    return printable(text[: LONGEST_CELL + 1], LONGEST_CELL)
