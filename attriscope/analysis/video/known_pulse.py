"""What a known pulse shows of a model: its range of rates, its weakest pulse, and darker skin."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from attriscope.analysis.formatting import listed
from attriscope.analysis.scores import Results
from attriscope.analysis.video.probes import hedged
from attriscope.xai.audit.finding import FIX, Finding
from attriscope.xai.audit.judging import Result

WORKS = 0.8  # The share of the clips that must be read.
NO_ACCURACY = (
    "This artificial pulse is three times as strong as a real one, so it shows the model's limits "
    "and not its accuracy on real video."
)
SIMULATED = (
    "This is a simulation: the skin returns less light, and the sensor's noise stays. It does not "
    "replace a test on people with dark skin."
)


@dataclass
class KnownPulse:
    by_rate: dict[int, Result]  # Those that were judged, the slowest first.
    weak: Result | None
    dark: Result | None
    summary: dict[str, Any] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    def working_range(self) -> tuple[int, int] | None:
        """The longest row of rates, each of which is read in most clips."""
        rows = groupby(self.by_rate, lambda bpm: share_read(self.by_rate[bpm]) >= WORKS)
        longest = max(([*row] for works, row in rows if works), key=len, default=None)
        return (longest[0], longest[-1]) if longest else None

    def weakest(self) -> float | None:
        """The size in percent that is still read in most of the clips that read a clear pulse."""
        sizes = sorted(one.measures["weakest"] for one in self.weak.trials) if self.weak else []
        return sizes[len(sizes) // 2] if sizes else None


def share_read(result: Result) -> float:
    return 1 - (result.rate.value or 0.0)


def known_pulse(results: Results) -> KnownPulse:
    judged = [one for one in results.tests if one.test.kind == "pulse" and one.status != "not run"]
    by_id = {one.test.id: one for one in judged}
    by_rate = {one.test.spec["bpm"]: one for one in judged if one.test.id == "known_pulse"}
    found = KnownPulse(
        dict(sorted(by_rate.items())),
        by_id.get("known_pulse:weak"),
        by_id.get("known_pulse:dark_skin"),
    )
    if by_rate:
        lowest, highest = found.working_range() or (None, None)
        found.summary = {
            f"known_pulse/read_at_{bpm}": share_read(one) for bpm, one in by_rate.items()
        }
        found.summary |= {"known_pulse/lowest": lowest, "known_pulse/highest": highest}
        found.findings.append(_of_rates(found))
    if found.weak:
        found.summary["known_pulse/weakest"] = found.weakest()
    if found.weak and found.weak.status == "failed":
        claim = "The model misses a pulse of ordinary strength that a standard pulse formula reads."
        evidence = [f"In most clips it needs a pulse that changes the skin by {found.weakest()}%."]
        found.findings.append(
            Finding.of(found.weak, hedged(found.weak, claim), evidence=evidence, remedy=FIX)
        )
    if found.dark and found.dark.status == "failed":
        claim = "The model fails on simulated dark skin, where a standard pulse formula works."
        remedy = f"{FIX} Add people with dark skin to the training and the test data."
        found.findings.append(
            Finding.of(
                found.dark,
                hedged(found.dark, claim),
                harm="wrong",
                evidence=[SIMULATED],
                remedy=remedy,
            )
        )
    return found


def _of_rates(found: KnownPulse) -> Finding:
    by_rate, works = found.by_rate, found.working_range()
    missed = [bpm for bpm, one in by_rate.items() if one.status == "failed"]
    counts = [
        f"{bpm} bpm in {round(share_read(one) * one.rate.n)} of {one.rate.n}"
        for bpm, one in by_rate.items()
    ]
    evidence = [f"Counted in clips, it reads {listed(counts)}.", NO_ACCURACY]
    if not missed:
        claim = "The model reads a known pulse in only some of the clips, at any rate."
        return Finding(
            claim=f"The model reads a known pulse {span(*works)}." if works else claim,
            kind="pulse",
            importance=1.0,
            level="confirmed",
            evidence=evidence,
            shareable=True,
        )
    worst = max(
        (by_rate[bpm] for bpm in missed), key=lambda one: (one.excess, one.test.spec["bpm"])
    )
    remedy = f"{FIX} Add video with such heart rates to the training data."
    if len(missed) == len(by_rate):
        evidence.append(
            "A model that reads the head's movement, and not its colour, fails this too."
        )
        remedy = "Check its weights, and that its input is scaled as in training."
    claim = f"The model cannot read {missed_rates(found)}, which a standard pulse formula can"
    claim += f": it is reliable only {span(*works)}." if works else "."
    return Finding.of(worst, hedged(worst, claim), harm="wrong", evidence=evidence, remedy=remedy)


def missed_rates(found: KnownPulse) -> str:
    """Such as "a pulse of 42 to 50 bpm or 180 bpm"; empty if none was missed."""
    rows = groupby(found.by_rate, lambda bpm: found.by_rate[bpm].status == "failed")
    missed = [[*row] for failed, row in rows if failed]
    spans = [f"{row[0]} to {row[-1]} bpm" if row[1:] else f"{row[0]} bpm" for row in missed]
    return f"a pulse of {' or '.join(spans)}" if spans else ""


def span(lowest: int, highest: int) -> str:
    return f"at {lowest} bpm" if lowest == highest else f"from {lowest} to {highest} bpm"
