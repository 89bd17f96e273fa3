"""The model on the texts: a row for each, its accuracy, and what any run learns of it."""

from attriscope.analysis.scores import Results
from attriscope.report.blocks import Analysis, Block, Cell, Finding, Section, Table
from attriscope.report.csv_files import write_csv
from attriscope.report.formatting import cell_text, counted, interval_text, printable, signed_text
from attriscope.report.text.shading import prediction_text, top_segment
from attriscope.runs.folder import Manifest
from attriscope.xai.samples import TextSample

LONGEST_CELL, LONGEST_PHRASE = 300, 120
WORST_TEXTS = 20
FEWEST_TEXTS = 3  # With fewer, each text has a finding of its own.
FAIR_FORECAST = 0.5
NOTABLE = 0.1  # Of a text's largest score.
HELD_OUT = {
    "test/n": "Texts",
    "test/accuracy": "Accuracy",
    "test/micro_f1": "Micro F1",
    "test/majority_share": "Always the commonest class",
    "test/error": "Mean absolute error",
    "test/constant_error": "Always the median",
}
MEASURES = {"accuracy": "Accuracy", "f1": "F1", "error": "Mean absolute error"}


def analyse(results: Results) -> Analysis:
    manifest, store = results.manifest, results.run.samples
    if manifest.command != "evaluate":
        return Analysis(sections=[Section("Test", _held_out(manifest), "model", shareable=True)])
    methods = [method for method in manifest.methods if method not in manifest.controls]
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
    table = Table("texts", "The worst texts.", columns, rows, shareable=True)
    accuracy = Section("Accuracy", _accuracy(results), "model", shareable=True)
    findings = _reliance(results, worst) + _errors(results, ids)
    return Analysis({}, [accuracy], [table] if rows else [], findings)


def worst_first(results: Results) -> list[tuple[str, str]]:
    """The id and group of each: the errors, the surest first; then the least sure of the rest."""
    ranked = []
    for sample in results.run.samples:
        sureness = sample.prediction
        badness = (
            (0, -sureness) if sample.has_wrong_label() else (2 if sample.skipped else 1, sureness)
        )
        for record in sample.records:
            if record[:2] == ("model", "error") and record.value is not None:  # A regressor's.
                badness = (0, -record.value)
        ranked.append((badness, sample.id, sample.group))
    return [(name, group) for _, name, group in sorted(ranked)]


def _held_out(manifest: Manifest) -> list[Block]:
    found = {title: manifest.facts[key] for key, title in HELD_OUT.items() if key in manifest.facts}
    table = Table(
        "held_out", "On the held-out texts.", list(found), [[*found.values()]], True, shareable=True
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
        "On the labelled texts.",
        columns,
        rows,
        in_terminal=True,
        shareable=True,
        words=["Measure"],
    )
    return [table.without_empty_columns()] if rows else []


def _errors(results: Results, worst: list[str]) -> list[Finding]:
    name = "accuracy" if results.scores.has("model", "accuracy") else "error"
    found = results.scores.estimate("model", name)
    if found.value is None:
        return []
    labelled, errors = counted(found.n, "labelled text"), found.n
    sentence = f"The model is off by {cell_text(found.value)} on average, on {labelled}."
    if name == "accuracy":
        errors = round(found.n * (1 - found.value))
        outcome = f"wrong on {errors:,}" if errors else f"right on {found.n:,}"
        sentence = f"The model is {outcome} of {labelled}."
    interval = "" if found.low is None else f" (95% interval {interval_text(found)})"
    evidence = f"{MEASURES[name]} is {cell_text(found.value)}{interval}."
    return [Finding(sentence, evidence, "accuracy", errors / found.n, worst[:errors])]


def _reliance(results: Results, samples: list[TextSample]) -> list[Finding]:
    """For a text or two: the segments that speak most for the answer, and against it."""
    methods = [one for one in results.best_methods() if one in results.manifest.signed]
    if not methods or len(samples) >= FEWEST_TEXTS:
        return []
    method, findings = methods[0], []
    for sample in samples:
        scores = sample.scores.get(method, [])
        if len(scores) < 2 or not (test := _test(results, sample, method)):
            continue
        for pick, sign, verb in [(max, 1, "rests most on"), (min, -1, "is held back most by")]:
            place = pick(range(len(scores)), key=scores.__getitem__)
            if sign * scores[place] <= NOTABLE * max(map(abs, scores)):
                continue
            phrase = printable(sample.text[slice(*sample.spans[place])], LONGEST_PHRASE)
            sentence = f"The answer, {prediction_text(sample)}, {verb} “{phrase}”"
            evidence = f"{method} scores it {signed_text(scores[place])}. {test}"
            findings.append(
                Finding(sentence, evidence, "segment", 0.75 + sign / 4, [sample.id], phrase)
            )
    return findings


def _test(results: Results, sample: TextSample, method: str) -> str:
    """How deletion bears the method out on this text; empty where it does not."""
    values = {(one.method, one.metric): one.value for one in sample.records}
    if (forecast := values.get((method, "forecast"))) is not None:
        said = f"Its scores forecast what deleting random halves does, with r = {forecast:.2f}."
        return said if forecast >= FAIR_FORECAST else ""
    area = values.get((method, "deletion"))
    areas = (values.get((control, "deletion")) for control in results.manifest.controls)
    rivals = [one for one in areas if one is not None]
    if area is None or not rivals:
        return "This is the method's word alone: --metrics forecast tests it by deleting."
    said = f"Deleting in its order leaves a mean output of {cell_text(area)}, below any control's."
    return said if area < min(rivals) else ""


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
