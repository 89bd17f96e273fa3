"""The model on the texts: a row for each, its accuracy, and what any run learns of it."""

from attriscope.report.blocks import Analysis, Block, Cell, Finding, Section, Table
from attriscope.report.csv_files import write_csv
from attriscope.report.findings import ACCURACY
from attriscope.report.formatting import cell_text, counted, interval_text, printable, signed_text
from attriscope.report.scores import Results
from attriscope.report.text.shading import prediction_text, top_segment
from attriscope.runs.folder import Manifest
from attriscope.runs.samples import Sample

LONGEST_CELL, LONGEST_PHRASE = 300, 120
WORST_TEXTS = 20
FEWEST_TEXTS = 3  # With fewer, each text has a finding of its own.
FAIR_FORECAST = 0.5
HELD_OUT = {
    "test/n": "Texts",
    "test/accuracy": "Accuracy",
    "test/majority_share": "Always the commonest class",
}


def analyse(results: Results) -> Analysis:
    manifest, store = results.manifest, results.run.samples
    if manifest.command != "evaluate":
        return Analysis(sections=[Section("Test", _held_out(manifest), "model")])
    methods = [method for method in manifest.methods if method not in manifest.controls]
    tops = [f"{method}_top_segment" for method in methods]
    columns = ["sample", "question", "text", "true_label", "predicted_label", "explained_label"]
    columns += ["probability", *tops]
    write_csv(
        results.run.path / "texts.csv",
        columns,
        (_row(one, methods) for one in store if not one.skipped),
    )
    ids = [name for name, _ in worst_first(results)]
    worst = [one for one in map(store.read, ids[:WORST_TEXTS]) if not one.skipped]
    rows = [_row(one, methods) for one in worst]
    table = Table("texts", "The worst texts.", columns, rows, personal=["question", "text", *tops])
    findings = _reliance(results, worst)
    listed = Analysis(attachments=[table] if rows else [], findings=findings)
    return listed + _accuracy(results, ids)


def is_error(sample: Sample) -> bool:
    return any(one[:3] == ("model", "accuracy", 0) for one in sample.records)


def worst_first(results: Results) -> list[tuple[str, str]]:
    """The id and group of each: the errors, the surest first; then the least sure of the rest."""
    ranked = []
    for sample in results.run.samples:
        sureness = sample.details.get("prediction", 0.0)
        badness = (0, -sureness) if is_error(sample) else (2 if sample.skipped else 1, sureness)
        ranked.append((badness, sample.id, sample.group))
    return [(name, group) for _, name, group in sorted(ranked)]


def _held_out(manifest: Manifest) -> list[Block]:
    if "test/accuracy" not in manifest.facts:
        return []
    row = [manifest.facts.get(key) for key in HELD_OUT]
    caption = "Accuracy on the held-out texts."
    return [Table("held_out", caption, list(HELD_OUT.values()), [row], in_terminal=True)]


def _accuracy(results: Results, worst: list[str]) -> Analysis:
    found = results.scores.estimate("model", "accuracy")
    if found.value is None:
        return Analysis()
    errors = round(found.n * (1 - found.value))
    row: list[Cell] = [found.n, errors, *found[:3]]
    columns = ["Texts", "Errors", "Accuracy", "Low", "High"]
    table = Table("accuracy", "Accuracy on the labelled texts.", columns, [row], in_terminal=True)
    interval = "" if found.low is None else f" (95% interval {interval_text(found)})"
    labelled = counted(found.n, "labelled text")
    outcome = f"wrong on {errors:,}" if errors else f"right on {found.n:,}"
    finding = Finding(
        f"The model is {outcome} of {labelled}.",
        f"Its accuracy is {cell_text(found.value)}{interval}.",
        ACCURACY,
        1 - found.value,
        worst[:errors],
    )
    section = Section("Accuracy", [table.without_empty_columns()], "model")
    return Analysis(sections=[section], findings=[finding])


def _reliance(results: Results, worst: list[Sample]) -> list[Finding]:
    """Only a method that deletion bears out may speak for the model."""
    scores, best = results.scores, results.best_methods()
    if not best or not 0 < len(worst) < FEWEST_TEXTS:
        return []
    findings = []
    for sample in worst:
        values = {(one.method, one.metric): one.value for one in sample.records}
        details, method = sample.details, best[0]
        forecast, area = values.get((method, "forecast")), values.get((method, "deletion"))
        control = scores.best(results.manifest.controls, "deletion") if area is not None else None
        chance = values.get((control or "", "deletion"))
        if forecast is not None and forecast >= FAIR_FORECAST:
            test = f"Its scores forecast what deleting random halves does, with r = {forecast:.2f}."
        elif area is not None and chance is not None and area < chance:
            test = (
                f"Deleting in its order leaves a mean output of {cell_text(area)}, against "
                f"{cell_text(chance)} in the best control's."
            )
        else:
            continue
        top = top_segment(details, method)
        if top is not None and (score := details["scores"][method][top]) > 0:
            start, end = details["spans"][top]
            phrase = printable(details["text"][start:end], LONGEST_PHRASE)
            sentence = f"The answer, {prediction_text(details)}, rests most on “{phrase}”"
            evidence = f"{method} scores it highest, at {signed_text(score)}. {test}"
            findings.append(Finding(sentence, evidence, "segment", 1.0, [sample.id], phrase))
    return findings


def _row(sample: Sample, methods: list[str]) -> list[Cell]:
    details = sample.details
    words = ("question", "text", "true_label", "predicted_label", "label")
    row: list[Cell] = [sample.id, *(_excerpt(details[name]) for name in words)]
    row.append(details["prediction"])
    for method in methods:
        top = top_segment(details, method)
        start, end = (0, 0) if top is None else details["spans"][top]
        row.append(_excerpt(details["text"][start:end]))
    return row


def _excerpt(text: str) -> str:
    return printable(text[: LONGEST_CELL + 1], LONGEST_CELL)
