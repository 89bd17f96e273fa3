"""The proof that a copy of the model has learned a planted shortcut."""

from dataclasses import replace
from typing import Any

from attriscope.datamodules.pulse.heart_rate import PEAK_HALF_WIDTH
from attriscope.xai.audit.runner import Runner
from attriscope.xai.audit.test import Attempt, Audit, Item, Test, Trial
from attriscope.xai.audit.video.changes import distractor_rate
from attriscope.xai.audit.video.clips import Shown
from attriscope.xai.video.interference import rhythm
from attriscope.xai.video.twins import Shortcut, own_pulse, with_network

PROOF_CLIPS = 12
PROVEN = 0.75  # Of those clips.
CONFLICT = Test(
    id="conflict",
    kind="twin",
    change="Letting the shortcut beat at another rate than the face",
    outcome="makes the copy read the shortcut while the model reads the face",
    rule="none",
    most=PROOF_CLIPS,
)


def prove(runner: Runner, copy: Any, shortcut: Shortcut) -> dict[str, Any]:
    """What `twins/<shortcut>.json` holds. `copy` is the network that was trained on it."""

    def start(test: Test, item: Item, seed: int) -> Attempt:
        case, face = item.input.load(), item.answer.bpm
        other = distractor_rate(face, case.band, seed)
        wave = rhythm(case.picture, other, case.fps)
        picture = shortcut.shown(case.picture, wave, own_pulse(case))
        trained = replace(case, model=with_network(case.model, copy))
        by_copy, by_model = yield [Shown(trained, picture), Shown(case, picture)]
        measures = {
            "twin_follows": abs(by_copy.bpm - other) <= PEAK_HALF_WIDTH,
            "honest_stays": abs(by_model.bpm - face) <= PEAK_HALF_WIDTH,
        }
        return Trial(all(measures.values()), measures=measures)

    (outcome,) = replace(runner, start=start, audit=Audit()).run([CONFLICT])
    trials = outcome.trials
    return {
        "proven": sum(one.failed for one in trials) >= max(1, PROVEN * len(trials)),
        "conflicts": [{"sample": one.sample, **one.measures} for one in trials],
    }
