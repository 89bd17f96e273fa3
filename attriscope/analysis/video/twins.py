"""Whether the methods tell a pulse model from copies of it that learned a planted shortcut."""

import json
from typing import NamedTuple

from attriscope.analysis.formatting import counted
from attriscope.analysis.scores import Results
from attriscope.xai.audit.finding import Finding

WHAT = {
    "lamp": "a blinking lamp in a corner",
    "nod": "a nod of the head",
    "cheek": "one cheek alone",
}
CLEAR_GAP = 0.25  # Of a map's mass.


class Proof(NamedTuple):
    shortcut: str
    clips: list[str]
    follows: int  # Clips in which the copy reads the shortcut.
    stays: int  # Clips in which the model reads the face.
    proven: bool

    def evidence(self) -> str:
        return (
            f"With the shortcut at another rate than the face, the copy read it in {self.follows} "
            f"of {counted(len(self.clips), 'clip')}, and the model read the face in {self.stays}."
        )


def proofs(results: Results) -> list[Proof]:
    found = []
    for name in results.config["twins"]["shortcuts"]:
        path = results.run.path / "twins" / f"{name}.json"
        if path.exists():  # Or the run is unfinished.
            saved = json.loads(path.read_text(encoding="utf-8"))
            trials = saved["conflicts"]
            follows, stays = (
                sum(one[key] for one in trials) for key in ("twin_follows", "honest_stays")
            )
            found.append(
                Proof(name, [one["sample"] for one in trials], follows, stays, saved["proven"])
            )
    return found


def scored_methods(results: Results, *shortcuts: str) -> list[str]:
    methods = [*results.manifest.methods, "motion cue"]
    return results.scores.having(methods, *(f"{name}_gap" for name in shortcuts))


def findings_of(proof: Proof, results: Results) -> list[Finding]:
    if not proof.proven:
        return [_unproven(proof)]
    name, scores = proof.shortcut, results.scores
    methods = [one for one in scored_methods(results, name) if one not in results.manifest.controls]
    if (best := scores.best(methods, f"{name}_gap")) is None:
        return []
    gaps = {method: scores.average(method, f"{name}_gap") or 0.0 for method in methods}
    clear = sorted((one for one in gaps if gaps[one] >= CLEAR_GAP), key=lambda one: -gaps[one])
    others = [one for one in gaps if one not in clear]
    claim = f"A model that reads {WHAT[name]} is given away by {', '.join(clear) or 'no method'}"
    claim += f", but not by {', '.join(others)}." if clear and others else "."
    copy, honest = (scores.estimate(best, f"{name}_{who}") for who in ("twin", "honest"))
    evidence = (
        f"On {counted(copy.n, 'clip')}, {best} gives the shortcut a share of {copy.value:.2f} in "
        f"the copy that was trained on it, and {honest.value:.2f} in the model. A method counts "
        f"from a gap of {CLEAR_GAP}."
    )
    finding = Finding(
        claim=claim,
        kind="twin",
        importance=min(1.0, max(0.0, gaps[best])),
        level="confirmed",
        evidence=[evidence, proof.evidence()],
        measures={"twin": copy.value, "honest": honest.value},
        shareable=True,
    )
    return [finding]


def _unproven(proof: Proof) -> Finding:
    name = proof.shortcut
    cause, remedy = f"its copy did not learn to read {WHAT[name]}", "Try more --twins.steps."
    if proof.stays < proof.follows:
        cause, remedy = f"the model itself follows {WHAT[name]}", f"Try a weaker --twins.{name}."
    return Finding(
        claim=f"The {name} shortcut is not scored: {cause}.",
        kind="twin",
        evidence=[proof.evidence()],
        remedy=remedy,
        samples=proof.clips,
        shareable=True,
    )
