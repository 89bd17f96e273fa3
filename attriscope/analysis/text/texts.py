"""What any text run finds: how often the model is wrong, and what a single answer rests on."""

from attriscope.analysis.formatting import cell_text, counted, interval_text, printable, signed_text
from attriscope.analysis.scores import Results
from attriscope.xai.audit.finding import Finding
from attriscope.xai.samples import TextSample

LONGEST_PHRASE = 120
FEWEST_TEXTS = 3  # With fewer, each text has a finding of its own.
FAIR_FORECAST = 0.5
NOTABLE = 0.1  # Of a text's largest score.
MEASURES = {"accuracy": "Accuracy", "f1": "F1", "error": "Mean absolute error"}


def prediction_text(sample: TextSample) -> str:
    label, value = printable(sample.label, 60), sample.prediction
    if sample.output == "score":
        return f"{label} = {cell_text(value)}"
    return f"P({label}) = {value:.3f}"


def worst_first(results: Results) -> list[tuple[str, str]]:
    """The id and group of each: the errors, the surest first; then the least sure of the rest."""

    def badness(sample: TextSample) -> tuple[int, float]:
        if (error := sample.value("model", "error")) is not None:  # A regressor's.
            return 0, -error
        if sample.has_wrong_label():
            return 0, -sample.prediction
        return 2 if sample.skipped else 1, sample.prediction

    ranked = sorted((badness(one), one.id, one.group) for one in results.run.samples)
    return [(name, group) for _, name, group in ranked]


def error_findings(results: Results, worst: list[str]) -> list[Finding]:
    name = "accuracy" if results.scores.has("model", "accuracy") else "error"
    found = results.scores.estimate("model", name)
    if found.value is None:
        return []
    labelled = counted(found.n, "labelled text")
    interval = "" if found.low is None else f" (95% interval {interval_text(found)})"
    finding = Finding(
        claim=f"The model is right on {found.n:,} of {labelled}.",
        kind="accuracy",
        evidence=[f"{MEASURES[name]} is {cell_text(found.value)}{interval}."],
        shareable=True,
    )
    if name == "error":
        finding.claim = f"The model is off by {cell_text(found.value)} on average, on {labelled}."
        finding.samples = worst[: found.n]
    elif errors := round(found.n * (1 - found.value)):
        finding.claim = f"The model is wrong on {errors:,} of {labelled}."
        finding.importance, finding.samples = errors / found.n, worst[:errors]
        finding.remedy = "Read those texts in the report, and check their labels."
    return [finding]


def segment_findings(results: Results, samples: list[TextSample]) -> list[Finding]:
    """For a text or two: the segments that push most towards the answer, and away from it."""
    methods = [one for one in results.best_methods() if one in results.manifest.signed]
    if not methods or len(samples) >= FEWEST_TEXTS:
        return []
    method, findings = methods[0], []
    for sample in samples:
        scores = sample.scores.get(method, [])
        if len(scores) < 2 or not (check := _checked(results, sample, method)):
            continue
        for score, sign, verb in [
            (max(scores), 1, "rests most on"),
            (min(scores), -1, "is held back most by"),
        ]:
            if sign * score <= NOTABLE * max(map(abs, scores)):
                continue
            start, end = sample.spans[scores.index(score)]
            phrase = printable(sample.text[start:end], LONGEST_PHRASE)
            finding = Finding(
                claim=f"The answer, {prediction_text(sample)}, {verb} “{phrase}”",
                kind="segment",
                importance=abs(score) / sum(map(abs, scores)),
                evidence=[f"{method} scores it {signed_text(score)}.", check],
                samples=[sample.id],
                phrase=phrase,
            )
            findings.append(finding)
    return findings


def _checked(results: Results, sample: TextSample, method: str) -> str:
    """How deletion bears the method out on this text; empty where it does not."""
    if (forecast := sample.value(method, "forecast")) is not None:
        said = f"Its scores forecast what deleting random halves does, with r = {forecast:.2f}."
        return said if forecast >= FAIR_FORECAST else ""
    area = sample.value(method, "deletion")
    areas = (sample.value(control, "deletion") for control in results.manifest.controls)
    controls = [one for one in areas if one is not None]
    if area is None or not controls:
        return "That score is unchecked: --metrics forecast checks it by deleting."
    said = f"Deleting in its order leaves a mean output of {cell_text(area)}, below any control's."
    return said if area < min(controls) else ""
