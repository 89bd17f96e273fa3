"""Can this pulse model ship? Four short answers, which open an audit's report."""

from typing import Any

from attriscope.analysis.formatting import listed
from attriscope.analysis.scores import Results
from attriscope.analysis.video.known_pulse import KnownPulse, known_pulse, missed_rates, span
from attriscope.xai.audit.finding import FIX, Finding
from attriscope.xai.audit.video.catalogue import FEW_CLIPS, PROBES, STEADY, sentence_case

# By key of the summary.
QUESTIONS = {
    "answer/range": "Works",
    "answer/fails_for": "Fails",
    "answer/fooled_by": "Fooled by",
    "answer/try": "Try",
}


def answers(results: Results, findings: list[Finding]) -> dict[str, str]:
    """None for a run that did not put in a known pulse and probe, or whose model is broken."""
    kinds = {one.test.kind for one in results.tests}
    if not {"pulse", "probe"} <= kinds or any(one.harm == "broken" for one in findings):
        return {}
    pulse = known_pulse(results)
    said = (_range(pulse), _fails(results, pulse, findings), _fooled(results), _remedy(findings))
    return dict(zip(QUESTIONS, said, strict=True))


def short_answers(summary: dict[str, Any]) -> dict[str, str]:
    """Those that a run's summary has, by their headings."""
    return {name: summary[key] for key, name in QUESTIONS.items() if key in summary}


def _range(found: KnownPulse) -> str:
    if not found.by_rate:
        return "Not known: a known pulse could be tested on too few clips."
    if not (works := found.working_range()):
        return "At no rate does it read a known pulse in four clips of five."
    tried = span(min(found.by_rate), max(found.by_rate))
    said = f"It reads a known pulse {span(*works)}"
    said += ", which is all that was tried" if span(*works) == tried else f" (tried {tried})"
    if weakest := found.weakest():
        said += f", and as weak as {weakest}%. A real pulse is about 0.1%"
    is_rough = max(one.rate.n for one in found.by_rate.values()) < FEW_CLIPS
    return f"{said}. So few clips make these answers rough." if is_rough else f"{said}."


def _fails(results: Results, found: KnownPulse, findings: list[Finding]) -> str:
    where = [
        one.test.change.rpartition(",")[0]
        for one in findings
        if one.kind == "slice" and one.harm == "wrong" and one.test
    ]
    if missed := missed_rates(found):
        where.append(f"On {missed}")
    for result, words in ((found.dark, "On simulated dark skin"), (found.weak, "On a weak pulse")):
        if result and result.status == "failed":
            where.append(words)
    said = [f"{one}." for one in where] or ["No group of clips was shown to be worse."]
    said[:0] = [one.claim for one in findings if (one.kind, one.harm) == ("accuracy", "wrong")]
    if not results.scores.has("model", "hr_error"):
        said.append("With labels, the error is also sliced by person and condition.")
    return " ".join(said)


def _fooled(results: Results) -> str:
    tried = [one for one in results.tests if one.test.kind in ("probe", "own")]
    failed = sorted((one for one in tried if one.status == "failed"), key=lambda one: -one.excess)
    names = [
        PROBES[one.test.id].subject if one.test.kind == "probe" else f"`{one.test.id}`"
        for one in failed
    ]
    judged = sum(one.status != "not run" for one in tried)
    if not judged:
        return "Not known: too few clips were read rightly to be tested."
    said = "Nothing that a standard pulse formula withstands."
    if names:
        said = f"{sentence_case(listed(names))}, which a standard pulse formula withstands."
    return said + (
        f" Only {judged} of {len(tried)} tests could be judged." if judged < len(tried) else ""
    )


def _remedy(findings: list[Finding]) -> str:
    faults = [one.remedy for one in findings if one.harm in ("wrong", "weakness") and one.remedy]
    remedies = []
    if any(FIX in one for one in faults):
        remedies.append("Train against the failed tests, with --fix.")
    if any(STEADY in one for one in faults):
        remedies.append("Or, with no training, add --video.steady true.")
    if not remedies:
        return faults[0] if faults else "Audit it on video from the camera and people it is for."
    return " ".join([*remedies, "Then audit it with --baseline, to see what that cost."])
