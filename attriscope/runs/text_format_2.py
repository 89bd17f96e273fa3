"""A text audit of format 2, which saved each phrase's trials in `phrases/`, as an `Audit`.

It keeps its verdicts, which came from a t-test and are not saved, so that test is repeated here.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

from attriscope.xai.audit.test import Audit, Outcome, Trial
from attriscope.xai.audit.text.outputs import Direction, Outputs
from attriscope.xai.audit.text.suite import Cue, Suite
from attriscope.xai.audit.text.words import Phrase

Saved = dict[str, Any]
TESTS = ("inserted", "deleted")


def text_audit(folder: Path, planned: int | None, facts: Saved, finished: bool) -> Audit:
    files = (json.loads(path.read_bytes()) for path in sorted(folder.glob("*.json")))
    tried = [one["evidence"] for one in files if one["samples"] == planned]
    found, audit = _confirmed(tried), Audit(finished=finished)
    suite = Suite(Outputs(facts["model/outputs"], facts["model/labels"]))
    for one in tried:
        cue = Cue(tuple(map(Phrase, one["phrases"])), Direction(one["output"], one["sign"]))
        for test, name in zip(suite.phrase(cue), TESTS, strict=True):
            failed = one in found and _passes(one[name], one["unit"], len(tried))
            trials = [_trial(*saved) for saved in one[name]]
            audit.outcomes[test.key] = Outcome(test, trials, done=True, judged_failed=failed)
    return audit


def _trial(name: str, effect: float, control: float, *marks: bool) -> Trial:
    failed, control_failed, right_before, right_after = marks
    measures = {} if right_before is None else {"mended": right_after and not right_before}
    return Trial(failed, control_failed, effect, control, None, measures, sample=name, group=name)


def _gains(trials: list[Any]) -> np.ndarray:
    return np.array([one[1] - one[2] for one in trials])


def _turned(trials: list[Any]) -> float:
    return sum(one[3] - one[4] for one in trials) / max(1, len(trials))


def _passes(trials: list[Any], unit: float, cues: int) -> bool:
    gains = _gains(trials)
    if len(gains) < 3 or not gains.mean() > 0:
        return False
    error = max(gains.std(ddof=1) / np.sqrt(len(gains)), 1e-12)
    is_real = special.stdtr(len(gains) - 1, -gains.mean() / error) < 0.05 / (2 * cues)
    return bool(is_real and (gains.mean() >= 0.5 * unit or _turned(trials) >= 0.1))


def _confirmed(tried: list[Saved]) -> list[Saved]:
    real = [
        one
        for one in tried
        if any(_passes(one[name], one["unit"], len(tried)) for name in TESTS)
        and not any(len(one[name]) >= 3 and _gains(one[name]).mean() < 0 for name in TESTS)
    ]
    found = list(real)
    for pair in [one for one in real if len(one["phrases"]) > 1]:
        words = [[phrase] for phrase in pair["phrases"]]
        parts = [
            one for one in tried if one["phrases"] in words and one["output"] == pair["output"]
        ]
        if pair["alone"] is not None and _turned(pair["inserted"]) >= max(0.1, 1.5 * pair["alone"]):
            found = [one for one in found if one not in parts]
        elif any(part in real for part in parts):
            found.remove(pair)
    return found
