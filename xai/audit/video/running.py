"""A pulse model's audit on the runner: the checks of the model, then the tests."""

from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import partial
from math import isnan

from attriscope.xai.audit.checks import check_model
from attriscope.xai.audit.runner import Runner
from attriscope.xai.audit.test import Attempt, Audit, Example, Item, StartTrial, Test, Trial
from attriscope.xai.audit.video import trials
from attriscope.xai.audit.video.changes import Functions, distractor_rate
from attriscope.xai.audit.video.clips import Reading, Shown, correlation, example, with_faint_noise
from attriscope.xai.score import Record
from attriscope.xai.video import interference

# Correlations of two waveforms. The second allows for, say, a factorisation's random start.
SAME, ALIKE = 0.999, 0.9
STEADINESS = Test(
    id="steady",
    kind="check",
    change="Adding noise far too faint to see",
    outcome="changes the waveform",
    of="clips",
    rule="most",
    cost=1,
    most=5,
    shareable=True,
)


def start_trial(test: Test, item: Item, seed: int, functions: Functions) -> Attempt:
    by_kind: dict[str, StartTrial] = {
        "check": _steadiness,
        "own": partial(trials.own_trial, functions=functions),
        "probe": trials.probe_trial,
        "pulse": trials.pulse_trial,
        "cue": trials.cue_trial,
        "region": trials.region_trial,
    }
    return by_kind[test.kind](test, item, seed)


def run_tests(runner: Runner, tests: Iterable[Test]) -> None:
    check_model(
        runner, _with_other_rng, _unrelated, _is_same, _example, 2, partial(_is_same, least=ALIKE)
    )
    if not runner.audit.failed_checks():
        replace(runner, baseline=Audit()).run([STEADINESS])
    runner.run(tests)


def _with_other_rng(item: Item) -> Shown:
    """Other passes hold a network's random numbers fixed, which would hide its randomness here."""
    case = item.input.load()
    model = copy(case.model)
    model.rng_seed += 1
    return Shown(replace(case, model=model), case.picture)


def _unrelated(item: Item) -> Shown:
    """The clip upside down and backwards, with a strong pulse at another rate."""
    case, picture, _ = _with_other_rng(item)
    rate = distractor_rate(item.answer.bpm, case.band, seed=0)
    wave = interference.rhythm(picture, rate, case.fps)
    return Shown(case, interference.coloured_light(picture.flip(0, 2), wave, 5, interference.BLOOD))


def _is_same(one: Reading, other: Reading, least: float = SAME) -> bool:
    are_flat = isnan(one.bpm) and isnan(other.bpm)
    return are_flat or correlation(one.waveform, other.waveform) > least


def _example(item: Item, sent: Shown, after: Reading) -> Example:
    is_own = sent.picture is sent.case.picture
    return example(item, "again" if is_own else "upside down, with another pulse", after)


def _steadiness(test: Test, item: Item, seed: int) -> Attempt:
    if isnan(item.answer.bpm):
        return None
    (after,) = yield [with_faint_noise(item)]
    failed = not _is_same(after, item.answer, ALIKE)
    return Trial(failed, example=example(item, "with that noise", after))


def records_of(audit: Audit) -> dict[str, list[Record]]:
    """By clip, what its trials measured, as rows of `records.csv`."""
    records = defaultdict(list)
    for outcome in audit.outcomes.values():
        test = outcome.test
        for trial in outcome.trials:
            if test.kind == "probe" and "threshold" in trial.measures:
                threshold = trial.measures["threshold"]
                note = "" if threshold else "the rate holds at every strength"
                records[trial.sample].append(Record(f"probe/{test.id}", "lost_at", threshold, note))
            elif test.kind in ("cue", "region"):
                name = "cue_test" if test.kind == "cue" else f"region/{test.spec['region']}"
                records[trial.sample] += [Record(name, *one) for one in trial.measures.items()]
    return records
