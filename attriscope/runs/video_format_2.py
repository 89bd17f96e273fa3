"""A video run of format 2 kept its probes in each sample. They are read as an audit."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from attriscope.xai.audit.test import Audit, Outcome, Trial
from attriscope.xai.audit.video.catalogue import probe_test


def audit_of_probes(samples: Path) -> Audit | None:
    """A probe was judged at its full strength, on every clip, and failed if half of them moved."""
    audit = Audit(finished=True)
    for path in sorted(samples.glob("*.json")):
        sample: dict[str, Any] = {}
        with suppress(ValueError):  # The sample store names a damaged file.
            sample = json.loads(path.read_bytes())
        if "still" in sample.get("doubt_notes", {}):
            continue
        for name, saved in sample.get("probes", {}).items():
            test = probe_test(name, saved["strengths"][-1])
            test = replace(test, of="clips", change=test.change.replace("the video", "the crop"))
            test.spec["strengths"] = saved["strengths"]
            outcome = audit.outcomes.setdefault(name, Outcome(test, done=True))
            outcome.trials.append(_trial(sample, saved))
            outcome.seen += 1
    for outcome in audit.outcomes.values():
        outcome.judged_failed = 2 * sum(one.failed for one in outcome.trials) >= outcome.seen
    return audit if audit.outcomes else None


def _trial(sample: dict[str, Any], saved: dict[str, Any]) -> Trial:
    measures = {"threshold": saved["lost_at"], "references": saved["beside"]}
    if saved["followed_at"]:
        measures |= {"locks_on": True, "doubt": saved["doubt"]}
    pos_fails = saved["beside"]["pos"] is not None if "pos" in saved["beside"] else None
    failed = saved["lost_at"] is not None
    return Trial(failed, pos_fails, measures=measures, sample=sample["id"], group=sample["group"])
